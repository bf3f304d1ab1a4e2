"""Replays a trace for the boxes that go with a timeline, since a trace records detections and not tracks.

Every time here is in seconds past 1970. The visualizer sends these records as JSON.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import inf

from msgspec import Struct

from percept.common.geometry import Box, clamp
from percept.core.core import Core
from percept.core.entities import Departed
from percept.trace import PlayedStep, TraceChunk, play
from replay.timeline import MAX_ENTITIES, EntityLane, chunks_up_to, lane_of

FINEST_STEP = 0.2
MAX_SAMPLES, MAX_BOXES = 3000, 20_000


class SampledBox(Struct, frozen=True):
    """One entity's box in a sample. If it was not `seen`, the box is the tracker's estimate."""

    symbol: str
    box: Box
    seen: bool


class BoxSample(Struct, frozen=True):
    """The boxes in view at one moment. They hold until the next sample, so a still scene gets no new one."""

    epoch: float
    boxes: tuple[SampledBox, ...]


class ReplayedBoxes(Struct):
    """Where one camera's entities were in a range of time."""

    samples: list[BoxSample] = []
    step: float = FINEST_STEP
    """Seconds between samples. It grows until they are within their limits."""
    remaining: list[EntityLane] = []
    """The entities that had not departed by the end, of which the trace may have no record."""


def box_samples(
    chunks: Iterable[TraceChunk], camera: str, since: float = -inf, until: float = inf
) -> ReplayedBoxes:
    """Plays the chunks. Where the trace goes over a recording twice, each moment is taken once."""
    sampler = _BoxSampler(since, until)
    for played in play(chunks_up_to(chunks, camera, until)):
        sampler.add(played)
    return sampler.finish()


class _BoxSampler:
    """Collects `ReplayedBoxes` from played steps."""

    def __init__(self, since: float, until: float) -> None:
        self._since, self._until = since, until
        self._out = ReplayedBoxes()
        self._remaining: dict[tuple[str, str], EntityLane] = {}
        self._reached = self._sampled_at = -inf
        self._run, self._boxes = "", 0

    def add(self, played: PlayedStep) -> None:
        now, core = played.epoch, played.core
        if core.run != self._run:
            self._run, self._reached, self._sampled_at = core.run, -inf, -inf
        if not max(self._since, self._reached) <= now <= self._until:
            return
        self._reached = now
        for record in played.records:
            if isinstance(record, Departed):
                self._remaining.pop((core.run, record.entity.symbol), None)
        for entity in core.graph.entities:
            self._remaining[core.run, entity.symbol] = lane_of(entity, core.run, core.origin)
        if now - self._sampled_at >= self._out.step - 1e-3:
            self._sample(core, now)

    def finish(self) -> ReplayedBoxes:
        self._out.samples.sort(key=lambda sample: sample.epoch)
        in_range = [lane for lane in self._remaining.values() if lane.until >= self._since]
        self._out.remaining = in_range[-MAX_ENTITIES:]
        return self._out

    def _sample(self, core: Core, now: float) -> None:
        out, self._sampled_at = self._out, now
        boxes = tuple(
            SampledBox(e.symbol, _rounded(e.box), e.seen) for e in core.graph.entities if e.reported
        )
        if not out.samples or boxes != out.samples[-1].boxes:
            out.samples.append(BoxSample(now, boxes))
            self._boxes += len(boxes)
        while len(out.samples) > MAX_SAMPLES or self._boxes > MAX_BOXES:
            self._thin()

    def _thin(self) -> None:
        """Doubles the step, and keeps the last sample of each step, since that one goes on holding."""
        out = self._out
        out.step *= 2
        out.samples = list({sample.epoch // out.step: sample for sample in out.samples}.values())
        self._boxes = sum(len(sample.boxes) for sample in out.samples)


def _rounded(box: Box) -> Box:
    x1, y1, x2, y2 = clamp(box)
    return round(x1, 3), round(y1, 3), round(x2, 3), round(y2, 3)
