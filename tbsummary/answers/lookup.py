"""Finds the series that a user means by a name, and which way is better for it."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from tbsummary.conventions import HIGHER_IS_BETTER, LOWER_IS_BETTER, NO_DIRECTION, SPLIT_WORDS
from tbsummary.counters import interpolate, on_own_counter
from tbsummary.errors import Error, UsageError, suggest
from tbsummary.model import Array, Run, Series
from tbsummary.words import tokens


@lru_cache(maxsize=1 << 14)
def direction(metric: str) -> str | None:
    """`min` or `max` by the metric's name. Its last parts decide first, but `loss/dice` is a loss."""
    parts = metric.lower().split("/")
    losses = not {"loss", "losses", "error", "errors"}.isdisjoint(parts)
    for part in reversed(metric.split("/")):
        name = " ".join(tokens(part))
        if NO_DIRECTION.search(name):
            return None
        if LOWER_IS_BETTER.search(name):
            return "max" if {"neg", "negative"} & set(tokens(part)) and "nll" not in name else "min"
        if HIGHER_IS_BETTER.search(name):
            return "max" if not losses else None if "acc" in name else "min"
    return None


def named(runs: Sequence[Run], wanted: str) -> dict[str, list[Series]]:
    """By run name, the series that a label, `split/metric` or a metric names; failing those, the end of a metric."""
    if not isinstance(wanted, str):
        raise UsageError(f"A metric is named by text, such as 'loss' or 'valid/loss', not {wanted!r}.")
    word, _, rest = wanted.partition("/")
    split = SPLIT_WORDS.get(word.lower(), "other" if word == "other" else None) if rest else None

    def ends(metric: str, end: str) -> bool:
        return f"/{metric.lower()}".endswith(f"/{end.lower()}")

    exact: list[Callable[[Series], bool]] = [
        lambda series: series.label == wanted,
        lambda series: series.split == split and rest in (series.metric, series._name.stem),
        lambda series: wanted in (series.metric, series._name.stem),
    ]
    loose: list[Callable[[Series], bool]] = [
        lambda series: (series.split == split and ends(series.metric, rest)) or ends(series.metric, wanted)
    ]
    for tests in (exact, loose):
        found = {}
        for run in runs:
            matching = (matched for test in tests if (matched := [one for one in run._series.values() if test(one)]))
            if series := next(matching, None):
                found[run.name] = series
        if found:
            return found
    every = [series for run in runs for series in run._series.values()]
    known = {series.label for series in every} | {series.metric for series in every if not split}
    raise Error(f"No run has the metric {wanted!r}.{suggest(wanted, known)}")


def training_steps(run: Run, series: Series) -> Array:
    """The step of the clock series at each point, also for a series that kept a counter of its own."""
    if run._clock is None or not (
        series._own_steps or on_own_counter(series._points[series.placed] or series._points, run._clock[1])
    ):
        return series.step
    clock = run._clock[1]
    steps: Array = interpolate(series.wall_time, clock.time, clock.step).round().astype(series.step.dtype)
    return steps
