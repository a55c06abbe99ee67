"""Generates the benchmark's logs: laid out step by step as a training writes them, but a matrix at a time."""

import struct
from itertools import pairwise
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event

from tbsummary.tfevents import crc
from tbsummary.tfevents.records import HEADER, frame

START = 1_700_000_000.0
_MARK = 1234.5  # a value whose bytes are then looked for
_NAMES = ["loss", "accuracy", "reward", "entropy", "value_loss", "grad_norm", "learning_rate", "kl", "clip_fraction"]


def tags(count):
    """A tenth of them are validation, each with a train partner."""
    names = [_NAMES[index % 9] + (f"_{index // 9}" if index >= 9 else "") for index in range(count - count // 10)]
    return [f"train/{name}" for name in names] + [f"val/{name}" for name in names[: count // 10]]


def _records(event_tags, steps, times, values, tensors):
    """The events of some tags, as one row of bytes for each step. All steps take equally many bytes."""
    event = Event(wall_time=START, step=int(steps[0]))
    for tag in event_tags:
        value = event.summary.value.add(tag=tag)
        if tensors:
            value.tensor.dtype, value.tensor.tensor_content = 1, struct.pack("<f", _MARK)
            value.tensor.tensor_shape.SetInParent()
            value.metadata.plugin_data.plugin_name = "scalars"
        else:
            value.simple_value = _MARK
    record = frame(event.SerializeToString())
    rows = np.tile(np.frombuffer(record, np.uint8), (len(steps), 1))
    width = -(-int(steps[0]).bit_length() // 7)
    varying = list(range(HEADER + 1, HEADER + 10 + width))
    rows[:, HEADER + 1 : HEADER + 9] = times.view(np.uint8).reshape(-1, 8)
    for index in range(width):
        rows[:, HEADER + 10 + index] = steps >> 7 * index & 0x7F | (0x80 if index < width - 1 else 0)
    at = HEADER
    for column in values:
        at = record.index(struct.pack("<f", _MARK), at + 4)
        rows[:, at : at + 4] = column.view(np.uint8).reshape(-1, 4)
        varying += range(at, at + 4)
    crcs = np.full(len(steps), crc.plain(record[HEADER:-4]), np.uint32)
    for position in varying:
        crcs ^= crc.byte_table(len(record) - 5 - position)[rows[:, position] ^ record[position]]
    rows[:, -4:] = crc.mask(crcs).view(np.uint8).reshape(-1, 4)
    return rows


def _blocks(names, first, stop, random, start=START, tensors=False, together=False):
    block = max(1, 1_000_000 // len(names))
    widths = (1 << 7 * width for width in range(1, 5))
    bounds = sorted({*range(first, stop, block), stop, *(step for step in widths if first < step < stop)})
    for low, high in pairwise(bounds):
        steps = np.arange(low, high)
        times, values = start + 0.1 * steps, random.random((len(names), len(steps)), np.float32)
        if together:
            yield _records(names, steps, times, values, tensors).data
        else:
            events = [
                _records([tag], steps, times + 1e-6 * i, values[i : i + 1], tensors) for i, tag in enumerate(names)
            ]
            yield np.hstack(events).data


def _write(folder, blocks, start=START):
    folder.mkdir(parents=True)
    with (folder / f"events.out.tfevents.{int(start)}.bench").open("wb") as file:
        file.write(frame(Event(wall_time=start, file_version="brain.Event:2").SerializeToString()))
        file.writelines(blocks)


def dense(folder: Path, points, tag_count=20, **encoding):
    random = np.random.default_rng(0)
    _write(folder / "run", _blocks(tags(tag_count), 1, 1 + points // tag_count, random, **encoding))


def sweep(folder: Path, runs, tag_count, steps, name="version_{}"):
    """Runs one after another under one parent, with names that leave open whether they resume each other."""
    random = np.random.default_rng(0)
    for run in range(runs):
        start = START + run * (60 + steps // 10)
        _write(folder / name.format(run), _blocks(tags(tag_count), 1, 1 + steps, random, start), start)


def media(folder: Path, images=4000, image_bytes=250_000):
    """1 GB of images around 10,000 scalars."""
    random = np.random.default_rng(0)

    def blocks():
        for step in range(1, 1001):
            yield from _blocks(tags(10), step, step + 1, random)
            for index in range(images // 1000):
                event = Event(wall_time=START + 0.1 * step, step=step)
                event.summary.value.add(tag=f"samples/{index}").image.encoded_image_string = random.bytes(image_bytes)
                yield frame(event.SerializeToString())

    _write(folder / "run", blocks())
