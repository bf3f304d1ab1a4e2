"""Makes one camera's detector calls, one at a time, and brings a late answer up to the present frame."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import pairwise

from msgspec.structs import replace

from percept.common.geometry import iou
from percept.core.inputs import CREATE_SCORE, MOTION_LABEL, Detection, DropReason
from percept.core.labels import group_of
from percept.sources.base import Frame, Image
from percept.vision.detectors import Found
from percept.vision.embedding.colour import describe
from percept.vision.scheduling import flow
from percept.vision.scheduling.crop import Crop

log = logging.getLogger(__name__)

StartCall = Callable[[Image, int], Future[Found]]
"""Starts a detector call on a crop. For a recording the future is done on return."""

MAX_LATE_FRAMES = 24
"""How many frames are kept while a call runs. Beyond that, every second one is let go."""
SAME_READING = 0.4
"""The IoU from which two readings of one picture show the same thing."""
RETRY_STEP, LONGEST_RETRY = 0.5, 5.0
"""Each further failure in a row puts the next call off by so many seconds more, up to the second."""
WARN_EVERY = 60.0
USUAL_WAIT = 0.5
"""Seconds for which a call may be under way before a frame that needs one counts as denied."""


@dataclass(slots=True)
class CallResult:
    """What the detector found in the frame of time `t`."""

    t: float
    crop: Crop
    detections: list[Detection]
    pictures: list[Image]
    """The frame that was asked about, and those since."""

    def at_present(self, detection: Detection) -> Detection:
        """Adds the detection's appearance, and follows its box to the latest frame."""
        box, move = detection.box, (0.0, 0.0)
        for before, after in pairwise(self.pictures):
            moved = flow.follow(before, after, box, move) or box
            box, move = moved, (moved[0] - box[0], moved[1] - box[1])
        origin = (self.t, detection.box) if len(self.pictures) > 1 else None
        return replace(detection, box=box, origin=origin, embedding=describe(self.pictures[0], detection.box))


@dataclass(slots=True)
class _Call:
    asked: float
    """When it joined the queue. Its picture may have been replaced by a later one since."""
    answer: CallResult
    future: Future[Found]


class DetectorCalls:
    """Holds the call that is under way, and counts what the calls have cost."""

    def __init__(self, camera: str, start_call: StartCall) -> None:
        self._camera, self._start_call = camera, start_call
        self._call: _Call | None = None
        self._failures, self._failed_at, self._warned_at = 0, -math.inf, -math.inf
        self.count = self.pixels = 0
        self.unwatched: DropReason | None = DropReason.AWAITING_DETECTOR
        """Why nothing can be said of the scene until a call comes back."""

    @property
    def under_way(self) -> bool:
        return self._call is not None

    @property
    def queued(self) -> bool:
        """Whether the call still waits for its turn, so that it can be given a newer picture."""
        return self._call is not None and not (self._call.future.running() or self._call.future.done())

    def is_paused(self, t: float) -> bool:
        """Whether it is too soon to try again after failures."""
        return t - self._failed_at < min(RETRY_STEP * (self._failures - 1), LONGEST_RETRY)

    def is_slow(self, t: float) -> bool:
        return self._call is not None and t - self._call.asked > USUAL_WAIT

    def start(self, frame: Frame, crop: Crop) -> None:
        """Starts a call, which takes the place of one that is queued."""
        asked = self._call.asked if self._call else frame.t
        future = self._start_call(crop.cut(frame), crop.pixels)
        self._call = _Call(asked, CallResult(frame.t, crop, [], [frame.bgr(longest=flow.LONGEST)]), future)

    def show(self, picture: Image) -> None:
        """Takes the next frame."""
        if self._call is not None:
            pictures = self._call.answer.pictures
            if len(pictures) >= MAX_LATE_FRAMES:
                del pictures[1::2]
            pictures.append(picture)

    def finish(self, allowed: frozenset[str]) -> CallResult | None:
        """Returns the answer if it has come. Labels that are not `allowed` are replaced."""
        call = self._call
        if call is None or not call.future.done():
            return None
        self._call = None
        if call.future.cancelled():
            return None
        self.count += 1
        if error := call.future.exception():
            self._failures, self._failed_at = self._failures + 1, call.answer.t
            if self._failed_at - self._warned_at >= WARN_EVERY and self._failures == 1:
                self._warned_at = self._failed_at
                log.warning("%s: the detector failed: %s", self._camera, error)
            self.unwatched = DropReason.DETECTOR_FAILED
            return None
        found, self.unwatched, self._failures = call.future.result(), None, 0
        self.pixels += found.pixels
        call.answer.detections = call.answer.crop.in_picture(_with_allowed_labels(found, allowed))
        return call.answer


def _with_allowed_labels(found: Found, allowed: frozenset[str]) -> list[Detection]:
    """Leaves a thing unnamed, or guesses that it is a vehicle, if it has no label that can be at the site.

    Vehicles from above come out as boats and phones. People and animals are not mistaken in that way.
    """
    named = [each for each in found.detections if each.label in allowed]
    others = [each for each in found.guesses if each.score >= CREATE_SCORE]
    others += [each for each in found.detections if each.label not in allowed]
    kept = [each for each in named if each.score >= CREATE_SCORE]
    for each in [*others, *(each for each in named if each.score < CREATE_SCORE)]:
        if any(iou(each.box, other.box) > SAME_READING for other in kept):
            continue
        if each in named:
            kept.append(each)
        elif group_of(each.label) == "vehicle" and each.label in allowed:
            kept.append(replace(each, guessed=True))
        else:
            kept.append(replace(each, label=MOTION_LABEL))
    return kept
