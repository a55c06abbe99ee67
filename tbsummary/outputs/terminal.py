"""What the command line prints: results to standard output, and findings to standard error."""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterable

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tbsummary.model import EVAL_SPLITS, Finding
from tbsummary.options import SPECS
from tbsummary.outputs import grids
from tbsummary.report import Report, grouped, headline
from tbsummary.text import count, printable, some

_MOST_RUNS = 20
_UNLIMITED = 100_000  # columns
_OPTION = re.compile(rf"`({'|'.join([*SPECS, 'if_exists'])})(?:=(\w+))?`")


def _console(errors: bool = False) -> Console:
    """It breaks no line, so that paths and commands can be copied whole."""
    stream = sys.stderr if errors else sys.stdout
    return Console(file=stream, highlight=False, soft_wrap=True, width=None if stream.isatty() else _UNLIMITED)


def as_flags(message: str) -> str:
    """Messages name options as keywords; here they are flags."""
    return _OPTION.sub(lambda match: f"--{match[1].replace('_', '-')}{f' {match[2]}' if match[2] else ''}", message)


def error(message: str) -> None:
    lines = "\n".join(map(printable, as_flags(message).split("\n")))
    _console(errors=True).print(Text.assemble(("Error: ", "bold red"), lines))


def say(line: str, errors: bool = False) -> None:
    _console(errors).print(Text(printable(line)))


def table(grid: grids.Grid) -> None:
    """Nothing is ever cut off. Where the terminal is too narrow, each row's names get a line of their own."""
    console, lines = _console(), _laid_out(grid)
    if max(map(cell_len, lines)) > console.width:
        every = [grid.header, *grid.rows]
        figures = _laid_out(grids.Grid(grid.header[grid.names :], [row[grid.names :] for row in grid.rows], 0))
        names = (printable("  ".join(filter(None, row[: grid.names]))) for row in every)
        lines = [f"{name}\n  {rest}".rstrip() for name, rest in zip(names, figures, strict=True)]
    console.print(Text(lines[0], "bold"), *map(Text, lines[1:]), sep="\n")


def _laid_out(grid: grids.Grid) -> list[str]:
    made = Table(box=None, pad_edge=False)
    for index, name in enumerate(grid.header):
        made.add_column(name, justify="left" if index < grid.names else "right", no_wrap=True)
    for row in grid.rows:
        made.add_row(*(Text(printable(cell)) for cell in row))
    lines = Console(width=_UNLIMITED, force_terminal=False).render_lines(made, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


def findings(found: Iterable[Finding], each: int | None = 1) -> None:
    """At most `each` lines of one kind, and one for findings that differ only in their run."""
    console = _console(errors=True)
    for kind in grouped(found):
        runs: dict[str, list[str]] = {}
        for finding in kind:
            runs.setdefault(finding.message, []).append(finding.run)
        shown = list(runs.items())[:each]
        rest = len(kind) - sum(len(names) for _, names in shown)
        for index, (message, names) in enumerate(shown, 1):
            where = some(names, 1 if each else len(names))
            line = Text.assemble(
                (f"{kind[0].level} {kind[0].code}", "bold yellow" if kind[0].level == "warning" else "cyan"),
                (f" [{printable(where)}]" if where else "", "bold"),
                f" {printable(as_flags(message))}",
                (f" (+{rest:,} more: inspect --all)" if rest and index == len(shown) else "", "dim"),
            )
            console.print(line)


def rebuilt(report: Report) -> None:
    table(grids.of_runs(report, _MOST_RUNS))
    findings(report.findings)
    say(f"Wrote {headline(report)}. Open it with:")
    path = str(report.out)
    say(f"tensorboard --logdir {shlex.quote(f'./{path}' if path.startswith('-') else path)}")


def inspection(report: Report, everything: bool) -> None:
    most = None if everything else 8
    table(grids.of_runs(report, None if everything else _MOST_RUNS))
    say(f"{headline(report)}.")

    def section(title: str, lines: Counter[str]) -> None:
        for index, (line, runs) in enumerate(list(lines.items())[:most]):
            where = f"  ({count(runs, 'run')})" if runs < len(report.runs) else ""
            say(f"{title if index == 0 else '':<7}{line}{where}")
        if most and len(lines) > most:
            say(f"{'':<7}and {len(lines) - most:,} more (--all)")

    say("")
    section("clock", Counter(run["clock"] or "none: there is no training series" for run in report.runs))
    for split in EVAL_SPLITS:
        labels = ((label, run["pairs"].get(label)) for run in report.runs for label in run["labels"][split])
        in_order = sorted(labels, key=lambda pair: pair[1] is None)
        section(
            split,
            Counter(f"{label} with {partner}" if partner else f"{label}, unpaired" for label, partner in in_order),
        )
    for split in ("train", "other"):
        if names := {label: None for run in report.runs for label in run["labels"][split]}:
            say(f"{split:<7}{some(names, len(names) if everything else 4)}")
    if report.findings:
        say("", errors=True)
        findings(report.findings, None if everything else 3)


def profile(stages: dict[str, float]) -> None:
    for stage, seconds in stages.items():
        say(f"{stage:<10}{seconds:8.3f} s", errors=True)
    say("Stages are summed over workers, so they may add up to more than the whole.", errors=True)
