"""Places evaluations on the training clock: times from steps, or steps from times for a series on its own counter."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tbsummary import counters
from tbsummary.counters import SEVERAL, interpolate, on_own_counter
from tbsummary.model import LATE, LIVE, STATED, UNPLACED, Array, Points

_FAR_BELOW = 20  # a step this many times less than training's counts something else


class Placement(NamedTuple):
    points: Points  # those of an unknown checkpoint have the timing UNPLACED
    counter: str = ""  # for a series on its own counter: `converted`, or `kept` where its steps would collide


class Placer:
    def __init__(self, training: dict[str, Points], evaluations: list[Points]) -> None:
        self._training, self._evaluations = training, evaluations
        self.clock = counters.clock_of(training)

    def clock_for(self, points: Points) -> str:
        """The clock series; or, for what was logged in a later phase with other tags, that phase's."""
        live = points.live
        if len(live) > 1 and (began := live.time.item(0)) > self._training[self.clock].time.item(-1):
            running = {key: one for key, one in self._training.items() if one.time.item(0) <= began < one.time.item(-1)}
            return counters.clock_of(running) if running else self.clock
        return self.clock

    def place(self, points: Points, partner_label: str | None, evaluates: bool) -> Placement:
        partner, clock = self._training.get(partner_label or ""), self._training[self.clock_for(points)]
        if partner is not None and len(partner) == len(points) and np.array_equal(partner.step, points.step):
            return Placement(points.replace(time=partner.time))
        live, reference = points.live, partner if partner is not None and len(partner) > 1 else clock
        # An evaluator that falls behind goes on after training, and only all its points show how far it gets.
        lagging = len(live) < len(points) and len(set(np.diff(points.step).tolist())) == 1
        if evaluates and len(live) > 1 and on_own_counter(points if lagging else live, reference):
            # Where it is the partner that counts epochs, the steps may be true training steps all the same.
            if live.step[-1] < reference.step[-1] or on_own_counter(live, clock):
                return _steps_from_times(points, reference)
            reference = clock

        wider = _beyond(reference, clock, points.step)
        covered = _within(points.step, reference)
        time = np.where(covered, _time_at(points.step, reference), _time_at(points.step, wider))
        keeps_time = (points.timings == LIVE) & ~(evaluates & (covered | _within(points.step, wider)))
        time = np.where(keeps_time, points.time, time)
        unplaced = self._unplaced(points, wider)
        if not unplaced.any():
            return Placement(points.replace(time=time))
        return Placement(points.replace(time=np.where(unplaced, wider.time[-1], time)).timed(UNPLACED * unplaced))

    @cached_property
    def _epochs(self) -> int:
        """How far the run's evaluations count, where some count something slower than steps; else 0."""
        clock, lives = self._training[self.clock], (points.live for points in self._evaluations)
        slower = (live for live in lives if len(live) > 1 and live.step[-1] < clock.step[-1])
        return max((live.step.item(-1) + 1 for live in slower if on_own_counter(live, clock)), default=0)

    def _unplaced(self, points: Points, reference: Points) -> Array:
        first, last = reference.step.item(0), reference.step.item(-1)
        doubted: Array = points.timings == LATE
        lone = len(points) == 1 and points.timings[0] == LIVE
        if lone:  # a final evaluation by the training process itself
            doubted[0] = 2 * counters.step_at(reference, points.time.item(0)) > first + last
        elif points.timing is None:  # or a final pass
            doubted[:] = points.time.min() >= reference.time[-1]
        steps = points.step[doubted]
        if not len(steps) or last <= 0:
            return doubted & _far_outside(points.step, reference)
        highest = steps.item(-1)
        stepless = len(steps) == 1 and (highest == 0 or (lone and _FAR_BELOW * highest < last))
        counting = len(steps) > 1 and steps[0] <= 1 and np.all(np.diff(steps) == 1) and _FAR_BELOW * len(steps) <= last
        if stepless or counting or (SEVERAL * highest < last and 0 < highest <= self._epochs):
            return doubted
        return doubted & _far_outside(points.step, reference)


def _within(steps: Array, reference: Points) -> Array:
    inside: Array = (steps >= reference.step[0]) & (steps <= reference.step[-1])
    return inside


def _time_at(steps: Array, reference: Points) -> Array:
    return interpolate(steps, reference.step, reference.time)


def _beyond(reference: Points, clock: Points, steps: Array) -> Points:
    """What times the steps that the reference does not cover: the clock series, if it counts alike or alone fits."""
    if reference is not clock and _count_alike(reference, clock):
        outlasts = reference.step[-1] > clock.step[-1] and reference.step[0] <= clock.step[0]
        return reference if outlasts else clock
    return clock if _far_outside(steps, reference).all() else reference


def _count_alike(series: Points, clock: Points) -> bool:
    """Whether the clock passed a series' steps while that was being logged."""
    earliest, latest = _time_at(series.step[[0, -1]], clock)
    return bool(latest >= series.time[0] and earliest <= series.time[-1]) and not on_own_counter(series, clock)


def _far_outside(steps: Array, reference: Points) -> Array:
    first, last = float(reference.step[0]), float(reference.step[-1])
    margin = max(3 * counters.interval(reference), (last - first) / 4, 1)
    far: Array = (
        (steps > last + margin) | (steps < min(0, first) - margin) | ((steps > 1) & (steps < first - 4 * margin))
    )
    return far


def _steps_from_times(points: Points, reference: Points) -> Placement:
    """A later point goes by the live ones around it, and one with a stated step by that."""
    live, timings = points.live, points.timings
    converts = (timings != STATED) & _within(points.step, live)
    time = np.where(timings == LIVE, points.time, _time_at(points.step, live))
    time = np.where(converts, time, np.where(timings == STATED, _time_at(points.step, reference), reference.time[-1]))
    step = _steps_at(time[converts], reference)
    points = points.replace(time=time)
    if not converts.all():
        points = points.timed(UNPLACED * (~converts & (timings != STATED)))
    if np.any((np.diff(step) <= 0) & (np.diff(points.step[converts]) > 0)):
        return Placement(points, "kept")
    converted = points.step.copy()
    converted[converts] = step
    return Placement(points.replace(step=converted), "converted")


def _steps_at(times: Array, reference: Points) -> Array:
    """The step that training had reached at each time.

    An evaluation that holds training up stretches the gap it is logged in, and is logged at its end. So the steps
    still to come in a gap are counted at the pace of the gaps beside it. For an even pace, that is interpolation.
    """
    if len(reference) < 2:
        return np.full(len(times), reference.step[0])
    after = reference.time[1:-1].searchsorted(times, "right") + 1

    def pace(end: Array) -> Array:
        seconds: Array = (reference.time[end] - reference.time[end - 1]) / (
            reference.step[end] - reference.step[end - 1]
        )
        return seconds

    last = len(reference) - 1
    beside = np.maximum(
        pace(np.where(after > 1, after - 1, min(2, last))), pace(np.where(after < last, after + 1, max(1, last - 1)))
    )
    unhindered = np.minimum(pace(after), beside)
    to_come = np.divide(reference.time[after] - times, unhindered, out=np.zeros(len(times)), where=unhindered > 0)
    steps: Array = reference.step[after] - np.rint(
        to_come.clip(0, reference.step[after] - reference.step[after - 1])
    ).astype(np.int64)
    return steps
