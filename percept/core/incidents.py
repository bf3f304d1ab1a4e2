"""The Incident, which records that a goal fired, and how people are told that one is unusual."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import msgspec

from percept.common.geometry import Box
from percept.core.gate import Verdict
from percept.core.questions import UnknownReason


class Incident(msgspec.Struct, frozen=True):
    """One rising edge that fired. Its fields are public, in Python and in JSON."""

    id: str
    camera: str
    goal: str
    subject: str | None
    """The entity's symbol. This, `label` and `box` are None for a goal about a place."""
    label: str | None
    t: float
    """When it fired, in seconds on the source's clock."""
    at: str
    """The same moment in UTC, as RFC 3339."""
    box: Box | None
    episode: str
    verdict: Verdict
    evidence: tuple[str, ...] = ()
    """Handles: a picture and a crop, or the entity's path where the source has no pixels."""
    appearance: str | None = None
    """The subject's appearance, such as `look-2`. Look-alikes share it; `subject` is never shared."""
    appearance_confidence: float | None = None
    resumes: str | None = None
    """The lost entity that the subject may be, where continuity was broken."""
    unconfirmed: UnknownReason | None = None
    """Why the judge gave no answer to the goal's `confirm`, where it was let through without one."""
    zone: str | None = None
    """The zone that its goal watches."""
    surprise: float | None = None
    """How unusual it is for its camera, from 0 up. A watch adds it, from the camera's past."""
    recording: str | None = None
    """The file that it is in, where its camera's source is a folder or a glob."""
    recording_t: float | None = None
    """The seconds into that file, if it is a video whose folder is joined. `t` counts from the first file."""
    visit: str | None = None
    """Shared by the incidents of one subject, and of whoever is taken for it on the site's other cameras."""
    visit_confidence: float | None = None
    """How sure it is that the subject continues that visit. None where it began the visit."""
    looks_like: str | None = None
    """The claim that the subject was near to, though not near enough to be silenced."""
    headline: str | None = None
    """What happened, in a sentence for people. Incidents of release 0.1.0 have none."""

    @property
    def epoch(self) -> float:
        return datetime.fromisoformat(self.at).timestamp()

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return document


UNUSUAL = 1.0
"""The surprise from which an episode is called unusual."""
UNUSUAL_REMARK = "unusual for this camera"


def surprise_remark(surprise: object) -> str | None:
    """Returns a remark if the surprise is high. A fact's details or a queued message may hold no number."""
    return UNUSUAL_REMARK if isinstance(surprise, int | float) and surprise >= UNUSUAL else None


def surprise_field(surprise: object) -> dict[str, str]:
    """Returns the remark as a field to add to a JSON document, or no field."""
    return {"unusual": UNUSUAL_REMARK} if surprise_remark(surprise) else {}
