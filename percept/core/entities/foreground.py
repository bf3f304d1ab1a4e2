"""Joins and splits motion blobs, since one thing can break into several and several can merge into one."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from percept.common.geometry import Box, area, iou, overlap
from percept.core.entities.track import Track
from percept.core.inputs import Detection

WITHIN = 0.6
"""The fraction of a fragment that lies in its thing's box, or of a thing that lies in its merged blob."""
ALONE = 0.7
"""The IoU from which a blob is just one thing, whatever else is behind it."""


def fit_to_tracks(blobs: list[Detection], tracks: Sequence[Track], boxes: Sequence[Box]) -> list[Detection]:
    """Returns one box for each thing, by where the entities are expected. Followed boxes are left alone."""
    followed = [blob for blob in blobs if blob.follows is not None]
    numbers = {blob.follows for blob in followed}
    expected = [
        (k, box) for k, box in zip(tracks, boxes, strict=True) if k.number and k.number not in numbers
    ]
    loose = [blob for blob in blobs if blob.follows is None]
    if not expected or not loose:
        return blobs
    shown = [(track, box) for track, box in expected if track.seen]
    return followed + [part for blob in _join(loose, expected) for part in _split(blob, shown)]


def _join(blobs: list[Detection], expected: list[tuple[Track, Box]]) -> list[Detection]:
    """Unites the blobs within one entity's box, where together they fit it better than any does alone."""
    groups: dict[int, list[Detection]] = {}
    for index, blob in enumerate(blobs):
        containers = [
            (iou(blob.box, box), index_of_track)
            for index_of_track, (_, box) in enumerate(expected)
            if overlap(blob.box, box) > WITHIN * area(blob.box)
        ]
        groups.setdefault(max(containers)[1] if containers else ~index, []).append(blob)
    joined = []
    for index_of_track, parts in groups.items():
        left, top, right, bottom = zip(*(part.box for part in parts), strict=True)
        whole = min(left), min(top), max(right), max(bottom)
        if len(parts) > 1 and all(
            iou(whole, expected[index_of_track][1]) > iou(p.box, expected[index_of_track][1]) for p in parts
        ):
            joined.append(replace(max(parts, key=lambda part: area(part.box)), box=whole))
        else:
            joined += parts
    return joined


def _split(blob: Detection, expected: list[tuple[Track, Box]]) -> list[Detection]:
    """Divides a blob among the entities that were expected in it."""
    inside = [(track, box) for track, box in expected if overlap(blob.box, box) > WITHIN * area(box)]
    if len(inside) < 2 or any(iou(blob.box, box) > ALONE for _, box in inside):
        return [blob]
    return [Detection(blob.label, blob.score, _slide(box, blob.box), None, k.number) for k, box in inside]


def _slide(box: Box, outer: Box) -> Box:
    """Returns the box, moved as little as it takes to lie within `outer`."""
    width, height = min(box[2] - box[0], outer[2] - outer[0]), min(box[3] - box[1], outer[3] - outer[1])
    left, top = min(max(box[0], outer[0]), outer[2] - width), min(max(box[1], outer[1]), outer[3] - height)
    return left, top, left + width, top + height
