"""Reads event files into logs, names what is wrong with them, and mends wrapped steps and impossible times."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from tbsummary import counters, settings, storage
from tbsummary.conventions import CONFIG_TAG
from tbsummary.errors import Error
from tbsummary.model import NOTES_TAG, Array, Blob, Finding, Glance, Hparams, Log, Points, Source
from tbsummary.naming import OUR_FILE
from tbsummary.options import Options
from tbsummary.storage import Entry
from tbsummary.text import count, duration, some
from tbsummary.tfevents import plugins, reader
from tbsummary.tfevents.messages import Item
from tbsummary.tfevents.records import Damage, RecordTooLarge

_GLANCE_BYTES = 1 << 18
_CLOCK_JUMP = 1.0  # seconds; threads that share a writer cause smaller steps back
_NO_EVENT_FILE = (
    (b"version https://git-lfs", "is a Git LFS pointer, not the event file itself. Fetch that with `git lfs pull`"),
    (b"/annex/objects", "is a git-annex pointer, not the event file itself. Fetch that with `git annex get`"),
    (b"\x1f\x8b", "is compressed with gzip. Unpack it first"),
    (b"PK\x03\x04", "is a zip archive. Unpack it first"),
    (b"\x00\x05\x16\x07", "holds only macOS file attributes"),
    (b"", "is no event file: it holds no record"),
)


def _contents(
    path: str, size: int, threads: int, advance: Callable[[int], None], options: Options
) -> tuple[reader.Contents, bytes]:
    """What a file holds; and its first bytes, where it holds no record at all."""
    with storage.opened(path) as read_at:

        def counted(offset: int, length: int) -> bytes:
            advance(length)
            return read_at(offset, length)

        try:
            contents = reader.read(counted, size, threads, wanted=options.carries)
        except (RecordTooLarge, reader.TooManyTags) as limit:
            raise Error(f"Cannot read {path}: {limit} that tbsummary accepts. Leave it out of the input.") from None
        return contents, read_at(0, 64) if contents.damage == [Damage("corrupt", 0, size)] else b""


def glance(entries: Sequence[Entry], whole: bool) -> Glance:
    counts: dict[str, int] = {}
    hparams: Hparams = {}
    for entry in entries:
        try:
            contents, _ = _contents(
                entry.path, entry.size if whole else min(entry.size, _GLANCE_BYTES), 1, lambda _: None, Options()
            )
        except OSError:
            continue  # reported when it is read
        counts |= {tag: counts.get(tag, 0) + len(points) for tag, points in contents.series.items()}
        hparams |= _hparams(contents)
    return Glance(counts, hparams, whole or all(entry.size <= _GLANCE_BYTES for entry in entries))


def read(
    source: Source, run: str, options: Options, threads: int, advance: Callable[[int], None]
) -> tuple[Log, list[Finding]]:
    try:
        contents, head = _contents(source.path, source.size, threads, advance, options)
    except OSError as error:
        return Log(source), [Finding("unreadable", "warning", run, f"Skipped {source.shown}: {error.strerror}.")]
    if head.strip(b"\0") and not contents.series and not head.startswith(b"\0\0\0\0", 4):
        what = next(what for start, what in _NO_EVENT_FILE if head.startswith(start))
        return Log(source), [Finding("not-event-file", "warning", run, f"{source.shown} {what}.")]

    log = Log(source, contents.series, left_out=contents.left_out, purges=contents.purges, hparams=_hparams(contents))
    log.points_read = sum(map(len, log.series.values()))
    log.config = settings.from_hparams(log.hparams)
    for (kind, tag), items in contents.items.items():
        if kind == "custom_scalars":
            ours = OUR_FILE.search(source.shown)
            log.layout = items[-1].content if not ours and plugins.is_layout(items[-1].content) else b""
        elif kind != "hparams" and not tag.startswith(NOTES_TAG):
            if kind == "text" and CONFIG_TAG.search(tag):
                log.config |= settings.from_text(tag, items[0].content.decode(errors="replace"))
            log.attachments[kind, tag] = _as_points(items, source.path, contents.plugins.get(tag, ""))

    findings = _damage_findings(contents, source, run)
    if contents.hidden:
        message = (
            f"{some(contents.hidden)} in {source.shown}: numbers not declared as scalars, which TensorBoard hides too."
        )
        findings.append(Finding("left-out", "info", run, message))
    low, high = contents.step_range
    if low >= -(2**31) and high < 2**32 and (low < -(2**24) or high - low > 2**31):
        findings += _unwrap_steps(log, run)
    if not contents.times_sound or not all(_timed(points).all() for points in log.attachments.values()):
        findings += _fill_times(log, run)
    return log, findings + _undo_clock_jumps(log, run)


def _hparams(contents: reader.Contents) -> Hparams:
    hparams: Hparams = {}
    for item in contents.items.get(("hparams", "_hparams_/session_start_info"), []):
        hparams |= plugins.read_hparams(item.content)
    return {name: value for name, value in hparams.items() if not name.startswith(settings.BEST)}


def _as_points(items: list[Item], path: str, plugin: str) -> Points:
    blobs = np.empty(len(items), object)
    for index, item in enumerate(items):
        blobs[index] = Blob(path, item.offset, item.length, item.position, "" if item.kind else plugin)
    steps, times = np.array([item.step for item in items], np.int64), np.array([item.time for item in items])
    return Points(steps, times, blobs, np.array([item.offset for item in items]))


def _damage_findings(contents: reader.Contents, source: Source, run: str) -> list[Finding]:
    findings = []
    if corrupt := [stretch for stretch in contents.damage if stretch.kind == "corrupt"]:
        lost = count(sum(stretch.stop - stretch.start for stretch in corrupt), "byte")
        offsets = some(str(stretch.start) for stretch in corrupt)
        message = f"{source.shown} is damaged at byte {offsets}. Skipped {lost}; every sound record is kept."
        findings.append(Finding("corrupt", "warning", run, message))
    for stretch in contents.damage:
        if stretch.kind == "truncated":
            message = (
                f"{source.shown} ends inside a record, at byte {stretch.start}: its writer was stopped or still runs."
            )
            findings.append(Finding("truncated", "info", run, message))
    return findings


def _unwrap_steps(log: Log, run: str) -> list[Finding]:
    wrapped = []
    for tag, points in log.series.items():
        rises = np.diff(points.step)
        wraps = (rises < -(2**31)) & (rises + 2**32 <= 4 * max(int(rises.max(initial=0)), 2**28))
        turns = np.concatenate([[int(points.step[0] < -(2**24))], wraps]).cumsum()
        if turns[-1]:
            log.series[tag] = points.replace(step=points.step + turns * 2**32)
            wrapped.append(tag)
    message = (
        f"The step of {some(wrapped)} overflowed 32 bits in {log.source.shown}. It is counted on; see logged_step."
    )
    return [Finding("step-wrap", "warning", run, message)] if wrapped else []


def _retime(log: Log, change: Callable[[Points], Points]) -> None:
    log.series = {tag: change(points) for tag, points in log.series.items()}
    log.attachments = {key: change(points) for key, points in log.attachments.items()}


def _timed(points: Points) -> Array:
    usable: Array = (points.time > 0) & (points.time < np.inf)
    return usable


def _fill_times(log: Log, run: str) -> list[Finding]:
    """Gives a point whose time is NaN, infinite or zero the time of the points written around it."""

    def sound(points: Points) -> Points:
        return points[_timed(points)]

    missing = log.points_read - sum(len(sound(points)) for points in log.series.values())
    known = max(map(sound, (*log.series.values(), *log.attachments.values())), key=len, default=None)
    stamp = re.search(r"tfevents\.(\d{9,10})\b", log.source.shown)
    # Times given as seconds since the start begin at 0, and are sound.
    from_zero = known is not None and len(known) > 0 and known.time.min() < 1e8

    def filled(points: Points) -> Points:
        bad = ~(_timed(points) | (from_zero & (points.time == 0)))
        if not bad.any():
            return points
        time = points.time.copy()
        if known is None or not len(known) or points.order is None or known.order is None:
            time[bad] = float(stamp[1]) if stamp else 0.0
        else:
            time[bad] = counters.interpolate(points.order[bad], known.order, known.time)
        return points.replace(time=time)

    _retime(log, filled)
    if all(points.time is points.logged_time for points in log.series.values()):
        return []
    remedy = "the time of the points around them" if known and len(known) else "one time, so training time is unknown"
    message = f"{count(missing, 'point')} in {log.source.shown} had no usable wall time, and got {remedy}."
    return [Finding("bad-time", "warning", run, message)]


def _undo_clock_jumps(log: Log, run: str) -> list[Finding]:
    """Where the machine's clock was set back while steps went on, moves all later times forward again."""
    if not log.series:
        return []
    densest = max(log.series.values(), key=len)
    jumps = np.flatnonzero(densest.time[1:] < densest.time[:-1] - _CLOCK_JUMP)
    jumps = jumps[densest.step[jumps + 1] > densest.step[jumps]]
    if not len(jumps) or len(jumps) > max(1, len(densest) // 10) or densest.order is None:
        return []  # many jumps are times that the user gave, not a clock
    lost = densest.time[jumps] - densest.time[jumps + 1] + max(0.0, counters.seconds_per_point(densest))
    shifts, last_before, first_after = np.cumsum([0, *lost]), densest.order[jumps], densest.order[jumps + 1]
    middle = (densest.time[jumps] + densest.time[jumps + 1]) / 2

    def moved(points: Points) -> Points:
        assert points.order is not None
        passed = first_after.searchsorted(points.order, "right")
        upcoming = passed.clip(max=len(jumps) - 1)
        passed += (passed < len(jumps)) & (points.order > last_before[upcoming]) & (points.time < middle[upcoming])
        return points.replace(time=points.time + shifts[passed])

    _retime(log, moved)
    steps = some(str(step) for step in densest.step[jumps + 1].tolist())
    jump = f"jumps back by {duration(shifts[-1])} at step {steps}"
    message = f"The clock in {log.source.shown} {jump}. Later times are moved on; logged_time has the original."
    return [Finding("bad-time", "warning", run, message)]
