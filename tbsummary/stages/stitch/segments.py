"""Cuts a file into segments: stretches that one process wrote without going back."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tbsummary import counters
from tbsummary.model import LATE, Array, Course, Finding, Log, Name, Points
from tbsummary.text import count, some


@dataclass(eq=False)
class Segment:
    logs: list[Log]  # its own first, then those of its companions
    series: dict[str, Points]
    names: dict[str, Name]
    purge: int | None = None
    averaged: bool = False
    parent: Segment | None = None  # the segment that it resumes
    judge: str = ""  # the series that shows so
    _root: Segment | None = None
    began: float = field(init=False)
    ended: float = field(init=False)

    def __post_init__(self) -> None:
        self._measure()

    def _measure(self) -> None:
        self.training = counters.training_series(self.series, self.names)
        scalars = [points for key, points in self.series.items() if self.names[key].kind == "scalars"]
        timed = list(self.training.values()) or scalars or list(self.series.values())
        self.began = min((points.time.item(0) for points in timed), default=0.0)
        self.ended = max((points.time.item(-1) for points in timed), default=0.0)
        self.__dict__.pop("course", None)

    @cached_property
    def course(self) -> Course:
        return counters.course(self.training)

    @property
    def clock(self) -> Points:
        return self.training[self.course.clock]

    @property
    def marked_train(self) -> bool:
        """Whether any training series says so in its name. Unmarked ones may as well be scores, or a monitor's."""
        return any(self.names[key].split == "train" for key in self.training)

    @property
    def root(self) -> Segment:
        return self._root or self

    def resume(self, parent: Segment, judge: str) -> None:
        self.parent, self.judge, self._root = parent, judge, parent.root

    def overlaps(self, other: Segment) -> bool:
        return self.began == other.began or (self.began < other.ended and other.began < self.ended)

    def absorb(self, other: Segment, series: dict[str, Points]) -> None:
        """Takes in some of another segment's series, after its own."""
        self.logs += [log for log in other.logs if not any(log is known for known in self.logs)]
        self.names = other.names | self.names if other.names is not self.names else self.names
        for key, points in series.items():
            if len(points):
                self.series[key] = Points.join([self.series[key], points]) if key in self.series else points
        self._measure()

    def absorb_later(self, other: Segment) -> None:
        """Takes in an evaluation that ran after it."""
        self.absorb(other, {key: points.timed(LATE) for key, points in other.series.items()})

    def mark_late(self) -> None:
        """Marks what was logged long after training, even by the same process."""
        stragglers = [key for key, points in self.series.items() if points.time.item(-1) > self.ended + 60]
        if stragglers and self.training:
            longest_wait = np.diff(self.clock.time).max(initial=0)  # as long as an evaluation has held training up
            usual = max(60, 5 * counters.seconds_per_point(self.clock), (self.ended - self.began) / 4)
            end = self.ended + max(usual, 2 * longest_wait)
            for key in stragglers:
                if (late := self.series[key].time > end).any():
                    self.series[key] = self.series[key].timed(late * LATE)


def segments(log: Log, names: dict[str, Name], run: str, findings: list[Finding]) -> list[Segment]:
    """The segments of a file; one without training series where the file is eval-only."""
    series, log.series = log.series, {}  # handed over, so that memory is freed as stitching goes on
    training = counters.training_series(series, names)
    if not training:
        return [Segment([log], series, names)]
    if _only_annotates(series, training, names):
        return [Segment([log], {key: points.timed(LATE) for key, points in series.items()}, names)]

    breaks = np.zeros(0, np.intp)
    clock = training[counters.clock_of(training)]
    if not all(points.rising for points in series.values()):
        cycles = _cycles(clock, series)
        if not len(cycles):
            breaks = _breaks(clock, log)
        if not len(breaks) and (appended := _append_cycles(series, names, clock, cycles)):
            message = (
                f"The step of {some(appended)} resets regularly in {log.source.shown}, with no pause, like a batch "
                "index. It is counted on across the resets; logged_step has the original."
            )
            findings.append(Finding("step-reset", "info", run, message))
    if not len(breaks):
        return [Segment([log], series, names, log.purges[0][1] if log.purges else None)]
    return _split(log, series, names, clock, breaks)


def _only_annotates(series: dict[str, Points], training: dict[str, Points], names: dict[str, Name]) -> bool:
    """Whether the unmarked series are just figures logged with one evaluation, such as its learning rate."""
    if any(len(points) > 1 or names[key].split == "train" for key, points in training.items()):
        return False
    evaluated = {points.step.item(-1) for key, points in series.items() if names[key].role == "eval"}
    paired = {names[key].stem for key in series if names[key].role == "eval"}
    return len(evaluated) == 1 and all(p.step.item(0) in evaluated and key not in paired for key, p in training.items())


def _falls(points: Points) -> Array:
    return np.flatnonzero(points.step[1:] < points.step[:-1]) + 1


def _cycles(points: Points, beside: dict[str, Points]) -> Array:
    """Where a series resets, if it does so regularly and with no pause; else nowhere."""
    falls = _falls(points) if not points.rising else np.zeros(0, np.intp)
    if not len(falls):
        return falls
    starts, stops = np.concatenate([[0], falls]), np.concatenate([falls, [len(points)]]) - 1
    firsts, lasts, slack = points.step[starts], points.step[stops], counters.interval(points)
    pause = np.median(points.time[falls] - points.time[falls - 1])
    cycle = np.median(points.time[stops] - points.time[starts])
    if np.ptp(firsts) > slack or pause > max(5 * counters.seconds_per_point(points), cycle / 2):
        return falls[:0]
    alike = np.ptp(lasts[:-1]) <= slack and lasts[-1] <= lasts[0] + slack
    # One reset may as well be a restart, unless another series counts on through it.
    moment = points.time[falls[0]]
    counted_on = any(len(one) > 1 and one.rising and one.time[0] <= moment < one.time[-1] for one in beside.values())
    return falls if len(falls) >= 4 or (alike and (len(falls) >= 2 or counted_on)) else falls[:0]


def _append_cycles(series: dict[str, Points], names: dict[str, Name], clock: Points, cycles: Array) -> list[str]:
    def offsets(points: Points, falls: Array) -> Array:
        return np.cumsum([0, *(points.step[falls - 1] + counters.interval(points) - points.step[falls])])

    appended = []
    for key, points in series.items():
        if points.rising or names[key].role not in ("training", "eval") or points.timing is not None:
            continue
        if len(cycles) and 0 < points.step.max() <= clock.step.max() + counters.interval(clock):
            # By the clock's cycles, so that all series on the batch index stay in step with each other.
            shift = offsets(clock, cycles)[_stretch_of(points, clock, cycles, [])]
        elif len(falls := _cycles(points, {})) and (names[key].role == "training" or counters.interval(points) == 1):
            if names[key].role == "eval" and points.time[falls[0]] > clock.time[-1]:
                continue  # checkpoints evaluated again
            shift = offsets(points, falls)[falls.searchsorted(np.arange(len(points)), "right")]
        else:
            continue
        series[key] = points.replace(step=points.step + shift)
        appended.append(key)
    return appended


def _breaks(clock: Points, log: Log) -> Array:
    """Where a new process began, by the clock series: it falls back, or logs its last step again after a pause."""
    repeats = np.flatnonzero(clock.step[1:] == clock.step[:-1]) + 1
    paused = clock.time[repeats] - clock.time[repeats - 1] > max(600, 100 * counters.seconds_per_point(clock))
    return np.union1d(_fallbacks(clock, log), repeats[paused & (3 * len(repeats) < len(clock))])


def _fallbacks(clock: Points, log: Log) -> Array:
    """Where the clock series goes back for good, rather than being written a little out of order."""
    falls = _falls(clock)
    if not len(falls):
        return falls
    paused = clock.time[falls] - clock.time[falls - 1] > max(1, 20 * counters.seconds_per_point(clock))
    following = clock.step[(falls + 1).clip(max=len(clock) - 1)]
    lasting = (following <= clock.step[falls - 1]) & (len(falls) <= max(3, len(clock) // 10))
    assert clock.order is not None
    purged = np.isin(falls, clock.order.searchsorted([offset for offset, _ in log.purges]))
    # A resume logs the same steps again; workers that share a writer only deliver different steps late.
    near = clock.step[falls - 1] - clock.step[falls] <= 10 * counters.interval(clock)
    again = np.array(
        [step in clock.step[max(0, at - 50) : at] for at, step in zip(falls[:1000], clock.step[falls], strict=False)]
    )
    jitter = near & (again.mean() < 0.5)
    breaks: Array = falls[(paused & (following >= clock.step[falls])) | purged | (lasting & ~jitter)]
    return breaks


def _stretch_of(points: Points, clock: Points, breaks: Array, purges: list[tuple[int, int]]) -> Array:
    """The stretch between the clock's breaks that each point was written in."""
    assert points.order is not None
    assert clock.order is not None
    stretch: Array = clock.order[breaks].searchsorted(points.order, "right")
    # What lies between the last point of one stretch and the first of the next may belong to either.
    between = np.flatnonzero(clock.order[breaks - 1].searchsorted(points.order) > stretch)
    for at in between.tolist():
        upcoming = breaks[stretch[at]]
        start = next(
            (offset for offset, _ in purges if clock.order[upcoming - 1] < offset < clock.order[upcoming]), None
        )
        if start is not None:
            stretch[at] += points.order[at] > start
            continue
        nearer = 2 * points.time[at] > clock.time[upcoming - 1] + clock.time[upcoming]
        went_back = at > 0 and stretch[at - 1] == stretch[at] and points.step[at] < points.step[at - 1]
        stretch[at] += bool(went_back or (nearer and points.step[at] <= clock.step[upcoming]))
    return np.maximum.accumulate(stretch)


def _split(log: Log, series: dict[str, Points], names: dict[str, Name], clock: Points, breaks: Array) -> list[Segment]:
    parts: list[dict[str, Points]] = [{} for _ in range(len(breaks) + 1)]
    for key, points in series.items():
        bounds = _stretch_of(points, clock, breaks, log.purges).searchsorted(np.arange(len(parts) + 1)).tolist()
        for part, start, stop in zip(parts, bounds, bounds[1:], strict=False):
            if stop > start:
                part[key] = points[start:stop]
    assert clock.order is not None
    purges = {int(clock.order[breaks - 1].searchsorted(offset)): step for offset, step in reversed(log.purges)}
    return [Segment([log], part, names, purges.get(index)) for index, part in enumerate(parts)]


def describe(segment: Segment) -> str:
    span = segment.course.main
    return f"{segment.logs[0].source.shown} (steps {span.first} to {span.last})"


def size(series: dict[str, Points], names: dict[str, Name]) -> str:
    return count(sum(len(points) for key, points in series.items() if names[key].kind == "scalars"), "point")
