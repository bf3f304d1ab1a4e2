"""Tells a visit as one story: the cameras that someone passed, and what fired on the way."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from msgspec import Struct

from percept.appearance.sightings import reading
from percept.common.errors import InputError
from percept.common.times import rfc3339
from percept.core.incidents import Incident
from percept.store.history import History
from percept.store.state import State


class VisitStop(Struct):
    """One entity on one camera."""

    camera: str
    subject: str
    label: str | None
    since: float
    until: float
    confidence: float | None
    """That it belongs to this visit. None for the stop that the visit was named after."""
    incidents: list[Incident]


class VisitStory(Struct, frozen=True):
    id: str
    stops: list[VisitStop]
    """In order of time."""

    @property
    def route(self) -> list[str]:
        return [camera for camera, _ in groupby(stop.camera for stop in self.stops)]

    @property
    def seconds(self) -> float:
        return max(stop.until for stop in self.stops) - self.stops[0].since

    def to_json(self) -> dict[str, Any]:
        stops = [
            {
                **{name: getattr(stop, name) for name in ("camera", "subject", "label", "confidence")},
                "since": rfc3339(stop.since),
                "until": rfc3339(stop.until),
                "incidents": [incident.id for incident in stop.incidents],
            }
            for stop in self.stops
        ]
        return {"id": self.id, "route": self.route, "seconds": round(self.seconds, 1), "stops": stops}


def story_of(state: State, name: str) -> VisitStory:
    """Returns the visit with this id, or that of the incident with this id."""
    with History(state) as history:
        incident = history.incident(name)
        if incident and not incident.visit:
            why = "it is about a place" if incident.subject is None else "an earlier release stored it"
            raise InputError(f"{name} belongs to no visit, since {why}")
        visit = incident.visit if incident and incident.visit else name
        incidents = history.of_visit(visit)
    story = stories_of(state, incidents, visit)[0]
    if not story.stops:
        raise InputError(f"there is no visit or incident '{name}'", hint="List them with: percept visits")
    return story


def stories_of(state: State, incidents: Iterable[Incident], *visits: str) -> list[VisitStory]:
    """Returns the visits of these incidents, with the stops at which nothing fired too."""
    fired: dict[str, list[Incident]] = {visit: [] for visit in visits}
    for incident in incidents:
        if incident.visit:
            fired.setdefault(incident.visit, []).append(incident)
    stories = []
    with reading(state) as sightings:
        for visit, own in fired.items():
            stops = {
                (each.camera, each.subject): VisitStop(
                    each.camera, each.subject, each.label, each.since, each.until, each.visit_confidence, []
                )
                for each in sightings.where("visit = ?", visit)
            }
            for each in own:
                key = each.camera, each.subject or ""
                alone = VisitStop(*key, each.label, each.epoch, each.epoch, each.visit_confidence, [])
                stop = stops.setdefault(key, alone)
                stop.incidents.append(each)
                stop.until = max(stop.until, each.epoch)
            stories.append(VisitStory(visit, sorted(stops.values(), key=lambda stop: stop.since)))
    return stories
