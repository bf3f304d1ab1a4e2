"""Compares an example with stored subjects, by the vectors that tell appearances apart.

A score is the cosine of two vectors, each less the mean for its kind and camera. No filter changes it.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from evidence import EvidenceReader
from percept.appearance import sightings
from percept.appearance.metric import centred, unpack, usual_vector
from percept.capture.storage import EvidenceKind
from percept.common.errors import InputError
from percept.core.incidents import Incident
from percept.find.index import Numbers, Space, Vector, VectorGroup, VectorIndex
from percept.find.indexing import IncidentVector
from percept.find.queries import FindProgress, FindStage, OnProgress
from percept.store.history import History
from percept.store.state import State
from percept.vision.embedding import dino
from percept.vision.embedding.dino import Kind
from percept.vision.networks.errors import DetectorError

if TYPE_CHECKING:
    from percept.sources.base import Image

POOR_BELOW = {Kind.PERSON: 0.25, Kind.THING: 0.4}
"""About one pair of strangers in a hundred scores as much."""
_PRIOR_WEIGHT = 2.0
"""The usual vector of a person counts in a camera's mean as so many incidents."""
_MOST_OWN = 0.9
"""A camera may see mostly one person, of whom nothing would be left if all of its mean were taken off."""
_LEGS, _COLOURS = 0.6, 0.7
"""How much these count in a person's vector. Legs change with each step, and colours with the camera."""
_BANDS, _OVERALL = 12, 0.5
"""A person is described in bands. What all of them share is partly the light, and counts this much."""
_REVISIT_AFTER = 20.0
_SIGHTING_DUE_WITHIN = 600.0

_PERSON, _THING, _UNNAMED, _PLACE = "person", "thing", "unnamed", "place"
_COMPARED = {
    _PERSON: (_PERSON, _UNNAMED),
    _THING: (_THING, _UNNAMED),
    _UNNAMED: (_PERSON, _THING, _UNNAMED),
    _PLACE: (_PLACE,),
}
"""What the motion detector finds is unnamed, and may be a person or a thing."""


def _kind_of(incident: Incident) -> str:
    return _PLACE if incident.box is None else _kind_named(incident.label)


def _kind_named(label: str | None) -> str:
    return {"person": _PERSON, "object": _UNNAMED, None: _UNNAMED}.get(label, _THING)


def _shape_of(kind: str) -> Kind:
    return Kind.PERSON if kind == _PERSON else Kind.THING


def _weighed(vector: Vector, shape: Kind) -> Vector:
    if shape is Kind.PERSON:
        vector = vector.copy()
        vector[dino.SHAPE_LENGTH :] *= _COLOURS
        bands = vector[: dino.SHAPE_LENGTH].reshape(_BANDS, -1)
        bands -= (1 - _OVERALL) * bands.mean(axis=0)
        bands[_BANDS * 2 // 3 :] *= _LEGS
    return vector


def _pixels_of(incident: Incident, evidence: EvidenceReader) -> Image | None:
    from percept.capture.subjects import stored_image, subject_of

    if incident.box is None:
        return stored_image(incident, EvidenceKind.PICTURE, evidence)
    return subject_of(incident, evidence)


class _Looks:
    """Embeds incidents' subjects, and scores them against vectors of the example."""

    space = Space.LOOKS
    recipe = f"dinov2-{dino.WEIGHTS_SHA256[:12]}-{dino.BLOCKS}-{dino.LENGTH}-{_LEGS}-{_COLOURS}-{_OVERALL}-1"

    def __init__(self, state: State, on_progress: OnProgress) -> None:
        self._state, self._on_progress = state, on_progress

    def vectors(self, incidents: Sequence[Incident], evidence: EvidenceReader) -> Iterator[IncidentVector]:
        """Takes the mean of the views that a watch has kept, and else embeds the stored crop."""
        watched, now = self._state.is_watched(), time.time()
        with sightings.reading(self._state) as stored, History(self._state) as history:
            found = [stored.of_incident(each, history) for each in incidents]
        for incident, sighting in zip(incidents, found, strict=True):
            kind = _kind_of(incident)
            if sighting and sighting.views and sighting.kind is _shape_of(kind):
                vector: Vector | None = _weighed(unpack(sighting.views).mean(axis=0), sighting.kind)
                growing = not sighting.ended
            else:
                image = _pixels_of(incident, evidence)
                vector = None if image is None else self._embed(image, _shape_of(kind))
                growing = kind != _PLACE and abs(now - incident.epoch) < _SIGHTING_DUE_WITHIN
            yield IncidentVector(vector, kind, now + _REVISIT_AFTER if watched and growing else None)

    def is_poor(self, incident: Incident, score: float) -> bool:
        return score < POOR_BELOW[_shape_of(_kind_of(incident))]

    def scores(self, index: VectorIndex, group: VectorGroup) -> Iterator[tuple[Numbers, Vector]]:
        mean = self._mean(index, group)
        if (wanted := self._wanted(index, group, mean)) is None:
            return
        others, offsets, square = np.vstack((mean, wanted)), (wanted @ mean)[:, None], mean @ mean
        for block in index.blocks(self.space, group):
            products = block.products(others)
            lengths = np.sqrt(np.maximum(block.headers["square"] - 2 * products[0] + square, 1e-4))
            yield block.headers["seq"], np.clip((products[1:] - offsets).max(axis=0) / lengths, -1, 1)

    def _wanted(self, index: VectorIndex, group: VectorGroup, mean: Vector) -> Vector | None:
        """Returns a centred row for each view of the example, or None if it is not of this group's kind."""
        raise NotImplementedError

    def _mean(self, index: VectorIndex, group: VectorGroup) -> Vector:
        """Returns what is common to a group. For things, a camera's own mean made matches no better."""
        shape = _shape_of(group.kind)
        usual = _weighed(usual_vector(shape), shape)
        if group.kind != _PERSON:
            return usual
        total, count = index.total(self.space, group, dino.LENGTH)
        share = min(count / (count + _PRIOR_WEIGHT), _MOST_OWN)
        return (usual + share * (total / max(count, 1) - usual)).astype(np.float32)

    def _embed(self, image: Image, shape: Kind) -> Vector:
        if not dino.shared_model.cache_info().currsize:
            self._on_progress(
                FindProgress(FindStage.LOADING if dino.is_downloaded() else FindStage.DOWNLOADING)
            )
        try:
            model = dino.shared_model()
        except DetectorError as error:
            raise DetectorError(error.message, hint="Check the network and HF_HOME, and try again") from None
        return _weighed(model.embed(image, shape), shape)


class LikeIncident(_Looks):
    """A search for the subject of a stored incident."""

    def __init__(self, state: State, incident: Incident, seq: int, on_progress: OnProgress) -> None:
        super().__init__(state, on_progress)
        self.example: int | None = seq
        self._incident, self._group = incident, VectorGroup(incident.camera, _kind_of(incident))
        self._vectors: dict[Kind, Vector] = {}
        self._own: Vector | None = None

    def prepare(self, index: VectorIndex, evidence: EvidenceReader) -> None:
        own = _shape_of(self._group.kind)
        vector = index.vector(self.space, self.example or 0)
        if vector is None:
            vector = next(self.vectors([self._incident], evidence)).vector
        if vector is None:
            raise InputError(f"the picture of {self._incident.id} can't be read")
        self._own = centred(vector[None], self._mean(index, self._group))
        compared = {group.kind for group in index.groups(self.space)} & set(_COMPARED[self._group.kind])
        for shape in set(map(_shape_of, compared)) - {own}:
            if (image := _pixels_of(self._incident, evidence)) is not None:
                self._vectors[shape] = self._embed(image, shape)[None]

    def _wanted(self, index: VectorIndex, group: VectorGroup, mean: Vector) -> Vector | None:
        shape = _shape_of(group.kind)
        if group.kind not in _COMPARED[self._group.kind]:
            return None
        if shape is _shape_of(self._group.kind):
            return self._own
        return centred(self._vectors[shape], mean) if shape in self._vectors else None


class LikeImage(_Looks):
    """A search for what an image shows."""

    example: int | None = None

    def __init__(self, state: State, image: Image, on_progress: OnProgress) -> None:
        super().__init__(state, on_progress)
        self._image = image
        self._views: dict[str, Vector] = {}

    def prepare(self, index: VectorIndex, evidence: EvidenceReader) -> None:
        from percept.find.examples import likely_subjects

        if not (kinds := {group.kind for group in index.groups(self.space)}):
            return
        subjects = likely_subjects(self._image) if kinds != {_PLACE} else []
        for kind in kinds:
            views = [each.pixels for each in subjects if kind in _COMPARED[_kind_named(each.label)]]
            if views := [self._image] if kind == _PLACE else views:
                self._views[kind] = np.stack([self._embed(view, _shape_of(kind)) for view in views])

    def _wanted(self, index: VectorIndex, group: VectorGroup, mean: Vector) -> Vector | None:
        return centred(self._views[group.kind], mean) if group.kind in self._views else None
