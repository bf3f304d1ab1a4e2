"""How a coded picture is turned and flipped to stand upright."""

from __future__ import annotations

import struct
from dataclasses import dataclass

import cv2
import numpy as np
from av import VideoFrame
from av.sidedata.sidedata import SideDataContainer

from percept.sources.base import Image

_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True, slots=True)
class Orientation:
    quarter_turns: int = 0
    """Anticlockwise."""
    mirrored: bool = False
    """Flip left to right, after turning."""

    def turned(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self.quarter_turns % 2 else size

    def apply(self, image: Image) -> Image:
        """The upright picture, contiguous in memory."""
        if self.quarter_turns:
            image = np.asarray(cv2.rotate(image, _ROTATIONS[self.quarter_turns]), np.uint8)
        if self.mirrored:
            image = np.asarray(cv2.flip(image, 1), np.uint8)
        return np.ascontiguousarray(image)


def orientation_of(frame: VideoFrame) -> Orientation | None:
    """What the frame's display matrix says, to the nearest quarter turn. EXIF arrives this way too."""
    # `frame.side_data` would tie the frame into a cycle, and keep its pixels until a collection.
    data = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if data is None:
        return None
    # The matrix sends (x, y) to (a x + c y, b x + d y), with y downwards.
    a, b, _, c, d = struct.unpack_from("5i", bytes(data))
    mirrored = a * d - b * c < 0
    if mirrored:
        a = -a
    turns = (0 if a >= 0 else 2) if abs(a) >= abs(b) else (1 if b < 0 else 3)
    return Orientation(turns, mirrored)
