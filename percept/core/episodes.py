"""Episodes, which are periods in which a condition held for a subject, and the log that keeps them."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct, structs

from percept.common.ids import derive_id

EPSILON = 1e-6
"""Sums of frame times fall slightly short of round durations."""


class EndReason(StrEnum):
    """Why an episode was not continued."""

    OTHER_SUBJECT = "other_subject"
    CLOSED = "closed"
    GAP_EXCEEDED = "gap_exceeded"
    CONTRADICTED = "contradicted"
    RETRACTED = "retracted"
    NAMED_OTHERWISE = "named_otherwise"
    DOUBTED = "doubted"
    SUBJECT_GONE = "subject_gone"
    COMPLETED = "completed"
    RECOVERED = "recovered"
    RECONFIGURED = "reconfigured"
    SCHEDULE_OPENED = "schedule_opened"
    MODE_CHANGED = "mode_changed"
    WATCH_ENDED = "watch_ended"
    EVICTED = "evicted"


class Episode(Struct, frozen=True):
    """A period in which a goal's condition held for one subject, or for a place."""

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
    """The mutable form of an episode, which the log updates in place."""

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
        """Returns why a further frame may not continue this episode, or None if it does."""
        if subject != self.subject:
            return EndReason.OTHER_SUBJECT
        if self.ending is not None:
            return EndReason.RETRACTED if self.ending is EndReason.RETRACTED else EndReason.CLOSED
        if self.lapsed_at is not None and self.lapse >= gap - EPSILON:
            return EndReason.GAP_EXCEEDED
        return EndReason.CONTRADICTED if value != self.value else None


class EpisodeLogState(Struct, frozen=True):
    """The part of a snapshot that belongs to the log."""

    spans: tuple[EpisodeState, ...]
    opened: dict[str, int]


_Key = tuple[str, str | None]


class EpisodeLog:
    """Keeps each open episode, and the latest closed one of each condition and subject."""

    def __init__(self, scope: str = "", *, max_open: int = 8192, max_closed: int = 256) -> None:
        self.scope, self._max_open, self._max_closed = scope, max_open, max_closed
        self._open: dict[_Key, EpisodeState] = {}
        self._closed: dict[_Key, EpisodeState] = {}
        self._definitions: dict[str, str] = {}
        self._opened: dict[str, int] = {}
        self._changes: list[EpisodeOpened | EpisodeEnded] = []

    def define(self, condition: str, definition: str) -> None:
        """Makes the ids of a condition's episodes depend on its definition, and not just on its name."""
        self._definitions[condition] = definition

    def hold(
        self, condition: str, subject: str | None, t: float, value: str = "yes", *, since: float | None = None
    ) -> EpisodeState:
        """Notes that the condition holds at `t`. That extends its episode, or opens one as of `since`."""
        state = self._open.get((condition, subject))
        if state is not None:
            state.lapsed_at, state.lapse = None, 0.0
            refusal = state.refusal(subject, value, 0.0)
            if refusal is None:
                state.last_held = t
                return state
            self.end(condition, subject, t, refusal)
        if len(self._open) >= self._max_open:
            stalest = min(self._open.values(), key=lambda other: other.last_held)
            self.end(stalest.condition, stalest.subject, t, EndReason.EVICTED)
        number = self._opened[condition] = self._opened.get(condition, 0) + 1
        began = t if since is None else since
        name = derive_id(
            "ep", self.scope, self._definitions.get(condition, condition), subject, number, began
        )
        state = self._open[condition, subject] = EpisodeState(name, condition, subject, value, began, t)
        self._changes.append(EpisodeOpened(t, state.episode()))
        return state

    def lapse(self, condition: str, subject: str | None, t: float, gap: float) -> EpisodeState | None:
        """Notes that the condition is seen not to hold at `t`. Returns the episode if this ends it."""
        state = self._open.get((condition, subject))
        if state is None:
            return None
        if state.lapsed_at is None:
            state.lapsed_at = t
        state.lapse = t - state.lapsed_at
        refusal = state.refusal(subject, state.value, gap)
        return self.end(condition, subject, t, refusal) if refusal else None

    def end(self, condition: str, subject: str | None, t: float, reason: EndReason) -> EpisodeState | None:
        """Closes the episode, if one is open, and returns it."""
        key = condition, subject
        state = self._open.pop(key, None)
        if state is not None:
            state.ending = reason
            self._closed.pop(key, None)
            self._closed[key] = state
            if len(self._closed) > self._max_closed:
                del self._closed[next(iter(self._closed))]
            self._changes.append(EpisodeEnded(t, state.episode()))
        return state

    def ongoing(self, condition: str, subject: str | None) -> EpisodeState | None:
        """Returns the open episode, if there is one."""
        return self._open.get((condition, subject))

    def how_long(self, condition: str, subject: str | None) -> float | None:
        """Returns the length of the open episode, else of the latest, or None if none is kept."""
        state = self._latest(condition, subject)
        return None if state is None else state.last_held - state.began

    def how_long_since(self, condition: str, subject: str | None, now: float) -> float | None:
        """Returns the time since the condition last held, or None if no episode of it is kept."""
        state = self._latest(condition, subject)
        return None if state is None else now - state.last_held

    def open_spans(self) -> list[EpisodeState]:
        return list(self._open.values())

    def drain(self) -> list[EpisodeOpened | EpisodeEnded]:
        """Returns the openings and endings since the last call. Extending an episode is neither."""
        changes, self._changes = self._changes, []
        return changes

    def snapshot(self) -> EpisodeLogState:
        spans = (*self._closed.values(), *self._open.values())
        return EpisodeLogState(tuple(structs.replace(state) for state in spans), dict(self._opened))

    def restore(self, saved: EpisodeLogState) -> None:
        self._opened = dict(saved.opened)
        for state in saved.spans:
            (self._closed if state.ending else self._open)[state.condition, state.subject] = structs.replace(
                state
            )

    def _latest(self, condition: str, subject: str | None) -> EpisodeState | None:
        return self._open.get((condition, subject)) or self._closed.get((condition, subject))
