"""The `attention` section: how much people are told at once, and when they are left alone."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, ClassVar

from pydantic import BeforeValidator

from percept.config.hours import Periods
from percept.config.section import Section
from percept.config.values import AboveZero, Duration, Rate, choice


class Priority(StrEnum):
    LOW = "low"
    """Gets through only while less than half of the overall rate is used."""
    NORMAL = "normal"
    HIGH = "high"
    """Passes the overall rate and the overall quiet hours."""
    CRITICAL = "critical"
    """Also passes while snoozed or disarmed."""


PriorityValue = Annotated[Priority, BeforeValidator(choice(Priority))]


class AttentionConfig(Section):
    hints: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("rate", "limit", "max"), "Did you mean 'per_minute'?"),
        **dict.fromkeys(("goals", "priority"), "A goal takes 'priority', 'per_minute' and 'quiet_hours'"),
    }

    per_minute: Rate | None = None
    quiet_hours: Periods = ()
    digest_after: Annotated[Duration, AboveZero] = 60.0
    health_priority: PriorityValue = Priority.NORMAL
