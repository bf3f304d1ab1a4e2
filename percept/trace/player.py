"""Runs a trace's inputs through the same core that made it, under its own config or another."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from percept.common.errors import InputError, PerceptError
from percept.core.core import Core
from percept.core.funnel import Funnel
from percept.core.incidents import Incident
from percept.core.inputs import CameraFault, Input, JudgeVerdict, Reconfigure, SourceEnded
from percept.core.plan import CameraPlan
from percept.core.questions import UnknownReason
from percept.core.records import Confirming, Fired, Record, goal_of
from percept.trace.entries import TraceChunk
from percept.trace.reader import TraceError

Replan = Callable[[CameraPlan], CameraPlan | None]
"""Maps a camera's plan in the trace to the plan to try in its place. None leaves the camera out."""


class PlayedStep(NamedTuple):
    """One input and its records. `core` is as of just after it, until the next step is asked for."""

    chunk: TraceChunk
    core: Core
    given: Input
    records: list[Record]
    goals: tuple[str, ...]

    @property
    def epoch(self) -> float:
        return self.core.origin + self.given.t

    def count_in(self, funnel: Funnel) -> None:
        funnel.count(self.chunk.camera, self.goals, self.core.origin, self.records)


class TracePlayer:
    """Plays chunks in order, and keeps a core for each camera between them."""

    def __init__(self, replan: Replan | None = None) -> None:
        self._replan = replan
        self._cores: dict[str, Core | None] = {}
        self._reached: dict[tuple[str, str], float] = {}
        self._repeating: set[str] = set()
        """The cameras whose chunks are of a later pass over a recording, and not yet beyond the earlier."""

    def play(self, chunk: TraceChunk) -> Iterator[PlayedStep]:
        camera, key = chunk.camera, (chunk.camera, chunk.run)
        if chunk.start is None:
            if camera not in self._cores:
                raise TraceError(f"the trace is damaged: camera '{camera}' has no starting point")
        elif self._replan and chunk.began < self._reached.get(key, -math.inf):
            self._repeating.add(camera)
            if (core := self._cores[camera]) and core.run != chunk.run:
                self._cores[camera] = None
        else:
            self._repeating.discard(camera)
            self._cores[camera] = _core_for(chunk, chunk.start, self._cores.get(camera), self._replan)
        if (core := self._cores[camera]) is None:
            return
        if camera in self._repeating:
            # A second pass shows another config only what lies beyond the point where the first was stopped.
            if not (inputs := [given for given in chunk.inputs if given.t > self._reached[key]]):
                return
            chunk = replace(chunk, inputs=inputs)
            self._repeating.discard(camera)
        yield from _play_chunk(chunk, core, replanned=self._replan is not None)
        has_ended = any(isinstance(given, SourceEnded) for given in chunk.inputs[-1:])
        self._reached[key] = math.inf if has_ended else -math.inf if core.t is None else core.t

    def snapshot(self, camera: str) -> bytes | None:
        core = self._cores.get(camera)
        return core.snapshot() if core else None


def play(chunks: Iterable[TraceChunk], replan: Replan | None = None) -> Iterator[PlayedStep]:
    """Yields each input of the chunks with the records that the core makes of it."""
    player = TracePlayer(replan)
    for chunk in chunks:
        yield from player.play(chunk)


def restored_core(snapshot: bytes) -> Core:
    """Returns the core that a chunk's snapshot holds, or raises TraceError."""
    try:
        return Core.restore(snapshot)
    except InputError:
        raise
    except (PerceptError, ValueError, KeyError) as error:
        raise TraceError(f"the trace is damaged: {error}") from None


def _core_for(chunk: TraceChunk, snapshot: bytes, current: Core | None, replan: Replan | None) -> Core | None:
    # Under another config the trace's snapshots hold the wrong goals, so the current core is the better one.
    if replan and current and current.run == chunk.run:
        return current
    core = restored_core(snapshot)
    if replan is None:
        return core
    if (plan := replan(core.plan)) is None:
        return None
    core.step(Reconfigure(chunk.began, replace(plan, name=core.plan.name)))
    return core


def _play_chunk(chunk: TraceChunk, core: Core, *, replanned: bool) -> Iterator[PlayedStep]:
    goals = chunk.goals
    if replanned:
        goals = (
            *(goal.name for goal in core.plan.goals),
            *(goal for goal in goals if goal in list(CameraFault)),
        )
    whole = all(goal.name in goals for goal in core.plan.goals)
    stored = {record.incident.id: record.incident for record in chunk.records if isinstance(record, Fired)}
    for given in chunk.inputs:
        if replanned and isinstance(given, Reconfigure):
            continue
        records = core.step(given)
        if not whole:
            records = [record for record in records if goal_of(record) in (None, *goals)]
        if stored:
            records = [_as_stored(record, stored) for record in records]
        yield PlayedStep(chunk, core, given, records, goals)
        if replanned:
            for missing in _never_asked(chunk, records):
                yield PlayedStep(chunk, core, missing, core.step(missing), goals)


def _never_asked(chunk: TraceChunk, records: list[Record]) -> Iterator[JudgeVerdict]:
    """Yields an unknown verdict for each candidate that the watch itself did not put to the judge."""

    def unknowns(among: list[Record]) -> Iterator[JudgeVerdict]:
        return (each.unknown(UnknownReason.NOT_ASKED) for each in among if isinstance(each, Confirming))

    return (unknown for unknown in unknowns(records) if unknown not in unknowns(chunk.records))


def _as_stored(record: Record, stored: dict[str, Incident]) -> Record:
    """Adds to an incident what the watch added outside the core: its evidence and its surprise."""
    if isinstance(record, Fired) and (original := stored.get(record.incident.id)):
        return Fired(
            record.t, replace(record.incident, evidence=original.evidence, surprise=original.surprise)
        )
    return record
