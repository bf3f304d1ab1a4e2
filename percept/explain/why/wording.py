"""The record of one possible answer, and the phrases that all answers share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from percept.common.times import format_offset, local_datetime
from percept.common.units import format_duration
from percept.explain.why.activity import EpisodeOutcome, GoalActivity, ObservedEntity
from percept.explain.why.explanation import Cause

MAX_NAMED = 4
"""How many entities, episodes or intervals an answer lists."""


class Diagnosis(NamedTuple):
    """One possible answer. The best becomes the explanation, and the next few are mentioned after it."""

    reason: Cause
    clause: str
    """The text that follows a word such as `Silent:`."""
    setting: str | None = None
    advice: str | None = None
    observed: ObservedEntity | None = None
    outcome: EpisodeOutcome | None = None


def format_t(activity: GoalActivity, t: float) -> str:
    """Writes a time on the source's clock as a position in its recording, or as the site's time of day."""
    if activity.recorded:
        return format_offset(t)
    return f"{local_datetime(activity.origin + t, activity.tz):%H:%M:%S}"


def lasting(seconds: float) -> str:
    return format_duration(round(max(seconds, 0.0), 1))


def frames(number: int) -> str:
    return f"{number:,} frame{'' if number == 1 else 's'}"


def listed(items: Sequence[str], word: str = "and") -> str:
    if len(items) > MAX_NAMED:
        items = [*items[: MAX_NAMED - 1], f"{len(items) - MAX_NAMED + 1} more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {word} {items[-1]}"


def place(activity: GoalActivity) -> str:
    return f"zone '{activity.plan.zone}'" if activity.plan and activity.plan.zone else "the picture"


def goal_key(activity: GoalActivity, key: str) -> str:
    return f"goals.{activity.goal}.{key}"


def camera_key(activity: GoalActivity, key: str) -> str:
    return f"cameras.{activity.camera}.{key}"
