"""Whether a patch of change is a thing, a ghost, light or clutter."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from percept.vision.motion.background import CONTRAST, FrameDiff
from percept.vision.motion.blobs import LARGE, SMALLEST_OBJECT, Blob, BlobKind, components, denoise
from percept.vision.motion.canvas import Pixels, Rect, distance, flat, square
from percept.vision.motion.shadows import between, detail, solid_part

SWAY = 2
"""How far a shaking camera moves the background about."""
WIND = 9
"""How far leaves move, where the surroundings are restless."""
GHOST_EDGES = 0.65
"""A ghost's outline is at most this strong in the frame, as a share of what it is in the background."""
SHARP = 7
"""The least step in levels across a thing's outline. Pools of light and cloud shadows are softer."""
SAME_SURFACE = 0.6
"""The correlation of fine detail from which a patch is only lit differently."""
SAME_PALE_SURFACE = 0.35


def find_blobs(seen: FrameDiff, known: Sequence[Rect]) -> list[Blob]:
    """Every patch of change, judged. A thing's shadow is left out of it.

    `known` holds the boxes of entities on the move. What fills one, or lies in one, needs no judging.
    """
    solid = denoise(seen.solid)
    blobs = []
    for patch in components(denoise(seen.changed) | solid):
        if patch.area < SMALLEST_OBJECT / 2 and not any(rect.shared(patch.rect) for rect in known):
            continue
        core = solid_part(patch, solid, seen)
        share = cv2.countNonZero(core) / patch.area
        # What is mostly as pale as a shadow, or lies still with nothing to cast it, is judged whole.
        if share < 0.25 or (share < 0.7 and patch.still_share(seen, 1.0) > 0.9):
            _classify(patch, seen, SAME_PALE_SURFACE if share < 0.25 else SAME_SURFACE)
            if patch.kind is not BlobKind.OBJECT or patch.confidence >= 0.5 or not share:
                blobs.append(patch)
                if patch.kind is not BlobKind.LIGHT:
                    continue
        if share < 0.9:
            core = patch.mask & between(core)
        for blob in components(core, patch.rect.left, patch.rect.top):
            blob.halo = patch
            if not any(_belongs(blob.rect, rect) for rect in known):
                _classify(blob, seen, SAME_SURFACE)
            blobs.append(blob)
    return blobs


def _belongs(blob: Rect, entity: Rect) -> bool:
    shared = entity.shared(blob)
    return shared > 0.8 * blob.area or shared > 0.6 * entity.area > 0.2 * blob.area


def edges(planes: Pixels) -> Pixels:
    """How much each pixel's neighbours differ among themselves."""
    steps = cv2.morphologyEx(flat(planes), cv2.MORPH_GRADIENT, square(3)).reshape(planes.shape)
    # The planes lie one above the other, so their first and last rows saw into the next plane.
    steps[:, 0], steps[:, -1] = steps[:, 1], steps[:, -2]
    strongest: Pixels = steps.max(axis=0)
    return strongest


def outline(mask: Pixels) -> Pixels:
    return cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, square(3))


def _detail_correlation(a: Pixels, b: Pixels, mask: Pixels) -> float:
    """The correlation of two pictures' fine detail, well inside the mask; 0 where there is none."""
    mask = cv2.erode(mask, square(7))
    if cv2.countNonZero(mask) < SMALLEST_OBJECT // 2:
        return 0.0
    x, y = detail(a), detail(b)
    xx, yy, xy = (cv2.mean(product, mask)[0] for product in (x * x, y * y, x * y))
    return float(xy / np.sqrt((xx + 0.5) * (yy + 0.5)))


def _classify(blob: Blob, seen: FrameDiff, same_surface: float) -> None:
    blob.restless = restless = _restless(blob.rect, seen)
    reach = WIND if restless else SWAY
    now, before, mask = _views(blob, seen, reach + 1)
    rim = outline(mask)
    edge_now, edge_before = cv2.mean(edges(now), rim)[0], cv2.mean(edges(before), rim)[0]
    ghost = edge_now < GHOST_EDGES * edge_before and edge_before > SHARP
    novel = _novel_share(before, now, mask, reach) if ghost else _novel_share(now, before, mask, reach)
    blob.confidence = (
        novel**1.5 if restless and blob.area < LARGE * seen.changed.size else min(novel / 0.7, 1.0)
    )
    if novel < 0.1:
        blob.kind = BlobKind.CLUTTER
    elif _detail_correlation(now, before, mask) > same_surface:
        blob.kind = BlobKind.LIGHT
    elif ghost:
        blob.kind = BlobKind.GHOST
    else:
        step = cv2.mean(edges(cv2.absdiff(flat(now), flat(before)).reshape(now.shape)), rim)[0]
        blob.kind = BlobKind.OBJECT if min(step, edge_now) >= SHARP else BlobKind.LIGHT
        blob.confidence = min(blob.confidence, step / (4 * SHARP))


def ghost_confidence(ghost: Blob, seen: FrameDiff) -> float:
    """From 0 to 1: how surely a ghost is where a thing stood, and not where leaves or a shadow were."""
    if cv2.mean(ghost.rect.crop(seen.difference), ghost.mask)[0] < 2 * CONTRAST:
        return 0.0
    reach = WIND if _restless(ghost.rect, seen) else SWAY + 1
    now, before, mask = _views(ghost, seen, reach + 1)
    return (
        0.0
        if _detail_correlation(now, before, mask) > SAME_SURFACE
        else _novel_share(before, now, mask, reach)
    )


def _views(blob: Blob, seen: FrameDiff, margin: int) -> tuple[Pixels, Pixels, Pixels]:
    """The frame, the background and the blob's mask, cut out around it."""
    rect = blob.rect.grown(margin).inside(seen.planes.shape)
    return rect.crop(seen.planes).copy(), rect.crop(seen.expected).copy(), blob.mask_in(rect)


def _restless(rect: Rect, seen: FrameDiff) -> bool:
    """Whether the scene around the rectangle is known to move, or has much faint change in it now."""
    around = rect.grown(16).inside(seen.planes.shape)
    if cv2.mean(around.crop(seen.tolerance))[0] > 1.6 * CONTRAST:
        return True
    changed = around.crop(seen.changed)
    speckle = cv2.countNonZero(cv2.blur(changed, (5, 5)) ^ changed)
    return speckle > 0.07 * around.area


def _novel_share(picture: Pixels, other: Pixels, mask: Pixels, reach: int) -> float:
    """How much of the picture under the mask has a colour that the other has nowhere within reach."""
    kernel = square(2 * reach + 1)
    darkest = np.concatenate([cv2.erode(plane, kernel) for plane in other])
    brightest = np.concatenate([cv2.dilate(plane, kernel) for plane in other])
    nearest = cv2.min(cv2.max(flat(picture), darkest), brightest).reshape(picture.shape)
    return cv2.mean((distance(picture, nearest) > 0.7 * CONTRAST).view(np.uint8), mask)[0]
