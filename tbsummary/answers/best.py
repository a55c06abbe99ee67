"""The best checkpoint of a run: chosen on validation, never on test."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tbsummary.answers.lookup import direction, named, training_steps
from tbsummary.errors import Error
from tbsummary.model import Run, Series
from tbsummary.text import some


class Best(NamedTuple):
    experiment: str
    run: str
    metric: str
    label: str
    step: int
    train_time: float
    evals_since: int
    train: float
    valid: float
    test: float


def rows(runs: Sequence[Run], metric: str | None, mode: str | None) -> list[Best]:
    chosen = [(run, list(run.valid.values())) for run in runs]
    if metric is not None:
        found = named(runs, metric)
        chosen = [(run, _validating(valid, found.get(run.name, []))) for run, valid in chosen]
    metrics = {series.metric: None for _, valid in chosen for series in valid}
    if not metrics:
        raise Error(
            f"There is no validation series{f' of {metric!r}' if metric else ''}, and a checkpoint is never chosen on "
            "train or test values. If a series is validation, say so with `labels`, as in score=valid/score."
        )
    unknown = [name for name in metrics if not mode and not direction(name)]
    if unknown and (metric is not None or len(unknown) == len(metrics)):
        raise Error(
            f"The name does not tell whether lower or higher is better for {some(unknown)}. Give --mode min or max."
        )
    result = [row for run, valid in chosen for row in of_run(run, valid, mode)]
    if not result:
        raise Error(
            f"No validation value of {some(metrics)} is a number at a known checkpoint. See `tbsummary inspect`."
        )
    return result


def _validating(valid: list[Series], found: list[Series]) -> list[Series]:
    metrics = {series.metric for series in found}
    return [series for series in found if series.split == "valid"] or [one for one in valid if one.metric in metrics]


def of_run(run: Run, valid: Sequence[Series] | None = None, mode: str | None = None) -> Iterator[Best]:
    """A row for each validation series whose direction is known."""
    tests = defaultdict(list)
    for series in run.test.values():
        tests[series.metric].append(series)
    for series in run.valid.values() if valid is None else valid:
        better = mode or direction(series.metric)
        if better is None or not len(usable := np.flatnonzero(series.placed & np.isfinite(series.value))):
            continue
        values = series.value[usable]
        at = int(usable[values.argmin() if better == "min" else values.argmax()])
        step = int(
            (training_steps(run, series) if series._own_steps else series.step)[at]
        )  # else as its chart shows it
        since = int(series.placed[at + 1 :].sum())
        partner = run._series.get(series.partner or "")
        trained = partner._points if partner else run._clock[1] if run._clock else series._points
        last = since == 0 and step >= trained.step[-1]
        yield Best(
            run.experiment,
            run.name,
            series.metric,
            series.label,
            step,
            float(series.wall_time[at] - run._origin),
            since,
            _train_value(partner, step),
            float(series.value[at]),
            _test_value(tests[series.metric], series, step, last),
        )


def _train_value(partner: Series | None, step: int) -> float:
    """The latest value logged up to that step: training is often logged on other steps than evaluation."""
    at = -1 if partner is None else int(partner.step.searchsorted(step, "right")) - 1
    return float(partner._points.value[at]) if partner and at >= 0 else math.nan


def _test_value(tests: list[Series], valid: Series, step: int, at_last_step: bool) -> float:
    tests = [test for test in tests if test._name.stem == valid._name.stem] or tests
    if len(tests) != 1:
        return math.nan
    (test,) = tests
    for wanted in (step, step + 1) if at_last_step else (step,):  # Lightning tests the last weights one step later
        if len(found := np.flatnonzero((test.step == wanted) & test.placed)):
            return float(test.value[found[0]])
    return math.nan
