"""What the detector has made of one look."""

from __future__ import annotations

from dataclasses import dataclass

from percept.vision.motion.blobs import Blob
from percept.vision.motion.canvas import Rect

WEAK = 0.4
"""The score of what may keep an entity going but not start one."""


@dataclass(frozen=True, slots=True)
class MotionObject:
    rect: Rect
    score: float
    follows: int | None = None
    blob: Blob | None = None
    """Its pixels, where it is foreground and shares them with nothing else."""
    protected: bool = True
    """The background must not learn it."""
