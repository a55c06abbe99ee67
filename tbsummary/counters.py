"""How series count their steps: intervals, the clock series, and whether two series share a counter."""

import re
from collections.abc import Mapping
from itertools import islice
from operator import sub

import numpy as np

from tbsummary.model import Array, Course, Name, Points, Span

NEAR_EQUAL = 0.8  # a series that covers this share of the longest one's time is a near equal
SEVERAL = 3  # counters whose rates differ by this factor are different counters

_MOST_SPANS = 100
_HEADLINE = re.compile(r"(?i)loss|rew|return")  # the series that a reader of the findings knows best


def interval(points: Points) -> int:
    """The regular logging interval: the median rise among the first steps."""
    steps = points.step[:34].tolist()
    rises = sorted([rise for rise in map(sub, steps[1:], steps) if rise > 0])
    if not rises and len(points) > 34:
        rises = np.sort(np.diff(np.unique(points.step)[:34])).tolist()
    return int(rises[len(rises) // 2]) if rises else 0


def advances(points: Points) -> bool:
    return len(points) > 1 and bool(
        points.step.item(0) != points.step.item(-1) or np.any(points.step != points.step[0])
    )


def extent(points: Points) -> tuple[int, int]:
    if points.rising:
        return int(points.step[0]), int(points.step[-1])
    return int(points.step.min()), int(points.step.max())


def training_series(series: Mapping[str, Points], names: Mapping[str, Name]) -> dict[str, Points]:
    live = ((key, points.live) for key, points in series.items() if names[key].role == "training")
    return {key: points for key, points in live if len(points)}


def clock_of(series: Mapping[str, Points]) -> str:
    """The series that covers the most time; of near equals, the densest; of equals, a loss or a reward."""
    moving = {key: points for key, points in series.items() if advances(points)} or series
    covered = {key: abs(points.time.item(-1) - points.time.item(0)) for key, points in moving.items()}
    enough = NEAR_EQUAL * max(covered.values())
    sizes = {key: len(points) for key, points in moving.items() if covered[key] >= enough}
    most = max(sizes.values())
    return min((key for key in sizes if sizes[key] == most), key=lambda key: (not _HEADLINE.search(key), len(key)))


def span(points: Points) -> Span:
    first, last, regular = points.step.item(0), extent(points)[1], interval(points)
    before = first - regular
    if len(points) > 2 and first < points.step.item(1) < first + regular:  # an extra point as the process began
        before = points.step.item(1) - regular
    return Span(first, last, regular, before, points.time.item(0), points.time.item(-1), len(points))


def course(series: Mapping[str, Points]) -> Course:
    clock = clock_of(series)
    return Course(clock, {key: span(series[key]) for key in (clock, *islice(series, _MOST_SPANS))})


def seconds_per_point(points: Points) -> float:
    gaps = np.diff(points.time[-34:])
    return float(np.sort(gaps)[len(gaps) // 2]) if len(gaps) else 0.0


def interpolate(at: Array, known: Array, values: Array) -> Array:
    """Linear, and held at the ends. Unlike `np.interp`, its cost does not grow with the length of `known`."""
    if len(known) == 1:
        return np.full(len(at), float(values[0]))
    right = known[1:-1].searchsorted(at, "right") + 1
    start, stop = known[right - 1].astype(np.float64), known[right].astype(np.float64)
    share = np.divide(at - start, stop - start, out=np.ones(len(at)), where=stop > start).clip(0, 1)
    result: Array = values[right - 1] + share * (values[right].astype(np.float64) - values[right - 1])
    return np.where(share == 1, values[right], result)


def step_at(reference: Points, time: float) -> float:
    return float(interpolate(np.array([time]), reference.time, reference.step)[0])


def on_own_counter(points: Points, reference: Points) -> bool:
    """Whether a series logged during training counts something else than the reference, such as epochs.

    Its steps must advance at another rate, and also stay far below the reference's or run far beyond them: a slow
    evaluator that falls behind, or a quick one that catches up, still names true checkpoints.
    """
    (first, last), (start, reach) = extent(points), extent(reference)
    if first == last or start == reach or reach <= SEVERAL * last <= 1.5 * SEVERAL * reach:
        return False
    began, ended = points.time.item(0), points.time.item(-1)
    if first > reach + (reach - start) and began < reference.time.item(-1):
        return True  # it names steps that training never reached, while training ran
    shared = min(ended, reference.time.item(-1)) - max(began, reference.time.item(0))
    if shared <= 0:
        return False
    passed = step_at(reference, ended) - step_at(reference, began)
    advanced = (last - first) * shared / (ended - began)
    if last > reach:
        return bool(advanced >= 2 * passed)
    return passed >= SEVERAL * advanced or (advanced >= SEVERAL * passed and interval(points) == 1)
