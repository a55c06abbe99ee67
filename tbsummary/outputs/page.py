"""HTML: the notebook's overview, and the one-file report, which asks the network for nothing."""

import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader

from tbsummary.errors import Error
from tbsummary.model import Run, Series
from tbsummary.outputs import curves, grids
from tbsummary.report import Report, grouped, headline
from tbsummary.text import natural, printable

if TYPE_CHECKING:
    from tbsummary.summary import Summary

_MOST_SPARKLINES = 8  # in one row
_MOST_SETTINGS = 16


@lru_cache(maxsize=1)
def _templates() -> Environment:
    def shown(value: Any) -> Any:
        return printable(value) if type(value) is str else value

    loader = PackageLoader("tbsummary.outputs")
    return Environment(loader=loader, autoescape=True, finalize=shown, trim_blocks=True, lstrip_blocks=True)


def overview(report: Report) -> str:
    page = _templates().get_template("overview.html")
    return page.render(headline=headline(report), runs=grids.of_runs(report, 12), findings=grouped(report.findings))


def whole(summary: "Summary", title: str, metrics: Sequence[str], x: str, smoothing: float) -> str:
    from tbsummary.outputs import figures

    runs = list(summary.runs.values())
    every = curves.ranked_metrics(runs)
    charted = curves.metrics_named(runs, metrics) if metrics else every[: figures.MOST_CHARTS]
    charts = {}
    for metric in charted:
        image = io.BytesIO()
        figures.save(figures.draw(summary._experiments(), summary._options, [metric], x, smoothing), image, "svg")
        charts[metric] = base64.b64encode(image.getvalue()).decode()

    best = {}
    with suppress(Error):  # there is no validation series to choose on
        seeded = len(summary._experiments()) < len(runs)
        for by in ("experiment", "run") if seeded else ("run",):
            table = summary.best(by=by)
            best[by] = grids.of_best(table[table.metric.isin(charted)] if table.metric.isin(charted).any() else table)
    report = summary._report
    return (
        _templates()
        .get_template("report.html")
        .render(
            title=title,
            headline=headline(report),
            runs=grids.of_runs(report),
            findings=grouped(report.findings),
            charts=charts,
            best=best,
            settings=_differing_settings(runs),
            others=_other_metrics(runs, [metric for metric in every if metric not in charts]),
        )
    )


def _differing_settings(runs: Sequence[Run]) -> grids.Grid | None:
    configs = {run.name: run._details.config for run in runs if run._details.config}
    keys = {key: None for config in configs.values() for key in config}
    differing = [key for key in keys if len({config.get(key) for config in configs.values()}) > 1]
    if not differing:
        return None
    shown, rest = differing[:_MOST_SETTINGS], len(differing) - _MOST_SETTINGS
    header = ["run", *(key.rpartition(": ")[2] for key in shown), *[f"and {rest} more"] * (rest > 0)]
    rows = [
        [name, *(config.get(key, "-")[:60] for key in shown), *[""] * (rest > 0)] for name, config in configs.items()
    ]
    return grids.Grid(header, rows, 1)


def _other_metrics(runs: Sequence[Run], metrics: list[str]) -> dict[str, list[dict[str, Any]]]:
    """By the first part of their name: a small row for each label that has no chart."""
    by_label: dict[str, list[Series]] = defaultdict(list)
    wanted = set(metrics)
    for run in runs:
        for label, series in run._series.items():
            if series.metric in wanted:
                by_label[label].append(series)
    groups = defaultdict(list)
    for label in sorted(by_label, key=natural):
        lasts = [float(series._points.value[-1]) for series in by_label[label]]
        ends = dict.fromkeys(map(grids.figure, (min(lasts), max(lasts))))
        row = {"label": label, "last": " to ".join(ends), "lines": _sparklines(by_label[label][:_MOST_SPARKLINES])}
        groups[label.partition("/")[0] if "/" in label else "ungrouped"].append(row)
    return dict(groups)


def _sparklines(every: list[Series]) -> list[str]:
    """The points of SVG polylines in a box of 100 by 20."""
    drawn = []
    for series in every:
        shown = curves.thinned(series.value, 25)
        shown = shown[np.isfinite(series.value[shown])]
        if len(shown):
            drawn.append(np.column_stack([series.step[shown], series.value[shown] / 2]))  # halved: cannot overflow
    if not drawn:
        return []
    low, high = np.concatenate(drawn).min(axis=0), np.concatenate(drawn).max(axis=0)
    scaled = (np.divide(one - low, high - low, out=np.full(one.shape, 0.5), where=high > low) for one in drawn)
    return [" ".join(f"{100 * x:.0f},{20 - 20 * y:.1f}" for x, y in (one[0], *one)) for one in scaled]
