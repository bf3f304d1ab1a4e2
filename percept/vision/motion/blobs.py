"""Connected patches of foreground, and whether each is a thing, a ghost, light or clutter."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from percept.vision.motion.background import Comparison
from percept.vision.motion.canvas import Pixels, Rect, distance, flat, square

MOST_BLOBS = 200
SMALLEST = 14
"""The area of the smallest patch that is looked at."""
SMALLEST_THING = 55
"""The area that a patch needs to start an entity."""
SWAY = 3
"""How far leaves, or a camera on a pole, move the background about."""
_MARGIN = SWAY + 1
_BRIDGE = np.ones((5, 3), np.uint8)


class Kind(Enum):
    THING = auto()
    GHOST = auto()
    """Its outline is in the background, not in the frame: something was there and has gone."""
    LIGHT = auto()
    """The same surface, lit differently."""
    CLUTTER = auto()
    """The background, slightly displaced."""


@dataclass(slots=True, eq=False)
class Blob:
    rect: Rect
    mask: Pixels
    area: int
    kind: Kind = Kind.THING
    clarity: float = 1.0
    """From 0 to 1: how surely it is a thing. Below 0.5 it may only be part of a known one."""

    @classmethod
    def of(cls, mask: Pixels, left: int, top: int, clarity: float = 1.0) -> Blob:
        """The blob of a mask's set pixels, where the mask's corner is at `left` and `top`."""
        x, y, width, height = cv2.boundingRect(mask)
        rect = Rect(x, y, x + width, y + height)
        return cls(rect.moved(left, top), rect.crop(mask), cv2.countNonZero(mask), clarity=clarity)

    def mask_in(self, rect: Rect) -> Pixels:
        mask = np.zeros((rect.height, rect.width), np.uint8)
        both = rect.within(self.rect)
        if both.area:
            own = both.moved(-self.rect.left, -self.rect.top).crop(self.mask)
            both.moved(-rect.left, -rect.top).crop(mask)[:] = own
        return mask

    def still_share(self, seen: Comparison, seconds: float) -> float:
        return np.count_nonzero((seen.still_for(self.rect) >= seconds) & self.mask) / self.area


def join(blobs: list[Blob]) -> Blob:
    if len(blobs) == 1:
        return blobs[0]
    rect = Rect.around(blob.rect for blob in blobs)
    mask = np.bitwise_or.reduce([blob.mask_in(rect) for blob in blobs])
    return Blob(rect, mask, cv2.countNonZero(mask), clarity=max(blob.clarity for blob in blobs))


def components(mask: Pixels, left: int = 0, top: int = 0) -> list[Blob]:
    """The largest connected patches, with their holes filled."""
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


def tidy(mask: Pixels) -> Pixels:
    """Without specks and streaks, and with small breaks bridged."""
    return cv2.morphologyEx(cv2.medianBlur(mask, 3), cv2.MORPH_CLOSE, _BRIDGE)


def find_blobs(seen: Comparison) -> list[Blob]:
    """Every patch of change, judged. A thing's shadow is left out of it."""
    solid = tidy(seen.solid)
    blobs = []
    for patch in components(cv2.medianBlur(seen.changed, 3) | solid):
        core = patch.rect.crop(solid) & patch.mask
        if cv2.countNonZero(core) < 0.25 * patch.area:
            # A thing as pale as a shadow gives itself away by its sharp outline.
            _judge(patch, seen, pale=True)
            if patch.kind is Kind.THING and patch.clarity >= 0.5:
                blobs.append(patch)
                continue
            if patch.kind is not Kind.THING:
                blobs.append(patch)
        for blob in components(core, patch.rect.left, patch.rect.top):
            _judge(blob, seen)
            blobs.append(blob)
    return blobs


def edges(planes: Pixels) -> Pixels:
    """How much each pixel's neighbours differ among themselves."""
    steps = cv2.morphologyEx(flat(planes), cv2.MORPH_GRADIENT, square(3)).reshape(planes.shape)
    # The planes lie one above the other, so their first and last rows saw into the next plane.
    steps[:, 0], steps[:, -1] = steps[:, 1], steps[:, -2]
    strongest: Pixels = steps.max(axis=0)
    return strongest


def outline(mask: Pixels) -> Pixels:
    return cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, square(3))


def likeness(a: Pixels, b: Pixels, mask: Pixels) -> float:
    """The correlation of two pictures' fine detail, which light leaves alone; 0 where there is none."""
    x, y = (_detail(planes[1]) for planes in (a, b))
    xx, yy, xy = (cv2.mean(product, mask)[0] for product in (x * x, y * y, x * y))
    return float(xy / np.sqrt((xx + 1) * (yy + 1)))


def _detail(plane: Pixels) -> Pixels:
    return plane - cv2.boxFilter(plane, cv2.CV_32F, (5, 5))


def _judge(blob: Blob, seen: Comparison, pale: bool = False) -> None:
    rect = blob.rect.grown(_MARGIN).inside(seen.planes.shape)
    mask = blob.mask_in(rect)
    now, before = np.ascontiguousarray(rect.crop(seen.planes)), np.ascontiguousarray(rect.crop(seen.expected))
    novel = _novel_share(now, before, mask, rect.crop(seen.tolerance))
    rim = outline(mask)
    edge_now, edge_before = cv2.mean(edges(now), rim)[0], cv2.mean(edges(before), rim)[0]
    if edge_now < 0.7 * edge_before and edge_before > 8:
        blob.kind = Kind.GHOST
    elif novel < 0.08:
        blob.kind = Kind.CLUTTER
    elif edge_now < edge_before * (pale + 0.0) + 7 or _only_relit(blob, now, before, mask):
        blob.kind = Kind.LIGHT
    blob.clarity = (
        min(novel / 0.6, (edge_now - edge_before + 10) / 30, 1.0) if blob.kind is Kind.THING else 0.0
    )


def _only_relit(blob: Blob, now: Pixels, before: Pixels, mask: Pixels) -> bool:
    if blob.area < 4 * SMALLEST_THING:
        return False
    inner = cv2.erode(mask, square(5))
    return cv2.countNonZero(inner) > SMALLEST_THING and likeness(now, before, inner) > 0.65


def _novel_share(now: Pixels, before: Pixels, mask: Pixels, tolerance: Pixels) -> float:
    """How much of the mask has a colour that the background has nowhere nearby."""
    reach = square(2 * SWAY + 1)
    darkest = cv2.erode(flat(before), reach)
    brightest = cv2.dilate(flat(before), reach)
    nearest = cv2.min(cv2.max(flat(now), darkest), brightest).reshape(now.shape)
    return cv2.mean((distance(now, nearest) > tolerance // 2 + 3).view(np.uint8), mask)[0]
