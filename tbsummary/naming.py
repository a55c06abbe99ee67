"""What a run folder's name says: its seed, and which names differ from it only by a date, an id or a counter."""

import os
import re
from collections.abc import Container

from tbsummary.conventions import COUNTED_WORD, DATE, NOT_A_COUNTER, RUN_ID, SEED

MARKER = "tbsummary.json"
OUR_FILE = re.compile(r"\.tbsummary\.[0-9a-f]{16}$")
STAGE = ".tbsummary-stage-"

_GAP = "\0"
_COUNTER = re.compile(r"[_ -]?(?<!\d)\d+$")
_RESUME_WORD = re.compile(r"(?i)[_.-](resumed?|continued?|cont)(?=[_-]?\d*$)")
_UNSAFE = re.compile("[\x00-\x1f\x7f\ud800-\udfff" + (r'\\:*?"<>|' if os.name == "nt" else "") + "]")


def safe(name: str) -> str:
    """The name as a relative path that stays inside the output, and that both of TensorBoard's loaders accept."""
    parts = (_UNSAFE.sub("_", part).lstrip(".").replace("tfevents", "tf-events") or "_" for part in name.split("/"))
    return "/".join(f"{part}_" if part == MARKER else part for part in parts)


def unused(name: str, taken: Container[str]) -> str:
    number, candidate = 1, name
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def seed_in(name: str) -> int | None:
    found = next((match for pattern in SEED if (match := pattern.search(name))), None)
    return int(found[1]) if found else None


def generic(name: str, seed: int | None = None) -> str:
    """The name with gaps for its seed, dates and ids: the same for all seeds of an experiment.

    `seed` is one known from the run's settings; the name may then hold it as a bare number, or be just a counter.
    """
    for pattern in SEED:
        name = pattern.sub(_GAP, name)
    name = RUN_ID.sub(_GAP, DATE.sub(_GAP, name))
    if seed is not None:
        name = re.sub(rf"(?:(?<=[_/-])|^)s?{seed}(?=[_/-]|$)|(?:(?<=/)|^)\d+$", _GAP, name)
    return name


def without_gaps(pattern: str) -> str:
    """A `generic` name as people would write it: `ppo_\\0_lr1` gives `ppo_lr1`."""
    gaps = rf"[_,.= -]*{_GAP}(?:[_,.= -]*{_GAP})*"
    parts = (re.sub(gaps, "", re.sub(rf"^{gaps}[_,.= -]*", "", part)) for part in pattern.split("/"))
    return "/".join(part for part in parts if part)


def family(name: str) -> tuple[str, ...]:
    """The parts of a name without dates and counters: the same for the folders of one resumed run."""
    return tuple(_without_counter(part) for part in _undated(name))


def differ_by_one_counter(first: str, second: str) -> bool:
    """For two names of one family. `a1/version_0` and `a2/version_1` are no siblings."""
    return sum(a != b for a, b in zip(_undated(first), _undated(second), strict=True)) <= 1


def _undated(name: str) -> list[str]:
    return DATE.sub(_GAP, name).split("/")


def _without_counter(part: str) -> str:
    part = _RESUME_WORD.sub("", part)
    counter = _COUNTER.search(part)
    if counter is None or NOT_A_COUNTER.search(stem := part[: counter.start()]):
        return part
    return stem if not counter[0].isdecimal() or COUNTED_WORD.search(stem) else part
