"""Gives every series its label, split and role, and takes out placeholders."""

from functools import lru_cache
from pathlib import PurePosixPath

import numpy as np

from tbsummary import counters, limits, words
from tbsummary.conventions import PLACEHOLDERS, SPLIT_WORDS
from tbsummary.errors import Error
from tbsummary.model import (
    EVAL_SPLITS,
    STATED,
    Dropped,
    Finding,
    Folder,
    Labelled,
    Log,
    Name,
    Points,
    Role,
    Source,
    Split,
)
from tbsummary.options import Options, matches
from tbsummary.text import some
from tbsummary.words import Reading

_read_words = lru_cache(maxsize=64)(words.read)  # the runs of a sweep all have the same tags


def label(folder: Folder, logs: list[Log], options: Options) -> Labelled:
    result = Labelled(folder, logs, {}, [], [])
    spelt = {_keyed(tag, log.source): None for log in logs for tag in (*log.series, *(t for _, t in log.attachments))}
    if len(spelt) > limits.TAGS:
        raise Error(
            f"The run {folder.name} has more tags than the {limits.TAGS:,} that tbsummary accepts. Leave it out."
        )
    readings = _read_words(tuple(spelt))
    for log in logs:
        tagged = [("scalars", tag, points) for tag, points in log.series.items()]
        tagged += [(kind, tag, points) for (kind, tag), points in log.attachments.items()]
        log.series, log.attachments = {}, {}
        for kind, tag, points in tagged:
            name = _name(tag, kind, log.source, folder.stated, readings[_keyed(tag, log.source)], options)
            name = result.names.setdefault(name.key, name)
            if kind == "scalars" and tag in PLACEHOLDERS and (empty := points.value == PLACEHOLDERS[tag]).any():
                result.dropped.append(Dropped(name, "placeholder", points[empty]))
                points = points[~empty]
            if len(points):
                log.series[name.key] = _merged(log.series[name.key], points) if name.key in log.series else points
        for pattern, step in options.eval_steps.items():
            if names_path(pattern, log.source):
                _state_step(log, result.names, step)
    by_habit = {tag: one.framework for tag, one in readings.items() if one.framework and tag in result.names}
    if by_habit:
        framework = next(iter(by_habit.values()))
        message = f"{some(by_habit)}: evaluation, since the tags look like {framework}'s. `labels` can set the split."
        result.findings.append(Finding("convention", "info", folder.name, message))
    return result


def names_path(pattern: str, source: Source) -> bool:
    """Whether a pattern matches the file or a folder above it, by its whole path or by any end of it."""
    path = PurePosixPath(source.path.replace("\\", "/"))
    pattern = pattern.rstrip("/").removeprefix("./")
    depth = source.shown.count("/") + 1
    places = [str(place) for place in (path, *list(path.parents)[:depth])]
    return any(
        matches(place, pattern) or matches(place, f"*/{pattern}") or place.endswith(f"/{pattern}") for place in places
    )


def _keyed(tag: str, source: Source) -> str:
    return f"{tag}/{source.suffix}" if source.suffix else tag


def _name(tag: str, kind: str, source: Source, stated: bool, reading: Reading, options: Options) -> Name:
    default = _keyed(tag, source)
    split, stem, bookkeeping, _ = reading
    if source.results:
        default = tag if tag.startswith("hparam") else f"hparams/{tag}"
        split, stem, bookkeeping = "other", default, True
    elif source.split and not _speaks_for_itself(split, source):
        default, split = f"{source.prefix}/{default}", source.split

    mapped = options.labels.get(default)
    if (
        mapped is None
        and tag in options.labels
        and words.mark(options.labels[tag]).split in (source.split, "other" if stated else None)
    ):
        mapped = options.labels[tag]
    if mapped is not None:
        split, stem, _ = words.mark(mapped)
        split = source.split if split == "other" and source.split and stated else split
    label = mapped or default
    if split == "other" and label in options.pairs:
        split = "valid"

    role: Role = "eval" if split in EVAL_SPLITS else "training"
    role = "attachment" if kind != "scalars" else "bookkeeping" if bookkeeping else role
    # Text says how a run was made, so a choice of curves does not leave it out.
    wanted = kind == "text" or not options.include or any(matches(default, pattern) for pattern in options.include)
    wanted = wanted and not any(matches(default, pattern) for pattern in options.exclude)
    return Name(tag, label, default, split, stem, role, wanted, kind)


def _speaks_for_itself(split: Split, source: Source) -> bool:
    """Whether a tag in a split folder says all that the folder would, or more: `test/loss` in `eval/`."""
    if source.prefix.lower() not in SPLIT_WORDS:
        return False
    return split in (source.split, "test") or (split == "valid" and source.split == "train")


def _merged(first: Points, second: Points) -> Points:
    """Two tags of one file under one label, in write order."""
    assert first.order is not None
    assert second.order is not None
    joined = Points.join([first, second])
    joined.order = np.concatenate([first.order, second.order])
    return joined[np.argsort(joined.order, kind="stable")]


def _state_step(log: Log, names: dict[str, Name], step: int) -> None:
    """In a file that also trains, only a final evaluation, logged at a single step, takes the stated one."""
    trains = any(map(counters.advances, counters.training_series(log.series, names).values()))
    for key, points in log.series.items():
        if not trains or (names[key].role == "eval" and not counters.advances(points)):
            log.series[key] = points.replace(step=np.full(len(points), step, np.int64)).timed(STATED)
