"""Keeps a few earlier pictures, to show what stood in a place after it has been taken away."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np

from percept.common.geometry import Box, area, overlap
from percept.sources.base import Frame, Image
from percept.vision.naming.views import View, cut_view

KEEP_EVERY = 2.0
MOST_PICTURES = 10
"""They are spread ever more thinly over the past, so that one is from before the taker came."""
OLDEST = 600.0
"""Only one picture that is older than this many seconds is kept."""
LONGEST = 1920
HIDDEN = 0.1
"""The share of a place that something else may cover."""


class _Picture(NamedTuple):
    t: float
    jpeg: bytes
    busy: Sequence[Box]


class EarlierPictures:
    def __init__(self) -> None:
        self._pictures: list[_Picture] = []

    def add(self, frame: Frame, moving: Sequence[Box], *, changed: bool) -> None:
        """Takes a frame with the boxes of what moves in it. Of a still scene, few are kept."""
        if self._pictures:
            last = self._pictures[-1]
            if frame.t - last.t < (KEEP_EVERY if changed or last.busy else OLDEST):
                return
        jpeg = cv2.imencode(".jpg", frame.bgr(longest=LONGEST))[1].tobytes()
        self._pictures.append(_Picture(frame.t, jpeg, moving))
        times = [picture.t for picture in self._pictures]
        if len(times) > 2 and frame.t - times[1] > OLDEST:
            del self._pictures[0]
        elif len(times) > MOST_PICTURES:
            gaps = {n: (times[n + 1] - times[n - 1]) / (frame.t - times[n]) for n in range(1, len(times) - 1)}
            del self._pictures[min(gaps, key=gaps.__getitem__)]

    def view_of(self, place: Box, now: Frame) -> View | None:
        """Returns the latest view in which the place was not hidden, and looked other than it does now."""
        empty = cut_view(now.bgr(longest=LONGEST), place).thumbnail
        for picture in reversed(self._pictures):
            if all(overlap(place, box) <= HIDDEN * area(place) for box in picture.busy):
                image = cv2.imdecode(np.frombuffer(picture.jpeg, np.uint8), cv2.IMREAD_COLOR)
                if (view := cut_view(cast(Image, image), place)).differs_from(empty):
                    return view
        return None
