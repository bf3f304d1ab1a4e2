"""Enforces the judge's caps on calls, tokens and spending, and keeps the count of each."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import astuple

from percept.common.errors import PerceptError
from percept.store.site import SiteDatabase

if TYPE_CHECKING:
    from sqlite3 import Connection

    from percept.config.judge import JudgeConfig
    from percept.store.state import State

BURST = 0.25
"""The share of a cap that may be used at once. The rest comes evenly, so calls never stop for long."""
FIRST_GUESS = 1000, 20
"""The input and output tokens that a call is expected to take, until one has been counted."""
DAYS_KEPT = 400
_log = logging.getLogger("percept.judge")


class JudgeUsage(Struct, frozen=True):
    """The sums over some calls to the judge."""

    calls: int = 0
    failed: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    spend: float = 0.0

    def __add__(self, other: JudgeUsage) -> JudgeUsage:
        return JudgeUsage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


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

    def leak(self, now: float) -> None:
        self.used, self.at = max(self.used - max(now - self.at, 0.0) * self._rate, 0.0), now

    def wait(self, now: float) -> float:
        self.leak(now)
        excess = self.used + self.usual - self._burst
        return excess / self._rate if excess > self.limit * 1e-12 else 0.0


class JudgeBudget:
    """The caps of one judge. It is thread-safe, and with a `state` it outlasts a restart.

    A call is charged the usual amount before it is made, and the difference after.
    """

    def __init__(self, config: JudgeConfig, state: State | None, clock: Callable[[], float]) -> None:
        self._clock, self._site = clock, SiteDatabase(state) if state else None
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._caps = {"per_hour": _Cap(config.per_hour, 3600.0, 1.0)}
        if config.tokens_per_day:
            self._caps["tokens_per_day"] = _Cap(config.tokens_per_day, 86400.0, sum(FIRST_GUESS))
        if config.spend_per_day:
            self._caps["spend_per_day"] = _Cap(config.spend_per_day, 86400.0, config.cost(*FIRST_GUESS))
        self.total = JudgeUsage()
        self._unsaved = JudgeUsage()
        self._has_warned = False
        self._load()

    def wait(self) -> tuple[float, str]:
        """Returns the seconds until a call fits, and the key of the cap that holds it back longest."""
        with self._lock:
            return self._wait()

    def reserve(self) -> dict[str, float] | None:
        """Charges a call and returns the amounts, for `settle`. It returns None if no call fits yet."""
        with self._lock:
            if self._wait()[0]:
                return None
            for cap in self._caps.values():
                cap.used += cap.usual
            return {key: cap.usual for key, cap in self._caps.items()}

    def settle(self, charged: dict[str, float], usage: JudgeUsage) -> None:
        """Corrects what `reserve` charged to what the call took, and stores the counts."""
        with self._lock:
            for key, cap in self._caps.items():
                taken = 1.0 if key == "per_hour" else _taken(key, usage)
                cap.used, cap.usual = max(cap.used + taken - charged[key], 0.0), taken or cap.usual
            self.total += usage
        if self._site is None:
            return
        with self._saving:
            self._unsaved += usage
            try:
                with self._site.writing() as db:
                    self._save(db, self._unsaved)
            except PerceptError as error:
                self._warn(error)
            else:
                self._unsaved, self._has_warned = JudgeUsage(), False

    def _wait(self) -> tuple[float, str]:
        now = self._clock()
        return max((cap.wait(now), key) for key, cap in self._caps.items())

    def _stored(self, db: Connection, key: str) -> _Cap:
        """Returns the cap as it is stored. One whose limit was changed starts afresh."""
        cap = self._caps[key]
        row = db.execute(
            "SELECT usual, used, at FROM judge_caps WHERE cap = ?", (_stored_name(key, cap),)
        ).fetchone()
        return _Cap(cap.limit, cap.period, *(row or (cap.usual,)))

    def _load(self) -> None:
        if self._site is None or not self._site.path.exists():
            return
        try:
            with self._site.reading() as db:
                self._caps = {key: self._stored(db, key) for key in self._caps}
        except PerceptError as error:
            self._warn(error)

    def _save(self, db: Connection, usage: JudgeUsage) -> None:
        """Adds to the stored counts and reads them back, so that budgets on one state share their caps."""
        now = self._clock()
        db.execute(
            """INSERT INTO judge_days VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (day) DO UPDATE SET
            calls = calls + ?2, failed = failed + ?3, input_tokens = input_tokens + ?4,
            output_tokens = output_tokens + ?5, spend = spend + ?6""",
            (day_of(now), *astuple(usage)),
        )
        for key, cap in self._caps.items():
            stored = self._stored(db, key)
            stored.leak(now)
            used = stored.used + _taken(key, usage)
            row = _stored_name(key, cap), used, now, cap.usual
            db.execute("INSERT OR REPLACE INTO judge_caps VALUES (?, ?, ?, ?)", row)
            with self._lock:
                cap.leak(self._clock())
                cap.used = max(cap.used, used)
        oldest = now - DAYS_KEPT * 86400
        db.execute("DELETE FROM judge_days WHERE day < ?", (day_of(oldest),))
        db.execute("DELETE FROM judge_caps WHERE at < ?", (oldest,))

    def _warn(self, error: PerceptError) -> None:
        if not self._has_warned:
            _log.warning("The judge's caps hold, but would not survive a restart: %s", error)
        self._has_warned = True


def _taken(key: str, usage: JudgeUsage) -> float:
    tokens = usage.input_tokens + usage.output_tokens
    return {"per_hour": usage.calls, "tokens_per_day": tokens, "spend_per_day": usage.spend}[key]


def _stored_name(key: str, cap: _Cap) -> str:
    return f"{key} {cap.limit:g}"


def day_of(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def usage_by_day(state: State) -> dict[str, JudgeUsage]:
    """Returns the usage by UTC date, oldest first."""
    with SiteDatabase(state).reading() as db:
        return {day: JudgeUsage(*rest) for day, *rest in db.execute("SELECT * FROM judge_days ORDER BY day")}
