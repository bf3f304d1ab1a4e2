"""The Funnel, which counts what became of every frame and every candidate edge."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec

from percept.core.entities.entity import Departed, Departure
from percept.core.episodes import EndReason, EpisodeEnded
from percept.core.records import Fired, FramesTaken, Record, Refused

BUCKET = 60
"""Counts are kept for each minute, which is how finely a range of time can be asked for."""


class FunnelOutcome(StrEnum):
    """How a frame or a candidate ended. Only these are counted, so the funnel's sums cannot disagree."""

    SKIPPED = "skipped"
    DROPPED = "dropped"
    JUDGED = "judged"
    REFUSED = "refused"
    FIRED = "fired"
    BOUND = "bound"


class Bound(StrEnum):
    """A limit that was reached."""

    ENTITIES = "entity_evicted"
    EPISODES = "episode_evicted"
    HISTORY = "history_forgotten"
    TRACE = "trace_evicted"
    TRACE_UNWRITTEN = "trace_unwritten"
    BACKLOG = "backlog_shed"
    QUESTIONS = "question_evicted"
    APPEARANCES = "appearance_evicted"
    UNRECOGNISED = "entity_unrecognised"
    UNANNOUNCED = "incident_unannounced"
    RESENT = "frame_sent_again"


class FunnelCell(NamedTuple):
    """The key under which one count is kept."""

    camera: str
    goal: str
    minute: int
    outcome: FunnelOutcome
    reason: str


class FunnelRow(msgspec.Struct, frozen=True):
    """The totals of one goal on one camera."""

    camera: str
    goal: str
    seen: int
    gated: int
    judged: int
    refused: int
    fired: int
    skipped: dict[str, int]
    dropped: dict[str, int]
    refusals: dict[str, int]
    denied: dict[str, int] = {}
    """The judged frames on which a detector call was due and was not made, by reason."""

    def to_json(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)


class Funnel:
    """Holds the counts by camera, goal, minute and outcome. Nothing else counts frames or edges."""

    def __init__(self, cells: Iterable[tuple[FunnelCell, int]] = ()) -> None:
        self._cells: Counter[FunnelCell] = Counter()
        self.merge(cells)

    def count(self, camera: str, goals: Sequence[str], origin: float, records: Iterable[Record]) -> None:
        """Counts a camera's records. Each frame counts for each of `goals`."""
        frames: Counter[tuple[int, FunnelOutcome, str]] = Counter()
        for record in records:
            minute = int((origin + record.t) // BUCKET)
            match record:
                case FramesTaken():
                    reason = record.skipped or record.dropped or record.denied or ""
                    outcome = (
                        FunnelOutcome.SKIPPED
                        if record.skipped
                        else FunnelOutcome.DROPPED
                        if record.dropped
                        else FunnelOutcome.JUDGED
                    )
                    frames[minute, outcome, str(reason)] += record.frames
                case Refused():
                    self._cells[
                        FunnelCell(camera, record.goal, minute, FunnelOutcome.REFUSED, record.reason.value)
                    ] += 1
                case Fired():
                    self._cells[
                        FunnelCell(camera, record.incident.goal, minute, FunnelOutcome.FIRED, "")
                    ] += 1
                case Departed(reason=Departure.EVICTED):
                    self.reached(camera, Bound.ENTITIES, origin + record.t)
                case EpisodeEnded() if record.episode.ending is EndReason.EVICTED:
                    self.reached(camera, Bound.EPISODES, origin + record.t)
        self.merge(
            (FunnelCell(camera, goal, *key), number) for goal in goals for key, number in frames.items()
        )

    def reached(self, camera: str, bound: Bound, epoch: float, times: int = 1) -> None:
        """Counts that a camera reached a limit."""
        self._cells[FunnelCell(camera, "", int(epoch // BUCKET), FunnelOutcome.BOUND, bound.value)] += times

    def merge(self, cells: Iterable[tuple[FunnelCell, int]]) -> None:
        for cell, number in cells:
            self._cells[cell] += number

    def cells(self) -> Iterator[tuple[FunnelCell, int]]:
        return iter(self._cells.items())

    def rows(self) -> list[FunnelRow]:
        """Returns a row for each camera and goal."""
        totals: dict[tuple[str, str], dict[FunnelOutcome, Counter[str]]] = {}
        for cell, number in sorted(self._cells.items()):
            if cell.outcome is not FunnelOutcome.BOUND:
                row = totals.setdefault(
                    (cell.camera, cell.goal), {outcome: Counter() for outcome in FunnelOutcome}
                )
                row[cell.outcome][cell.reason] += number
        return [_row(camera, goal, row) for (camera, goal), row in totals.items()]

    def bounds(self) -> dict[str, dict[str, int]]:
        """Returns how often each camera reached each limit."""
        totals: dict[str, dict[str, int]] = {}
        for cell, number in sorted(self._cells.items()):
            if cell.outcome is FunnelOutcome.BOUND:
                reached = totals.setdefault(cell.camera, {})
                reached[cell.reason] = reached.get(cell.reason, 0) + number
        return totals


def _row(camera: str, goal: str, counts: dict[FunnelOutcome, Counter[str]]) -> FunnelRow:
    skipped, dropped, refusals = (
        counts[FunnelOutcome.SKIPPED],
        counts[FunnelOutcome.DROPPED],
        counts[FunnelOutcome.REFUSED],
    )
    judged = counts[FunnelOutcome.JUDGED].total()
    gated = judged + dropped.total()
    stages = gated + skipped.total(), gated, judged, refusals.total(), counts[FunnelOutcome.FIRED].total()
    denied = {reason: number for reason, number in counts[FunnelOutcome.JUDGED].items() if reason}
    return FunnelRow(camera, goal, *stages, dict(skipped), dict(dropped), dict(refusals), denied)
