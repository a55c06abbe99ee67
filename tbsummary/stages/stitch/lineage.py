"""Finds the segment that each segment resumes. Those that resume one another are a training."""

from dataclasses import dataclass, field

import numpy as np

from tbsummary import counters
from tbsummary.model import Dropped, Finding, Folder, Labelled, Outline
from tbsummary.options import Options
from tbsummary.resumes import resuming_series, span_of
from tbsummary.stages.stitch import writers
from tbsummary.stages.stitch.segments import Segment, describe, segments
from tbsummary.text import count

_SLACK = 3  # logging intervals that may be missing between a segment and its resume


@dataclass(eq=False)
class Training:
    """Segments in order of time. Several are roots only where restarts are appended or replace each other."""

    name: str
    folder: Folder
    segments: list[Segment]
    dropped: list[Dropped] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def numbered(self, kind: str, number: int) -> str:
        """`<run>/attempt_2`, unless a real folder has that name."""
        name = f"{self.name}/{kind}_{number}"
        while name in self.folder.below:
            name += "_"
        return name

    @property
    def has_scalars(self) -> bool:
        first = self.segments[0]
        return any(first.names[key].kind == "scalars" for key in first.series)

    def outline(self) -> Outline | None:
        first, last = self.segments[0], self.segments[-1]
        if not self.has_scalars:
            return None
        config = {key: value for one in self.segments for log in one.logs[::-1] for key, value in log.config.items()}
        evaluated = ((key, points) for key, points in last.series.items() if last.names[key].role == "eval")
        curves = frozenset(key for key, points in evaluated if counters.advances(points))
        opening, closing = (first.course, last.course) if first.training else (None, None)
        ended = max(segment.ended for segment in self.segments)
        return Outline(
            self.name, self.folder.name, opening, closing, first.began, ended, config, curves, self.folder.stated
        )


def trainings(labelled: Labelled, options: Options) -> list[Training]:
    """The trainings in one folder. The first has the folder's name, and answers for all that is said of the folder."""
    main = Training(labelled.folder.name, labelled.folder, [], labelled.dropped)
    found = [segment for log in labelled.logs for segment in segments(log, labelled.names, main.name, main.findings)]
    found = writers.without_copies(found, options.ranks, main.name, main.dropped, main.findings)
    leading, companions = writers.leaders(found, main.name, main.findings)
    companions.sort(key=lambda segment: (not segment.training, not segment.series, segment.began))
    if not leading:
        for companion in companions[1:]:
            companions[0].absorb(companion, companion.series)
        main.segments = companions[:1]
        return [main]

    lanes = writers.lanes(leading, options.ranks, main.name, main.findings)
    for companion in companions:
        writers.attach(companion, lanes)
    result = []
    for number, lane in enumerate(lanes, 1):
        writer = main if number == 1 else Training(main.numbered("writer", number), main.folder, [])
        result += _link(writer, _mend_order(lane), options.restarts)
    return result


def _mend_order(lane: list[Segment]) -> list[Segment]:
    """Where the clock was set back between two processes, the resume seems to be the earlier one."""
    if len(lane) > 1 and (judge := resuming_series(lane[0].course, lane[1].course)):
        new, old = span_of(lane[0].course, judge), span_of(lane[1].course, judge)
        if judge in lane[1].training and 0 < new.first - old.last <= 2 * (new.interval or old.interval):
            return [lane[1], lane[0], *lane[2:]]
    return lane


def _link(first: Training, lane: list[Segment], restarts: str) -> list[Training]:
    linked: list[Segment] = []
    for segment in lane:
        segment.mark_late()
        scores = bool(linked) and _only_scores(segment, linked[-1])
        if scores or (linked and _find_parent(segment, linked) and _only_adds_series(segment)):
            linked[-1].absorb_later(segment)
        else:
            linked.append(segment)

    roots = [segment for segment in linked if segment.parent is None]
    if len(roots) > 1:
        outcome = {
            "separate": "Each attempt is a run (attempt_2, ...); `restarts` can append them or keep the last.",
            "append": "The attempts are appended, as `restarts` says.",
            "last": "Only the last attempt is kept, as `restarts` says.",
        }[restarts]
        message = f"Training starts over {count(len(roots) - 1, 'time')}, first in {describe(roots[1])}. {outcome}"
        first.findings.append(Finding("restarted", "info", first.name, message))
    if restarts != "separate":
        first.segments = linked
        return [first]
    later = [Training(first.numbered("attempt", number), first.folder, []) for number in range(2, len(roots) + 1)]
    by_root = dict(zip(roots, [first, *later], strict=True))
    for segment in linked:
        by_root[segment.root].segments.append(segment)
    return [first, *later]


def _only_scores(segment: Segment, earlier: Segment) -> bool:
    """Whether it is a pass over checkpoints that logs a train score or a learning rate beside each evaluation."""
    evaluations = {key: points for key, points in segment.series.items() if segment.names[key].role == "eval"}
    if not evaluations or segment.course.main.last > earlier.course.main.last + earlier.course.main.interval:
        return False
    evaluated = np.concatenate([points.step for points in evaluations.values()])
    if not all(np.isin(points.step, evaluated).all() for points in segment.training.values()):
        return False
    before = [points.live for key, points in earlier.series.items() if earlier.names[key].role == "eval"]
    tested = {key for key in evaluations if segment.names[key].split == "test"}
    first_test = any(key not in earlier.series or not len(earlier.series[key].live) for key in tested)
    if segment.course.main.first != segment.course.main.last:
        return first_test and earlier.course.clock not in segment.training and not segment.marked_train
    # A real resume would have logged some training before its first evaluation, if training is logged more often.
    return first_test or 2 * max(map(len, before), default=0) <= earlier.course.main.size


def _only_adds_series(segment: Segment) -> bool:
    """A later file that has none of the training series cannot replace their points: it is an unmarked evaluation."""
    assert segment.parent is not None
    old = segment.parent.course.main
    reach = old.last if segment.marked_train else old.last + old.interval
    return segment.training.keys().isdisjoint(segment.parent.training) and segment.course.main.first <= reach


def _find_parent(segment: Segment, earlier: list[Segment]) -> bool:
    """The latest segment is the one resumed, unless it stopped far short and an older one reached that step."""
    if _starts_like(segment, earlier[-1].root) and not resuming_series(segment.course, earlier[-1].root.course):
        return False
    judges = {root: resuming_series(segment.course, root.course) for root in {known.root for known in earlier}}
    candidates = [(known, judge) for known in reversed(earlier) if (judge := judges[known.root])]
    if not candidates:
        return False

    def reaches(known: Segment, judge: str, generously: bool) -> bool:
        new, old = span_of(segment.course, judge), span_of(known.course, judge)
        slack = _SLACK * max(new.interval, old.interval, 1)
        return new.first <= old.last + max(slack, old.last - old.first if generously else 0)

    def ends_there(known: Segment, judge: str) -> bool:
        return reaches(known, judge, False) and span_of(segment.course, judge).first > span_of(known.course, judge).last

    parent, judge = candidates[0]
    if not reaches(parent, judge, False):
        exact = next((pair for pair in candidates if ends_there(*pair)), None)
        covering = next((pair for pair in candidates if reaches(*pair, False)), None)
        parent, judge = exact or (covering if covering and not reaches(parent, judge, True) else candidates[0])
    while parent.parent and span_of(segment.course, judge).first <= span_of(parent.course, judge).first:
        parent = parent.parent
    segment.resume(parent, judge)
    return True


def _starts_like(segment: Segment, root: Segment) -> bool:
    """Whether it restarts the latest attempt, which an older attempt that began earlier must not turn into a resume."""
    return segment.course.main.first <= span_of(root.course, segment.course.clock).first


def graft(later: Training, earlier: Training) -> None:
    """Makes a training in a sibling folder part of an earlier one."""
    earlier.dropped += later.dropped
    earlier.findings += later.findings
    first = later.segments[0]
    if not first.training:
        earlier.segments[-1].absorb_later(first)
        return
    if _find_parent(first, earlier.segments):
        for segment in later.segments[1:]:
            if segment.parent:
                segment.resume(segment.parent, segment.judge)  # its root has changed
    earlier.segments += later.segments
