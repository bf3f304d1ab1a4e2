"""Box arithmetic for crops, and for things that ride on a patch of motion."""

from __future__ import annotations

from collections.abc import Iterable

from percept.common.geometry import Box, area, overlap


def union(boxes: Iterable[Box]) -> Box:
    left, top, right, bottom = zip(*boxes, strict=True)
    return min(left), min(top), max(right), max(bottom)


def grown(box: Box, across: float, down: float) -> Box:
    return box[0] - across, box[1] - down, box[2] + across, box[3] + down


def sides(box: Box) -> tuple[float, float]:
    return max(box[2] - box[0], 1e-6), max(box[3] - box[1], 1e-6)


def share_in(box: Box, other: Box) -> float:
    """How much of `box` lies in `other`."""
    return overlap(box, other) / max(area(box), 1e-12)


def relative(box: Box, frame: Box) -> Box:
    """The box in fractions of another."""
    (x, y), (width, height) = frame[:2], sides(frame)
    return (box[0] - x) / width, (box[1] - y) / height, (box[2] - x) / width, (box[3] - y) / height


def absolute(box: Box, frame: Box) -> Box:
    """The reverse of `relative`."""
    (x, y), (width, height) = frame[:2], sides(frame)
    return x + box[0] * width, y + box[1] * height, x + box[2] * width, y + box[3] * height


def blend(a: Box, b: Box, share: float) -> Box:
    """`share` of the way from `a` to `b`."""
    x1, y1, x2, y2 = (p + share * (q - p) for p, q in zip(a, b, strict=True))
    return x1, y1, x2, y2
