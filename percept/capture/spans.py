"""Decides which stretch of time the clip and the best view of an episode cover."""

from __future__ import annotations

import math
from dataclasses import dataclass

LOOK_BACK = 10.0
"""An episode may open as of this many seconds ago, and still have footage from before its start."""
SETTLE = 1.0
"""A span is complete this many seconds after its end, since frames are not coded in the order shown."""
_LONGEST_WAIT = 300.0
"""The most seconds that footage is held for an edge that waits for a verdict."""


@dataclass(frozen=True, slots=True)
class Span:
    """The time from `start` to `end` of an episode that fired at `event`."""

    episode: str
    start: float
    event: float
    end: float


@dataclass(slots=True)
class _Fired:
    began: float
    event: float
    last_held: float = math.inf
    """Infinite while the episode is open."""


class EpisodeSpans:
    """Follows each episode that fired from `before` its start to `after` its end, for `longest` at most."""

    def __init__(self, before: float, after: float, longest: float) -> None:
        scale = min(longest / (before + after), 1.0) if before + after else 1.0
        self.before, self._after, self._longest = before * scale, after * scale, longest
        self._fired: dict[str, _Fired] = {}
        self._may_fire: dict[str, tuple[float, float]] = {}
        """Where the span of each would start, and until when that holds."""

    def opened(self, episode: str, began: float) -> None:
        self._may_fire[episode] = began - self.before, began - self.before + self._longest

    def waits(self, episode: str, began: float, event: float) -> None:
        """Notes an edge that may fire later, as of `event`."""
        self._may_fire[episode] = self._span(episode, _Fired(began, event)).start, event + _LONGEST_WAIT

    def fired(self, episode: str, began: float | None, event: float) -> None:
        """Follows the episode until `ended` is called. Without `began`, it is only this instant."""
        self._may_fire.pop(episode, None)
        self._fired[episode] = _Fired(event, event, event) if began is None else _Fired(began, event)

    def ended(self, episode: str, last_held: float) -> None:
        self._may_fire.pop(episode, None)
        if fired := self._fired.get(episode):
            fired.last_held = min(fired.last_held, last_held)

    def follows(self, episode: str) -> bool:
        return episode in self._fired

    def following(self) -> list[Span]:
        """Returns the spans that are not complete. That of an open episode may yet get shorter."""
        return [self._span(episode, fired) for episode, fired in self._fired.items()]

    def take(self, span: Span) -> None:
        """Stops following the span's episode."""
        del self._fired[span.episode]

    def earliest_start(self, t: float) -> float:
        """Returns the earliest time that a span can still need."""
        self._may_fire = {episode: hold for episode, hold in self._may_fire.items() if hold[1] >= t}
        starts = [start for start, _ in self._may_fire.values()] + [span.start for span in self.following()]
        return min([t - LOOK_BACK - self.before, *starts])

    def _span(self, episode: str, fired: _Fired) -> Span:
        event = fired.event
        start = min(fired.began, event) - self.before
        if event + self._after - start > self._longest:
            # The start is out of reach, so the span shows what made it fire. That may be the episode's end.
            start = max(min(event, fired.last_held) - self.before, event + self._after - self._longest)
        end = min(max(event, fired.last_held) + self._after, start + self._longest)
        return Span(episode, start, event, end)
