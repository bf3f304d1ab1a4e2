"""Classifies each patch of change as an object, a ghost, light or clutter."""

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
"""The least step in levels across an object's outline. Pools of light and cloud shadows are softer."""
STEEP = 0.25
"""The same, as a share of its contrast. A strong beam rises by more than `SHARP`, but goes on rising."""
SAME_SURFACE = 0.6
"""The correlation of fine detail from which a patch is only lit differently."""
SAME_PALE_SURFACE = 0.35


def find_blobs(diff: FrameDiff, known: Sequence[Rect]) -> list[Blob]:
    """Returns every patch of change, classified. An object's shadow is left out of its blob.

    `known` holds the boxes of moving entities. What fills one, or lies in one, is taken for an object.
    """
    solid = denoise(diff.solid)
    blobs = []
    for patch in components(denoise(diff.changed) | solid):
        if patch.area < SMALLEST_OBJECT / 2 and not any(rect.shared(patch.rect) for rect in known):
            continue
        core = solid_part(patch, solid, diff)
        share = cv2.countNonZero(core) / patch.area
        # What is mostly as pale as a shadow, or lies still with nothing to cast it, is classified whole.
        if share < 0.25 or (share < 0.7 and patch.still_share(diff, 1.0) > 0.9):
            _classify(patch, diff, SAME_PALE_SURFACE if share < 0.25 else SAME_SURFACE)
            if patch.kind is not BlobKind.OBJECT or patch.confidence >= 0.5 or not share:
                blobs.append(patch)
                if patch.kind is not BlobKind.LIGHT:
                    continue
        if share < 0.9:
            core = patch.mask & between(core)
        for blob in components(core, patch.rect.left, patch.rect.top):
            blob.halo = patch
            if not any(_belongs(blob.rect, rect) for rect in known):
                _classify(blob, diff, SAME_SURFACE)
            blobs.append(blob)
    return blobs


def _belongs(blob: Rect, entity: Rect) -> bool:
    shared = entity.shared(blob)
    return shared > 0.8 * blob.area or shared > 0.6 * entity.area > 0.2 * blob.area


def edges(planes: Pixels) -> Pixels:
    """Returns how much each pixel's neighbours differ among themselves."""
    steps = cv2.morphologyEx(flat(planes), cv2.MORPH_GRADIENT, square(3)).reshape(planes.shape)
    # The planes lie one above the other, so their first and last rows saw into the next plane.
    steps[:, 0], steps[:, -1] = steps[:, 1], steps[:, -2]
    strongest: Pixels = steps.max(axis=0)
    return strongest


def outline(mask: Pixels) -> Pixels:
    return cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, square(3))


def _detail_correlation(a: Pixels, b: Pixels, mask: Pixels) -> float:
    """Correlates two pictures' fine detail, well inside the mask. It is 0 where there is none."""
    mask = cv2.erode(mask, square(7))
    if cv2.countNonZero(mask) < SMALLEST_OBJECT // 2:
        return 0.0
    x, y = detail(a), detail(b)
    xx, yy, xy = (cv2.mean(product, mask)[0] for product in (x * x, y * y, x * y))
    return float(xy / np.sqrt((xx + 0.5) * (yy + 0.5)))


def _classify(blob: Blob, diff: FrameDiff, same_surface: float) -> None:
    """Sets the blob's `kind`, `confidence` and `restless`."""
    blob.restless = restless = _restless(blob.rect, diff)
    reach = WIND if restless else SWAY
    now, before, mask = _views(blob, diff, reach + 1)
    rim = outline(mask)
    edge_now, edge_before = cv2.mean(edges(now), rim)[0], cv2.mean(edges(before), rim)[0]
    ghost = edge_now < GHOST_EDGES * edge_before and edge_before > SHARP
    novel = _novel_share(before, now, mask, reach) if ghost else _novel_share(now, before, mask, reach)
    blob.confidence = (
        novel**1.5 if restless and blob.area < LARGE * diff.changed.size else min(novel / 0.7, 1.0)
    )
    if novel < 0.1:
        blob.kind = BlobKind.CLUTTER
    elif _detail_correlation(now, before, mask) > same_surface:
        blob.kind = BlobKind.LIGHT
    elif ghost:
        blob.kind = BlobKind.GHOST
    else:
        step = cv2.mean(edges(cv2.absdiff(flat(now), flat(before)).reshape(now.shape)), rim)[0]
        contrast = cv2.mean(blob.rect.crop(diff.difference), blob.mask)[0]
        sharp = min(step, edge_now) >= SHARP and step >= STEEP * contrast
        blob.kind = BlobKind.OBJECT if sharp else BlobKind.LIGHT
        blob.confidence = min(blob.confidence, step / (4 * SHARP))


def ghost_confidence(ghost: Blob, diff: FrameDiff) -> float:
    """Returns, from 0 to 1, how surely a ghost is where an object stood, and not leaves or a shadow."""
    if cv2.mean(ghost.rect.crop(diff.difference), ghost.mask)[0] < 2 * CONTRAST:
        return 0.0
    reach = WIND if _restless(ghost.rect, diff) else SWAY + 1
    now, before, mask = _views(ghost, diff, reach + 1)
    return (
        0.0
        if _detail_correlation(now, before, mask) > SAME_SURFACE
        else _novel_share(before, now, mask, reach)
    )


def _views(blob: Blob, diff: FrameDiff, margin: int) -> tuple[Pixels, Pixels, Pixels]:
    """Returns the frame, the background and the blob's mask, cut out around the blob."""
    rect = blob.rect.grown(margin).inside(diff.planes.shape)
    return rect.crop(diff.planes).copy(), rect.crop(diff.expected).copy(), blob.mask_in(rect)


def _restless(rect: Rect, diff: FrameDiff) -> bool:
    """Returns whether the scene around the rectangle is known to move, or has much faint change in it."""
    around = rect.grown(16).inside(diff.planes.shape)
    if cv2.mean(around.crop(diff.tolerance))[0] > 1.6 * CONTRAST:
        return True
    changed = around.crop(diff.changed)
    speckle = cv2.countNonZero(cv2.blur(changed, (5, 5)) ^ changed)
    return speckle > 0.07 * around.area


def _novel_share(picture: Pixels, other: Pixels, mask: Pixels, reach: int) -> float:
    """Returns the share of the masked picture whose colour the other has nowhere within reach."""
    kernel = square(2 * reach + 1)
    darkest = np.concatenate([cv2.erode(plane, kernel) for plane in other])
    brightest = np.concatenate([cv2.dilate(plane, kernel) for plane in other])
    nearest = cv2.min(cv2.max(flat(picture), darkest), brightest).reshape(picture.shape)
    return cv2.mean((distance(picture, nearest) > 0.7 * CONTRAST).view(np.uint8), mask)[0]
