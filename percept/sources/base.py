"""Defines the `Source` interface, and the items that a source yields to the frame loop."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from enum import StrEnum
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from percept.core.inputs import Blind, Dropped, Observation

Image = NDArray[np.uint8]


class Frame(ABC):
    """One picture. Its pixels are converted only when asked for, and only at the size asked for."""

    t: float
    index: int
    """This counts all of the source's frames from 0, including those that `fps` leaves out."""
    size: tuple[int, int]
    """The width and height of the upright picture."""

    @abstractmethod
    def bgr(self, longest: int | None = None) -> Image:
        """Returns the upright picture, read-only, and shrunk if needed so that no side exceeds `longest`."""

    def for_evidence(self, t: float) -> Frame:
        """Returns the best picture of the time `t`: this frame, unless the camera has a main stream."""
        return self


@dataclass(frozen=True, slots=True)
class Detected:
    """One frame of a source without pixels, holding detections that were made elsewhere."""

    index: int
    observation: Observation

    @property
    def t(self) -> float:
        return self.observation.t


@dataclass(frozen=True, slots=True)
class Encoding:
    """What is needed to decode a stream's packets again and show them upright."""

    codec: str
    extradata: bytes | None
    size: tuple[int, int]
    """The width and height as coded, before any turning."""
    pixel_format: str | None
    time_base: Fraction
    quarter_turns: int = 0
    """The anticlockwise turns that make the picture upright."""
    mirrored: bool = False
    """The picture is flipped left to right, after turning."""
    pixel_aspect: float = 1.0
    """A coded pixel's width over its height."""
    tag: str | None = None
    bits_per_pixel: int = 0
    """Older codecs read this and `tag` from the container instead of from the stream."""


@dataclass(frozen=True, slots=True)
class Packet:
    """A compressed frame. Packets come in decoding order, and clips are made from them."""

    t: float
    data: bytes
    keyframe: bool
    encoding: Encoding
    damaged: bool = False
    """It, or a packet shortly before it, is broken or missing. A browser may stop at that."""


Item = Frame | Detected | Packet | Dropped | Blind


class DateBasis(StrEnum):
    """What a recording's date was taken from. A value completes "dated by"."""

    GIVEN = "the start that was given"
    STORED = "an earlier watch"
    TAG = "the container's tag"
    TIMESTAMPS = "the timestamps"
    NAME = "the name or folder"
    DAY = "the name or folder, which has no time of day"
    MODIFIED = "the modification time"
    WATCHED = "the time of this watch"


@dataclass(frozen=True, slots=True)
class RecordingDate:
    """When a recording began, and how that is known."""

    started: float
    basis: DateBasis
    doubt: str | None = None
    """Names a better source of the date that was passed over, since it can't be right."""


@dataclass(frozen=True, slots=True)
class SourceInfo:
    """What is known of a source once it is open."""

    name: str
    """The name for messages. It never holds a password."""
    pixels: bool
    live: bool = False
    """The source does not wait for the watch, so frames are shed when the watch falls behind."""
    fingerprint: str | None = None
    """A hash of a recording's content, or None if the content is not known beforehand."""
    size: tuple[int, int] | None = None
    rate: float | None = None
    """Frames a second, where that is constant."""
    span: tuple[float, float] | None = None
    """The first and the last `t`, where known. A damaged file may end sooner."""
    started: float | None = None
    """The Unix time at which `t` was 0, if the container states it."""
    labels: frozenset[str] | None = None
    """All labels that a source of detections can produce, where known."""
    labels_fixed: bool = False
    """The format has no other labels, so a goal that names another is an error."""
    date: RecordingDate | None = None
    """A recording's date from all that it says of itself. It needs the site's time zone, so is set later."""
    plugin: bool = False
    """It comes from another package, and so does not report its own outages."""


class Source(ABC):
    """Yields frames in order of time.

    Opening it checks the input, and raises `InputError` if that is wrong.
    """

    info: SourceInfo

    @abstractmethod
    def __iter__(self) -> Iterator[Item]: ...

    def resume(self, t: float) -> None:  # noqa: B027
        """Sets a live camera's clock so that the present is `t`. Call it before iterating."""

    def read_date(self, tz: tzinfo) -> RecordingDate | None:
        """Dates a recording that has more to go by than its own path and modification time."""
        return None

    def warnings(self) -> list[str]:
        """Says what could not be read, with counts. The list is complete once the items have ended."""
        return []

    def close(self) -> None:  # noqa: B027
        """Releases files and sockets."""


class PolledSource(Source):
    """A source that queues and sheds by itself, so that the frame loop can read it directly."""

    @abstractmethod
    def poll(self, every: float) -> Iterator[Item | None]:
        """Yields the items, and a None at least once in each `every` seconds without one."""

    def __iter__(self) -> Iterator[Item]:
        return (item for item in self.poll(0.2) if item is not None)


def fit_size(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    """Returns the size, shrunk if needed so that neither side exceeds `longest`."""
    if longest is None or max(size) <= longest:
        return size
    scale = longest / max(size)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
