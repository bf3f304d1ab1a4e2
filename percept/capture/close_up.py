"""Sets a subject's crop into its picture, so that it can be made out on a phone."""

from __future__ import annotations

import cv2
import numpy as np

from percept.common.geometry import Box

_SHARE = 0.6
"""The inset's longer side, as a share of the picture's shorter one."""
_LEAST_GAIN = 1.6
"""A subject that the inset would not enlarge this much is plain enough as it is."""
_BORDER, _MARGIN = 3, 8


def with_close_up(picture: bytes, crop: bytes, box: Box) -> bytes:
    """Returns the JPEG with the crop in the corner furthest from the box, or unchanged if that is no help."""
    whole, detail = (
        cv2.imdecode(np.frombuffer(each, np.uint8), cv2.IMREAD_COLOR) for each in (picture, crop)
    )
    if whole is None or detail is None:
        return picture
    (height, width), (x1, y1, x2, y2) = whole.shape[:2], box
    side = _SHARE * min(height, width)
    if side < 10 * _BORDER or _LEAST_GAIN * max((x2 - x1) * width, (y2 - y1) * height) > side:
        return picture
    scale = side / max(detail.shape[:2])
    inset = cv2.resize(detail, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    inset = cv2.copyMakeBorder(inset, *(_BORDER,) * 4, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    rows, columns = inset.shape[:2]
    left = _MARGIN if x1 + x2 > 1 else width - columns - _MARGIN
    top = _MARGIN if y1 + y2 > 1 else height - rows - _MARGIN
    whole[top : top + rows, left : left + columns] = inset
    return cv2.imencode(".jpg", whole, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
