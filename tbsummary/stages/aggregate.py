"""Merges the seeds of an experiment into one curve for each label, with a band."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tbsummary import counters
from tbsummary.model import Array, Curve, Finding, Run, Series
from tbsummary.statistics import summarise

_BLOCK = 1 << 18  # values interpolated at once, which bounds memory
_MUCH_SHORTER = 0.75


def aggregate(runs: Sequence[Run], stat: str, band: str, min_runs: int | None) -> Iterator[Curve]:
    by_label: dict[str, list[tuple[Run, Series]]] = defaultdict(list)
    for run in runs:
        for label, series in run._series.items():
            if series._placed is None or series._placed.any():
                by_label[label].append((run, series))
    for label in sorted(by_label):
        members = by_label[label]
        needed = min(min_runs, len(runs)) if min_runs else max(len(members), min(2, len(runs)))
        placed = [series._points if series._placed is None else series._points[series._placed] for _, series in members]
        grid = _grid([points.step for points in placed], needed)
        if not len(grid):
            continue
        blocks = []
        for at in range(0, len(grid), max(1, _BLOCK // len(members))):
            steps = grid[at : at + max(1, _BLOCK // len(members))]
            values = np.array([_on_grid(steps, points.step, points.value) for points in placed])
            times = np.array([_on_grid(steps, points.step, points.time) for points in placed])
            times -= [[run._origin] for run, _ in members]
            blocks.append((*summarise(values, stat, band), np.nanmean(times, axis=0)))
        yield Curve(members[0][1], grid, *(np.concatenate(column) for column in zip(*blocks, strict=True)))


def _grid(steps: list[Array], needed: int) -> Array:
    """The steps of the densest seed, extended by those of the others, wherever enough seeds reach."""
    firsts, lasts = np.sort([one[0] for one in steps]), np.sort([one[-1] for one in steps])

    def covered(one: Array) -> Array:
        if one[0] >= firsts[-1] and one[-1] <= lasts[0] and len(steps) >= needed:
            return one
        reached: Array = one[firsts.searchsorted(one, "right") - lasts.searchsorted(one) >= needed]
        return reached

    grid, *others = sorted(map(covered, steps), key=len, reverse=True)
    for other in others:
        if len(other) and (other[0] < grid[0] or other[-1] > grid[-1]):
            grid = np.concatenate([other[other < grid[0]], grid, other[other > grid[-1]]])
    return grid


def _on_grid(grid: Array, step: Array, values: Array) -> Array:
    """Interpolated, and NaN beyond the ends. A step that was logged gets its own value, even beside a NaN."""
    at = step.searchsorted(grid).clip(max=len(step) - 1)
    exact = step[at] == grid
    with np.errstate(invalid="ignore", over="ignore"):
        result: Array = values[at].astype(np.float64)
        if not exact.all():
            between = counters.interpolate(grid, step, values)
            result = np.where(exact, result, np.where((grid < step[0]) | (grid > step[-1]), np.nan, between))
    return result


def short_seed(experiment: str, runs: Sequence[Run], min_runs: int | None) -> list[Finding]:
    label = next((run._clock[0] for run in runs if run._clock), next(iter(runs[0]._series)))
    reach = sorted((int(run._series[label].step[-1]), run.name) for run in runs if label in run._series)
    if min_runs or len(reach) < 2 or reach[0][0] >= _MUCH_SHORTER * reach[len(reach) // 2][0]:
        return []
    message = (
        f"{reach[0][1]} ends at step {reach[0][0]}, and so does the aggregate, although other seeds reach "
        f"{reach[-1][0]}. `min_runs={len(reach) - 1}` extends it."
    )
    return [Finding("short-seed", "info", experiment, message)]
