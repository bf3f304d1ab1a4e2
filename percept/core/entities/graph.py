"""The EntityGraph, which tracks the things in one camera's view and gives each an identity."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TypeVar

import msgspec
import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from percept.common.errors import InputError
from percept.common.geometry import Box
from percept.core.entities import appearance, relations
from percept.core.entities.appearance import Gallery
from percept.core.entities.confirmation import confirm
from percept.core.entities.entity import Departed, Departure, Entity, Relation, TrackedBox
from percept.core.entities.kalman import RATE
from percept.core.entities.naming import take_answer, with_naming
from percept.core.entities.recognition import MAX_CLAIMED, Recognitions, parse_look
from percept.core.entities.track import TRAVELLED, Track, at_edge
from percept.core.entities.tracker import Tracker, TrackerState
from percept.core.inputs import (
    MOTION_LABEL,
    AppearanceInput,
    AppearanceSettings,
    Assertion,
    MarkCheck,
    Naming,
    Observation,
    Recognition,
)
from percept.core.labels import group_of

VERSION = 1
MAX_ATTRIBUTES = 32
"""For one entity or appearance."""
MAX_LOST = 32
LOST_TIMEOUT = 60.0
"""Seconds for which a lost entity may be named as the one that a new entity resumes."""
LOST_REACH = 3.0
"""How far away that may be, in its own size, where there is no appearance to go by."""

_Value = TypeVar("_Value")


class GraphState(Struct, frozen=True):
    """All that an EntityGraph knows. Only `EntityGraph.restore` reads the fields."""

    version: int
    max_entities: int
    numbered: int
    began: float | None
    camera: TrackerState
    tracks: list[Track]
    filter: bytes
    gallery: Gallery
    lost: list[Departed]
    names: tuple[str, ...] = ()
    recognitions: Recognitions = field(default_factory=Recognitions)


class EntityGraph:
    """An online tracker for one fixed camera. It is pure: time arrives with each call."""

    def __init__(self, max_entities: int = 256) -> None:
        self._max_entities = max_entities
        self._numbered = 0
        self._began: float | None = None
        self._tracker = Tracker(TrackerState(), [], np.zeros((5, 0, 4)))
        self._gallery = Gallery()
        self.recognitions = Recognitions()
        """For reading only. Whatever changes it must come as an input."""
        self._lost: list[Departed] = []
        self._names: tuple[str, ...] = ()
        self._entities: tuple[Entity, ...] | None = None

    @property
    def appearances_evicted(self) -> int:
        """How many appearances were evicted since the run began."""
        return self._gallery.created - len(self._gallery.appearances) if self._gallery.series else 0

    @property
    def entities(self) -> Sequence[Entity]:
        """The confirmed things, seen or not, in order of number."""
        if self._entities is None:
            self._entities = _in_order(
                [self._describe(k, k.expected) for k in self._tracker.tracks if k.number]
            )
        return self._entities

    def expected(self, t: float) -> Sequence[Entity]:
        """Returns the entities with their boxes predicted to `t`. Changes nothing."""
        if not self._tracker.tracks:
            return ()
        pairs = zip(self._tracker.tracks, self._tracker.boxes(self._tracker.predicted(t)), strict=True)
        return _in_order([self._describe(track, box) for track, box in pairs if track.number])

    def tracked_boxes(self, t: float) -> list[TrackedBox]:
        """Returns the entities and candidates that a detector found, with their boxes predicted to `t`."""
        tracker = self._tracker
        if not tracker.tracks:
            return []
        return [
            TrackedBox(
                number=k.number,
                label=k.label,
                label_sure=k.label_sure,
                score=k.score,
                box=k.expected,
                expected=box,
                seen=k.seen,
                standing=k.standing,
                stood=k.last_seen - k.anchored,
                first_seen=k.first_seen,
                last_seen=k.last_seen,
                detected_box=k.detected_box,
                detected_at=k.detected_at,
                searched_at=k.searched_at,
            )
            for k, box in zip(tracker.tracks, tracker.boxes(tracker.predicted(t)), strict=True)
            if not k.from_motion
        ]

    def relations(self, number: int) -> tuple[Relation, ...]:
        """Returns that entity's relations to the others, nearest first within each kind."""
        subject = next((entity for entity in self.entities if entity.number == number), None)
        if subject is None:
            return ()
        rates = self._tracker.state[RATE, :, :2].tolist()
        velocities = {track.number: (x, y) for track, (x, y) in zip(self._tracker.tracks, rates, strict=True)}
        return relations.relate(subject, self.entities, velocities, self._tracker.camera.aspect)

    def observe(self, observation: Observation) -> list[Departed]:
        """Takes in one observation, and returns the entities that are gone."""
        t, dt = self._tick(observation.t)
        self._names = observation.names
        room = max(3 * self._max_entities - len(self._tracker.tracks), 0)
        self._tracker.observe(observation, t, room)
        departed = self._finish_step(t, dt) + [self._taken_away(t, box) for box in observation.uncovered]
        return departed + self._remove_gone(t, observation.gone) if observation.gone else departed

    def hold(self, t: float) -> list[Departed]:
        """Takes in an unchanged frame: what was seen stands still, and what was missed ages."""
        t, dt = self._tick(t)
        if not self._tracker.tracks:
            return []
        self._tracker.hold(t, dt)
        return self._finish_step(t, dt)

    def blind(self, t: float) -> None:
        """Moves the clock over unwatched time, in which nothing counts as missed."""
        self._tick(t)

    def forget(self, unwatched: Callable[[Box], bool]) -> list[str]:
        """Removes the tracks whose boxes are no longer watched, and returns their symbols. None departs."""
        self._entities = None
        gone = {row: track for row, track in enumerate(self._tracker.tracks) if unwatched(track.box)}
        self._tracker.remove(list(gone))
        for track in gone.values():
            self.recognitions.forget(track.symbol)
        return [track.symbol for track in gone.values() if track.number]

    def assert_attribute(self, assertion: Assertion) -> bool:
        """Sets or retracts an attribute. Returns False where the subject is unknown, or has too many."""
        self._entities = None
        name, value = assertion.attribute, assertion.value
        for track in self._tracker.tracks:
            if track.number and track.symbol == assertion.subject:
                # Entities that were handed out share the old dictionary.
                track.attributes = dict(track.attributes)
                return _put(track.attributes, name, value)
        floor = appearance.DEFAULT_FLOOR if assertion.floor is None else assertion.floor
        claim, claims = None if value is None else (value, floor), self.recognitions.claims
        if entry := self._gallery.find(assertion.subject):
            return _put(entry.attributes, name, claim)
        if not (self.recognitions.settings.recognises and parse_look(assertion.subject)):
            return False
        attributes = claims.pop(assertion.subject, {})
        took = len(claims) < MAX_CLAIMED and _put(attributes, name, claim)
        if attributes:
            claims[assertion.subject] = attributes
        return took

    def take_appearance(self, given: AppearanceInput) -> None:
        self._entities = None
        if isinstance(given, AppearanceSettings):
            self.recognitions.settings = given
            self._gallery.name_in(0 if given.recognises else max(given.series, 1))
            if not given.checks_marks:
                self.recognitions.marks.clear()
            if not given.recognises:
                self.recognitions.of.clear()
        elif track := next((k for k in self._tracker.tracks if k.number and k.symbol == given.subject), None):
            if isinstance(given, MarkCheck):
                self.recognitions.marks[given.subject] = given.mark
            else:
                self.recognitions.of[given.subject] = given
                track.resumes = self._lost_with(given, track) or track.resumes

    def take_naming(self, naming: Naming) -> list[Departed]:
        """Names an entity, or returns the piece of the background that was named after it had gone."""
        if naming.place:
            return [self._taken_away(naming.t, naming.place, naming)]
        self._entities = None
        for track in self._tracker.tracks:
            if track.number and track.symbol == naming.subject:
                take_answer(track, naming)
        return []

    def snapshot(self) -> GraphState:
        """Returns a copy of the state, which later calls leave alone."""
        tracker = self._tracker
        state = GraphState(
            version=VERSION,
            max_entities=self._max_entities,
            numbered=self._numbered,
            began=self._began,
            camera=tracker.camera,
            tracks=tracker.tracks,
            filter=tracker.state.astype("<f8").tobytes(),
            gallery=self._gallery,
            lost=self._lost,
            names=self._names,
            recognitions=self.recognitions,
        )
        return _copy(state)

    @classmethod
    def restore(cls, state: GraphState) -> EntityGraph:
        if state.version > VERSION:
            raise InputError("The saved entities come from a newer Percept", hint="Upgrade Percept")
        state = _copy(state)
        graph = cls(state.max_entities)
        rows = np.frombuffer(state.filter, "<f8").reshape(5, -1, 4).astype(np.float64)
        graph._tracker = Tracker(state.camera, state.tracks, rows)
        graph._numbered, graph._began = state.numbered, state.began
        graph._gallery, graph._lost = state.gallery, state.lost
        graph._names, graph.recognitions = state.names, state.recognitions
        return graph

    def _tick(self, t: float) -> tuple[float, float]:
        self._entities = None
        if self._began is None:
            self._began = t
        return self._tracker.tick(t)

    def _finish_step(self, t: float, dt: float) -> list[Departed]:
        new = confirm(self._tracker)
        gone = self._tracker.age(t, dt)
        departed = [self._departure(t, track, reason) for track, reason in gone if track.number]
        if departed:
            self._lost = [*self._lost, *(d for d in departed if d.reason is Departure.LOST)][-MAX_LOST:]
        if new:
            new, evicted = self._make_room(new, t)
            departed += evicted
        for track in new:
            self._name(track)
        for track in self._tracker.tracks:
            if track.embedding and track.number and (track.embedded == t or not track.appearance):
                self._gallery.link(track)
        for track in new:
            track.resumes = self._resumed(track)
        return departed

    def _remove_gone(self, t: float, numbers: Sequence[int]) -> list[Departed]:
        tracks = self._tracker.tracks
        gone = {row: track for row, track in enumerate(tracks) if track.number in numbers and not track.seen}
        self._tracker.remove(list(gone))
        return [self._departure(t, track, Departure.VANISHED) for track in gone.values()]

    def _make_room(self, new: list[Track], t: float) -> tuple[list[Track], list[Departed]]:
        """Returns the new things that fit, and the evictions. What has been unseen longest goes first.

        An entity that is seen is never evicted, since it would return at once under a new name. The
        newcomer is reported as evicted instead, once, and waits for room.
        """
        tracks = self._tracker.tracks
        excess = sum(track.number > 0 for track in tracks) + len(new) - self._max_entities
        if excess <= 0:
            return new, []
        unseen = [row for row, track in enumerate(tracks) if track.number and not track.seen]
        rows = sorted(unseen, key=lambda row: (bool(tracks[row].attributes), tracks[row].last_seen))[:excess]
        evicted, fitting = [tracks[row] for row in rows], len(new) - excess + len(rows)
        self._tracker.remove(rows)
        for track in new[fitting:]:
            if not track.waiting_for_room:
                track.waiting_for_room = True
                evicted.append(self._name(replace(track)))
        return new[:fitting], [self._departure(t, track, Departure.EVICTED) for track in evicted]

    def _name(self, track: Track) -> Track:
        self._numbered += 1
        track.number = self._numbered
        track.symbol = f"{'-'.join(track.label.split())}-{track.number}"
        return track

    def _resumed(self, track: Track) -> str | None:
        """Names the nearest lost entity that a new one may be, by its appearance or else by its place."""
        self._lost = [lost for lost in self._lost if track.last_seen - lost.t <= LOST_TIMEOUT]
        new, options = self._describe(track, track.first_box), []
        for index, lost in enumerate(self._lost):
            old = lost.entity
            gap = relations.gap(old.box, new.box, self._tracker.camera.aspect)
            if old.appearance and new.appearance:
                plausible = old.appearance == new.appearance
            else:
                plausible = gap <= LOST_REACH and not at_edge(new.box)
            if plausible and group_of(old.label) == group_of(new.label) and old.last_seen < new.first_seen:
                options.append((gap, index))
        return self._lost.pop(min(options)[1]).entity.symbol if options else None

    def _lost_with(self, found: Recognition, track: Track) -> str | None:
        """Names the entity that was lost last of those with this appearance."""
        for lost in reversed(self._lost) if found.appearance else ():
            if lost.entity.appearance == found.appearance and lost.entity.last_seen < track.first_seen:
                return lost.entity.symbol
        return None

    def _taken_away(self, t: float, box: Box, naming: Naming | None = None) -> Departed:
        """Reports a removed piece of the background as a thing that had stood there from the start."""
        began = t if self._began is None else self._began
        track = replace(Track.at(began, MOTION_LABEL, 1.0, box), last_seen=t, seen=False, standing=True)
        track.naming = naming
        return self._departure(t, self._name(track), Departure.VANISHED)

    def _departure(self, t: float, track: Track, reason: Departure) -> Departed:
        entity = self._describe(track, track.box)
        self.recognitions.forget(track.symbol)
        return Departed(t, entity, reason)

    def _describe(self, track: Track, box: Box) -> Entity:
        attributes = track.attributes
        if track.appearance and (shared := self._gallery.inherited(track)):
            attributes = shared | attributes
        look, confidence, recognitions = None, 0.0, self.recognitions
        if not recognitions.settings.recognises:
            look, confidence = self._gallery.name_of(track.appearance), track.appearance_confidence
        elif found := recognitions.of.get(track.symbol):
            look, confidence = found.appearance, found.confidence
            if recognitions.claims:
                attributes = recognitions.inherited(track.symbol) | attributes
        entity = Entity(
            track.number,
            track.symbol,
            attributes["label"].casefold() if "label" in attributes else track.label,
            track.score,
            box,
            track.seen,
            track.first_seen,
            track.first_box,
            track.last_seen,
            track.anchored if track.standing else None,
            attributes,
            tuple(name for name in attributes if name not in track.attributes) if attributes else (),
            look,
            confidence,
            track.resumes,
            track.distance >= TRAVELLED,
            track.reported,
            track.label_sure or "label" in attributes,
            track.preexisting,
            false_alarm=recognitions.marks.get(track.symbol) if track.distance < TRAVELLED else None,
        )
        return with_naming(entity, track.naming, self._names) if self._names or track.naming else entity


def _in_order(entities: list[Entity]) -> tuple[Entity, ...]:
    return tuple(sorted(entities, key=attrgetter("number")))


def _put(attributes: dict[str, _Value], name: str, value: _Value | None) -> bool:
    if value is None:
        attributes.pop(name, None)
    elif name in attributes or len(attributes) < MAX_ATTRIBUTES:
        attributes[name] = value
    else:
        return False
    return True


def _copy(state: GraphState) -> GraphState:
    return msgspec.msgpack.decode(msgspec.msgpack.encode(state), type=GraphState)
