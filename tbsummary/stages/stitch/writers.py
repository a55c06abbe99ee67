"""Sorts out the segments that overlap in time: copies, companions with other tags, and workers with the same."""

import os
from itertools import pairwise

import numpy as np

from tbsummary import counters
from tbsummary.model import Dropped, Finding, Points
from tbsummary.resumes import resuming_series
from tbsummary.stages.stitch.segments import Segment
from tbsummary.text import count, some

_SAME_MOMENT = 1.0  # seconds


def without_copies(
    segments: list[Segment], ranks: str, run: str, dropped: list[Dropped], findings: list[Finding]
) -> list[Segment]:
    """A copy may be of a file that has grown since. A worker's log of equal values is one too, but for a mean."""
    if len(segments) == 1:
        return segments
    kept: list[Segment] = []
    copies = {}
    for segment in sorted(segments, key=lambda segment: -sum(map(len, segment.series.values()))):
        beside = (one for one in kept if (one.began == segment.began if ranks == "mean" else one.overlaps(segment)))
        original = next((known for known in beside if _copies(segment, known)), None)
        if original is None:
            kept.append(segment)
            continue
        scalars = (key for key in segment.series if segment.names[key].kind == "scalars")
        dropped += [Dropped(segment.names[key], "duplicate", segment.series[key]) for key in scalars]
        copies[segment.logs[0].source.shown] = original.logs[0].source.shown
    for copy, original_file in copies.items():
        findings.append(Finding("concurrent", "info", run, f"{copy} repeats {original_file} exactly, and counts once."))
    return sorted(kept, key={segment: index for index, segment in enumerate(segments)}.__getitem__)


def _copies(segment: Segment, original: Segment) -> bool:
    def begins(whole: Points | None, part: Points, scalars: bool) -> bool:
        return (
            whole is not None
            and np.array_equal(whole.step[: len(part)], part.step)
            and (not scalars or np.array_equal(whole.value[: len(part)], part.value, equal_nan=True))
        )

    return bool(segment.series) and all(
        begins(original.series.get(key), points, segment.names[key].kind == "scalars")
        for key, points in segment.series.items()
    )


def _compete(first: Segment, second: Segment) -> bool:
    """Whether both log the same series at the same time. Where steps only go on, two machines' clocks disagree."""
    if (
        first.logs[0] is second.logs[0]
        or not first.overlaps(second)
        or first.training.keys().isdisjoint(second.training)
    ):
        return False
    shared = max(first.training.keys() & second.training.keys(), key=lambda key: (len(first.training[key]), key))
    one, other = counters.extent(first.training[shared]), counters.extent(second.training[shared])
    return one[0] <= other[1] and other[0] <= one[1]


def _accompanies(segment: Segment, leader: Segment) -> bool:
    near = segment.began <= leader.ended + _SAME_MOMENT and leader.began <= segment.ended + _SAME_MOMENT
    return near and segment.logs[0] is not leader.logs[0] and segment.training.keys().isdisjoint(leader.training)


def leaders(segments: list[Segment], run: str, findings: list[Finding]) -> tuple[list[Segment], list[Segment]]:
    """The segments that decide the run's history, and the companions that only add other tags to it."""

    def weight(segment: Segment) -> tuple[bool, float]:
        return segment.marked_train, segment.ended - segment.began

    def folder(segment: Segment) -> str:
        return os.path.dirname(segment.logs[0].source.shown)

    leading: list[Segment] = []
    strangers = []
    for segment in sorted((segment for segment in segments if segment.training), key=weight, reverse=True):
        beside = [leader for leader in leading if _accompanies(segment, leader)]
        # A sub-folder with tags of its own belongs to the run even where it was written a while later.
        apart = leading and all(
            folder(leader) != folder(segment)
            and leader.logs[0].source.home == segment.logs[0].source.home
            and segment.training.keys().isdisjoint(leader.training)
            for leader in leading
        )
        if not (beside or apart) or any(_compete(segment, leader) for leader in leading):
            leading.append(segment)
        elif beside and folder(beside[0]) == folder(segment):
            strangers.append(segment.logs[0].source.shown)
    if strangers:
        message = f"{some(strangers)} logged other tags at the same time, and so shares the run. `runs` can part them."
        findings.append(Finding("concurrent", "info", run, message))
    chosen = set(leading)
    return [one for one in segments if one in chosen], [one for one in segments if one not in chosen]


def lanes(segments: list[Segment], ranks: str, run: str, findings: list[Finding]) -> list[list[Segment]]:
    """One list of segments for each worker, in order of time. Workers are told apart by the order of file names."""
    found: list[list[Segment]] = []
    rivals: dict[Segment, list[Segment]] = {}
    for segment in segments:
        competing = [next((known for known in lane if _compete(segment, known)), None) for lane in found]
        if competing and competing[0]:
            rivals.setdefault(competing[0], []).append(segment)
            if ranks == "mean":
                continue
        if None not in competing:
            found.append([])
        found[competing.index(None) if None in competing else -1].append(segment)

    if rivals:
        files = some(dict.fromkeys(s.logs[0].source.shown for first, rest in rivals.items() for s in (first, *rest)))
        workers = count(1 + max(map(len, rivals.values())), "writer")
        outcome = "Their values are averaged at each step."
        if ranks != "mean":
            outcome = "Each is a run of its own (writer_2, ...); `ranks=mean` averages them."
        message = f"{workers} logged different values under the same tags at once: {files}. {outcome}"
        findings.append(Finding("concurrent", "info", run, message))
    if ranks == "mean":
        for first, rest in rivals.items():
            _pool(first, rest)
    return [sorted(lane, key=lambda segment: segment.began) for lane in found]


def _pool(first: Segment, rest: list[Segment]) -> None:
    for other in rest:
        first.absorb(other, other.series)
    by_step = {key: points[np.argsort(points.step, kind="stable")] for key, points in first.series.items()}
    first.series, first.averaged = {}, True
    first.absorb(first, by_step)


def attach(companion: Segment, found: list[list[Segment]]) -> None:
    """Gives a companion's points to the segments that they were logged beside, or else after."""
    source = companion.logs[0].source
    # A worker's evaluation goes to the first worker that does not have those series yet.
    free = (lane for lane in found if not any(_has_beside(known, companion) for known in lane))
    lane = next(free, found[0])
    lane = [segment for segment in lane if segment.logs[0].source.home == source.home] or lane
    beside = [segment for segment in lane if companion.began <= segment.ended and segment.began <= companion.ended]
    if not beside:
        earlier = [segment for segment in lane if segment.began <= companion.began]
        host = _evaluated_by(companion, earlier) if earlier else lane[0]
        # A split folder's writer logs just after training's, as Keras does at the end of an epoch.
        prompt = (source.split or not earlier) and abs(companion.began - host.ended) <= _SAME_MOMENT
        if prompt or companion.training or 0 <= host.began - companion.ended <= _SAME_MOMENT:
            host.absorb(companion, companion.series)
        else:
            host.absorb_later(companion)
        return
    bounds = [b.began - min(_SAME_MOMENT, max(0, b.began - a.ended) / 2) for a, b in pairwise(beside)]
    owners = {key: np.searchsorted(bounds, points.time, "right") for key, points in companion.series.items()}
    for index, host in enumerate(beside):
        host.absorb(companion, {key: points[owners[key] == index] for key, points in companion.series.items()})


def _evaluated_by(companion: Segment, earlier: list[Segment]) -> Segment:
    """The latest segment, unless that started over and stopped far short of the checkpoints."""
    reach = max((counters.extent(points)[1] for points in companion.series.values()), default=0)

    def reaches(segment: Segment) -> bool:
        return reach <= 1.25 * segment.course.main.last + 3 * segment.course.main.interval

    for segment in reversed(earlier):
        if reaches(segment) or resuming_series(segment.course, earlier[0].course):
            return segment
    return earlier[-1]


def _has_beside(segment: Segment, companion: Segment) -> bool:
    return segment.overlaps(companion) and not segment.series.keys().isdisjoint(companion.series)
