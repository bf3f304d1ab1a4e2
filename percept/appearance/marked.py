"""Stores the views and pictures of the things that are marked as false alarms."""

from __future__ import annotations

from collections.abc import Collection

import msgspec

from percept.appearance.false_alarms import MarkedThing
from percept.appearance.sightings import Sightings, as_json
from percept.common.geometry import Box
from percept.core.incidents import Incident
from percept.vision.embedding.dino import Kind

MAX_MARKED = 500
"""How many of the latest false alarms are kept from alerting again."""

MarkedByCamera = dict[str, tuple[MarkedThing, ...]]


def marked_things(sightings: Sightings) -> MarkedByCamera:
    """Returns each camera's, the latest first."""
    found: dict[str, list[MarkedThing]] = {}
    rows = sightings.db.execute("SELECT camera, incident, box, kind, view FROM marked ORDER BY rowid DESC")
    for camera, incident, box, kind, view in rows:
        thing = MarkedThing(incident, msgspec.json.decode(box, type=Box), Kind(kind), view)
        found.setdefault(camera, []).append(thing)
    return {camera: tuple(things) for camera, things in found.items()}


def put_marked(sightings: Sightings, incident: Incident, view: bytes, picture: bytes) -> None:
    row = incident.id, incident.camera, incident.subject, as_json(incident.box), Kind.of(incident.label)
    sightings.db.execute("INSERT OR REPLACE INTO marked VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, view, picture))


def delete_marked(sightings: Sightings, incidents: Collection[str]) -> int:
    query = "DELETE FROM marked WHERE incident IN (SELECT value FROM json_each(?))"
    return sightings.db.execute(query, (as_json(list(incidents)),)).rowcount


def marked_picture(sightings: Sightings, incident: str) -> bytes | None:
    row = sightings.db.execute("SELECT picture FROM marked WHERE incident = ?", (incident,)).fetchone()
    return row and bytes(row[0])
