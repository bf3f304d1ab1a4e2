"""Places where the background is wrong, because something that was learnt with it has gone."""

from __future__ import annotations

import cv2
import numpy as np

from percept.vision.motion.background import Comparison
from percept.vision.motion.blobs import SMALLEST, Blob, components, edges, outline, tidy
from percept.vision.motion.canvas import square

STILL_SECONDS = 0.5


def find_ghosts(seen: Comparison, blobs: list[Blob]) -> list[Blob]:
    """The still parts of the foreground whose outline is in the background and not in the frame.

    Parts are tested, since a ghost is at first joined to the thing that leaves it.
    """
    ghosts = []
    for blob in blobs:
        if blob.still_share(seen, STILL_SECONDS) < 0.2:
            continue
        rect = blob.rect.grown(3).inside(seen.planes.shape)
        mask = blob.mask_in(rect)
        still = tidy(mask & (seen.still_for(rect) >= STILL_SECONDS))
        open_ground = 1 - cv2.dilate(
            cv2.morphologyEx(mask & (1 - still), cv2.MORPH_OPEN, square(3)), square(5)
        )
        now, before = (edges(np.ascontiguousarray(rect.crop(p))) for p in (seen.planes, seen.expected))
        for part in components(still, rect.left, rect.top):
            whole_rim = outline(part.mask_in(rect))
            rim = whole_rim & open_ground
            if cv2.countNonZero(rim) < max(0.5 * cv2.countNonZero(whole_rim), SMALLEST):
                continue
            if cv2.mean(now, rim)[0] < 0.7 * cv2.mean(before, rim)[0]:
                ghosts.append(part)
    return ghosts
