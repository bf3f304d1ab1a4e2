"""Blobs, which are connected patches of foreground pixels, and how they are joined and split."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

import cv2
import numpy as np

from percept.vision.motion.background import FrameDiff
from percept.vision.motion.canvas import Pixels, Rect

MOST_BLOBS = 200
SMALLEST = 14
"""The area of the smallest patch that is considered."""
SMALLEST_OBJECT = 55
"""The area that a patch needs to start an entity."""
LARGE = 0.02
"""A share of the picture that is more than a gap between leaves."""
_BRIDGE = np.ones((5, 3), np.uint8)


class BlobKind(Enum):
    """What has caused a patch of change."""

    OBJECT = auto()
    GHOST = auto()
    """Its outline is in the background, not in the frame: something was there and has gone."""
    LIGHT = auto()
    """The same surface, lit differently."""
    CLUTTER = auto()
    """The background, slightly displaced."""


@dataclass(slots=True, eq=False)
class Blob:
    """A connected patch of foreground. `mask` has the size of `rect`."""

    rect: Rect
    mask: Pixels
    area: int
    kind: BlobKind = BlobKind.OBJECT
    confidence: float = 1.0
    """How surely it is an object, from 0 to 1. Below 0.5 it may only be part of a known one."""
    restless: bool = False
    """Whether the scene around it moves, as leaves and water do."""
    halo: Blob | None = None
    """The whole patch of change that it lies in, with its shadow."""

    def columns(self, start: int, stop: int) -> Blob:
        """Returns the part of the blob that lies between two of its columns."""
        x, y, width, height = cv2.boundingRect(self.mask[:, start:stop])
        rect = Rect(start + x, y, start + x + width, y + height)
        mask = rect.crop(self.mask)
        return replace(
            self, rect=rect.moved(*self.rect[:2]), mask=mask, area=cv2.countNonZero(mask), halo=None
        )

    def mask_in(self, rect: Rect) -> Pixels:
        mask: Pixels = np.zeros((rect.height, rect.width), np.uint8)
        both = rect.within(self.rect)
        if both.area:
            own = both.moved(-self.rect.left, -self.rect.top).crop(self.mask)
            both.moved(-rect.left, -rect.top).crop(mask)[:] = own
        return mask

    def area_in(self, rect: Rect) -> int:
        return int(np.count_nonzero(rect.moved(-self.rect.left, -self.rect.top).crop(self.mask)))

    def still_share(self, diff: FrameDiff, seconds: float) -> float:
        """Returns the share of its pixels that have not changed for this long."""
        return np.count_nonzero((diff.still_for(self.rect) >= seconds) & self.mask) / self.area


def join(blobs: list[Blob]) -> Blob:
    if len(blobs) == 1:
        return blobs[0]
    rect = Rect.around(blob.rect for blob in blobs)
    mask = np.bitwise_or.reduce([blob.mask_in(rect) for blob in blobs])
    return replace(max(blobs, key=lambda blob: blob.area), rect=rect, mask=mask, area=cv2.countNonZero(mask))


def components(mask: Pixels, left: int = 0, top: int = 0) -> list[Blob]:
    """Returns the largest connected patches, with their holes filled."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    sized = [(cv2.boundingRect(contour), contour) for contour in contours]
    sized.sort(key=lambda item: -item[0][2] * item[0][3])
    blobs = []
    for (x, y, width, height), contour in sized[:MOST_BLOBS]:
        if width * height < SMALLEST:
            break
        filled = np.zeros((height, width), np.uint8)
        cv2.drawContours(filled, [contour], 0, (1,), cv2.FILLED, offset=(-x, -y))
        if (area := cv2.countNonZero(filled)) >= SMALLEST:
            blobs.append(Blob(Rect(x, y, x + width, y + height).moved(left, top), filled, area))
    return blobs


def denoise(mask: Pixels) -> Pixels:
    """Returns the mask without specks and streaks, and with small breaks bridged."""
    clean = cv2.medianBlur(mask, 3)
    if (used := _used_part(clean).grown(len(_BRIDGE)).crop(clean)).size:
        used[:] = cv2.morphologyEx(used, cv2.MORPH_CLOSE, _BRIDGE)
    return clean


def _used_part(mask: Pixels) -> Rect:
    x, y, width, height = cv2.boundingRect(mask)
    return Rect(x, y, x + width, y + height)


def side_by_side(a: Blob, b: Blob) -> bool:
    """Returns whether these are two upright objects of similar size, too wide together to be one."""
    both = Rect.around((a.rect, b.rect))
    upright = all(max(1.3 * part.width, 0.6 * both.height) < part.height for part in (a.rect, b.rect))
    return upright and both.width > 0.55 * both.height and min(a.area, b.area) > 0.35 * max(a.area, b.area)


def split_side_by_side(blob: Blob) -> list[Blob]:
    """Splits upright objects that stand side by side, at the notch between them."""
    height, width = blob.mask.shape
    if width < max(0.45 * height, 10) or blob.area < 2 * SMALLEST_OBJECT:
        return [blob]
    columns = blob.mask[: round(0.75 * height)].sum(axis=0)
    peaks = np.minimum(np.maximum.accumulate(columns), np.maximum.accumulate(columns[::-1])[::-1])
    depth = peaks.astype(int) - columns
    cut = int(depth.argmax())
    if depth[cut] < max(0.35 * peaks[cut], 0.2 * height):
        return [blob]
    parts = [*split_side_by_side(blob.columns(0, cut)), *split_side_by_side(blob.columns(cut, width))]
    upright = all(max(1.6 * part.rect.width, 0.55 * height) < part.rect.height for part in parts)
    alike = min(part.area for part in parts) > 0.35 * max(part.area for part in parts)
    return parts if upright and alike else [blob]
