"""The caps on calls, tokens and spending, and the count of each."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import astuple

from percept.errors import PerceptError
from percept.store.site import Site

if TYPE_CHECKING:
    from percept.config.judge import JudgeConfig
    from percept.store.state import State

BURST = 0.25
"""The share of a cap that may go at once. The rest comes evenly, so a rush is not followed by blindness."""
FIRST_GUESS = 1000, 20
"""Tokens in and out, until a call has been counted."""
DAYS_KEPT = 400
_log = logging.getLogger("percept.judge")


class Usage(Struct, frozen=True):
    calls: int = 0
    failed: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    spend: float = 0.0

    def __add__(self, other: Usage) -> Usage:
        return Usage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass
class _Cap:
    """A leaky bucket, sized so that its burst and one period's leak add up to the limit."""

    limit: float
    period: float
    usual: float
    """What the next call is expected to take."""
    used: float = 0.0
    at: float = 0.0

    @property
    def _burst(self) -> float:
        return max(self.limit * BURST, self.usual)

    @property
    def _rate(self) -> float:
        return (self.limit - self._burst + self.usual) / self.period

    def wait(self, now: float) -> float:
        self.used, self.at = max(self.used - max(now - self.at, 0.0) * self._rate, 0.0), now
        excess = self.used + self.usual - self._burst
        return excess / self._rate if excess > self.limit * 1e-12 else 0.0


class Budget:
    """Thread-safe. A call is charged what is usual before it is made, and the difference after."""

    def __init__(self, config: JudgeConfig, state: State | None, clock: Callable[[], float]) -> None:
        self._clock, self._site = clock, Site(state) if state else None
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._caps = {"per_hour": _Cap(config.per_hour, 3600.0, 1.0)}
        if config.tokens_per_day:
            self._caps["tokens_per_day"] = _Cap(config.tokens_per_day, 86400.0, sum(FIRST_GUESS))
        if config.spend_per_day:
            self._caps["spend_per_day"] = _Cap(config.spend_per_day, 86400.0, config.cost(*FIRST_GUESS))
        self.total = Usage()
        self._unsaved = Usage()
        self._has_warned = False
        self._load()

    def wait(self) -> tuple[float, str]:
        """The seconds until a call fits, and the key of the cap that holds it back longest."""
        with self._lock:
            return self._wait()

    def reserve(self) -> dict[str, float] | None:
        """What was charged, for `settle`, or None if no call fits now."""
        with self._lock:
            if self._wait()[0]:
                return None
            for cap in self._caps.values():
                cap.used += cap.usual
            return {key: cap.usual for key, cap in self._caps.items()}

    def settle(self, charged: dict[str, float], usage: Usage) -> None:
        tokens = usage.input_tokens + usage.output_tokens
        taken = {"per_hour": 1.0, "tokens_per_day": tokens, "spend_per_day": usage.spend}
        with self._saving:
            with self._lock:
                for key, cap in self._caps.items():
                    cap.used = max(cap.used + taken[key] - charged[key], 0.0)
                    cap.usual = taken[key] or cap.usual
                self.total += usage
                rows = [(key, cap.used, cap.at, cap.usual) for key, cap in self._caps.items()]
            self._unsaved += usage
            self._save(rows)

    def _wait(self) -> tuple[float, str]:
        now = self._clock()
        return max((cap.wait(now), key) for key, cap in self._caps.items())

    def _load(self) -> None:
        if self._site is None or not self._site.path.exists():
            return
        try:
            with self._site.reading() as db:
                for key, used, at, usual in db.execute("SELECT cap, used, at, usual FROM judge_caps"):
                    if cap := self._caps.get(key):
                        # A cap that was lowered since must not be paid off for days.
                        cap.used, cap.at, cap.usual = min(used, max(cap.limit, usual)), at, usual
        except PerceptError as error:
            self._warn(error)

    def _save(self, rows: list[tuple[str, float, float, float]]) -> None:
        if self._site is None:
            return
        try:
            with self._site.writing() as db:
                db.executemany("INSERT OR REPLACE INTO judge_caps VALUES (?, ?, ?, ?)", rows)
                db.execute(
                    """INSERT INTO judge_days VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (day) DO UPDATE SET
                    calls = calls + ?2, failed = failed + ?3, input_tokens = input_tokens + ?4,
                    output_tokens = output_tokens + ?5, spend = spend + ?6""",
                    (day_of(self._clock()), *astuple(self._unsaved)),
                )
                newest = "SELECT day FROM judge_days ORDER BY day DESC LIMIT ?"
                db.execute(f"DELETE FROM judge_days WHERE day NOT IN ({newest})", (DAYS_KEPT,))
        except PerceptError as error:
            self._warn(error)
        else:
            self._unsaved, self._has_warned = Usage(), False

    def _warn(self, error: PerceptError) -> None:
        if not self._has_warned:
            _log.warning("The judge's caps hold, but would not survive a restart: %s", error)
        self._has_warned = True


def day_of(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def usage_by_day(state: State) -> dict[str, Usage]:
    """By UTC date, oldest first."""
    with Site(state).reading() as db:
        return {day: Usage(*rest) for day, *rest in db.execute("SELECT * FROM judge_days ORDER BY day")}
