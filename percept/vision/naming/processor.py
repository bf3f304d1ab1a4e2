"""The frame processor that runs motion on every frame, and a neural detector where it changes an answer."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from percept.common.geometry import contains, foot, iou
from percept.core.entities import Entity, EntityGraph
from percept.core.inputs import Detection, Dropped, DropReason, Input, Observation, Skipped
from percept.core.plan import CameraPlan
from percept.sources.base import Frame, Image
from percept.vision.detectors import Found
from percept.vision.motion.canvas import LONGEST
from percept.vision.naming.carriers import Carriers
from percept.vision.naming.crop import Crop, choose_crop
from percept.vision.naming.roster import Moment, Roster
from percept.vision.naming.scheduler import Scheduler
from percept.vision.naming.thing import Thing
from percept.vision.processor import FrameProcessor

log = logging.getLogger(__name__)

Ask = Callable[[Image, int], Future[Found]]
"""Starts a look at a crop. For a recording the future is done on return, so speed changes nothing."""


@dataclass(frozen=True, slots=True)
class _Look:
    moment: Moment
    crop: Crop
    answer: Future[Found]


class NeuralProcessor(FrameProcessor):
    def __init__(self, plan: CameraPlan, ask: Ask, budget: float) -> None:
        self._calls = self._pixels = 0
        self._ask, self._carriers, self._scheduler = ask, Carriers(plan.ignore), Scheduler(budget)
        self.replan(plan)
        self._roster = Roster(lambda label: self._any_label or label in self._labels)
        self._look: _Look | None = None
        self._unsure: DropReason | None = DropReason.AWAITING_DETECTOR
        """Why nothing can be said of the scene, until a look comes back."""

    def replan(self, plan: CameraPlan) -> None:
        self._plan = plan
        self._labels = {"person", *(label for goal in plan.goals for _, label in goal.named_labels())}
        self._any_label = not all(goal.labels for goal in plan.goals)
        self._scheduler.aim(plan)

    def detector_usage(self) -> tuple[int, int]:
        return self._calls, self._pixels

    def process(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        motion = self._carriers.process(frame)
        if isinstance(motion, Dropped):
            self._scheduler.survey_soon()
            self._unsure = DropReason.AWAITING_DETECTOR
            return [motion]
        self._recognise(graph.entities)
        changed = isinstance(motion, Observation)
        if changed:
            self._carry(frame)
        if self._look is None:
            self._look = self._start_look(frame)
        if self._look is not None and self._look.answer.done():
            self._finish_look(self._look)
            self._carry(frame)
            changed = True
        if self._unsure:
            return [Dropped(frame.t, self._unsure)]
        # The core needs a few sightings of a new thing, however still it stands.
        settled = all(
            thing.entity for thing in self._roster.things if thing.shown and thing.looked_at > frame.t - 3
        )
        return [Skipped(frame.t) if settled and not changed else self._report(frame)]

    def _carry(self, frame: Frame) -> None:
        new, self._carriers.new = self._carriers.new, []
        if self._roster.things:
            self._roster.carry(frame.t, frame.bgr(longest=LONGEST), self._carriers.seen, new)

    def _start_look(self, frame: Frame) -> _Look | None:
        carriers = self._carriers.seen
        wants = self._scheduler.wants(frame.t, carriers, self._roster)
        if not wants:
            return None
        # Whatever else is on the move comes along, if it costs nothing.
        extras = [carrier.box for carrier in carriers if not carrier.standing]
        crop = choose_crop([*(want.box for want in wants), *extras], frame.size)
        things = {thing: thing.box for thing in self._roster.things}
        places = {carrier: carrier.box for carrier in carriers}
        moment = Moment(frame.t, crop.region, frame.bgr(longest=LONGEST), places, things)
        self._calls += 1
        return _Look(moment, crop, self._ask(crop.cut(frame), crop.pixels))

    def _finish_look(self, look: _Look) -> None:
        self._look = None
        if look.answer.cancelled():
            return
        if error := look.answer.exception():
            if self._unsure is not DropReason.DETECTOR_FAILED:
                log.warning("%s: the detector failed: %s", self._plan.name, error)
            self._unsure = DropReason.DETECTOR_FAILED
            self._scheduler.survey_soon()
            return
        found, self._unsure = look.answer.result(), None
        self._pixels += found.pixels
        self._scheduler.looked(look.moment.t, look.crop.region)
        watched = [
            detection
            for detection in look.crop.in_picture(found.detections)
            if not any(contains(polygon, foot(detection.box)) for polygon in self._plan.ignore)
        ]
        self._roster.merge(look.moment, watched)

    def _recognise(self, entities: Sequence[Entity]) -> None:
        """Learn which entity the core made of each thing, so that the thing keeps it through a crowd."""
        free = {entity.number: entity for entity in entities}
        for thing in self._roster.things:
            entity = free.get(thing.entity or 0)
            if entity is None or (entity.seen and not thing.shown):
                thing.entity = None
            else:
                del free[entity.number]
        for entity in free.values():
            things = [
                thing for thing in self._roster.things if thing.shown and iou(thing.box, entity.box) > 0.5
            ]
            things = [thing for thing in things if thing.entity is None]
            if entity.seen and things:
                max(things, key=lambda thing: iou(thing.box, entity.box)).entity = entity.number

    def _report(self, frame: Frame) -> Observation | Dropped:
        detections = tuple(_detection(thing) for thing in self._roster.things if thing.shown and thing.proven)
        unexplained = tuple(
            carrier.box
            for carrier in self._carriers.seen
            if not carrier.looks and not self._roster.riders(carrier)
        )
        if not detections and any(map(self._scheduler.near_goal, unexplained)):
            return Dropped(frame.t, DropReason.AWAITING_DETECTOR if self._look else DropReason.OVER_BUDGET)
        gone, self._roster.refuted = tuple(self._roster.refuted), []
        aspect = frame.size[0] / frame.size[1]
        return Observation(frame.t, detections, aspect, unexplained=unexplained, gone=gone)


def _detection(thing: Thing) -> Detection:
    origin = thing.origin if thing.entity is None else None
    return Detection(thing.label, thing.score, thing.box, thing.embedding, thing.entity, origin)
