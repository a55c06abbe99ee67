"""Times `tbsummary rebuild` beside its peers, as whole processes, and prints the table in docs/performance.md.

    python benchmarks/run.py [--rounds N] [--only CASE...]

The logs (5 GB) are generated once, into .bench/. Exits with 1 where a target is missed.
"""

import argparse
import compileall
import json
import multiprocessing
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import threading
import time
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent / ".bench"
MILLION = 1_000_000


class Case(NamedTuple):
    title: str
    logs: str
    points: int
    largest: int  # points in the largest experiment
    peer: str = ""
    limit: float = 0  # times the peer
    flags: tuple[str, ...] = ()
    megabytes: float = 0  # a stricter limit than the general one


LOGS = {  # name -> a function of logs.py, and its arguments
    "dense1": ("dense", {"points": MILLION}),
    "dense5": ("dense", {"points": 5 * MILLION}),
    "dense50": ("dense", {"points": 50 * MILLION}),
    "tensors": ("dense", {"points": MILLION, "tensors": True}),
    "together": ("dense", {"points": MILLION, "together": True}),
    "wide": ("dense", {"points": MILLION, "tag_count": 5000}),
    "sweep": ("sweep", {"runs": 1000, "tag_count": 10, "steps": 100}),
    "siblings": ("sweep", {"runs": 40, "tag_count": 20, "steps": 12_500}),
    "seeds": ("sweep", {"runs": 5, "tag_count": 20, "steps": 50_000, "name": "ppo_seed{}"}),
    "media": ("media", {}),
}
CASES = {
    "dense1": Case("dense, 1 M points", "dense1", MILLION, MILLION, "tbparse", 1 / 25),
    "dense5": Case("dense, 5 M points", "dense5", 5 * MILLION, 5 * MILLION, "rust", 0.5),
    "one_core": Case("the same with `--jobs 1`", "dense5", 5 * MILLION, 5 * MILLION, "", 0, ("--jobs", "1")),
    "tensors": Case("1 M as TF2 tensors", "tensors", MILLION, MILLION, "dense1", 1.5),
    "together": Case("1 M, 20 values in each event", "together", MILLION, MILLION, "dense1", 1.5),
    "wide": Case("wide: 5,000 tags of 200 steps", "wide", MILLION, MILLION, "dense1", 3),
    "sweep": Case("sweep: 1,000 runs of 10 tags, 100 steps", "sweep", MILLION, 1000, "dense1", 4),
    "media": Case("media: 1 GB of images, 10,000 scalars", "media", 10_000, 10_000, "dense1", 2, (), 200),
    "media_kept": Case("the same with `--keep all`", "media", 10_000, 10_000, "", 0, ("--keep", "all"), 200),
    "dense50": Case("dense, 50 M points", "dense50", 50 * MILLION, 50 * MILLION, "dense5", 11),
    "siblings": Case("40 sibling runs of 250,000 points", "siblings", 10 * MILLION, 250_000),
    "seeds": Case("5 seeds of 1 M points, and their mean", "seeds", 5 * MILLION, 5 * MILLION),
}
PEERS = {
    "rust": "Rust loader, 5 M points, all kept",
    "rust_sampled": "Rust loader, 5 M points, default sampling",
    "tbparse": "tbparse, 1 M points",
    "accumulator": "EventAccumulator, 1 M points",
}
SCRIPTS = {
    "tbparse": "import sys, tbparse; assert len(tbparse.SummaryReader(sys.argv[1]).scalars) == 1_000_000",
    "accumulator": (
        "import sys; from tensorboard.backend.event_processing.event_accumulator import EventAccumulator as A; "
        "a = A(sys.argv[1], {'scalars': 0}).Reload(); assert len(a.Scalars('train/loss')) == 50_000"
    ),
}


def generate(name):
    import logs

    function, arguments = LOGS[name]
    partial = ROOT / "partial"
    shutil.rmtree(partial, ignore_errors=True)
    getattr(logs, function)(partial, **arguments)
    partial.rename(ROOT / name)


def timed(command):
    """Seconds, and the peak MB of the largest process. This one stays small, since a child inherits its peak."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def rebuild(case):
    out = ROOT / "out"
    result = timed([sys.executable, "-m", "tbsummary", "rebuild", ROOT / case.logs, "-o", out, *case.flags])
    kept = json.loads((out / "tbsummary.json").read_text())["points"]["kept"]
    if kept != case.points:
        sys.exit(f"{case.title}: kept {kept} points of {case.points}")
    shutil.rmtree(out)
    return result


def peer(name):
    if name in SCRIPTS:
        return timed([sys.executable, "-c", SCRIPTS[name], ROOT / "dense1" / "run"])
    from tensorboard_data_server import server_binary

    command = [server_binary(), "--logdir", ROOT / "dense5", "--host", "127.0.0.1", "--port", "0", "--reload", "once"]
    command += ["--verbose", *(["--samples-per-plugin", "scalars=all"] if name == "rust" else [])]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        watchdog = threading.Timer(300, server.kill)
        watchdog.start()
        try:
            for line in server.stderr:
                if done := re.search(r"Finished load cycle \(([\d.]+)(m?s)\)", line):
                    return float(done[1]) / (1000 if done[2] == "ms" else 1), 0
        finally:
            watchdog.cancel()
            server.kill()
    sys.exit("The Rust loader printed no load time.")


def measure(names, rounds):
    """Medians of interleaved rounds, so that a slow minute hits all alike. The slow peers run once."""
    samples = {name: [] for name in names}
    for number in range(rounds + 1):  # the first round warms the page cache
        for name in names:
            if name in CASES:
                samples[name] += [rebuild(CASES[name])][:number]
            elif number == 1 or (number and name not in SCRIPTS):
                samples[name].append(peer(name))
        print(f"round {number} of {rounds} done", file=sys.stderr)
    return {
        name: (statistics.median(s for s, _ in found), max(mb for _, mb in found)) for name, found in samples.items()
    }


def print_tables(results):
    missed = False
    print("| logs | seconds | ratio | to | at most | peak MB | at most |")
    print("| --- | ---: | ---: | --- | ---: | ---: | ---: |")
    for name, case in ((name, case) for name, case in CASES.items() if name in results):
        seconds, megabytes = results[name]
        allowed = case.megabytes or 150 + 60 * case.largest / 1e6
        speed, slow = " | | ", False
        if case.peer in results:
            ratio = seconds / results[case.peer][0]
            slow = ratio > case.limit
            to = {"rust": "Rust loader", "tbparse": "tbparse"}.get(case.peer) or CASES[case.peer].title
            speed = f"{ratio:.3g}{' MISSED' * slow} | {to} | {case.limit:g}"
        memory = f"{megabytes:.0f}{' MISSED' * (megabytes > allowed)} | {allowed:.0f}"
        print(f"| {case.title} | {seconds:.2f} | {speed} | {memory} |")
        missed |= slow or megabytes > allowed
    print("\n| peer, reading only | seconds | `tbsummary rebuild` takes |\n| --- | ---: | ---: |")
    for name in (name for name in PEERS if name in results):
        ours = results["dense1" if name in SCRIPTS else "dense5"][0]
        print(f"| {PEERS[name]} | {results[name][0]:.2f} | {ours / results[name][0]:.3g} of that |")
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "tensorboard", "tbparse"))
    print(f"\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {packages}")
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=[*CASES, *PEERS], default=[*CASES, *PEERS])
    arguments = parser.parse_args()
    compared = ["dense1" if name in SCRIPTS else "dense5" for name in arguments.only if name in PEERS]
    names = list(dict.fromkeys([*arguments.only, *compared]))
    ROOT.mkdir(exist_ok=True)
    compileall.compile_dir(ROOT.parent / "tbsummary", quiet=1)  # as installing does
    for name in {CASES[name].logs for name in names if name in CASES}:
        if not (ROOT / name).exists():
            print(f"generating {name}", file=sys.stderr)
            process = multiprocessing.get_context("spawn").Process(target=generate, args=(name,))
            process.start()
            process.join()
    sys.exit(print_tables(measure(names, arguments.rounds)))


if __name__ == "__main__":
    main()
