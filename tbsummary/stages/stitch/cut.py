"""Says where a resume took up its parent, and which of the parent's points lie before that."""

import numpy as np

from tbsummary import counters
from tbsummary.model import LIVE, Array, Points
from tbsummary.resumes import span_of
from tbsummary.stages.stitch.segments import Segment


def judged(segment: Segment, judge: str) -> Points:
    return segment.training.get(judge) or segment.clock


def resume_point(segment: Segment) -> int | None:
    """The last step of the parent that still counts; None where the segment begins after the parent's last."""
    assert segment.parent is not None
    new, old = span_of(segment.course, segment.judge), span_of(segment.parent.course, segment.judge)
    if new.first > old.last:
        return None
    if segment.purge is not None and old.first < segment.purge <= new.first:
        return segment.purge - 1
    return new.before if new.interval else new.first - max(1, old.interval)


def kept_by(segment: Segment) -> dict[str, Array]:
    """For those series of the parent that lose points to this resume, which points stay."""
    point, parent = resume_point(segment), segment.parent
    if point is None or parent is None:
        return {}
    reference = judged(parent, segment.judge)
    masks = {}
    for key, points in parent.series.items():
        live = points.live
        if len(live) and (counters.on_own_counter(live, reference) or _counts_anew(live, reference)):
            mask = _by_own_counter(points, segment.series.get(key))
            mask = _by_time(points, reference, point) if mask is None else mask
        else:
            mask = points.step <= point
        if not mask.all():
            masks[key] = mask
    return masks


def _counts_anew(points: Points, reference: Points) -> bool:
    """Whether it counted from its start again when its segment resumed, at the same rate as the others."""
    if len(points) < 2:
        return False
    behind = counters.step_at(reference, points.time.item(-1)) - points.step.item(-1)
    return bool(2 * points.step.item(1) < reference.step.item(0) < 2 * behind)


def starts_over(new: Points, old: Points) -> bool:
    return bool(np.all(new.logged_step[: min(2, len(old))] <= old.logged_step[: min(2, len(new))]))


def _by_own_counter(points: Points, continued: Points | None) -> Array | None:
    if continued is None or not len(continued.live) or starts_over(continued, points):
        return None
    first = continued.live.step.item(0)
    if first > points.step.max() or first <= points.step.item(0):
        return None
    mask: Array = points.step < first
    return mask


def _by_time(points: Points, reference: Points, point: int) -> Array:
    """The checkpoint was saved between the last step that stays and the first that does not.

    A denser series (batches, against epochs) is surely good only up to the one. A sparser one (validation) is logged
    after a step, and so is good up to the other.
    """
    beyond = int(np.argmax(reference.step > point))
    last_kept = reference.time.item(beyond - 1) if beyond else -np.inf
    first_lost = reference.time.item(beyond)
    density = len(points) / len(reference)
    if density > 1.5:
        mask = points.time <= last_kept + counters.seconds_per_point(points) / 2
    else:
        mask = points.time < (first_lost if density < 0.75 else (last_kept + first_lost) / 2)
    # A later evaluation's time says nothing of its checkpoint, so it goes by the counter.
    reached = points.step[mask].max() if mask.any() else -np.inf
    return np.where(points.timings == LIVE, mask, points.step <= reached)
