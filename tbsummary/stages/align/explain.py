"""The findings of alignment: one for each topic in a run, however many series it concerns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tbsummary.model import Array, Finding, Points
from tbsummary.options import Options
from tbsummary.text import count, some


def kind_of_duplicates(kept: Points, losers: Points) -> str:
    if losers.timings.all() and np.isin(losers.step, kept.live.step).all():
        return "outranked"
    return "stepless" if len(kept) == 1 and len(losers) > 1 and kept.step[0] == 0 else "duplicates"


def _duplicates(run: str, labels: dict[str, int], options: Options) -> Finding:
    kept = {"last": "the last", "first": "the first", "mean": "their mean"}[options.duplicates]
    message = (
        f"{some(labels)}: several values at one step. Kept {kept} (`duplicates`); "
        f"{count(sum(labels.values()), 'point')} dropped."
    )
    return Finding("duplicate-steps", "info", run, message)


def _outranked(run: str, labels: dict[str, int], options: Options) -> Finding:
    message = (
        f"{some(labels)}: evaluated again after training, at a step that had a value. Kept the one from training; "
        f"{count(sum(labels.values()), 'point')} dropped. `runs` can make the later file a test."
    )
    return Finding("duplicate-steps", "info", run, message)


def _stepless(run: str, labels: dict[str, int], options: Options) -> Finding:
    message = (
        f"{some(labels)}: all values have the same step, as if logged without one. One value is kept (`duplicates`); "
        f"`export --dropped` has the other {sum(labels.values()):,}."
    )
    return Finding("duplicate-steps", "info", run, message)


def _converted(run: str, labels: dict[str, Points], options: Options) -> Finding:
    points = next(iter(labels.values())).live
    message = (
        f"{some(labels)}: on a counter of its own, such as epochs. Steps are taken from the time of logging: "
        f"{points.logged_step[0]} to {points.logged_step[-1]} became {points.step[0]} to {points.step[-1]}. "
        "A label without a split word (`labels`) keeps its steps."
    )
    return Finding("own-counter", "info", run, message)


def _kept(run: str, labels: dict[str, Points], options: Options) -> Finding:
    message = f"{some(labels)}: on a counter of its own, too dense for training steps. Steps stay as logged."
    return Finding("own-counter", "info", run, message)


def _unplaced_finding(run: str, labels: dict[str, Array], options: Options) -> Finding:
    steps = some(map(str, next(iter(labels.values()))[:1000].tolist()))
    message = (
        f"{some(labels)}: logged after training at step {steps}, which does not say which checkpoint was evaluated. "
        "Kept at that step, at the end of the clock. `eval_steps` can give the true step."
    )
    return Finding("unplaced", "warning", run, message)


def _unpaired(run: str, labels: dict[str, str], options: Options) -> Finding:
    clock = next(iter(labels.values()))
    message = f"{some(labels)}: no train series of that name, so timed by {clock}. `pairs` can name one."
    return Finding("unpaired", "info", run, message)


def _non_finite(run: str, labels: dict[str, Array], options: Options) -> Finding:
    first = min(int(steps[0]) for steps in labels.values())
    points = count(sum(map(len, labels.values())), "value")
    return Finding(
        "non-finite", "info", run, f"{some(labels)}: NaN or infinite from step {first} ({points}, kept as logged)."
    )


EXPLANATIONS: dict[str, Callable[[str, dict[str, Any], Options], Finding]] = {
    "duplicates": _duplicates,
    "outranked": _outranked,
    "stepless": _stepless,
    "converted": _converted,
    "kept": _kept,
    "unplaced": _unplaced_finding,
    "unpaired": _unpaired,
    "non-finite": _non_finite,
}
