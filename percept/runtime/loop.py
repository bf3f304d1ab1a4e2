"""The frame loop: each arrival goes through the eyes and the core, one at a time."""

from __future__ import annotations

from dataclasses import dataclass

from percept.core.core import Core
from percept.core.inputs import Input, Skipped, SkipReason
from percept.core.records import Record
from percept.sources.base import Detected, Frame, Undecoded
from percept.sources.feed import FeedItem
from percept.vision.processor import FrameProcessor


@dataclass(frozen=True, slots=True)
class Step:
    inputs: list[Input]
    records: list[Record]
    frame: Frame | None = None


def process_arrival(arrival: FeedItem, processor: FrameProcessor | None, core: Core) -> Step:
    """`eyes` is None for a source without pixels."""
    if isinstance(arrival, Undecoded):
        return apply_input(Skipped(arrival.t, SkipReason.NOT_DECODED), core)
    if not isinstance(arrival, Frame):
        return apply_input(arrival.observation if isinstance(arrival, Detected) else arrival, core)
    assert processor is not None
    step = Step([], [], arrival)
    for given in processor.process(arrival, core.graph):
        step.inputs.append(given)
        step.records.extend(core.step(given))
    arrival.report(unchanged=step.inputs == [Skipped(arrival.t)])
    return step


def apply_input(given: Input, core: Core) -> Step:
    return Step([given], core.step(given))
