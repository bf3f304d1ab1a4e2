"""The gate, which turns a goal's yes, no and unknown answers into rising edges."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct, field

from percept.core.episodes import EPSILON


class Answer(StrEnum):
    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


class Verdict(Struct, frozen=True):
    """An incident's answer, with its confidence and its reason in words."""

    answer: Answer
    confidence: float
    reason: str


class Refusal(StrEnum):
    """Why a candidate edge did not fire."""

    TOO_BRIEF = "too_brief"
    TOO_SMALL = "too_small"
    LOW_SCORE = "low_score"
    WRONG_DIRECTION = "wrong_direction"
    WRONG_COMPANY = "wrong_company"
    ATTENDED = "attended"
    LOST_TRACK = "lost_track"
    SILENCED = "silenced"
    SILENCED_LOOKALIKE = "silenced_lookalike"
    FALSE_ALARM = "marked_false_alarm"
    OFF_SCHEDULE = "off_schedule"
    WRONG_MODE = "wrong_mode"
    COOLDOWN = "cooldown"
    JUDGED_NO = "judged_no"
    UNCONFIRMED = "unconfirmed"
    UNSURE_LABEL = "unsure_label"
    ALREADY_THERE = "already_there"
    UNNAMED = "unnamed"


GOAL_OFF = Refusal.WRONG_MODE, Refusal.OFF_SCHEDULE
"""Refusals of a candidate that passed everything else. No other setting would have let the goal fire."""


class Gate(Struct):
    """One goal's gate. Subjects are entities' symbols, or "" for a goal about a place."""

    risen: dict[str, bool] = {}
    held_back: dict[str, Refusal] = field(name="doubts", default_factory=dict)
    """What holds each candidate back. It is refused for that if it turns to no without having risen."""
    last_fired: float | None = None
    marked: list[str] = []
    """The subjects that were refused as false alarms. Each gets a new episode if it stops being one."""

    def rises(self, subject: str) -> bool:
        """Takes a yes, and returns True if that is a rising edge."""
        if subject in self.risen:
            return False
        self.risen[subject] = True
        self.held_back.pop(subject, None)
        return True

    def hold_back(self, subject: str, reason: Refusal) -> None:
        """Takes an unknown, which neither fires nor re-arms."""
        if subject not in self.risen:
            self.held_back[subject] = reason

    def rearm(self, subject: str) -> Refusal | None:
        """Takes a no, and returns the refusal of a candidate that never rose."""
        self.risen.pop(subject, None)
        return self.held_back.pop(subject, None)

    def cooling(self, t: float, cooldown: float) -> bool:
        """Whether the goal last fired less than `cooldown` ago."""
        return self.last_fired is not None and t - self.last_fired < cooldown - EPSILON
