"""Turns a training into drafts of runs: its one kept history, and any abandoned branch that is to be kept too."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tbsummary import counters
from tbsummary.model import Array, Details, Draft, Dropped, Finding, Name, Points
from tbsummary.options import Options
from tbsummary.resumes import span_of
from tbsummary.stages.stitch import cut
from tbsummary.stages.stitch.lineage import Training
from tbsummary.stages.stitch.segments import Segment, size
from tbsummary.text import count, duration, some


class Stretch(NamedTuple):
    """The points that one history takes from a segment."""

    segment: Segment
    series: dict[str, Points]


def drafts(training: Training, options: Options) -> tuple[list[Draft], list[Finding]]:
    findings = list(dict.fromkeys(replace(finding, run=training.name) for finding in training.findings))
    paths = _paths(training.segments)
    latest = {path[-1].segment.root: path for path in reversed(paths)}
    attempts = sorted(latest.values(), key=lambda path: training.segments.index(path[0].segment))
    kept = attempts[-1:] if options.restarts == "last" else attempts
    main = _Assembly(training.name, options, findings).of([stretch for path in kept for stretch in path])
    main.dropped = training.dropped

    result = [main]
    # Branches are numbered by when they were abandoned, whether kept or not, so that their names last.
    for number, path in enumerate((path for path in reversed(paths) if not any(path is one for one in kept)), 1):
        tip, final = path[-1].segment, latest[path[-1].segment.root][-1].segment
        reach = span_of(tip.course, final.judge).last
        final_reach = span_of(final.course, final.judge).last
        short_try = reach > 2 * final_reach > 0 and any(final is one[-1].segment for one in kept)
        if short_try or options.branches == "keep":
            result.append(_Assembly(training.numbered("branch", number), options, []).of(path))
            result[-1].details.branch = True
        else:
            for segment, series in path:
                scalars = (key for key in series if segment.names[key].kind == "scalars")
                main.dropped += [Dropped(segment.names[key], "abandoned", series[key]) for key in scalars]
        if short_try and options.branches != "keep":
            message = (
                f"The latest resume got only to step {final_reach}, and the work it abandons reached {reach}. It may "
                f"have been a short try, so that work is kept as {result[-1].details.name}. `runs` can part the try."
            )
            findings.append(Finding("long-branch", "warning", training.name, message))
    return result, findings


def _paths(segments: list[Segment]) -> list[list[Stretch]]:
    """Shares all points out among histories, the latest first. Each takes what no later one has, from its root on."""
    left: dict[Segment, dict[str, Array]] = {}  # for segments that a history has passed through: what it did not take
    cuts = {segment: cut.kept_by(segment) for segment in segments if segment.parent}
    paths: list[list[Stretch]] = []
    for tip in reversed(segments):
        path: list[Stretch] = []
        segment: Segment | None = tip
        stays: dict[str, Array] = {}
        while segment:
            passed = segment in left
            if passed:
                free = left[segment]
                taken = {key: segment.series[key][mask & stays.get(key, True)] for key, mask in free.items()}
                left[segment] = {key: mask & ~stays[key] for key, mask in free.items() if key in stays}
            else:
                taken = {key: points[stays[key]] if key in stays else points for key, points in segment.series.items()}
                left[segment] = {key: ~mask for key, mask in stays.items()}
            taken = {key: points for key, points in taken.items() if len(points)}
            if taken or not paths:
                path.append(Stretch(segment, taken))
            stays = cuts.get(segment, {})
            segment = None if passed else segment.parent  # before that, the later history took all that is shared
        if any(stretch.series for stretch in path) or not paths:
            paths.append(path[::-1])
    return paths


class _Assembly:
    """Lays stretches end to end, on one step counter and one clock."""

    def __init__(self, name: str, options: Options, findings: list[Finding]) -> None:
        self._options, self._findings = options, findings
        self._details = Details(name)
        self._names: dict[str, Name] = {}
        self._parts: dict[str, list[Points]] = defaultdict(list)
        self._offsets: dict[str, int] = {}  # of the attempt being appended
        self._shift = 0.0

    def of(self, path: list[Stretch]) -> Draft:
        for index, (segment, series) in enumerate(path):
            self._names = segment.names | self._names if index else segment.names
            if index:
                series = self._continued(path[index - 1], segment, series)
            for key, points in series.items():
                self._parts[key].append(points)
            self._record(segment)
        joined = {key: Points.join(self._parts.pop(key)) for key in sorted(self._parts)}
        self._details.files = list(dict.fromkeys(log.source.shown for one in path for log in one.segment.logs))
        return Draft(self._details, self._names, joined, [], any(stretch.segment.averaged for stretch in path))

    def _record(self, segment: Segment) -> None:
        details = self._details
        for log in segment.logs[::-1]:  # training's own settings outrank those of its evaluations
            details.hparams |= log.hparams
            details.config |= log.config
            details.layout = log.layout or details.layout
        if segment.training:
            span = segment.course.main
            details.segments.append(
                {"file": segment.logs[0].source.shown, "first_step": span.first, "last_step": span.last}
            )

    def _continued(self, previous: Stretch, segment: Segment, series: dict[str, Points]) -> dict[str, Points]:
        if segment.parent:
            restarted = self._restarted_counters(segment, series)
        else:
            self._offsets, restarted = self._appended(segment, series), {}
        offsets = self._offsets | restarted
        series = {key: p.replace(step=p.step + offsets[key]) if offsets.get(key) else p for key, p in series.items()}

        before = {key: parts[-1] for key, parts in self._parts.items()}
        old, new = counters.training_series(before, self._names), counters.training_series(series, self._names)
        closed = 0.0
        if old and new and not self._options.keep_pauses:
            closed = self._close_pause(old, new, segment)
            series = {key: points.replace(time=points.time - self._shift) for key, points in series.items()}
        if segment.parent:
            self._explain(previous, segment, restarted, closed)
        return series

    def _last_step(self, key: str) -> int:
        return max(int((part.live or part).step.max()) for part in self._parts[key][-2:])

    def _next_offset(self, key: str, points: Points) -> int:
        """What makes a series go on one logging interval after its last kept step."""
        interval = counters.interval(points) or counters.interval(self._parts[key][-1]) or 1
        return self._last_step(key) + interval - counters.extent(points)[0]

    def _restarted_counters(self, segment: Segment, series: dict[str, Points]) -> dict[str, int]:
        """Offsets for the series that count from their start again, although training resumed."""
        reference, offsets = cut.judged(segment, segment.judge), {}
        for key, points in series.items():
            live = points.live
            if key not in self._parts or not len(live) or not cut.starts_over(live, self._parts[key][0]):
                continue
            if not counters.advances(segment.root.series.get(key) or live):
                continue  # logged without a step
            offset = self._next_offset(key, live)
            if not counters.on_own_counter(
                segment.root.series.get(key) or live, cut.judged(segment.root, segment.judge)
            ):
                behind = counters.step_at(reference, live.time.item(-1)) - live.step.item(-1)
                if 2 * behind <= offset - self._offsets.get(key, 0) or len(live) == 1:
                    continue
            offsets[key] = offset
        return offsets

    def _appended(self, segment: Segment, series: dict[str, Points]) -> dict[str, int]:
        """Offsets for a restart that is appended: the clock's for all series on its counter."""
        clock = segment.clock
        known = segment.course.clock
        if known not in self._parts:
            known = counters.clock_of(counters.training_series({k: p[-1] for k, p in self._parts.items()}, self._names))
        offset = self._next_offset(known, clock)
        offsets = dict.fromkeys(series, offset)
        for key, points in series.items():
            if len(live := points.live) and counters.on_own_counter(live, clock):
                offsets[key] = self._next_offset(key, live) if key in self._parts else 0
        return offsets

    def _close_pause(self, old: dict[str, Points], new: dict[str, Points], segment: Segment) -> float:
        """Moves a segment back until it follows what is kept, at the pace of training. Returns by how much more."""
        key = segment.course.clock if segment.course.clock in new else counters.clock_of(new)
        earlier, later = old.get(key) or old[counters.clock_of(old)], new[key]
        paced = earlier if counters.advances(earlier) else later
        steps = paced.step.item(-1) - paced.step.item(0)
        pace = (paced.time.item(-1) - paced.time.item(0)) / steps if steps > 0 else 0.0
        due = earlier.time.item(-1) + max(0, later.step.item(0) - earlier.step.item(-1)) * pace
        ended = max(points.time.item(-1) for points in old.values())
        began = min(points.time.item(0) for points in new.values())
        shift = min(later.time.item(0) - due, began - ended)
        if began - self._shift > ended:
            shift = max(shift, self._shift)  # never longer than it really took
        closed, self._shift = shift - self._shift, shift

        for key, parts in self._parts.items():  # what trailed the kept steps must not reach into the new ones
            if key not in old and parts[-1].time.item(-1) > ended:
                parts[-1] = parts[-1].replace(time=np.minimum(parts[-1].time, ended))
        return float(closed)

    def _explain(self, previous: Stretch, segment: Segment, restarted: dict[str, int], closed: float) -> None:
        assert segment.parent is not None
        point, last = cut.resume_point(segment), span_of(segment.parent.course, segment.judge).last
        step = last if point is None else point
        clock = segment.root.course.clock
        if segment.judge != clock and clock in restarted:
            self._details.resumes.append(self._last_step(clock))
        else:
            self._details.resumes.append(step + self._offsets.get(segment.judge, 0))

        stated = point is not None and segment.purge == point + 1
        first = span_of(segment.course, segment.judge).first
        evidence = "as its purge_step says" if stated else f"since {segment.judge} goes on at {first}"
        file = segment.logs[0].source.shown.removeprefix(f"{self._details.name}/")
        message = f"Resumed after step {step} in {file}, {evidence}."
        lost = {key: points[len(previous.series.get(key, ())) :] for key, points in segment.parent.series.items()}
        if point is not None:
            message += (
                f" {size(lost, segment.parent.names)} logged beyond it, up to step {last}, left this run (`branches`)."
            )
        if restarted:
            message += (
                f" {count(len(restarted), 'series')} counted from the start again and now go on: {some(restarted)}."
            )
        if closed >= 1:
            message += f" {duration(closed)} left the clock (`keep_pauses`)."
        self._findings.append(Finding("resumed", "info", self._details.name, message))
