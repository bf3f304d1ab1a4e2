"""Turns the incidents that people marked as false alarms into things that don't alert again."""

from __future__ import annotations

from enum import StrEnum
from typing import TypeGuard

from evidence import Artifact, handle_for
from percept.appearance.marked import (
    MAX_MARKED,
    MarkedByCamera,
    delete_marked,
    marked_picture,
    marked_things,
    put_marked,
)
from percept.appearance.metric import pack
from percept.appearance.sightings import reading, writing
from percept.capture.storage import EvidenceKind
from percept.core.holding import heeds_marks
from percept.core.incidents import Incident
from percept.memory.examples import sighting_of, subject_pixels, thumbnail
from percept.memory.marks import Mark, MarkedIncident, Marks
from percept.memory.memory import Memory
from percept.memory.site_config import config_of
from percept.store.history import History
from percept.store.previews import Previews
from percept.store.state import State
from percept.vision.embedding import dino


class MarkEffect(StrEnum):
    """What marking an incident as a false alarm does, beyond labelling it."""

    SILENCES = "silences"
    NO_SUBJECT = "no_subject"
    MOVED = "moved"
    GONE = "gone"
    NO_PICTURE = "no_picture"
    NO_MODEL = "no_model"
    OFF = "off"

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    MarkEffect.SILENCES: "It won't alert again while it stays in this place. Anyone who comes there does.",
    MarkEffect.NO_SUBJECT: "It is not about one thing, so the mark silences nothing.",
    MarkEffect.MOVED: "It was moving, and a mark silences only what stands in one place.",
    MarkEffect.GONE: "It was reported as gone, and a mark never silences that.",
    MarkEffect.NO_PICTURE: "It has no picture to know it by, so the mark silences nothing.",
    MarkEffect.NO_MODEL: "The mark silences nothing without the extra 'neural'.",
    MarkEffect.OFF: "The mark silences nothing, since its camera has 'appearance: off'.",
}


def effect_of(state: State, incident: Incident) -> MarkEffect:
    return MarkEffect.OFF if incident.camera in _cameras_off(state) else _effect_where_on(state, incident)


def _cameras_off(state: State) -> set[str]:
    config = config_of(state)
    return (
        {name for name, camera in config.cameras.items() if camera.appearance is False} if config else set()
    )


def _effect_where_on(state: State, incident: Incident) -> MarkEffect:
    if incident.subject is None or incident.box is None:
        return MarkEffect.NO_SUBJECT
    preview = Previews(state).latest(incident.camera)
    if preview and any(goal.name == incident.goal and not heeds_marks(goal) for goal in preview.plan.goals):
        return MarkEffect.GONE
    if not dino.is_installed():
        return MarkEffect.NO_MODEL
    with reading(state) as sightings:
        if marked_picture(sightings, incident.id):
            return MarkEffect.SILENCES
    if (sighting := sighting_of(state, incident)) and sighting.moved:
        return MarkEffect.MOVED
    with state.read_evidence() as evidence:
        has_crop = isinstance(evidence.get(handle_for(incident.episode, EvidenceKind.CROP)), Artifact)
    return MarkEffect.SILENCES if has_crop else MarkEffect.NO_PICTURE


def silencing_marks(state: State) -> list[MarkedIncident]:
    """Returns the marks that keep a thing from alerting, or will once a watch runs. Newest first."""
    marks = [each for each in reversed(Marks(state).all()) if each.mark is Mark.FALSE_ALARM and each.box]
    off = _cameras_off(state) if marks else set()
    with reading(state) as sightings, History(state) as history:
        stored = {thing.incident for things in marked_things(sightings).values() for thing in things}
        return [
            mark
            for mark in marks[:MAX_MARKED]
            if mark.camera not in off
            and (mark.id in stored or _would_silence(history.incident(mark.id), state))
        ]


def _would_silence(incident: Incident | None, state: State) -> TypeGuard[Incident]:
    return incident is not None and _effect_where_on(state, incident) is MarkEffect.SILENCES


class FalseAlarms:
    """Keeps the stored things in step with the marks. A watch calls it whenever the memory has changed."""

    def __init__(self) -> None:
        self._without_effect: set[str] = set()

    def update(self, memory: Memory, cameras: set[str]) -> MarkedByCamera:
        """Returns the marked things. New marks are taken up only for the `cameras`."""
        state = memory.state
        query = "SELECT id, camera FROM marks WHERE mark = ? AND box != 'null' ORDER BY at DESC LIMIT ?"
        marks = dict(memory.rows(query, Mark.FALSE_ALARM, MAX_MARKED))
        with reading(state) as sightings:
            things = marked_things(sightings)
        stored = {thing.incident for each in things.values() for thing in each}
        self._without_effect &= marks.keys()
        new = [id for id in marks if marks[id] in cameras and id not in stored | self._without_effect]
        if not new and stored <= marks.keys():
            return things
        for id in reversed(new):
            self._store(state, id)
        with writing(state) as sightings:
            delete_marked(sightings, stored - marks.keys())
            return marked_things(sightings)

    def _store(self, state: State, id: str) -> None:
        with History(state) as history:
            incident = history.incident(id)
        if not _would_silence(incident, state) or (pixels := subject_pixels(state, incident)) is None:
            self._without_effect.add(id)
            return
        view = dino.shared_model().embed(pixels, dino.Kind.of(incident.label))
        with writing(state) as sightings:
            put_marked(sightings, incident, pack(view), thumbnail(pixels))
