"""Writes runs and aggregates as event folders, in the merged or the overlay layout."""

import heapq
import html
import math
import os
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import groupby, islice, repeat

from tbsummary import storage
from tbsummary.answers import best
from tbsummary.errors import Error
from tbsummary.model import NOTES_TAG, Array, Curve, Details, Hparams, Points, Run
from tbsummary.naming import unused
from tbsummary.options import Options
from tbsummary.outputs.anchors import anchors
from tbsummary.outputs.folder import TREE
from tbsummary.settings import BEST
from tbsummary.text import printable
from tbsummary.tfevents import plugins
from tbsummary.tfevents.encode import Scalars
from tbsummary.tfevents.writer import EventWriter

Bands = dict[str, dict[str, Array]]  # label -> `low`, `high` and perhaps `n`

_MOST_BEST_COLUMNS = 20
_POINTS_FOR_A_THREAD = 300_000


def write_run(stage: str, run: Run, options: Options, threads: int) -> list[str]:
    return _write(stage, run, {}, run._details.hparams | _best_values([run]), options, threads)


def write_aggregate(
    stage: str, experiment: str, seeds: Sequence[Run], curves: list[Curve], options: Options, threads: int
) -> list[str]:
    name, origin = f"{experiment}/{options.stat}", min(seed._origin for seed in seeds)
    labels = {curve.like.label for curve in curves}
    run = Run(name, experiment, Details(name), {}, _origin=origin)
    bands: Bands = {}
    for like, step, value, low, high, n, train_time in curves:
        points, partner = Points(step, origin + train_time, value), like.partner if like.partner in labels else None
        run._series[like.label] = replace(like, _points=points, partner=partner, _placed=None)
        bands[like.label] = {"low": low, "high": high} | ({"n": n} if n.min() < len(seeds) else {})
    run._clock = next((seed._clock for seed in seeds if seed._clock), None)
    first, *others = (seed._details.hparams for seed in seeds)
    shared = {key: value for key, value in first.items() if all(other.get(key) == value for other in others)}
    return _write(stage, run, bands, shared | _best_values(seeds), options, threads)


def _best_values(runs: Sequence[Run]) -> Hparams:
    """Columns for the HParams tab, whose own metrics are always the last values. Over seeds, their mean."""
    rows = defaultdict(list)
    for run in runs:
        for row in islice(best.of_run(run), _MOST_BEST_COLUMNS):
            rows[row.label].append(row)
    columns: Hparams = {}
    for label, found in rows.items():
        columns[f"{BEST}{label}"] = sum(row.valid for row in found) / len(found)
        columns[f"{BEST}{label}/step"] = sum(row.step for row in found) / len(found)
        if math.isfinite(test := sum(row.test for row in found) / len(found)):
            columns[f"{BEST}{label}/test"] = test
    return columns


def _write(stage: str, run: Run, bands: Bands, hparams: Hparams, options: Options, threads: int) -> list[str]:
    folders: dict[str, dict[str, str]] = {run.name: {}}  # -> tag -> label
    for label, series in run._series.items():
        if options.layout == "merged":
            folders[run.name][label] = label
        else:
            tags = folders.setdefault(f"{run.name}/{series.split}", {})
            tags[unused(label, tags) if series.metric in tags else series.metric] = label
    charts = _charts(run, folders, bands, options)
    first_points = anchors(run, options.anchor)

    threads = min(threads, 1 + sum(map(len, run._series.values())) // _POINTS_FOR_A_THREAD)

    written: list[str] = []
    for folder, tags in folders.items():
        describes = folder == run.name
        if describes and not (tags or charts or hparams or run._attachments or run._findings or run._details.layout):
            continue
        with _event_file(stage, folder, run._origin, threads, written) as writer:
            scalars = []
            for tag, label in tags.items():
                points = run._series[label]._points
                columns = {tag: points.value} | {
                    _band_tag(tag, end): column for end, column in bands.get(label, {}).items()
                }
                for name, values in columns.items():
                    if label in first_points:  # a margin chart needs the same steps in all its three series
                        writer.anchor(name, *first_points[label])
                    scalars.append(Scalars(name, points.step, points.time, values))
            writer.scalars(scalars)
            if describes:
                _describe(writer, run, charts, hparams)
                _copy_attachments(writer, run, set(tags))
    return written


@contextmanager
def _event_file(stage: str, folder: str, start: float, threads: int, written: list[str]) -> Iterator[EventWriter]:
    """The file gets its name and place only once it is whole, so a task that is run again leaves no half file."""
    partial = os.path.join(stage, secrets.token_hex(8))
    with open(partial, "wb") as file:
        writer = EventWriter(file, start, threads)
        yield writer
    os.makedirs(os.path.join(stage, TREE, folder), exist_ok=True)
    os.replace(partial, os.path.join(stage, TREE, folder, writer.file_name))
    written.append(f"{folder}/{writer.file_name}")


def _band_tag(tag: str, end: str) -> str:
    return f"~band/{tag}/{end}"  # sorts last, so that TensorBoard opens on the curves themselves


def _charts(run: Run, folders: dict[str, dict[str, str]], bands: Bands, options: Options) -> plugins.Charts:
    charts: plugins.Charts = {}
    pairs: dict[str, list[str]] = {}
    for label, series in run._series.items():
        if series.partner and options.layout == "merged":
            pairs.setdefault(series.partner, [series.partner]).append(label)
    for partner, labels in pairs.items():
        titles = charts.setdefault("Train and eval", {})
        # TensorBoard anchors these patterns only at their start.
        titles[unused(run._series[partner].metric, titles)] = "Multiline", [f"{re.escape(label)}$" for label in labels]
    for tags in folders.values():
        for tag in (tag for tag, label in tags.items() if label in bands):
            margin = "Margin", [tag, _band_tag(tag, "low"), _band_tag(tag, "high")]
            charts.setdefault(f"Seeds: {options.stat} and {options.band}", {})[tag] = margin
    return charts


def _describe(writer: EventWriter, run: Run, charts: plugins.Charts, hparams: Hparams) -> None:
    if charts or run._details.layout:
        writer.summary(plugins.layout(charts, run._details.layout))
    if hparams:
        writer.summary(plugins.hparams(hparams, printable(run.name), run._origin))
    if run._findings:
        lines = (f"- **{finding.code}**: {_plain(finding.message)}" for finding in run._findings)
        writer.summary(plugins.text(NOTES_TAG, "\n".join(lines)))


def _plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]])", r"\\\1", html.escape(printable(text), quote=False))


def _copy_attachments(writer: EventWriter, run: Run, scalar_tags: set[str]) -> None:
    by_tag = []
    for name, points in run._attachments:
        # TensorBoard gives a tag one kind, so sharing one would hide either the scalars or these.
        tag = f"{name.label}/{name.kind}" if name.label in scalar_tags else name.label
        shown = points[-1:] if points.value[0].position < 0 else points  # a run shows one graph
        by_tag.append(zip(shown.value, repeat(tag), shown.step.tolist(), shown.time.tolist()))
    # Each tag stays in order of steps, and yet a file is read from front to back, and so only once.
    for path, of_file in groupby(heapq.merge(*by_tag, key=lambda row: row[0]), key=lambda row: row[0].path):
        with ExitStack() as stack:
            try:
                read_at = stack.enter_context(storage.opened(path))
            except OSError as error:
                raise Error(f"Cannot read {path} again for its text and media: {error.strerror}.") from error
            for row in of_file:
                writer.copy(read_at, *row)
