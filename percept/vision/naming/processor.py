"""Adds names and second opinions to what another frame processor finds."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from msgspec.structs import replace

from percept.common.errors import PerceptError
from percept.common.geometry import Box, area, grown, overlap
from percept.core.entities import Entity, EntityGraph
from percept.core.entities.naming import possible_names
from percept.core.inputs import CameraFault, Dropped, Input, Naming, NamingDoubt, Observation
from percept.core.plan import CameraPlan
from percept.sources.base import Frame
from percept.vision.embedding.siglip import Vector
from percept.vision.naming.attempts import QUICK_CALLS, Attempts
from percept.vision.naming.choices import Choices, agrees, read
from percept.vision.naming.earlier import EarlierPictures
from percept.vision.naming.model import NamingModel
from percept.vision.naming.names import Interests
from percept.vision.naming.views import CONTEXT, View, cut_view
from percept.vision.processor import FrameProcessor

log = logging.getLogger(__name__)

MOST_UNDER_WAY = 4
"""The calls that one live camera may have waiting. Other entities then wait for a later frame."""
CROWDED = 0.1
"""The share of a crop that something moving must cover to be in the way."""


@dataclass(frozen=True, slots=True)
class _NamingCall:
    future: Future[Vector]
    dim: bool
    last: bool = True
    subject: str = ""
    place: Box | None = None
    detected: str | None = None
    """The detector's label, if a second opinion on it is wanted."""
    crowded: bool = False
    """The thing stands, and something else was in its crop, which the answer may be about."""


class NamingProcessor(FrameProcessor):
    """Asks the naming model about entities that a goal needs an answer for. Without any, it only passes on.

    A recording waits for each answer. A live camera gets it with a later frame.
    """

    def __init__(
        self,
        processor: FrameProcessor,
        plan: CameraPlan,
        producible: Collection[str],
        model: NamingModel,
        *,
        live: bool,
        second_opinion: bool = False,
    ) -> None:
        """`producible` holds the labels that `processor` can give."""
        self._processor, self._producible, self._model = processor, producible, model
        self._camera, self._live, self._second_opinion = plan.name, live, second_opinion
        self._attempts: dict[str, Attempts] = {}
        self._calls: deque[_NamingCall] = deque()
        self._earlier = EarlierPictures()
        self._previous: Frame | None = None
        """The frame that the graph's boxes are of."""
        self._choices: Choices | None = None
        self._described: object = None
        self._failing = False
        self.calls = 0
        self._take_plan(plan)

    def replan(self, plan: CameraPlan) -> None:
        self._processor.replan(plan)
        self._take_plan(plan)

    def _take_plan(self, plan: CameraPlan) -> None:
        self._interests = Interests(plan, self._producible, second_opinion=self._second_opinion)
        described = self._interests.names, plan.custom_labels
        if self._interests.any and described != self._described:
            self._choices, self._described = self._model.choices(*described), described
            # What was ruled out may have one of the new labels.
            self._attempts, self._previous = {}, None

    def process(self, frame: Frame, graph: EntityGraph) -> Iterable[Input]:
        inputs = list(self._processor.process(frame, graph))
        if not (self._interests.any or self._calls):
            return inputs
        namings: list[Naming] = []
        if self._previous is not None:
            namings += self._ask_about_entities(frame.t, self._previous, graph.entities)
        *others, last = inputs
        if isinstance(last, Observation):
            taken = [place for place in last.uncovered if self._interests.want_removal(place)]
            namings += self._ask_about_places(frame, taken)
            uncovered = tuple(place for place in last.uncovered if place not in taken)
            last = replace(last, names=self._interests.names, uncovered=uncovered)
        self._previous = None if isinstance(last, Dropped) else frame
        if self._interests.removals and self._previous is not None:
            moving = [each.box for each in graph.expected(frame.t) if each.seen]
            self._earlier.add(frame, moving, changed=isinstance(last, Observation))
        while self._calls and self._calls[0].future.done():
            namings.append(self._answer(frame.t, self._calls.popleft()))
        return [*others, *namings, last]

    def _ask_about_entities(self, t: float, frame: Frame, entities: Sequence[Entity]) -> Iterator[Naming]:
        """Starts the calls that are due, and yields an unknown for each view that is not worth one."""
        known, interests = self._attempts, self._interests
        self._attempts = {each.symbol: known.get(each.symbol) or Attempts() for each in entities}
        for entity in sorted(entities, key=lambda each: self._attempts[each.symbol].calls):
            if self._live and len(self._calls) >= MOST_UNDER_WAY:
                return
            attempts = self._attempts[entity.symbol]
            if not entity.seen or entity.detector_label:
                continue
            unsure = interests.want_opinion(entity)
            unnamed = interests.want_name(entity, possible_names(entity, interests.names))
            if not ((unsure or unnamed) and attempts.may_check(t)):
                continue
            view = cut_view(frame.bgr(), entity.box)
            if view.doubt:
                if unnamed and view.doubt is not attempts.doubt:
                    attempts.doubt = view.doubt
                    yield Naming(t, entity.symbol, None, doubt=view.doubt)
                continue
            standing = entity.still_since is not None
            crowded = standing and _is_crowded(entity, entities)
            if attempts.is_worth_call(t, view, at_rest=standing and not crowded):
                attempts.note_call(t, view, at_rest=standing and not crowded)
                last = standing or attempts.calls >= QUICK_CALLS
                detected = entity.label if unsure else None
                self._calls.append(
                    _NamingCall(self._start(view), view.is_dim, last, entity.symbol, None, detected, crowded)
                )

    def _ask_about_places(self, frame: Frame, places: Sequence[Box]) -> Iterator[Naming]:
        for place in places:
            view = self._earlier.view_of(place, frame)
            if view is None or view.doubt:
                yield Naming(
                    frame.t, "", None, doubt=view.doubt if view else NamingDoubt.NO_VIEW, place=place
                )
            elif self._live and len(self._calls) >= 2 * MOST_UNDER_WAY:
                yield Naming(frame.t, "", None, doubt=NamingDoubt.FAILED, place=place)
            else:
                self._calls.append(_NamingCall(self._start(view), view.is_dim, place=place))

    def _start(self, view: View) -> Future[Vector]:
        self.calls += 1
        if self._live:
            return self._model.submit(view.crop)
        result: Future[Vector] = Future()
        try:
            result.set_result(self._model.embed(view.crop))
        except PerceptError as error:
            result.set_exception(error)
        return result

    def _answer(self, t: float, call: _NamingCall) -> Naming:
        attempts = self._attempts.get(call.subject) or Attempts()
        error = "it was cancelled" if call.future.cancelled() else call.future.exception()
        if error:
            if not self._failing:
                log.warning("%s: the naming model failed: %s", self._camera, error)
            self._failing = True
            attempts.note_failure()
            return Naming(t, call.subject, None, doubt=NamingDoubt.FAILED, place=call.place)
        assert self._choices is not None
        shares, names = self._choices.shares(call.future.result()), self._interests.names
        reading = read(shares, names, dim=call.dim, last=call.last)
        if call.crowded and reading.label not in (None, *names):
            reading = reading._replace(label=None, score=0.0, doubt=NamingDoubt.UNCLEAR, settled=False)
        opinion = agrees(shares, call.detected) if call.detected and not call.crowded else None
        # A refuted label is checked again, since a wrong refusal costs an alert.
        attempts.settled = reading.settled and (opinion is True or not call.detected)
        attempts.under_way = self._failing = False
        confirms, refutes = (call.detected if opinion is each else None for each in (True, False))
        return Naming(
            t, call.subject, reading.label, reading.score, reading.doubt, confirms, refutes, call.place
        )

    def detector_usage(self) -> tuple[int, int]:
        return self._processor.detector_usage()

    @property
    def checkpoint_revision(self) -> int:
        return self._processor.checkpoint_revision

    def checkpoint(self) -> bytes:
        return self._processor.checkpoint()

    def restore(self, checkpoint: bytes, faults: Collection[CameraFault]) -> None:
        self._processor.restore(checkpoint, faults)


def _is_crowded(entity: Entity, entities: Sequence[Entity]) -> bool:
    """Whether something that moves, or has walked here, is in the entity's crop."""
    x1, y1, x2, y2 = entity.box
    crop = grown(entity.box, (CONTEXT - 1) / 2 * (x2 - x1), (CONTEXT - 1) / 2 * (y2 - y1))
    return any(
        other.seen and other is not entity and overlap(other.box, crop) > CROWDED * area(crop)
        for other in entities
        if other.still_since is None or other.travelled
    )
