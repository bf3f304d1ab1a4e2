"""Summarizes a trace in one pass: its incidents, its funnel, and the time that was watched."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from percept.common.geometry import Box, clamp
from percept.core.funnel import Funnel
from percept.core.incidents import Incident
from percept.core.inputs import Blind, Dropped, Observation, Skipped
from percept.core.records import Fired
from percept.trace import PlayedStep
from replay.evaluation.labels import Label

SLICE = 10.0
"""Watched time is kept in slices of this many seconds, so that it can be resampled."""
_POSITION_MAX_AGE = 1.0
"""A frame gives the positions for a label whose time is up to this many seconds before the frame."""


class FiredIncident(NamedTuple):
    """An incident, with the run that it fired in and its time in seconds past 1970."""

    incident: Incident
    run: str
    epoch: float

    def time_for(self, label: Label) -> float:
        """Returns when it fired, on the clock that the label uses."""
        return self.epoch if label.dated else self.incident.t


@dataclass
class Footage:
    """One recording on one camera, or one live camera."""

    camera: str
    run: str
    live: bool
    origin: float
    first: float
    last: float
    interval: float = 0.0
    watched: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    """The seconds watched in each slice, by the slice's number."""

    def t_of(self, label: Label) -> float:
        """Returns the label's time on this footage's clock."""
        return label.since - self.origin if label.dated else label.since

    def distance(self, label: Label) -> float:
        """Returns the seconds by which the label lies outside this footage."""
        since = self.t_of(label)
        return max(self.first - (since + label.until - label.since), since - self.last, 0.0)


class TraceSummary:
    """What scoring needs from a played trace.

    For each of `labels` that has a box, it also keeps where every entity was at that label's time.
    """

    def __init__(self, labels: Iterable[Label] = ()) -> None:
        self.funnel = Funnel()
        self.fired_incidents: dict[str, FiredIncident] = {}
        self.footage: dict[tuple[str, str], Footage] = {}
        self.goals_by_camera: dict[str, dict[str, None]] = {}
        self.calls: Counter[str] = Counter()
        boxed = [label for label in labels if label.box]
        self._moments = {
            dated: sorted({label.since for label in boxed if label.dated is dated}) for dated in (False, True)
        }
        self._positions: dict[tuple[str, str, float], dict[str, Box]] = {}
        self._chunk: object = None

    def add(self, played: PlayedStep) -> None:
        chunk = played.chunk
        played.count_in(self.funnel)
        if chunk is not self._chunk:
            self._chunk = chunk
            self.goals_by_camera.setdefault(chunk.camera, {}).update(dict.fromkeys(played.goals))
            self.calls[chunk.camera] += chunk.calls
        if isinstance(played.given, Observation | Skipped | Dropped | Blind):
            self._advance(played)
        for record in played.records:
            if isinstance(record, Fired):
                self.fired_incidents[record.incident.id] = FiredIncident(
                    record.incident, chunk.run, record.incident.epoch
                )

    def position_of(self, fired: FiredIncident, label: Label) -> Box | None:
        """Returns where the incident's subject was at the label's time."""
        positions = self._positions.get((fired.incident.camera, fired.run, label.since), {})
        return positions.get(fired.incident.subject or "")

    def watched(self, camera: str) -> float:
        """Returns the seconds that the camera watched, without blind time and dropped frames."""
        return sum(sum(each.watched.values()) for each in self.footage.values() if each.camera == camera)

    def footage_for(self, label: Label) -> list[Footage]:
        """Returns all footage that the label may be about, nearest first."""
        fitting = [
            each
            for each in self.footage.values()
            if label.run in (None, each.run)
            and (
                each.camera == label.camera
                or (not label.camera and label.goal in self.goals_by_camera[each.camera])
            )
        ]
        return sorted(fitting, key=lambda each: (each.distance(label), each.camera))

    def _advance(self, played: PlayedStep) -> None:
        chunk, t, origin = played.chunk, played.given.t, played.core.origin
        footage = self.footage.get((chunk.camera, chunk.run))
        if footage is None:
            footage = Footage(chunk.camera, chunk.run, chunk.source_info.live, origin, t, t)
            self.footage[chunk.camera, chunk.run] = footage
            self._save_positions(played, t - _POSITION_MAX_AGE)
        if (step := t - footage.last) <= 0:
            return
        # Where a part of the trace was evicted, the next part starts from a snapshot after a jump.
        jumped = chunk.start is not None and step > max(2.0, 5 * footage.interval) and footage.interval > 0
        if isinstance(played.given, Observation | Skipped) and not jumped:
            footage.watched[int(t // SLICE)] += step
            self._save_positions(played, max(footage.last, t - _POSITION_MAX_AGE))
        footage.last, footage.origin, footage.interval = t, origin, step

    def _save_positions(self, played: PlayedStep, after: float) -> None:
        for dated, moments in self._moments.items():
            if not moments:
                continue
            shift = played.core.origin if dated else 0.0
            due = moments[
                bisect_right(moments, after + shift) : bisect_right(moments, played.given.t + shift)
            ]
            for moment in due:
                positions = {entity.symbol: clamp(entity.box) for entity in played.core.graph.entities}
                self._positions[played.chunk.camera, played.chunk.run, moment] = positions
