"""What every source offers to the frame loop."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from percept.core.inputs import Blind, Dropped, Observation

Image = NDArray[np.uint8]


class Frame(ABC):
    """One picture. Its pixels are converted only when asked for, and only at the size asked for."""

    t: float
    index: int
    """Its place among all the source's frames, taken or not, from 0."""
    size: tuple[int, int]
    """Width and height, upright."""

    @abstractmethod
    def bgr(self, longest: int | None = None) -> Image:
        """The upright picture, shrunk if need be so that neither side exceeds `longest`. Read-only."""

    def report(self, *, unchanged: bool) -> None:  # noqa: B027
        """Tell the source whether a look was needed. While none is, it may leave frames undecoded."""

    def for_evidence(self, t: float) -> Frame:
        """The best picture of the moment `t`: this one, unless the camera has a finer stream."""
        return self


@dataclass(frozen=True, slots=True)
class Undecoded:
    """A frame that is known to show no change, although it was never decoded."""

    t: float
    index: int
    size: tuple[int, int]


@dataclass(frozen=True, slots=True)
class Detected:
    """A frame of a source without pixels: detections that were made elsewhere."""

    index: int
    observation: Observation

    @property
    def t(self) -> float:
        return self.observation.t


@dataclass(frozen=True, slots=True)
class Encoding:
    """What it takes to decode a stream's packets again and show them upright."""

    codec: str
    extradata: bytes | None
    size: tuple[int, int]
    """Width and height as coded."""
    pixel_format: str | None
    time_base: Fraction
    quarter_turns: int = 0
    """Anticlockwise turns that make the picture upright."""
    mirrored: bool = False
    """Flip left to right, after turning."""
    pixel_aspect: float = 1.0
    """A coded pixel's width over its height."""
    tag: str | None = None
    bits_per_pixel: int = 0
    """With `tag`, what older codecs read from the container instead of the stream."""


@dataclass(frozen=True, slots=True)
class Packet:
    """A compressed frame, in decoding order, from which clips are made."""

    t: float
    data: bytes
    keyframe: bool
    encoding: Encoding


Item = Frame | Undecoded | Detected | Packet | Dropped | Blind


@dataclass(frozen=True, slots=True)
class SourceInfo:
    name: str
    """For messages. Never holds a password."""
    pixels: bool
    live: bool = False
    """It does not wait for the watch, so frames are shed when the watch falls behind."""
    fingerprint: str | None = None
    """A hash of a recording's content. None where the content is not known beforehand."""
    size: tuple[int, int] | None = None
    rate: float | None = None
    """Frames a second, where that is constant."""
    span: tuple[float, float] | None = None
    """The first and the last `t`, where known. For progress only."""
    started: float | None = None
    """When `t` was 0, in seconds past 1970, where the container says."""
    labels: frozenset[str] | None = None
    """All labels that a source of detections can produce, where known."""
    labels_fixed: bool = False
    """Its format has no others, so asking for another is a mistake and not just in vain."""


class Source(ABC):
    """Frames in order of time. Opening checks the input, and raises `InputError` if it is wrong."""

    info: SourceInfo

    @abstractmethod
    def __iter__(self) -> Iterator[Item]: ...

    def resume(self, t: float) -> None:  # noqa: B027
        """Before iterating, tell a live camera that now is `t` on its steady count."""

    def warnings(self) -> list[str]:
        """What could not be read, with counts. Complete once the items have ended."""
        return []

    def close(self) -> None:  # noqa: B027
        """Release files and sockets."""


class PolledSource(Source):
    """A source that queues and sheds by itself, so that the frame loop can read it directly."""

    @abstractmethod
    def poll(self, every: float) -> Iterator[Item | None]:
        """The items, with a None at least each `every` seconds in which there is none."""

    def __iter__(self) -> Iterator[Item]:
        return (item for item in self.poll(0.2) if item is not None)


def fit_size(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    """The size, shrunk if need be so that neither side exceeds `longest`."""
    if longest is None or max(size) <= longest:
        return size
    scale = longest / max(size)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
