"""The doctor's findings, and the report that holds them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import msgspec

from percept.common.errors import PerceptError
from percept.common.times import rfc3339
from percept.core.funnel import Funnel
from percept.delivery.report import OutboxReport
from percept.store.history import BlindInterval


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"
    """Something is broken now."""


class Topic(StrEnum):
    """What a finding is about. The report lists the topics in this order."""

    CONFIG = "config"
    SOURCE = "source"
    SNAPSHOT = "snapshot"
    MODEL = "model"
    JUDGE = "judge"
    LOAD = "load"
    DISK = "disk"
    DATABASE = "database"
    EVIDENCE = "evidence"
    MEMORY = "memory"
    CLOCK = "clock"
    WATCH = "watch"
    CAMERA = "camera"
    BLIND = "blind"
    LIMIT = "limit"
    GOAL = "goal"
    DELIVERY = "delivery"


class Finding(msgspec.Struct, frozen=True):
    level: Level
    topic: Topic
    subject: str | None
    """A camera, a model, a channel, or `camera/goal`."""
    message: str
    advice: str | None = None
    details: dict[str, Any] = {}
    """The figures behind the message."""


def fault_from(topic: Topic, subject: str | None, error: PerceptError, advice: str) -> Finding:
    """Turns an error into a fault. `advice` is used if the error has no hint."""
    message = f"{error.file}: {error.message}" if error.file else error.message
    return Finding(Level.FAULT, topic, subject, redact(message), redact(error.hint or advice))


def redact(text: str) -> str:
    """Hides the password in an address that was mistaken for a path, and so was not redacted earlier."""
    return re.sub(r"[^\s/:]+:(?!/)\S*@", "***@", text)


def format_counts(counts: Mapping[Any, int]) -> str:
    """Lists the names with their counts, the largest first."""
    return ", ".join(f"{name} {number:,}" for name, number in sorted(counts.items(), key=lambda it: -it[1]))


@dataclass
class DoctorReport:
    findings: list[Finding] = field(default_factory=list)
    funnel: Funnel = field(default_factory=Funnel)
    blind: list[BlindInterval] = field(default_factory=list)
    """The latest intervals."""
    outbox: OutboxReport | None = None

    @property
    def status(self) -> int:
        """The exit status of `percept doctor`."""
        faults = {finding.topic for finding in self.findings if finding.level is Level.FAULT}
        return 2 if Topic.CONFIG in faults else 1 if faults else 0

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.status == 0,
            "findings": msgspec.to_builtins(self.findings),
            "funnel": [row.to_json() for row in self.funnel.rows()],
            "bounds": self.funnel.bounds(),
            "blind": [
                {
                    "camera": it.camera,
                    "since": rfc3339(it.since),
                    "until": rfc3339(it.until),
                    "cause": it.cause,
                }
                for it in self.blind
            ],
            "outbox": self.outbox and self.outbox.to_json(),
        }
