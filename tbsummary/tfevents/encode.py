"""Encodes series as `simple_value` records, a matrix of equally long records at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tbsummary.model import Array
from tbsummary.tfevents import crc
from tbsummary.tfevents.records import HEADER, header

BATCH = 1 << 15

_TIME_AT = HEADER + 1
_STEP_AT = _TIME_AT + 9
_WIDTH_STARTS = np.array([0, *(1 << 7 * width for width in range(1, 9))], np.int64)


class Scalars(NamedTuple):
    """`step` must rise."""

    tag: str
    step: Array
    time: Array
    value: Array


def batched(series: Iterable[Scalars]) -> Iterator[list[Scalars]]:
    """Long series in pieces, and short ones together where their tags are equally long."""
    waiting: dict[int, list[Scalars]] = defaultdict(list)
    sizes: dict[int, int] = defaultdict(int)
    for one in series:
        length = len(one.tag.encode())
        most = max(1, BATCH * 64 // max(64, length))
        for at in range(0, len(one.step), most):
            piece = one if len(one.step) <= most else Scalars(one.tag, *(c[at : at + most] for c in one[1:]))
            waiting[length].append(piece)
            sizes[length] += len(piece.step)
            if sizes[length] >= most:
                del sizes[length]
                yield waiting.pop(length)
    yield from waiting.values()


def encode(batch: list[Scalars]) -> list[tuple[Array, Array]]:
    """The records of a batch as matrices, each with its payloads' CRCs. In this order, every tag's steps rise."""
    step = np.concatenate([one.step for one in batch])
    time = np.concatenate([one.time for one in batch])
    with np.errstate(over="ignore", invalid="ignore"):
        value = np.concatenate([one.value for one in batch]).astype(np.float32, copy=False)
    owner = np.repeat(np.arange(len(batch)), [len(one.step) for one in batch])
    lowest, highest = _WIDTH_STARTS.searchsorted([step.min(), step.max()], "right").tolist()
    if lowest == highest:
        return [_matrix(batch, owner, step, time, value, lowest or 10)]
    widths = _WIDTH_STARTS.searchsorted(step, "right")  # 0 for negative steps, which take 10 bytes and go first
    chosen = ((width, np.flatnonzero(widths == width)) for width in range(lowest, highest + 1))
    return [_matrix(batch, owner[at], step[at], time[at], value[at], width or 10) for width, at in chosen if len(at)]


def _matrix(
    batch: list[Scalars], owner: Array, step: Array, time: Array, value: Array, width: int
) -> tuple[Array, Array]:
    blanks = [_blank(one.tag, width) for one in batch]
    size = len(blanks[0][0])
    rows = np.frombuffer(b"".join(record for record, _ in blanks), np.uint8).reshape(-1, size).take(owner, axis=0)
    crcs = np.array([blank_crc for _, blank_crc in blanks], np.uint32).take(owner)

    varint = np.zeros((len(step), width + width % 2), np.uint8)
    bits = step.view(np.uint64)
    for index in range(width):
        group = (bits >> np.uint64(7 * index)).astype(np.uint8)
        varint[:, index] = rows[:, _STEP_AT + index] = group | np.uint8(0x80) if index < width - 1 else group
    rows[:, _TIME_AT : _TIME_AT + 8].view("<f8")[:, 0] = time
    rows[:, -8:-4].view("<f4")[:, 0] = value

    # The CRC is linear, so only the bytes that differ from the blank record need to be looked up.
    for at, column in ((_TIME_AT, time.astype("<f8", copy=False)), (_STEP_AT, varint), (size - 8, value)):
        for index, pairs in enumerate(column.reshape(len(step), -1).view("<u2").T):
            crcs ^= crc.pair_table(size - 4 - at - 2 * index - 2).take(pairs)
    rows[:, -4:].view("<u4")[:, 0] = crc.mask(crcs)
    return rows, crcs


@lru_cache(maxsize=4096)
def _blank(tag: str, step_width: int) -> tuple[bytes, int]:
    """A record of the tag with zeros for its time, step, value and CRC; and the plain CRC of that payload."""
    value = _delimited(1, tag.encode()) + b"\x15" + bytes(4)
    payload = b"\x09" + bytes(8) + b"\x10" + bytes(step_width) + _delimited(5, _delimited(1, value))
    return header(len(payload)) + payload + bytes(4), crc.plain(payload)


def _delimited(field: int, content: bytes) -> bytes:
    prefix, size = bytearray([field << 3 | 2]), len(content)
    while size >= 0x80:
        prefix.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*prefix, size]) + content
