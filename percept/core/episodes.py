"""The EpisodeLog: spans over which a condition held for a subject."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct, structs

from percept.common.ids import derive_id

EPSILON = 1e-6
"""Sums of frame times fall a hair short of round durations."""


class EndReason(StrEnum):
    """Why an episode was not continued."""

    OTHER_SUBJECT = "other_subject"
    CLOSED = "closed"
    GAP_EXCEEDED = "gap_exceeded"
    CONTRADICTED = "contradicted"
    RETRACTED = "retracted"
    DOUBTED = "doubted"
    SUBJECT_GONE = "subject_gone"
    COMPLETED = "completed"
    RECOVERED = "recovered"
    RECONFIGURED = "reconfigured"
    SCHEDULE_OPENED = "schedule_opened"
    WATCH_ENDED = "watch_ended"
    EVICTED = "evicted"


class Episode(Struct, frozen=True):
    id: str
    condition: str
    subject: str | None
    """None for a condition of a place."""
    value: str
    began: float
    last_held: float
    ending: EndReason | None = None
    """None while it is open."""

    @property
    def duration(self) -> float:
        return self.last_held - self.began


class EpisodeOpened(Struct, frozen=True, tag="EpisodeOpened"):
    t: float
    episode: Episode


class EpisodeEnded(Struct, frozen=True, tag="EpisodeEnded"):
    t: float
    episode: Episode


class EpisodeState(Struct):
    """An episode as it grows."""

    id: str
    condition: str
    subject: str | None
    value: str
    began: float
    last_held: float
    lapsed_at: float | None = None
    """When it was first seen not to hold, since it last held."""
    lapse: float = 0.0
    """How long it has been seen not to hold. Time in which nobody could tell adds nothing by itself."""
    ending: EndReason | None = None

    def episode(self) -> Episode:
        return Episode(
            self.id, self.condition, self.subject, self.value, self.began, self.last_held, self.ending
        )

    def refusal(self, subject: str | None, value: str, gap: float) -> EndReason | None:
        """Why a sighting may not continue this episode, or None if it does."""
        if subject != self.subject:
            return EndReason.OTHER_SUBJECT
        if self.ending is not None:
            return EndReason.RETRACTED if self.ending is EndReason.RETRACTED else EndReason.CLOSED
        if self.lapsed_at is not None and self.lapse >= gap - EPSILON:
            return EndReason.GAP_EXCEEDED
        return EndReason.CONTRADICTED if value != self.value else None


class EpisodeLogState(Struct, frozen=True):
    spans: tuple[EpisodeState, ...]
    opened: dict[str, int]


_Key = tuple[str, str | None]


class EpisodeLog:
    """Keeps each open episode, and the latest closed one of each condition and subject."""

    def __init__(self, scope: str = "", *, max_open: int = 8192, max_closed: int = 256) -> None:
        self._scope, self._max_open, self._max_closed = scope, max_open, max_closed
        self._open: dict[_Key, EpisodeState] = {}
        self._closed: dict[_Key, EpisodeState] = {}
        self._definitions: dict[str, str] = {}
        self._opened: dict[str, int] = {}
        self._changes: list[EpisodeOpened | EpisodeEnded] = []

    def define(self, condition: str, definition: str) -> None:
        """Make the ids of a condition's episodes depend on what it means, and not just on its name."""
        self._definitions[condition] = definition

    def hold(
        self, condition: str, subject: str | None, t: float, value: str = "yes", *, since: float | None = None
    ) -> EpisodeState:
        """The condition holds at `t`. That extends its episode, or opens one that began at `since`."""
        span = self._open.get((condition, subject))
        if span is not None:
            span.lapsed_at, span.lapse = None, 0.0
            refusal = span.refusal(subject, value, 0.0)
            if refusal is None:
                span.last_held = t
                return span
            self.end(condition, subject, t, refusal)
        if len(self._open) >= self._max_open:
            stalest = min(self._open.values(), key=lambda other: other.last_held)
            self.end(stalest.condition, stalest.subject, t, EndReason.EVICTED)
        number = self._opened[condition] = self._opened.get(condition, 0) + 1
        began = t if since is None else since
        name = derive_id(
            "ep", self._scope, self._definitions.get(condition, condition), subject, number, began
        )
        span = self._open[condition, subject] = EpisodeState(name, condition, subject, value, began, t)
        self._changes.append(EpisodeOpened(t, span.episode()))
        return span

    def lapse(self, condition: str, subject: str | None, t: float, gap: float) -> EpisodeState | None:
        """The condition is seen not to hold at `t`. Returns the episode if this ends it."""
        span = self._open.get((condition, subject))
        if span is None:
            return None
        if span.lapsed_at is None:
            span.lapsed_at = t
        span.lapse = t - span.lapsed_at
        refusal = span.refusal(subject, span.value, gap)
        return self.end(condition, subject, t, refusal) if refusal else None

    def end(self, condition: str, subject: str | None, t: float, reason: EndReason) -> EpisodeState | None:
        """Close the episode, if one is open, and return it."""
        key = condition, subject
        span = self._open.pop(key, None)
        if span is not None:
            span.ending = reason
            self._closed.pop(key, None)
            self._closed[key] = span
            if len(self._closed) > self._max_closed:
                del self._closed[next(iter(self._closed))]
            self._changes.append(EpisodeEnded(t, span.episode()))
        return span

    def ongoing(self, condition: str, subject: str | None) -> EpisodeState | None:
        """Is it still going? The open episode, if so."""
        return self._open.get((condition, subject))

    def how_long(self, condition: str, subject: str | None) -> float | None:
        """The length of the open episode, else of the latest. None if none is remembered."""
        span = self._latest(condition, subject)
        return None if span is None else span.last_held - span.began

    def how_long_since(self, condition: str, subject: str | None, now: float) -> float | None:
        """The time since the condition last held. None if it is not remembered to have."""
        span = self._latest(condition, subject)
        return None if span is None else now - span.last_held

    def open_spans(self) -> list[EpisodeState]:
        return list(self._open.values())

    def drain(self) -> list[EpisodeOpened | EpisodeEnded]:
        """The openings and endings since the last call. Extending an episode is neither."""
        changes, self._changes = self._changes, []
        return changes

    def snapshot(self) -> EpisodeLogState:
        spans = (*self._closed.values(), *self._open.values())
        return EpisodeLogState(tuple(structs.replace(span) for span in spans), dict(self._opened))

    def restore(self, state: EpisodeLogState) -> None:
        self._opened = dict(state.opened)
        for span in state.spans:
            (self._closed if span.ending else self._open)[span.condition, span.subject] = structs.replace(
                span
            )

    def _latest(self, condition: str, subject: str | None) -> EpisodeState | None:
        return self._open.get((condition, subject)) or self._closed.get((condition, subject))
