"""The frame processor of a camera with a neural detector."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import cast

import cv2
import msgspec
from msgspec.structs import replace

from percept.common.geometry import Box, area, clamp, grown, iou, overlap
from percept.core.entities import EntityGraph, TrackedBox
from percept.core.entities.termination import IN_FRONT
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
from percept.core.labels import is_living, may_be_vehicle
from percept.core.plan import CameraPlan
from percept.sources.base import Frame, Image
from percept.vision.motion import MotionDetector
from percept.vision.naming.names import names_of
from percept.vision.processor import FrameProcessor
from percept.vision.scheduling import flow
from percept.vision.scheduling.activity import ActivityDetector
from percept.vision.scheduling.calls import CallResult, DetectorCalls, StartCall
from percept.vision.scheduling.crop import Target, choose_crop
from percept.vision.scheduling.places import Places, PlaceState
from percept.vision.scheduling.scheduler import DetectorScheduler, Request

SAME_THING = 0.3
"""The IoU from which a box bears on a track."""
MOVED = 0.2
"""The share of a box that must have changed for it to be more than furniture."""
SHADOW = 1 / 3, 1 / 8
"""How far beside and beyond its box a thing changes the picture, in its width and height."""
EXPLAINED = 0.5
"""The share of a patch of motion that must lie in or beside tracked boxes to be theirs."""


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
        self._calls, self._model_labels = DetectorCalls(plan.name, start_call), labels
        self._scheduler, self._places = DetectorScheduler(budget), Places()
        self._activity, self._ignore = ActivityDetector(plan.ignore), plan.ignore
        self._motion: MotionDetector | None = None
        """Finds unnamed things, if a goal counts them or waits for their names."""
        self._picture: Image | None = None
        self._revision, self._short_of_calls = 0, False
        self._standing: set[int] = set()
        self.replan(plan)

    def replan(self, plan: CameraPlan) -> None:
        self._allowed, self._wanted = plan.allowed_labels(self._model_labels), plan.goal_labels()
        self._scheduler.replan(plan)
        self._due = -float("inf")
        if plan.ignore != self._ignore:
            self._activity, self._motion, self._ignore = ActivityDetector(plan.ignore), None, plan.ignore
        counts_unnamed = any(goal.accepts_label(MOTION_LABEL) and not goal.question for goal in plan.goals)
        needs_motion = counts_unnamed or names_of(plan, self._model_labels)
        self._motion = (self._motion or MotionDetector(plan.ignore)) if needs_motion else None

    def detector_usage(self) -> tuple[int, int]:
        return self._calls.count, self._calls.pixels

    def process(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        t, tracks, calls = frame.t, graph.tracked_boxes(frame.t), self._calls
        motion = self._motion.process(frame, graph.expected(t)) if self._motion else Skipped(t)
        moving = [k.expected for k in tracks if k.seen and not k.standing]
        idle = t < self._due and not (calls.under_way or moving) and isinstance(motion, Skipped)
        if self._activity.is_still(frame) and idle:
            return [Dropped(t, calls.unwatched) if calls.unwatched else Skipped(t)]
        changes = self._activity.find(frame, moving)
        if changes is None:
            self._scheduler.survey()
        elif calls.unwatched:
            self._scheduler.survey(1)
        unexplained = [box for box in changes or () if not _is_explained(box, tracks)]
        requests = [*self._scheduler.motion_requests(t, unexplained), self._scheduler.survey_request()]
        busy = tracks or calls.under_way or self._scheduler.due(t, requests)
        measured = self._measure(frame, tracks) if busy else _Measurements()
        requests += measured.requests
        self._due = min(request.due for request in requests)
        due = [] if calls.is_paused(t) else self._scheduler.due(t, requests)
        answer, denied = self._detect(frame, due, moving)
        if calls.unwatched:
            return [Dropped(t, calls.unwatched)]
        unsearched = [box for box in unexplained if not (answer and overlap(box, answer.crop.region))]
        waiting = [box for box in unsearched if Target(box, doubtful=True) in due]
        far = [box for box in unsearched if not self._scheduler.near_goal(box)]
        if denied and waiting and not any(track.seen for track in tracks) and not self._motion:
            return [Dropped(t, denied)]
        observation = Observation(
            t,
            self._detections(answer, tracks, changes or ()) if answer else (),
            frame.size[0] / frame.size[1],
            unexplained=tuple(map(_rounded, waiting + far)),
            gone=measured.numbers(PlaceState.EMPTY),
            searched=answer.crop.region if answer else None,
            smallest=answer.crop.smallest if answer else 0.0,
            shifts=tuple(measured.shifts),
            unchanged=measured.numbers(PlaceState.UNCHANGED),
            hidden=measured.numbers(PlaceState.HIDDEN),
            denied=denied,
        )
        return [_with_blobs(observation, motion, tracks) if self._motion else observation]

    def _measure(self, frame: Frame, tracks: Sequence[TrackedBox]) -> _Measurements:
        """Checks the places of what stands, follows the rest, and asks when each needs the detector."""
        t, after = frame.t, frame.bgr(longest=flow.LONGEST)
        before, self._picture = after if self._picture is None else self._picture, after
        self._calls.show(after)
        self._places.show(t, cast(Image, cv2.cvtColor(after, cv2.COLOR_BGR2GRAY)), tracks)
        measured = _Measurements()
        measured.places = {k.number: self._places.check(k) for k in tracks if k.number and k.standing}
        if (standing := set(measured.places)) != self._standing:
            self._standing, self._revision = standing, self._revision + 1
        for track in tracks:
            place, box = measured.places.get(track.number), None
            if place in (None, PlaceState.HIDDEN) and (track.seen or track.standing):
                box = flow.follow(before, after, track.box, track.move, _in_front(track, tracks))
            if box and (place is None or self._places.has_moved_to(track, box)):
                measured.shifts.append(Shift(_rounded(track.box), _rounded(box)))
                measured.places.pop(track.number, None)
            request = self._scheduler.track_request(
                t,
                track,
                tracks,
                measured=place is PlaceState.UNCHANGED if track.standing else box is not None,
                may_be_gone=self._places.awaits_detector(track),
            )
            measured.requests += [request] if request else []
        return measured

    def _detect(
        self, frame: Frame, due: Sequence[Target], moving: Sequence[Box]
    ) -> tuple[CallResult | None, DropReason | None]:
        """Returns the detector's answer if one has come, and why a call that is due was not made."""
        calls = self._calls
        answer = self._take_answer()
        denied = DropReason.AWAITING_DETECTOR if due and calls.is_slow(frame.t) else None
        if due and not calls.under_way and not self._scheduler.spend(frame.t):
            self._short_of_calls = True
            return answer, DropReason.OVER_BUDGET
        if due and (calls.queued or not calls.under_way):
            if self._short_of_calls or denied:
                # No other call will come soon, so nothing that is due may be left out.
                due = [target._replace(required=True) for target in due]
            self._short_of_calls = False
            # Whatever else moves comes along, if it fits in the crop.
            calls.start(frame, choose_crop(due, [Target(box) for box in moving], frame.size))
        return answer or self._take_answer(), denied

    def _take_answer(self) -> CallResult | None:
        if answer := self._calls.finish(self._allowed):
            self._scheduler.searched(answer.t, answer.crop.region)
            self._places.searched(answer.t, answer.crop.region, answer.detections)
        return answer

    def _detections(
        self, answer: CallResult, tracks: Sequence[TrackedBox], changes: Sequence[Box]
    ) -> tuple[Detection, ...]:
        found = (answer.at_present(d) for d in answer.detections if self._matters(d, tracks, changes))
        return tuple(
            replace(d, box=_rounded(d.box), preexisting=self._places.was_there_before(d.box)) for d in found
        )

    def _matters(self, detection: Detection, tracks: Sequence[TrackedBox], changes: Sequence[Box]) -> bool:
        """Whether a goal wants its label, it bears on a track, or it has moved. The rest is furniture."""
        box = detection.box
        if detection.label in (self._wanted or self._allowed) and not detection.guessed:
            return True
        if any(iou(box, track.expected) > SAME_THING for track in tracks):
            return True
        unnamed = detection.guessed or detection.label == MOTION_LABEL
        moved = sum(overlap(box, change) for change in changes) > MOVED * area(box)
        return moved and (not unnamed or any(map(may_be_vehicle, self._wanted or self._allowed)))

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


def _in_front(track: TrackedBox, tracks: Sequence[TrackedBox]) -> list[Box]:
    """Returns the boxes, before and after this frame's move, of what is nearer to the camera."""
    feet = track.box[3] - IN_FRONT * (track.box[3] - track.box[1])
    nearer = (k for k in tracks if k is not track and k.number and k.seen and k.box[3] > feet)
    return [box for k in nearer for box in (k.box, k.expected) if overlap(box, track.box)]


def _is_explained(box: Box, tracks: Sequence[TrackedBox]) -> bool:
    """Whether a patch of motion belongs to tracked things, their shadows included.

    What is parked explains only a patch that fills its box, since someone may walk in front of it.
    """
    covered = 0.0
    for k in tracks:
        if k.standing and not is_living(k.label):
            covered += area(box) if iou(box, k.box) > EXPLAINED else 0.0
        elif k.seen or k.standing:
            width, height = k.box[2] - k.box[0], k.box[3] - k.box[1]
            covered += overlap(box, grown(k.expected, SHADOW[0] * width, SHADOW[1] * height))
    return covered > EXPLAINED * area(clamp(box))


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
    uncovered = tuple(
        box for box in motion.uncovered if not any(iou(box, k.box) > SAME_THING for k in tracks)
    )
    return replace(observation, blobs=blobs, uncovered=uncovered)


def _rounded(box: Box) -> Box:
    return round(box[0], 5), round(box[1], 5), round(box[2], 5), round(box[3], 5)
