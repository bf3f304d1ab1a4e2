"""The interface that every neural detector implements, plug-ins included."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from percept.config.inference import Precision
from percept.core.inputs import Detection
from percept.sources.base import Image

if TYPE_CHECKING:
    from percept.vision.detectors.resizing import InputSizing


@dataclass(frozen=True, slots=True)
class Found:
    """The result of one detector call."""

    detections: tuple[Detection, ...]
    """Best first, with boxes in fractions of the image that was given. A score of 0.5 is enough to act on."""
    pixels: int
    """The area of the input that the model was sent, padding included."""
    guesses: tuple[Detection, ...] = ()
    """The boxes again, scored for holding anything at all, each with a label that is plausible at a site."""


@dataclass(frozen=True, slots=True)
class ModelOptions:
    """The camera's labels file, and the `inference` settings with which a model is loaded."""

    labels: Path | None = None
    threads: int = 1
    provider: str | None = None
    precision: Precision = Precision.AUTO


class Model(ABC):
    """A loaded detector. Several threads may call it at once."""

    name: str
    labels: frozenset[str]
    """Every label that it can produce, case-folded."""
    provider: str
    """The execution provider in use."""
    fingerprint: str
    """Changes with the weights, their precision and the labels."""
    intake: InputSizing | None = None
    """How it resizes a picture, if it says. A crop is then shrunk before it is sent to another node."""

    @abstractmethod
    def detect(self, image: Image, *, pixels: int | None = None) -> Found:
        """Detects objects in a BGR picture of any shape. `pixels` is the preferred area of the input."""
