"""The frame loop: each arrival goes through the eyes and the core, one at a time."""

from __future__ import annotations

from dataclasses import dataclass

from percept.core import Core
from percept.eyes import Eyes
from percept.feed import Arrival
from percept.inputs import Input, Skip, Skipped
from percept.records import Record
from percept.sources.base import Detected, Frame, Undecoded


@dataclass(frozen=True, slots=True)
class Step:
    inputs: list[Input]
    records: list[Record]
    frame: Frame | None = None


def take(arrival: Arrival, eyes: Eyes | None, core: Core) -> Step:
    """`eyes` is None for a source without pixels."""
    if isinstance(arrival, Undecoded):
        return give(Skipped(arrival.t, Skip.NOT_DECODED), core)
    if not isinstance(arrival, Frame):
        return give(arrival.observation if isinstance(arrival, Detected) else arrival, core)
    assert eyes is not None
    step = Step([], [], arrival)
    for given in eyes.see(arrival, core.graph):
        step.inputs.append(given)
        step.records.extend(core.step(given))
    arrival.report(unchanged=step.inputs == [Skipped(arrival.t)])
    return step


def give(given: Input, core: Core) -> Step:
    return Step([given], core.step(given))
