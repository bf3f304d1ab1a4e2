"""Small turns of phrase."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from percept.common.units import format_duration
from percept.explain.why.activity import EpisodeOutcome, GoalActivity, ObservedEntity
from percept.explain.why.explanation import Cause

MAX_NAMED = 4


class Diagnosis(NamedTuple):
    """One possible answer."""

    reason: Cause
    clause: str
    """It follows a word such as `Silent:`."""
    setting: str | None = None
    advice: str | None = None
    observed: ObservedEntity | None = None
    case: EpisodeOutcome | None = None


def on_recording(t: float) -> str:
    minutes, tenths = divmod(round(max(t, 0.0) * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"


def time_of_day(epoch: float) -> str:
    return datetime.fromtimestamp(epoch).strftime("%H:%M:%S")


def clock(activity: GoalActivity, t: float) -> str:
    """A time on the source's clock, as its user would read it."""
    return on_recording(t) if activity.recorded else time_of_day(activity.origin + t)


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
