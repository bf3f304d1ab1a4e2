"""Reads what a watch has stored of how the subjects of incidents looked."""

from __future__ import annotations

from collections.abc import Iterable

from percept.appearance.metric import unpack
from percept.appearance.sightings import reading
from percept.core.incidents import Incident
from percept.store.state import State
from percept.vision.embedding.dino import Kind, Vector


def mean_vectors(state: State, incidents: Iterable[Incident]) -> dict[str, Vector]:
    """Returns, by incident, the mean of its subject's views. They are more once the subject has left.

    An incident is left out where appearance was off, or its sighting has expired or been erased.
    """
    vectors = {}
    with reading(state) as sightings:
        for incident in incidents:
            found = sightings.at(incident.camera, incident.subject or "", incident.epoch)
            if found and found.kind is Kind.of(incident.label):
                vectors[incident.id] = unpack(found.views).mean(axis=0)
    return vectors
