"""Makes a draft a run: one value for each step, and every evaluation at the time of its checkpoint."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tbsummary import counters
from tbsummary.model import (
    EVAL_SPLITS,
    LATE,
    LIVE,
    STATED,
    Array,
    Draft,
    Dropped,
    Finding,
    Pairing,
    Points,
    Run,
    Series,
)
from tbsummary.options import Options
from tbsummary.text import count, some


class Placement(NamedTuple):
    points: Points
    placed: Array | None = None
    counter: str = ""  # for a series on its own counter: `converted`, or `kept` where its steps would collide


def align(draft: Draft, pairings: Mapping[str, Pairing], options: Options) -> Run:
    run = Run(draft.details.name, draft.details.name, draft.details, {}, draft.dropped)
    noted: dict[str, dict[str, Any]] = defaultdict(dict)  # topic -> label -> what to say of it
    series = {}
    for label, pairing in pairings.items():
        logged = draft.series.pop(label)
        series[label], losers = _one_per_step(logged, "mean" if draft.averaged else options.duplicates)
        if losers is not None:
            run._dropped.append(Dropped(pairing.name, "duplicate", losers))
            if pairing.name.wanted and pairing.name.role != "bookkeeping" and not draft.averaged:
                noted[_kind_of_duplicates(series[label], losers)][label] = len(losers)

    training = counters.training_series(series, draft.names)
    clock = None
    if training:
        clock_label = counters.clock_of(training)
        clock = training[clock_label]
        run._clock = clock_label, clock
    run._origin = min((float(points.time.min()) for points in (training or series).values()), default=0.0)

    for label, (name, metric, partner) in pairings.items():
        points, placed, counter = Placement(series[label])
        if clock is not None and (name.role == "eval" or points.timing is not None):
            points, placed, counter = place(points, training.get(partner or ""), clock, name.role == "eval")
        run._series[label] = Series(name, points, metric, partner, placed, counter == "kept")
        if name.wanted:
            if counter:
                noted[counter][label] = points
            if placed is not None and name.role != "bookkeeping":
                noted["unplaced"][label] = points.logged_step[~placed]
            if name.role == "eval" and partner is None and clock is not None:
                noted["unpaired"][label] = run._clock
            if not np.isfinite(points.value).all():
                noted["non-finite"][label] = points.step[~np.isfinite(points.value)]

    for key, points in draft.series.items():
        name = draft.names[key]
        points = points[np.argsort(points.step, kind="stable")]
        if clock is not None and (name.split in EVAL_SPLITS or points.timing is not None):
            points = place(points, None, clock, name.split in EVAL_SPLITS).points
        run._attachments.append((name, points))
    run._findings = [_EXPLANATIONS[topic](run.name, labels, options) for topic, labels in noted.items()]
    return run


def _one_per_step(points: Points, policy: str) -> tuple[Points, Points | None]:
    """The points that count, by rising step, and those that share a step with them."""
    if points.rising:
        return points, None
    order = np.argsort(points.step, kind="stable")
    steps = points.step[order]
    opens = np.concatenate([[True], steps[1:] != steps[:-1]])
    if opens.all():
        return points[order], None
    if points.timing is not None:  # what was logged during training outranks a later evaluation
        live = points.timing[order] == LIVE
        eligible = live | ~np.logical_or.reduceat(live, np.flatnonzero(opens))[np.cumsum(opens) - 1]
        order, steps = order[eligible], steps[eligible]
        opens = np.concatenate([[True], steps[1:] != steps[:-1]])
    firsts = np.flatnonzero(opens)
    sizes = np.diff(firsts, append=len(order))
    winners = order[firsts if policy == "first" else firsts + sizes - 1]
    kept = points[winners]
    if policy == "mean":
        with np.errstate(invalid="ignore", over="ignore"):
            kept = kept.replace(value=np.add.reduceat(points.value[order].astype(np.float64), firsts) / sizes)
    lost = np.ones(len(points), bool)
    lost[winners] = False
    return kept, points[lost]


def _kind_of_duplicates(kept: Points, losers: Points) -> str:
    if losers.timings.all() and np.isin(losers.step, kept.live.step).all():
        return "outranked"
    return "stepless" if len(kept) == 1 and len(losers) > 1 and kept.step[0] == 0 else "duplicates"


def place(points: Points, partner: Points | None, clock: Points, evaluates: bool) -> Placement:
    """Times from steps; or steps from times, for a series on its own counter."""
    if partner is not None and len(partner) == len(points) > 1 and np.array_equal(partner.step, points.step):
        return Placement(points.replace(time=partner.time))
    live, reference = points.live, partner if partner is not None and len(partner) > 1 else clock
    # An evaluator that falls behind goes on after training, and only all its points show how far it gets.
    judged = points if len(live) < len(points) and len(set(np.diff(points.step).tolist())) == 1 else live
    if evaluates and len(live) > 1 and counters.on_own_counter(judged, reference):
        # Where it is the partner that counts epochs, the steps may be true training steps all the same.
        if live.step[-1] < reference.step[-1] or counters.on_own_counter(live, clock):
            return _steps_from_times(points, reference)
        reference = clock
    if reference is not clock and not counters.on_own_counter(reference, clock):
        inside = (points.step >= reference.step[0]) & (points.step <= reference.step[-1])
        time = counters.interpolate(points.step, reference.step, reference.time)
        time, reference = (
            np.where(inside, time, counters.interpolate(points.step, clock.step, clock.time)),
            _wider(reference, clock),
        )
    else:
        if _far_outside(points.step, reference).all():
            reference = clock
        inside = np.zeros(len(points), bool)
        time = counters.interpolate(points.step, reference.step, reference.time)
    if partner is not None and len(partner) == 1 and np.array_equal(partner.step, points.step):
        return Placement(points.replace(time=partner.time))

    inside |= (points.step >= reference.step[0]) & (points.step <= reference.step[-1])
    during = points.timings == LIVE
    time = np.where(during & ~(inside & evaluates), points.time, time)
    unplaced = _unplaced(points, reference)
    if not unplaced.any():
        return Placement(points.replace(time=time))
    return Placement(points.replace(time=np.where(unplaced, reference.time[-1], time)), ~unplaced)


def _wider(first: Points, second: Points) -> Points:
    return first if first.step[-1] > second.step[-1] and first.step[0] <= second.step[0] else second


def _far_outside(steps: Array, reference: Points) -> Array:
    first, last = float(reference.step[0]), float(reference.step[-1])
    margin = max(3 * counters.interval(reference), (last - first) / 4, 1)
    far: Array = (
        (steps > last + margin) | (steps < min(0, first) - margin) | ((steps > 1) & (steps < first - 4 * margin))
    )
    return far


def _unplaced(points: Points, reference: Points) -> Array:
    late, last = points.timings == LATE, reference.step.item(-1)
    unplaced: Array = late & _far_outside(points.step, reference)
    steps = points.step[late]
    if len(steps) == 1 and steps[0] == 0 and last > 0:
        unplaced |= late  # a script that gave no step
    elif len(steps) > 1 and steps[0] <= 1 and np.all(np.diff(steps) == 1) and last >= 20 * len(steps):
        unplaced |= late  # it counts checkpoints or batches
    elif len(points) == 1 and points.timings[0] != STATED:
        passed = counters.step_at(reference, points.time.item(0))
        stepless = points.step[0] == 0 and 2 * passed > last + reference.step.item(0) and last > 0
        unplaced |= stepless or (len(reference) > 1 and _far_outside(points.step, reference)[0])
    return unplaced


def _steps_from_times(points: Points, reference: Points) -> Placement:
    live = points.live
    time = np.where(points.timings == LIVE, points.time, counters.interpolate(points.step, live.step, live.time))
    placed = (points.step >= live.step[0]) & (points.step <= live.step[-1])
    step = np.rint(counters.interpolate(time, reference.time, reference.step)).astype(np.int64)
    if np.any((step[1:] <= step[:-1]) & (points.step[1:] > points.step[:-1])):
        return Placement(points.replace(time=time), None if placed.all() else placed, "kept")
    return Placement(points.replace(step=step, time=time), None if placed.all() else placed, "converted")


def _duplicates(run: str, labels: dict[str, int], options: Options) -> Finding:
    kept = {"last": "the last", "first": "the first", "mean": "their mean"}[options.duplicates]
    message = (
        f"{some(labels)}: several values at one step. Kept {kept} (`duplicates`); "
        f"{count(sum(labels.values()), 'point')} dropped."
    )
    return Finding("duplicate-steps", "info", run, message)


def _outranked(run: str, labels: dict[str, int], options: Options) -> Finding:
    message = (
        f"{some(labels)}: evaluated again after training, at a step that had a value. Kept the one from training; "
        f"{count(sum(labels.values()), 'point')} dropped. `runs` can make the later file a test."
    )
    return Finding("duplicate-steps", "info", run, message)


def _stepless(run: str, labels: dict[str, int], options: Options) -> Finding:
    message = (
        f"{some(labels)}: all values have the same step, as if logged without one. One value is kept (`duplicates`); "
        f"`export --dropped` has the other {sum(labels.values()):,}."
    )
    return Finding("duplicate-steps", "info", run, message)


def _converted(run: str, labels: dict[str, Points], options: Options) -> Finding:
    points = next(iter(labels.values()))
    message = (
        f"{some(labels)}: on a counter of its own, such as epochs. Steps are taken from the time of logging: "
        f"{points.logged_step[0]} to {points.logged_step[-1]} became {points.step[0]} to {points.step[-1]}. "
        "A label without a split word (`labels`) keeps its steps."
    )
    return Finding("own-counter", "info", run, message)


def _kept(run: str, labels: dict[str, Points], options: Options) -> Finding:
    message = f"{some(labels)}: on a counter of its own, too dense for training steps. Steps stay as logged."
    return Finding("own-counter", "info", run, message)


def _unplaced_finding(run: str, labels: dict[str, Array], options: Options) -> Finding:
    steps = some(map(str, next(iter(labels.values()))[:1000].tolist()))
    message = (
        f"{some(labels)}: logged after training at step {steps}, which does not say which checkpoint was evaluated. "
        "Kept at that step, at the end of the clock. `eval_steps` can give the true step."
    )
    return Finding("unplaced", "warning", run, message)


def _unpaired(run: str, labels: dict[str, tuple[str, Points]], options: Options) -> Finding:
    clock = next(iter(labels.values()))[0]
    message = f"{some(labels)}: no train series of that name, so timed by {clock}. `pairs` can name one."
    return Finding("unpaired", "info", run, message)


def _non_finite(run: str, labels: dict[str, Array], options: Options) -> Finding:
    first = min(int(steps[0]) for steps in labels.values())
    points = count(sum(map(len, labels.values())), "value")
    return Finding(
        "non-finite", "info", run, f"{some(labels)}: NaN or infinite from step {first} ({points}, kept as logged)."
    )


_EXPLANATIONS: dict[str, Callable[[str, dict[str, Any], Options], Finding]] = {
    "duplicates": _duplicates,
    "outranked": _outranked,
    "stepless": _stepless,
    "converted": _converted,
    "kept": _kept,
    "unplaced": _unplaced_finding,
    "unpaired": _unpaired,
    "non-finite": _non_finite,
}
