"""The rule that tells a resume from a restart, shared by the segments of one folder and by sibling folders."""

from tbsummary.counters import SEVERAL
from tbsummary.model import Course, Span


def resuming_series(later: Course, opening: Course) -> str | None:
    """The series that shows `later` to resume the training that began with `opening`; None for a restart."""
    shared = [key for key in later.spans if key in opening.spans]
    if not shared:
        return later.clock if _resumes(later.main, opening.main) else None
    judge = later.clock if later.clock in shared else max(shared, key=lambda key: later.spans[key].size)
    curves = [key for key in shared if later.spans[key].interval and opening.spans[key].interval]
    alike = [key for key in curves if _same_pace(later.spans[key], later.spans[judge])]
    if _resumes(later.spans[judge], opening.spans[judge]):
        # Episodes end at chance steps, so one series alone may begin late without any resume.
        starting_over = sum(later.spans[key].first <= opening.spans[key].first for key in alike)
        return None if 2 * starting_over > len(alike) else judge
    # The clock may count batches from 0 in each process, while epochs go on.
    going_on = (
        key for key in curves if key not in alike and _goes_on(later.spans[key], opening.spans[key], later.main)
    )
    return next(going_on, None)


def span_of(course: Course, key: str) -> Span:
    return course.spans.get(key, course.main)


def _resumes(new: Span, old: Span) -> bool:
    if new.first <= old.first or new.first < 2 * (new.interval or old.interval):
        return False
    # Where points come at chance steps, as episodes do, a first one may be late by a few intervals.
    return _regular(new) or new.first > 20 * new.interval or 20 * new.first > old.last


def _regular(span: Span) -> bool:
    return span.last - span.first == span.interval * (span.size - 1)


def _same_pace(first: Span, second: Span) -> bool:
    if first.ended <= first.began or second.ended <= second.began:
        return True
    one = (first.last - first.first) / (first.ended - first.began)
    other = (second.last - second.first) / (second.ended - second.began)
    return one <= SEVERAL * other and other <= SEVERAL * one


def _goes_on(new: Span, old: Span, clock: Span) -> bool:
    """Whether a regular counter begins, as soon as the process does, at a step that it had reached before."""
    regular = new.interval == old.interval and _regular(new)
    prompt = new.began - clock.began <= 1.5 * (new.ended - new.began) / (new.size - 1)
    return regular and prompt and _resumes(new, old) and new.first <= old.last + SEVERAL * new.interval
