"""Checks whether the place of a standing entity still looks as it did when the detector saw it there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from percept.common.geometry import WHOLE_PICTURE, Box, area, clamp, iou, overlap
from percept.core.entities import TrackedBox
from percept.core.inputs import Detection
from percept.core.labels import is_living
from percept.sources.base import Image

Patch = NDArray[np.float32]

SIDE, SCENE_SIDE = 16, 32
"""Of the thumbnail of a place, and of the whole picture."""
SAME, DIFFERENT = 0.72, 0.45
"""The similarity from which a place is unchanged, and below which it may be empty."""
STEADY, STEADY_SECONDS = 0.9, 0.6
"""A place is in clear view once it has kept this similarity to itself for so long."""
WHOLE_VIEW = 0.7
"""The IoU from which a detection shows all of a standing entity, so that its template is renewed."""
CLEAR_MISSES = 2
"""The detector calls that must find nothing in a changed place, in clear view, to end its entity."""
COVERED, COVERING_SCORE = 0.3, 0.3
"""The view is not clear if a detection of this score covers this share of a place."""
SAME_SCENE, RELIT_LEVELS = 0.7, 40
"""Below this similarity of the whole picture, or beyond this change of its level, the light has changed."""
LEAST_SURROUNDINGS = 0.1
"""The share of the picture that must lie outside a place for the light to be told."""
PARKED_SECONDS = 30.0
"""What has stood for this long is taken to be still there after a change of light."""
ADAPT_SECONDS = 60.0
"""How slowly the template of an unchanged place follows the picture, as at dusk."""
REFERENCE_SECONDS = 3600.0
"""A detection was there before if its place looked the same between one and two of these ago."""
START_SECONDS = 4.0
"""What is detected this soon after the start counts as an arrival, as for any other detector."""
_SWAYS = [(x, y) for x in range(-2, 3) for y in range(-2, 3) if 0 < abs(x) + abs(y) <= 2]
"""How far wind moves a camera, in pixels."""
_NEIGHBOURS = (np.s_[1:, :], np.s_[:-1, :]), (np.s_[:, 1:], np.s_[:, :-1])
_NOISE = 6.0
"""The variance of steps between pixels that is taken for noise, so that two blank patches are the same."""
# On a log scale a change of light adds the same to every pixel, and leaves the steps between them alone.
_LOG = (120 * np.log1p(np.arange(256) / 40)).astype(np.float32)


class PlaceState(Enum):
    UNCHANGED = auto()
    HIDDEN = auto()
    """It has changed, but the entity may be behind something, or only lit differently."""
    EMPTY = auto()


@dataclass(slots=True)
class _Template:
    place: Patch
    scene: Patch


@dataclass(slots=True)
class _Place:
    box: Box
    template: _Template
    t: float
    other_light: _Template | None = None
    """The template from before the light changed, for when it changes back."""
    steady: Patch | None = None
    steady_since: float = 0.0
    may_be_empty: bool = False
    misses: int = 0


class _Saved(msgspec.Struct, frozen=True):
    number: int
    box: Box
    place: bytes
    scene: bytes


@dataclass(slots=True)
class Places:
    """Keeps a template for each entity, from the latest frame in which the detector found it."""

    _places: dict[int, _Place] = field(default_factory=dict)
    _references: list[tuple[float, Image]] = field(default_factory=list)
    _began: float | None = None
    _grey: Image | None = None
    _scene: Patch | None = None
    _t: float = 0.0

    def show(self, t: float, grey: Image, tracks: Sequence[TrackedBox]) -> None:
        """Takes the next frame. Entities that were detected in the one before get their templates from it."""
        before, self._places = self._places, {}
        for track in tracks:
            detected = track.number and track.seen and track.detected_at == self._t and self._grey is not None
            whole = track.detected_box is not None and iou(track.detected_box, track.box) >= WHOLE_VIEW
            if detected and (whole or not track.standing):
                self._places[track.number] = _Place(track.box, self._template(track.box), self._t)
            elif track.number in before:
                self._places[track.number] = before[track.number]
        self._t, self._grey, self._scene = t, grey, None
        self._began = t if self._began is None else self._began
        if not self._references or t - self._references[-1][0] >= REFERENCE_SECONDS:
            self._references = [*self._references[-1:], (t, grey)]

    def has_moved_to(self, track: TrackedBox, box: Box) -> bool:
        """Whether a standing entity looks more like itself in that box than in its own."""
        place = self._places.get(track.number)
        if place is None:
            return False
        there, here = (_similarity(place.template.place, self._patch(each)) for each in (box, place.box))
        return there > max(here, DIFFERENT if is_living(track.label) else SAME) and here < SAME

    def check(self, track: TrackedBox) -> PlaceState:
        """Returns what this frame says of a standing entity."""
        place = self._places.get(track.number)
        if place is None:
            # Its template was lost in a restart, so only the detector can say.
            blank = _Template(np.zeros((SIDE, SIDE), np.float32), self._whole())
            place = self._places[track.number] = _Place(track.box, blank, self._t)
        if place.misses >= CLEAR_MISSES:
            return PlaceState.EMPTY
        seconds, place.t = max(self._t - place.t, 0.0), self._t
        similarity, now = self._aligned(place.template.place, place.box)
        if similarity >= SAME:
            rate = min(seconds, 1.0) / ADAPT_SECONDS
            place.template.place += rate * (now - place.template.place)
            place.template.scene += rate * (self._whole() - place.template.scene)
            place.steady, place.may_be_empty, place.misses = None, False, 0
            return PlaceState.UNCHANGED
        if place.steady is None or _similarity(place.steady, now) < STEADY:
            place.steady, place.steady_since = now, self._t
        steady = self._t - place.steady_since >= STEADY_SECONDS
        place.may_be_empty = steady and similarity < DIFFERENT
        if steady and track.stood >= PARKED_SECONDS and not self._same_light(place.template, place.box):
            other, place.other_light, place.may_be_empty = place.other_light, place.template, False
            back = other is not None and self._same_light(other, place.box)
            place.template = other if other and back else self._template(place.box)
        return PlaceState.HIDDEN

    def awaits_detector(self, track: TrackedBox) -> bool:
        """Whether the entity's place has changed and is in clear view, so that a call could end it."""
        return track.number in self._places and self._places[track.number].may_be_empty

    def searched(self, t: float, region: Box, detections: Sequence[Detection]) -> None:
        """Takes the result of a detector call on the frame of time `t`."""
        detections = [found for found in detections if found.score >= COVERING_SCORE]
        for place in self._places.values():
            box = clamp(place.box)
            if place.may_be_empty and place.steady_since <= t and overlap(box, region) > 0.9 * area(box):
                covered = any(overlap(box, found.box) > COVERED * area(box) for found in detections)
                place.misses = 0 if covered else place.misses + 1

    def was_there_before(self, box: Box) -> bool:
        """Whether a place has looked like this for long, although something is detected only now."""
        if self._began is None or self._t - self._began < START_SECONDS:
            return False
        similarity, now = self._aligned(_sample(self._references[0][1], box, SIDE), box)
        return similarity >= SAME and _similarity(np.zeros_like(now), now) < SAME

    def checkpoint(self) -> bytes:
        saved = [
            _Saved(number, place.box, place.template.place.tobytes(), place.template.scene.tobytes())
            for number, place in self._places.items()
        ]
        return msgspec.msgpack.encode(saved)

    def restore(self, data: bytes) -> None:
        """Loads a checkpoint. One that can't be read is ignored."""
        try:
            for each in msgspec.msgpack.decode(data, type=list[_Saved]):
                template = _Template(_unpack(each.place, SIDE), _unpack(each.scene, SCENE_SIDE))
                self._places[each.number] = _Place(each.box, template, 0.0)
        except (msgspec.DecodeError, ValueError):
            self._places = {}

    def _aligned(self, template: Patch, box: Box) -> tuple[float, Patch]:
        """Returns the similarity and the patch, from a few pixels aside if the camera has swayed there."""
        assert self._grey is not None
        patch = self._patch(box)
        if (similarity := _similarity(template, patch)) < SAME:
            for offset in _SWAYS:
                swayed = _sample(self._grey, box, SIDE, offset)
                if (better := _similarity(template, swayed)) >= SAME:
                    return better, swayed
        return similarity, patch

    def _same_light(self, template: _Template, box: Box) -> bool:
        """Compares the picture outside the box, since the entity's own leaving is no change of light."""
        then, now = template.scene, self._whole()
        x1, y1, x2, y2 = (side * SCENE_SIDE for side in clamp(box))
        outside = np.ones(then.shape, bool)
        outside[max(int(y1) - 1, 0) : math.ceil(y2) + 1, max(int(x1) - 1, 0) : math.ceil(x2) + 1] = False
        if outside.mean() < LEAST_SURROUNDINGS:
            return True
        brighter = float((now - then)[outside].mean())
        return abs(brighter) < RELIT_LEVELS and _similarity(then, now, outside) >= SAME_SCENE

    def _template(self, box: Box) -> _Template:
        return _Template(self._patch(box), self._whole().copy())

    def _patch(self, box: Box) -> Patch:
        assert self._grey is not None
        return _sample(self._grey, box, SIDE)

    def _whole(self) -> Patch:
        assert self._grey is not None
        if self._scene is None:
            self._scene = _sample(self._grey, WHOLE_PICTURE, SCENE_SIDE)
        return self._scene


def _unpack(data: bytes, side: int) -> Patch:
    return np.frombuffer(data, np.float32).reshape(side, side).copy()


def _sample(grey: Image, box: Box, side: int, offset: tuple[int, int] = (0, 0)) -> Patch:
    """Returns the thumbnail of a box, moved by `offset` pixels as far as the picture allows."""
    height, width = grey.shape
    x1, y1, x2, y2 = clamp(box)
    left, top = min(int(x1 * width), width - 1), min(int(y1 * height), height - 1)
    across, down = max(math.ceil(x2 * width) - left, 1), max(math.ceil(y2 * height) - top, 1)
    left, top = min(max(left + offset[0], 0), width - across), min(max(top + offset[1], 0), height - down)
    crop = grey[top : top + down, left : left + across]
    return _LOG.take(cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA).astype(np.intp))


def _similarity(a: Patch, b: Patch, mask: NDArray[np.bool_] | None = None) -> float:
    """Correlates the steps between pixels, within the mask if there is one.

    It takes the worse of down and across, since a kerb or a post behind the entity would match by itself.
    """
    worst = 1.0
    for ahead, behind in _NEIGHBOURS:
        x, y = a[ahead] - a[behind], b[ahead] - b[behind]
        if mask is not None:
            x, y = (steps[mask[ahead] & mask[behind]] for steps in (x, y))
        floor = _NOISE * max(x.size, 1)
        shared, own, other = (float(np.vdot(u, v)) + floor for u, v in ((x, y), (x, x), (y, y)))
        worst = min(worst, shared / math.sqrt(own * other))
    return worst
