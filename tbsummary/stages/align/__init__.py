"""Makes a draft a run: one value for each step, and every evaluation at the time of its checkpoint."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from tbsummary import counters
from tbsummary.model import EVAL_SPLITS, UNPLACED, Draft, Dropped, Name, Pairing, Points, Run, Series
from tbsummary.options import Options
from tbsummary.stages.align.duplicates import one_per_step
from tbsummary.stages.align.explain import EXPLANATIONS, kind_of_duplicates
from tbsummary.stages.align.place import Placer


def align(draft: Draft, pairings: Mapping[str, Pairing], options: Options) -> Run:
    run = Run(draft.details.name, draft.details.name, draft.details, {}, draft.dropped)
    noted: dict[str, dict[str, Any]] = defaultdict(dict)  # topic -> label -> what to say of it

    def settled(name: Name, points: Points) -> Points:
        kept, losers = one_per_step(points, "mean" if draft.averaged else options.duplicates)
        if losers is not None:
            run._dropped.append(Dropped(name, "duplicate", losers))
            if name.wanted and name.role != "bookkeeping" and not draft.averaged:
                noted[kind_of_duplicates(kept, losers)][name.label] = len(losers)
        return kept

    series = {label: settled(pairing.name, draft.series.pop(label)) for label, pairing in pairings.items()}
    training = counters.training_series(series, draft.names)
    run._origin = min((float(points.time.min()) for points in (training or series).values()), default=0.0)
    placer = None
    if training:
        placer = Placer(training, [series[label] for label in series if draft.names[label].role == "eval"])
        run._clock = placer.clock, training[placer.clock]

    for label, (name, metric, partner) in pairings.items():
        points, counter = series[label], ""
        if placer and (name.role == "eval" or points.timing is not None):
            points, counter = placer.place(points, partner, name.role == "eval")
            points = settled(name, points)  # converted steps may meet those of a later evaluation
        placed = None if points.timing is None or points.timing.max() < UNPLACED else points.timing != UNPLACED
        run._series[label] = Series(name, points, metric, partner, placed, counter == "kept")
        if name.wanted:
            if counter:
                noted[counter][label] = points
            if placed is not None and name.role != "bookkeeping":
                noted["unplaced"][label] = points.logged_step[~placed]
            if placer and name.role == "eval" and partner is None:
                noted["unpaired"][label] = placer.clock_for(points)
            if not np.isfinite(points.value).all():
                noted["non-finite"][label] = points.step[~np.isfinite(points.value)]

    for key, points in draft.series.items():
        name = draft.names[key]
        points = points[np.argsort(points.step, kind="stable")]
        if placer and (name.split in EVAL_SPLITS or points.timing is not None):
            points = placer.place(points, None, name.split in EVAL_SPLITS).points
        run._attachments.append((name, points[np.argsort(points.step, kind="stable")]))
    run._findings = [EXPLANATIONS[topic](run.name, labels, options) for topic, labels in noted.items()]
    return run
