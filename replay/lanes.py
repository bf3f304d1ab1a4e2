"""The parts of a timeline. Every time here is in seconds past 1970."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from percept.common.geometry import Box
from percept.core.plan import CameraPlan

FINEST_STEP = 0.2


class TimelinePart(StrEnum):
    ENTITIES = "entities"
    EPISODES = "episodes"
    INCIDENTS = "incidents"
    REFUSALS = "refusals"
    SPANS = "spans"


class Truncation(Struct):
    """A part that reached its limit. It is whole up to `since`, so ask again from there for the rest."""

    part: TimelinePart
    since: float
    left_out: int = 0


class EntityLane(Struct):
    symbol: str
    label: str
    since: float
    until: float
    departure: str | None = None


class EpisodeBar(Struct):
    id: str
    subject: str | None
    value: str
    since: float
    until: float
    ending: str | None = None
    incident: str | None = None
    refusal: str | None = None


class IncidentMarker(Struct, frozen=True):
    id: str
    epoch: float
    subject: str | None
    episode: str
    reason: str


class RefusalMarker(Struct, frozen=True):
    epoch: float
    subject: str | None
    episode: str
    reason: str


class GoalLane(Struct):
    goal: str
    episodes: list[EpisodeBar] = []
    incidents: list[IncidentMarker] = []
    refusals: list[RefusalMarker] = []


class TimelineSpan(Struct):
    since: float
    until: float
    cause: str


class SampledBox(Struct, frozen=True):
    symbol: str
    box: Box
    seen: bool


class BoxSample(Struct, frozen=True):
    """It holds until the next. A scene that stays the same gets no new one."""

    epoch: float
    boxes: tuple[SampledBox, ...]


class CameraTimeline(Struct):
    camera: str
    since: float | None = None
    until: float | None = None
    """What the trace covers of the range. Both are None where that is nothing."""
    origin: float = 0.0
    """When `t` was 0, in the latest run."""
    live: bool = False
    plan: CameraPlan | None = None
    """As of the end."""
    entities: list[EntityLane] = []
    goals: list[GoalLane] = []
    blind: list[TimelineSpan] = []
    dropped: list[TimelineSpan] = []
    samples: list[BoxSample] = []
    step: float = FINEST_STEP
    """Seconds between samples. It grows until they fit."""
    cuts: list[Truncation] = []
