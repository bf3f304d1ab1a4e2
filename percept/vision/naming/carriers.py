"""Carriers: patches of motion, tracked on every frame, on which named things ride between looks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from percept.common.geometry import Box, Polygon
from percept.core.entities import Departed, Departure, EntityGraph
from percept.core.inputs import Dropped, Observation, Skipped
from percept.sources.base import Frame
from percept.vision.motion import MotionDetector


@dataclass(slots=True, eq=False)
class Carrier:
    first_seen: float
    first_box: Box
    box: Box
    seen: bool = True
    standing: bool = False
    gone: bool = False
    left_view: bool = False
    looks: int = 0
    fruitless: int = 0
    """Looks in a row that changed nothing about it. Each makes the next wait longer."""
    looked_at: float = float("-inf")
    looked_box: Box | None = None


class Carriers:
    def __init__(self, ignore: Sequence[Polygon]) -> None:
        self._motion, self._graph = MotionDetector(ignore), EntityGraph()
        self._by_number: dict[int, Carrier] = {}
        self.new: list[Carrier] = []
        """Those that the latest frame brought, or brought back."""

    @property
    def seen(self) -> list[Carrier]:
        return [carrier for carrier in self._by_number.values() if carrier.seen]

    def process(self, frame: Frame) -> Observation | Skipped | Dropped:
        found = self._motion.process(frame, self._graph.expected(frame.t))
        departed: list[Departed] = []
        if isinstance(found, Observation):
            departed = self._graph.observe(found)
        elif isinstance(found, Skipped):
            departed = self._graph.hold(frame.t)
        else:
            self._graph.blind(frame.t)
        for gone in departed:
            if carrier := self._by_number.get(gone.entity.number):
                carrier.left_view = gone.reason is Departure.LEFT_VIEW
        self._update(found)
        return found

    def _update(self, found: Observation | Skipped | Dropped) -> None:
        followed = {d.follows: d for d in found.detections} if isinstance(found, Observation) else {}
        before, self._by_number, self.new = self._by_number, {}, []
        for entity in self._graph.entities:
            carrier = before.pop(entity.number, None)
            if carrier is None:
                self.new.append(carrier := Carrier(entity.first_seen, entity.first_box, entity.box))
            elif entity.seen and not carrier.seen:
                self.new.append(carrier)
            carrier.seen, carrier.standing = entity.seen, entity.still_since is not None
            # The core filters what it is given, so it gets the box as measured where there is one.
            if detection := followed.get(entity.number):
                carrier.box = detection.box
            elif isinstance(found, Observation):
                carrier.box = entity.box
            self._by_number[entity.number] = carrier
        for carrier in before.values():
            carrier.gone, carrier.seen = True, False
