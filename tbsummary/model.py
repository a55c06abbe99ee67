"""The types that the stages share, in the order in which a rebuild makes them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Split = Literal["train", "valid", "test", "other"]
Role = Literal["training", "eval", "bookkeeping", "attachment"]
Status = Literal["abandoned", "duplicate", "filtered", "placeholder"]
Hparams = dict[str, float | str | bool]

SPLITS: tuple[Split, ...] = ("train", "valid", "test", "other")
EVAL_SPLITS: tuple[Split, ...] = ("valid", "test")

NOTES_TAG = "tbsummary/findings"  # the text in which a rebuilt run explains itself

# When a point was logged: during training, after it, after it at a step that the user stated, or (as alignment may
# find) at no known checkpoint.
LIVE, LATE, STATED, UNPLACED = 0, 1, 2, 3


@dataclass(frozen=True)
class Finding:
    """A decision or a problem. `code` is stable; `message` gives the evidence and the option that changes it."""

    code: str
    level: Literal["info", "warning"]
    run: str
    message: str


class Source(NamedTuple):
    """An event file, and what its place says about it."""

    path: str
    size: int
    shown: str  # the path as findings and patterns spell it: below the input
    home: str = ""  # the name of the run folder that holds it
    split: Split | None = None  # what a sub-folder, or the user, says of its series
    prefix: str = ""  # of its labels: a split folder's name
    suffix: str = ""  # of its labels: the key of an add_scalars call
    results: bool = False  # the folder of an add_hparams call: final figures, not curves


class Folder(NamedTuple):
    """The event files of one run folder, with those of the sub-folders that are part of it."""

    name: str
    sources: tuple[Source, ...]
    stated: bool = False  # named by the `runs` option, and so never joined to another
    below: frozenset[str] = frozenset()  # the names of other run folders directly inside it


class Glance(NamedTuple):
    """A first look into a folder, for telling a part of a run from a run."""

    counts: dict[str, int]  # tag -> points
    hparams: Hparams
    whole: bool


class Blob(NamedTuple):
    """Where an image, text or other attachment lies; its bytes are read only when it is written."""

    path: str
    offset: int
    length: int
    position: int  # among the event's values; -1 where it is the whole event, as a graph is
    plugin: str  # of a tensor


class Points:
    """Parallel columns of one series. They are shared between instances and never changed in place.

    `value` is float32 where that is exact, which saves memory, and holds Blobs for an attachment.
    `order` is each point's offset in its file; `timing` is None where all points are LIVE.
    """

    __slots__ = ("_rising", "logged_step", "logged_time", "order", "step", "time", "timing", "value")

    def __init__(
        self,
        step: Array,
        time: Array,
        value: Array,
        order: Array | None = None,
        timing: Array | None = None,
        logged_step: Array | None = None,
        logged_time: Array | None = None,
    ) -> None:
        self.step, self.time, self.value, self.order, self.timing = step, time, value, order, timing
        self.logged_step = step if logged_step is None else logged_step
        self.logged_time = time if logged_time is None else logged_time
        self._rising: bool | None = None

    def __len__(self) -> int:
        return len(self.step)

    @property
    def rising(self) -> bool:
        """Whether each step is greater than the one before: the common case, in which most work can be skipped."""
        if self._rising is None:
            self._rising = not np.count_nonzero(self.step[1:] <= self.step[:-1])
        return self._rising

    def __getitem__(self, index: Array | slice) -> Points:
        if isinstance(index, np.ndarray) and index.dtype == bool:
            chosen = int(np.count_nonzero(index))
            if index[:chosen].all():
                index = slice(chosen)  # a view costs no memory
        return Points(
            self.step[index],
            self.time[index],
            self.value[index],
            None if self.order is None else self.order[index],
            None if self.timing is None else self.timing[index],
            None if self.logged_step is self.step else self.logged_step[index],
            None if self.logged_time is self.time else self.logged_time[index],
        )

    def replace(self, step: Array | None = None, time: Array | None = None, value: Array | None = None) -> Points:
        """The same points with other columns; what was logged is remembered."""
        changed = Points(
            self.step if step is None else step,
            self.time if time is None else time,
            self.value if value is None else value,
            self.order,
            self.timing,
            self.logged_step,
            self.logged_time,
        )
        changed._rising = self._rising if step is None else None
        return changed

    def timed(self, timing: Array | int) -> Points:
        changed = self.replace()
        changed.timing = np.maximum(self.timings, timing).astype(np.uint8)
        return changed

    @property
    def timings(self) -> Array:
        return np.zeros(len(self), np.uint8) if self.timing is None else self.timing

    @property
    def live(self) -> Points:
        return self if self.timing is None else self[self.timing == LIVE]

    @staticmethod
    def join(parts: Sequence[Points]) -> Points:
        """One after another. Offsets in different files do not compare, so from here on position is write order."""
        if len(parts) == 1:
            return parts[0]

        def column(name: str, needed: bool) -> Array | None:
            return np.concatenate([getattr(part, name) for part in parts]) if needed else None

        return Points(
            np.concatenate([part.step for part in parts]),
            np.concatenate([part.time for part in parts]),
            np.concatenate([part.value for part in parts]),
            None,
            column("timings", any(part.timing is not None for part in parts)),
            column("logged_step", any(part.logged_step is not part.step for part in parts)),
            column("logged_time", any(part.logged_time is not part.time for part in parts)),
        )


class Name(NamedTuple):
    """What a series is called, and what its name says of it."""

    tag: str
    label: str
    default: str  # the label before the `labels` option
    split: Split
    stem: str  # the label without its split word
    role: Role
    wanted: bool = True  # by `include` and `exclude`; an unwanted series still keeps time
    kind: str = "scalars"

    @property
    def key(self) -> str:
        """An attachment may share its tag with a scalar, so it gets a key that no tag has."""
        return self.label if self.kind == "scalars" else f"\0{self.label}"


class Pairing(NamedTuple):
    name: Name  # an unmarked series that is someone's partner has become train
    metric: str
    partner: str | None = None


class Dropped(NamedTuple):
    name: Name
    status: Status
    points: Points


@dataclass
class Log:
    """What one event file holds. `series` is keyed by tag after reading, and by `Name.key` after labelling."""

    source: Source
    series: dict[str, Points] = field(default_factory=dict)
    attachments: dict[tuple[str, str], Points] = field(default_factory=dict)  # by kind and tag, until labelled
    left_out: dict[str, int] = field(default_factory=dict)  # kind -> attachments not asked for
    purges: list[tuple[int, int]] = field(default_factory=list)  # offset and step of each SessionLog.START
    hparams: Hparams = field(default_factory=dict)
    config: dict[str, str] = field(default_factory=dict)  # hparams, and settings logged as text
    layout: bytes = b""  # the user's own Custom Scalars layout
    points_read: int = 0


@dataclass
class Labelled:
    """A folder after reading and labelling."""

    folder: Folder
    logs: list[Log]
    names: dict[str, Name]
    dropped: list[Dropped]
    findings: list[Finding]


class Span(NamedTuple):
    """The extent of a training series in one segment: all that is needed to tell a resume from a restart."""

    first: int
    last: int
    interval: int  # its regular logging interval; 0 for a lone step
    before: int  # the regular logging step that would have come before its first
    began: float
    ended: float
    size: int


class Course(NamedTuple):
    """The spans of a segment's training series: its clock series, and a few on other counters or intervals."""

    clock: str
    spans: dict[str, Span]

    @property
    def main(self) -> Span:
        return self.spans[self.clock]


class Outline(NamedTuple):
    """One training in one folder, without its points: enough to tell which folders belong together."""

    name: str
    folder: str
    opening: Course | None  # of its first segment; None where it is eval-only
    closing: Course | None
    began: float
    ended: float
    config: dict[str, str]
    curves: frozenset[str]  # the labels of its eval series that have several steps
    stated: bool


@dataclass
class Plan:
    """Which trainings continue which, and which are seeds of one experiment."""

    joins: dict[str, str] = field(default_factory=dict)  # later name -> earlier name
    experiments: dict[str, str] = field(default_factory=dict)  # run name -> experiment name, for seeds and groups


@dataclass
class Details:
    """All that a run is, besides its points."""

    name: str
    files: list[str] = field(default_factory=list)
    segments: list[dict[str, Any]] = field(default_factory=list)
    resumes: list[int] = field(default_factory=list)  # the steps after which training was taken up again
    hparams: Hparams = field(default_factory=dict)
    config: dict[str, str] = field(default_factory=dict)
    layout: bytes = b""
    branch: bool = False


@dataclass
class Draft:
    """A run after stitching: one history, with points in write order that may still share a step."""

    details: Details
    names: dict[str, Name]
    series: dict[str, Points]
    dropped: list[Dropped]
    averaged: bool = False  # several workers' points, to be averaged at each step


@dataclass(frozen=True, eq=False)
class Series:
    """The kept points of one label: `step` rises strictly, and `wall_time` is on the run's training clock."""

    _name: Name
    _points: Points
    metric: str
    partner: str | None = None  # the label of the train series that an eval series is paired with
    _placed: Array | None = None
    _own_steps: bool = False  # on a counter of its own that could not be turned into training steps

    @property
    def label(self) -> str:
        return self._name.label

    @property
    def tag(self) -> str:
        return self._name.tag

    @property
    def split(self) -> Split:
        return self._name.split

    @property
    def step(self) -> NDArray[np.int64]:
        return self._points.step

    @property
    def value(self) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            return self._points.value.astype(np.float64, copy=False)

    @property
    def wall_time(self) -> NDArray[np.float64]:
        return self._points.time

    @property
    def placed(self) -> NDArray[np.bool_]:
        """False where a point's checkpoint is not known."""
        return np.ones(len(self), bool) if self._placed is None else self._placed

    def __len__(self) -> int:
        return len(self._points)

    def __repr__(self) -> str:
        return f"<Series {self.label!r} ({self.split}): {len(self)} points, steps {self.step[0]} to {self.step[-1]}>"


@dataclass(eq=False)
class Run:
    """One training, rebuilt. `train`, `valid`, `test` and `other` map labels to series."""

    name: str
    experiment: str
    _details: Details
    _series: dict[str, Series]
    _dropped: list[Dropped] = field(default_factory=list)
    _attachments: list[tuple[Name, Points]] = field(default_factory=list)
    _clock: tuple[str, Points] | None = None  # the clock series; None where there is no training series
    _origin: float = 0.0  # the wall time of the first training point
    _findings: list[Finding] = field(default_factory=list)

    def _of(self, split: Split) -> dict[str, Series]:
        return {label: series for label, series in self._series.items() if series.split == split}

    @property
    def train(self) -> dict[str, Series]:
        return self._of("train")

    @property
    def valid(self) -> dict[str, Series]:
        return self._of("valid")

    @property
    def test(self) -> dict[str, Series]:
        return self._of("test")

    @property
    def other(self) -> dict[str, Series]:
        return self._of("other")

    def __repr__(self) -> str:
        return f"<Run {self.name!r}: {', '.join(f'{len(self._of(split))} {split}' for split in SPLITS)} series>"


class Curve(NamedTuple):
    """One label of an experiment, aggregated over its seeds."""

    like: Series  # a seed's series, for its names
    step: Array
    value: Array
    low: Array
    high: Array
    n: Array
    train_time: Array
