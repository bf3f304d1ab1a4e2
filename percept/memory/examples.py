"""Makes an incident's subject into an example that a claim or a mark can be about."""

from __future__ import annotations

import time

from percept.appearance.metric import pack
from percept.appearance.sightings import Sighting, reading, writing
from percept.appearance.views import SMALLEST
from percept.core.incidents import Incident
from percept.sources.base import Image, fit_size
from percept.store.history import History
from percept.store.state import State
from percept.vision.embedding.dino import Kind, shared_model

THUMBNAIL_SIDE = 192


def subject_pixels(state: State, incident: Incident) -> Image | None:
    """Returns what lay in the incident's box, if its evidence is still stored."""
    from percept.capture.subjects import subject_of

    with state.read_evidence() as evidence:
        return subject_of(incident, evidence)


def thumbnail(pixels: Image) -> bytes:
    """Returns a small JPEG, which outlasts the evidence so that people can see what they have silenced."""
    import cv2

    size = fit_size((pixels.shape[1], pixels.shape[0]), THUMBNAIL_SIDE)
    return cv2.imencode(".jpg", cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))[1].tobytes()


def sighting_of(state: State, incident: Incident) -> Sighting | None:
    with reading(state) as sightings, History(state) as history:
        return sightings.of_incident(incident, history)


def sighting_from_crop(state: State, incident: Incident, pixels: Image) -> Sighting:
    """Stores a sighting with one view, for an incident from before appearance was on."""
    label, at = incident.label or "", incident.epoch
    view = shared_model().embed(pixels, Kind.of(label))
    sighting = Sighting(
        *(0, incident.camera, incident.id, incident.subject or "", incident.t, label, at, at),
        moved=False,
        poor=max(pixels.shape[:2]) < SMALLEST,
        ended=True,
        link=None,
        link_confidence=1.0,
        visit=incident.visit or incident.id,
        visit_confidence=None,
        written=time.time(),
        views=pack(view),
    )
    with writing(state) as sightings:
        return sightings.put(sighting)
