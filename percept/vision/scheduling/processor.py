"""The frame processor of a camera with a neural detector."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import cast

import cv2
import msgspec
from msgspec.structs import replace

from percept.common.geometry import Box, area, clamp, grown, iou, overlap
from percept.core.entities import EntityGraph, TrackedBox
from percept.core.inputs import (
    MOTION_LABEL,
    CameraFault,
    Detection,
    Dropped,
    DropReason,
    Input,
    Observation,
    Shift,
    Skipped,
)
from percept.core.plan import CameraPlan
from percept.sources.base import Frame, Image
from percept.vision.detectors import Found
from percept.vision.embedding import describe
from percept.vision.motion import MotionDetector
from percept.vision.motion.canvas import LONGEST
from percept.vision.processor import FrameProcessor
from percept.vision.scheduling import flow
from percept.vision.scheduling.activity import ActivityDetector
from percept.vision.scheduling.crop import Crop, choose_crop
from percept.vision.scheduling.places import Places, PlaceState
from percept.vision.scheduling.scheduler import DetectorScheduler, Request

log = logging.getLogger(__name__)

StartCall = Callable[[Image, int], Future[Found]]
"""Starts a detector call on a crop. For a recording the future is done on return, so speed changes nothing."""

MAX_LATE_FRAMES = 25
"""How many frames are kept, through which the boxes of a late answer are followed to the present."""
EXPLAINED = 0.5
"""The share of a patch of motion that must lie in or beside tracked boxes to be theirs."""


@dataclass(slots=True)
class _Call:
    t: float
    crop: Crop
    image: Image
    answer: Future[Found]
    greys: deque[Image]
    """The frame that was asked about, and those since."""


@dataclass(slots=True)
class _Measurements:
    """What one frame says of the tracks without the detector."""

    shifts: list[Shift] = field(default_factory=list)
    places: dict[int, PlaceState] = field(default_factory=dict)
    requests: list[Request] = field(default_factory=list)

    def numbers(self, state: PlaceState) -> tuple[int, ...]:
        return tuple(number for number, each in self.places.items() if each is state)


class NeuralProcessor(FrameProcessor):
    """Calls the detector as often as the scene needs, and measures flow and unchanged places in between."""

    def __init__(
        self, plan: CameraPlan, start_call: StartCall, labels: frozenset[str], budget: float | None = None
    ) -> None:
        """`labels` are those that the model can give."""
        self._start_call, self._model_labels = start_call, labels
        self._scheduler, self._places = DetectorScheduler(budget), Places()
        self._activity = ActivityDetector(plan.ignore)
        self._motion: MotionDetector | None = None
        """Finds unnamed things, if a goal counts them."""
        self._call: _Call | None = None
        self._grey: Image | None = None
        self._due = -float("inf")
        self._calls = self._pixels = self._revision = 0
        self._standing: set[int] = set()
        self._unwatched: DropReason | None = DropReason.AWAITING_DETECTOR
        """Why nothing can be said of the scene until a call comes back."""
        self.replan(plan)

    def replan(self, plan: CameraPlan) -> None:
        self._plan, self._allowed = plan, plan.allowed_labels(self._model_labels)
        self._wanted = plan.goal_labels()
        self._scheduler.replan(plan)
        self._due = -float("inf")
        counts_unnamed = any(goal.accepts_label(MOTION_LABEL) and not goal.question for goal in plan.goals)
        self._motion = (self._motion or MotionDetector(plan.ignore)) if counts_unnamed else None

    def detector_usage(self) -> tuple[int, int]:
        return self._calls, self._pixels

    def process(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        t, tracks = frame.t, graph.tracked_boxes(frame.t)
        motion = self._motion.process(frame, graph.expected(t)) if self._motion else Skipped(t)
        idle = self._call is None and t < self._due and not any(k.seen and not k.standing for k in tracks)
        if self._activity.is_still(frame) and idle and isinstance(motion, Skipped):
            return [Dropped(t, self._unwatched) if self._unwatched else Skipped(t)]
        before, grey = (
            self._grey,
            cast(Image, cv2.cvtColor(frame.bgr(longest=flow.LONGEST), cv2.COLOR_BGR2GRAY)),
        )
        self._grey = grey
        self._places.show(t, grey, tracks)
        changes = self._activity.find(frame, [k.expected for k in tracks if k.seen and not k.standing])
        if changes is None:
            self._scheduler.survey()
        measured = self._measure(t, tracks, grey if before is None else before, grey)
        unexplained = [box for box in changes or () if not _is_explained(box, tracks)]
        measured.requests += (
            self._scheduler.motion_requests(t, unexplained) + self._scheduler.survey_requests()
        )
        self._due = min(request.due for request in measured.requests)
        due = self._scheduler.due(t, measured.requests)
        searched, detections, denied = self._detect(frame, due, tracks, changes or ())
        if self._unwatched:
            return [Dropped(t, self._unwatched)]
        unexplained = [] if searched else [box for box in unexplained if box in due]
        if denied and unexplained and not any(track.seen for track in tracks) and not self._motion:
            return [Dropped(t, denied)]
        observation = Observation(
            t,
            detections,
            frame.size[0] / frame.size[1],
            unexplained=tuple(unexplained),
            gone=measured.numbers(PlaceState.EMPTY),
            searched=searched,
            shifts=tuple(measured.shifts),
            unchanged=measured.numbers(PlaceState.UNCHANGED),
            hidden=measured.numbers(PlaceState.HIDDEN),
            denied=denied,
        )
        return [_with_blobs(observation, motion, tracks) if self._motion else observation]

    def _measure(self, t: float, tracks: Sequence[TrackedBox], before: Image, grey: Image) -> _Measurements:
        measured = _Measurements()
        measured.places = {k.number: self._places.check(k) for k in tracks if k.number and k.standing}
        if (standing := set(measured.places)) != self._standing:
            self._standing, self._revision = standing, self._revision + 1
        followed = [
            k for k in tracks if measured.places.get(k.number) in (None, PlaceState.HIDDEN) and k.in_open
        ]
        moved = flow.follow(before, grey, [k.box for k in followed], [k.move for k in followed])
        shifted = set()
        for track, box in zip(followed, moved, strict=True):
            if box and (track.number not in measured.places or self._places.has_moved_to(track, box)):
                measured.shifts.append(Shift(_rounded(track.box), _rounded(box)))
                measured.places.pop(track.number, None)
                shifted.add(id(track))
        for track in tracks:
            vouched = id(track) in shifted and not track.standing
            request = self._scheduler.track_request(
                t,
                track,
                tracks,
                measured=vouched or measured.places.get(track.number) is PlaceState.UNCHANGED,
                may_be_gone=self._places.awaits_detector(track),
            )
            measured.requests += [request] if request else []
        return measured

    def _detect(
        self, frame: Frame, due: Sequence[Box], tracks: Sequence[TrackedBox], changes: Sequence[Box]
    ) -> tuple[Box | None, tuple[Detection, ...], DropReason | None]:
        """Returns the region that was searched, what was found, and why a call that is due was not made."""
        assert self._grey is not None
        searched, denied = None, None
        detections: tuple[Detection, ...] = ()
        if self._call is not None:
            self._call.greys.append(self._grey)
            if self._call.answer.done():
                searched, detections = self._finish(self._call, tracks, changes)
        if due and self._call is not None:
            denied = DropReason.AWAITING_DETECTOR
        elif due and not self._scheduler.spend(frame.t):
            denied = DropReason.OVER_BUDGET
        elif due:
            # Whatever else moves comes along, if it stays large enough in the crop.
            crop = choose_crop([*due, *(k.expected for k in tracks if not k.standing)], frame.size)
            answer, greys = (
                self._start_call(crop.cut(frame), crop.pixels),
                deque([self._grey], MAX_LATE_FRAMES),
            )
            self._call = _Call(frame.t, crop, frame.bgr(longest=LONGEST), answer, greys)
            self._calls += 1
            self._scheduler.searched(frame.t, crop.region)
            if answer.done() and searched is None:
                searched, detections = self._finish(self._call, tracks, changes)
        return searched, detections, denied

    def _finish(
        self, call: _Call, tracks: Sequence[TrackedBox], changes: Sequence[Box]
    ) -> tuple[Box | None, tuple[Detection, ...]]:
        """Takes a call's answer, and follows its boxes to the present frame."""
        self._call = None
        if call.answer.cancelled():
            return None, ()
        if error := call.answer.exception():
            if self._unwatched is not DropReason.DETECTOR_FAILED:
                log.warning("%s: the detector failed: %s", self._plan.name, error)
            self._unwatched = DropReason.DETECTOR_FAILED
            self._scheduler.survey()
            return None, ()
        found, self._unwatched = call.answer.result(), None
        self._pixels += found.pixels
        detections = call.crop.in_picture(found.detections)
        self._places.searched(call.t, call.crop.region, [d for d in detections if d.score >= 0.3])
        detections = [
            replace(
                d,
                label=d.label if d.label in self._allowed else MOTION_LABEL,
                embedding=describe(call.image, d.box),
            )
            for d in detections
            if self._matters(d, tracks, changes)
        ]
        greys = list(call.greys)
        for before, after in zip(greys, greys[1:], strict=False):
            moved = flow.follow(before, after, [d.box for d in detections])
            detections = [replace(d, box=box or d.box) for d, box in zip(detections, moved, strict=True)]
        return call.crop.region, tuple(
            replace(d, box=_rounded(d.box), preexisting=self._places.was_there_before(d.box))
            for d in detections
        )

    def _matters(self, detection: Detection, tracks: Sequence[TrackedBox], changes: Sequence[Box]) -> bool:
        """Whether a goal wants its label, it bears on a track, or it has moved. The rest is furniture."""
        box = detection.box
        if detection.label in self._allowed and (not self._wanted or detection.label in self._wanted):
            return True
        return any(iou(box, track.expected) > 0.3 for track in tracks) or (
            sum(overlap(box, change) for change in changes) > 0.2 * area(box)
        )

    @property
    def checkpoint_revision(self) -> int:
        return self._revision + (self._motion.checkpoint_revision if self._motion else 0)

    def checkpoint(self) -> bytes:
        motion = self._motion.checkpoint() if self._motion else b""
        return msgspec.msgpack.encode((self._places.checkpoint(), motion))

    def restore(self, checkpoint: bytes, faults: Collection[CameraFault]) -> None:
        try:
            places, motion = msgspec.msgpack.decode(checkpoint, type=tuple[bytes, bytes])
        except msgspec.DecodeError:
            # The camera may have run on motion alone until a goal with a label was added.
            places, motion = b"", checkpoint
        self._places.restore(places)
        if self._motion:
            self._motion.restore(motion)


def _is_explained(box: Box, tracks: Sequence[TrackedBox]) -> bool:
    """Whether a patch of motion belongs to tracked things, their shadows included."""
    around = (
        grown(k.expected, (k.box[2] - k.box[0]) / 3, (k.box[3] - k.box[1]) / 8) for k in tracks if k.seen
    )
    return sum(overlap(box, each) for each in around) > EXPLAINED * area(clamp(box))


def _with_blobs(
    observation: Observation, motion: Observation | Skipped | Dropped, tracks: Sequence[TrackedBox]
) -> Observation:
    """Adds the motion detector's objects, less those that the neural detector tracks."""
    if not isinstance(motion, Observation):
        return replace(observation, blobs_unchanged=isinstance(motion, Skipped))
    named = {track.number for track in tracks}
    blobs = tuple(
        blob
        for blob in motion.detections
        if (blob.follows not in named if blob.follows else not _is_explained(blob.box, tracks))
    )
    uncovered = tuple(box for box in motion.uncovered if not any(iou(box, k.box) > 0.3 for k in tracks))
    return replace(observation, blobs=blobs, uncovered=uncovered)


def _rounded(box: Box) -> Box:
    return round(box[0], 5), round(box[1], 5), round(box[2], 5), round(box[3], 5)
