"""Leaves out the series and steps that the user did not ask for. It comes last, so that they still kept time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tbsummary.model import Array, Dropped, Name, Points, Run
from tbsummary.options import Options

Choice = Callable[[Name, Points], Array]


def select(run: Run, options: Options) -> None:
    def chosen(name: Name, points: Points) -> Array:
        keep = np.full(len(points), name.wanted)
        if name.kind == "text" and not points.step.any():
            return keep  # a config belongs to no step
        if options.min_step is not None:
            keep &= points.step >= options.min_step
        if options.max_step is not None:
            keep &= points.step <= options.max_step
        if options.milestones and name.role == "eval":
            keep &= np.isin(np.arange(len(points)), points.step.searchsorted(options.milestones))
        return keep

    limited = options.min_step is not None or options.max_step is not None
    if limited or options.milestones or options.include or options.exclude:
        keep_only(run, chosen)


def keep_only(run: Run, chosen: Choice) -> None:
    kept = {}
    for label, series in run._series.items():
        keep = chosen(series._name, series._points)
        if not keep.all():
            run._dropped.append(Dropped(series._name, "filtered", series._points[~keep]))
            placed = None if series._placed is None else series._placed[keep]
            series = replace(series, _points=series._points[keep], _placed=placed)
        if len(series):
            kept[label] = series
    run._series = {
        label: series if series.partner in kept or not series.partner else replace(series, partner=None)
        for label, series in kept.items()
    }
    attachments = ((name, points[chosen(name, points)]) for name, points in run._attachments)
    run._attachments = [(name, points) for name, points in attachments if len(points)]
