"""Decides whether one outgoing draft may go."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from msgspec import Struct

from percept.memory.language.assertions import assertions_in

FRESH_FOR = 30.0
"""The seconds for which a read of the memory counts as recent."""
MAX_STOPS = 8
MAX_QUOTED = 3
LONGEST_QUOTE = 200


class GuardReason(StrEnum):
    """Why a draft was allowed or stopped."""

    NO_ASSERTION = "no_assertion"
    RECENT_READ = "recent_read"
    LIMIT_REACHED = "limit_reached"
    MUST_SEARCH = "must_search"


class GuardDecision(Struct, frozen=True):
    """The decision on a draft, with the sentences in it that state facts."""

    reason: GuardReason
    assertions: tuple[str, ...]

    @property
    def allowed(self) -> bool:
        return self.reason is not GuardReason.MUST_SEARCH

    @property
    def instruction(self) -> str:
        """What to tell the agent. It is empty where the draft may go."""
        if self.allowed:
            return ""
        quoted = " ".join(f'"{text[:LONGEST_QUOTE]}"' for text in self.assertions[:MAX_QUOTED])
        more = len(self.assertions) - MAX_QUOTED
        return (
            f"This states facts, and Percept's memory was not read in the last {FRESH_FOR:g} s: {quoted}"
            f"{f' and {more} more.' if more > 0 else ''} Search it first (the tools recall, search or check,"
            " or `percept memory search`). Then answer from what it holds, and say what it does not know."
        )


@dataclass
class RecallGuard:
    """Guards one conversation. Tell it of each read of the memory, and show it each draft."""

    clock: Callable[[], float] = time.time
    last_read: float | None = None
    stops: int = 0

    def note_read(self) -> None:
        """Records that the memory has just been read."""
        self.last_read = self.clock()

    def review(self, draft: str) -> GuardDecision:
        """Decides on a draft, and counts a stop."""
        return self.decide(tuple(assertions_in(draft)))

    def decide(self, assertions: tuple[str, ...]) -> GuardDecision:
        """Decides on a draft whose statements of fact have already been found."""
        if not assertions:
            return GuardDecision(GuardReason.NO_ASSERTION, ())
        # A read far in the future means that the clock was set back, so it does not count.
        if self.last_read is not None and abs(self.clock() - self.last_read) <= FRESH_FOR:
            return GuardDecision(GuardReason.RECENT_READ, assertions)
        if self.stops >= MAX_STOPS:
            return GuardDecision(GuardReason.LIMIT_REACHED, assertions)
        self.stops += 1
        return GuardDecision(GuardReason.MUST_SEARCH, assertions)
