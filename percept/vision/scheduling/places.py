"""Checks whether the place of a standing entity still looks as it did when the detector saw it there."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import msgspec
import numpy as np

from percept.common.geometry import WHOLE_PICTURE, Box, area, clamp, iou, overlap
from percept.core.entities import TrackedBox
from percept.core.entities.termination import occlusion
from percept.core.entities.unmatched import WITHIN
from percept.core.inputs import Detection
from percept.core.labels import is_living
from percept.sources.base import Image
from percept.vision.scheduling.thumbnails import Patch, clear_of, correlate, sample, unpack

SIDE, SCENE_SIDE = 16, 32
"""Of the thumbnail of a place, and of the whole picture."""
SAME, DIFFERENT = 0.72, 0.45
"""The similarity from which a place is unchanged, and below which it may be empty."""
STEADY, STEADY_SECONDS = 0.9, 0.6
"""A place is in clear view once it has kept this similarity to itself for so long."""
WHOLE_VIEW = 0.7
"""The IoU from which a detection shows all of a standing entity, so that its template is renewed."""
SAME_THING = 0.5
"""The IoU from which two boxes of standing things are one."""
MAX_VACATED = 64
"""How many places are remembered as left. What is put back in one has arrived."""
CLEAR_MISSES = 2
"""The detector calls that must find nothing in a changed place, in clear view, to end its entity."""
COVERED, COVERING_SCORE = 0.3, 0.3
"""The view is not clear if a detection of this score covers this share of a place."""
SAME_SCENE, RELIT_LEVELS = 0.7, 40
"""Below this similarity of the whole picture, or beyond this change of its level, the light has changed."""
LEAST_SURROUNDINGS = 0.1
"""The share of a thumbnail that must lie outside a place for its surroundings to be compared."""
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
    """It has changed, and is steady."""
    misses: int = 0
    covered: bool = False
    """A call has found something in front of it since it became steady."""
    changed_in_same_light: bool = False
    neighbours: Sequence[Box] = ()
    """What overlapped it while it was in view, such as the table under it. That does not hide it."""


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
    _detected: Sequence[Box] = ()
    _homes: dict[int, Box] = field(default_factory=dict)
    """Where each entity last stood, until it has left that place."""
    _vacated: deque[Box] = field(default_factory=lambda: deque(maxlen=MAX_VACATED))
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
                others = [box for box in self._detected if iou(box, track.box) < SAME_THING]
                template = self._template(track.box)
                self._places[track.number] = _Place(track.box, template, self._t, neighbours=others)
            elif track.number in before:
                self._places[track.number] = before[track.number]
        self._note_departures(tracks)
        self._t, self._grey, self._scene = t, grey, None
        self._began = t if self._began is None else self._began
        if not self._references or t - self._references[-1][0] >= REFERENCE_SECONDS:
            self._references = [*self._references[-1:], (t, grey)]

    def has_moved_to(self, track: TrackedBox, box: Box) -> bool:
        """Whether a standing entity looks more like itself in that box than in its own."""
        place = self._places.get(track.number)
        if place is None:
            return False
        there, here = (correlate(place.template.place, self._patch(each)) for each in (box, place.box))
        return there > max(here, DIFFERENT if is_living(track.label) else SAME) and here < SAME

    def check(self, track: TrackedBox) -> PlaceState:
        """Returns what this frame says of a standing entity."""
        place = self._places.get(track.number)
        if place is None:
            # Its template was lost in a restart, so only the detector can say.
            blank = _Template(np.zeros((SIDE, SIDE), np.float32), self._whole())
            place = self._places[track.number] = _Place(track.box, blank, self._t)
        if place.misses >= CLEAR_MISSES:
            self._vacated.append(place.box)
            return PlaceState.EMPTY
        seconds, place.t = max(self._t - place.t, 0.0), self._t
        similarity, now = self._aligned(place.template.place, place.box)
        if similarity >= SAME:
            rate = min(seconds, 1.0) / ADAPT_SECONDS
            place.template.place += rate * (now - place.template.place)
            place.template.scene += rate * (self._whole() - place.template.scene)
            place.steady, place.may_be_empty, place.misses = None, False, 0
            place.changed_in_same_light = False
            return PlaceState.UNCHANGED
        if place.steady is None or correlate(place.steady, now) < STEADY:
            place.steady, place.steady_since, place.covered = now, self._t, False
        steady = self._t - place.steady_since >= STEADY_SECONDS
        place.may_be_empty = steady and similarity < DIFFERENT
        if steady and track.stood >= PARKED_SECONDS:
            self._allow_for_light(place)
        return PlaceState.HIDDEN

    def _allow_for_light(self, place: _Place) -> None:
        """Takes a new template if the light has changed, unless the place had changed before it did."""
        if self._same_light(place.template, place.box):
            place.changed_in_same_light = place.may_be_empty and not place.covered
        elif not place.changed_in_same_light:
            other, place.other_light, place.may_be_empty = place.other_light, place.template, False
            back = other is not None and self._same_light(other, place.box)
            place.template = other if other and back else self._template(place.box)

    def awaits_detector(self, track: TrackedBox) -> bool:
        """Whether the entity's place has changed and is in clear view, so that a call could end it."""
        place = self._places.get(track.number)
        return place is not None and place.may_be_empty and not place.covered

    def searched(self, t: float, region: Box, detections: Sequence[Detection]) -> None:
        """Takes the result of a detector call on the frame of time `t`."""
        self._detected = [found.box for found in detections if found.score >= COVERING_SCORE]
        for place in self._places.values():
            box = clamp(place.box)
            if place.may_be_empty and place.steady_since <= t and overlap(box, region) > WITHIN * area(box):
                place.covered = any(self._may_hide(place, other) for other in self._detected)
                place.misses = 0 if place.covered else place.misses + 1

    def _may_hide(self, place: _Place, box: Box) -> bool:
        """Whether a detection is the entity itself, or something that has come in front of it."""
        if iou(box, place.box) >= SAME_THING:
            return True
        if occlusion(place.box, [box]) <= COVERED or any(iou(box, b) >= SAME_THING for b in place.neighbours):
            return False
        # Furniture that is detected only now looks as it always did, apart from the entity's place.
        then, outside = sample(self._references[0][1], box, SIDE), clear_of(place.box, clamp(box), SIDE)
        return (
            bool(outside.mean() < LEAST_SURROUNDINGS) or correlate(then, self._patch(box), outside) < STEADY
        )

    def _note_departures(self, tracks: Sequence[TrackedBox]) -> None:
        before, self._homes = self._homes, {}
        for track in tracks:
            home = track.box if track.standing else before.get(track.number)
            if home and track.seen and not overlap(home, track.box):
                self._vacated.append(home)
            elif home and track.number:
                self._homes[track.number] = home

    def was_there_before(self, box: Box) -> bool:
        """Whether a place has looked like this for long, although something is detected only now."""
        if self._began is None or self._t - self._began < START_SECONDS:
            return False
        if any(iou(box, vacated) >= SAME_THING for vacated in self._vacated):
            return False
        similarity, now = self._aligned(sample(self._references[0][1], box, SIDE), box)
        return similarity >= SAME and correlate(np.zeros_like(now), now) < SAME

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
                template = _Template(unpack(each.place, SIDE), unpack(each.scene, SCENE_SIDE))
                self._places[each.number] = _Place(each.box, template, 0.0)
        except (msgspec.DecodeError, ValueError):
            self._places = {}

    def _aligned(self, template: Patch, box: Box) -> tuple[float, Patch]:
        """Returns the similarity and the patch, from a few pixels aside if the camera has swayed there."""
        assert self._grey is not None
        patch = self._patch(box)
        if (similarity := correlate(template, patch)) < SAME:
            for offset in _SWAYS:
                swayed = sample(self._grey, box, SIDE, offset)
                if (better := correlate(template, swayed)) >= SAME:
                    return better, swayed
        return similarity, patch

    def _same_light(self, template: _Template, box: Box) -> bool:
        """Compares the picture outside the box, since the entity's own leaving is no change of light."""
        then, now = template.scene, self._whole()
        outside = clear_of(box, WHOLE_PICTURE, SCENE_SIDE)
        if outside.mean() < LEAST_SURROUNDINGS:
            return True
        brighter = float((now - then)[outside].mean())
        return abs(brighter) < RELIT_LEVELS and correlate(then, now, outside) >= SAME_SCENE

    def _template(self, box: Box) -> _Template:
        return _Template(self._patch(box), self._whole().copy())

    def _patch(self, box: Box) -> Patch:
        assert self._grey is not None
        return sample(self._grey, box, SIDE)

    def _whole(self) -> Patch:
        assert self._grey is not None
        if self._scene is None:
            self._scene = sample(self._grey, WHOLE_PICTURE, SCENE_SIDE)
        return self._scene
