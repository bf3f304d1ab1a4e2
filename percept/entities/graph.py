"""The EntityGraph: the things in one camera's view, and who each of them is."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec import Struct

from percept.entities import appearance, association, kalman, relations
from percept.entities.appearance import Gallery
from percept.entities.entity import Departed, Departure, Entity, Relation
from percept.entities.kalman import RATE, VALUE, Floats
from percept.entities.track import Track
from percept.errors import InputError
from percept.geometry import WHOLE_PICTURE, Box, area, overlap
from percept.inputs import MOTION_LABEL, Assertion, Observation

VERSION = 1
MAX_ATTRIBUTES = 32
KEEP_SCORE = 0.1
CREATE_SCORE = 0.5


class GraphState(Struct, frozen=True):
    version: int
    max_entities: int
    t: float | None
    filtered: float
    aspect: float
    numbered: int
    tracks: list[Track]
    motion: bytes
    gallery: Gallery


class EntityGraph:
    """An online tracker for one fixed camera. Pure: time arrives with each call."""

    def __init__(self, max_entities: int = 256) -> None:
        self._max_entities = max_entities
        self._t: float | None = None
        self._filtered = 0.0
        self._aspect = 16 / 9
        self._numbered = 0
        self._tracks: list[Track] = []
        self._motion: Floats = np.zeros((5, 0, 4))
        self._gallery = Gallery()
        self._entities: tuple[Entity, ...] | None = ()

    @property
    def entities(self) -> Sequence[Entity]:
        """The confirmed things, seen or not, in order of number."""
        if self._entities is None:
            self._entities = self._describe_all(self._motion)
        return self._entities

    def expected(self, t: float) -> Sequence[Entity]:
        """The entities with their boxes predicted to `t`. Changes nothing."""
        return self._describe_all(self._predicted(t)) if self._tracks else ()

    def relations(self, number: int) -> tuple[Relation, ...]:
        """How that entity stands to the others, nearest first within each kind."""
        subject = next((entity for entity in self.entities if entity.number == number), None)
        if subject is None:
            return ()
        rates = self._motion[RATE, :, :2].tolist()
        velocities = {track.number: (x, y) for track, (x, y) in zip(self._tracks, rates, strict=True)}
        return relations.relate(subject, self.entities, velocities, self._aspect)

    def observe(self, observation: Observation) -> list[Departed]:
        """Take in one look. Returns the entities that are gone."""
        t, dt = self._tick(observation.t)
        self._aspect = aspect = observation.aspect
        self._motion, self._filtered = self._predicted(t), t
        detections = [d for d in observation.detections if d.score >= KEEP_SCORE and area(d.box) > 0]
        measured = kalman.measure(np.array([d.box for d in detections]).reshape(-1, 4), aspect)
        noise = (kalman.sizes(measured) * kalman.JITTER) ** 2
        matches = association.match(self._tracks, self._motion, detections, measured, noise)
        columns = [column for column, _ in matches.values()]
        if matches:
            kalman.correct(self._motion, np.array(list(matches)), measured[columns], noise[columns])
        boxes = self._boxes(self._motion)
        for row, track in enumerate(self._tracks):
            if row in matches:
                detection = detections[matches[row][0]]
                track.sight(t, boxes[row], detection)
                track.journey += track.settle(aspect)
                track.evidence += detection.score >= CREATE_SCORE
                self._confirm(track)
                if detection.embedding and track.number and (not track.look or t - track.embedded >= 0.5):
                    track.embedding = appearance.blend(track.embedding, appearance.pack(detection.embedding))
                    track.embedded = t
                    if track.embedding:
                        self._gallery.link(track)
            else:
                track.seen = False
                shared = max((overlap(boxes[row], d.box) for d in detections), default=0.0)
                track.cover = shared / max(area(boxes[row]), 1e-9)
        taken = set(columns)
        fresh = [i for i, d in enumerate(detections) if i not in taken and d.score >= CREATE_SCORE]
        fresh = fresh[: max(2 * self._max_entities - len(self._tracks), 0)]
        if fresh:
            self._motion = np.concatenate((self._motion, kalman.start(measured[fresh], noise[fresh])), 1)
            for d in (detections[i] for i in fresh):
                self._tracks.append(Track(d.label, d.score, d.box, t, d.box, t, d.box, t))
        departed = self._age(t, dt)
        for box in observation.uncovered:
            self._numbered += 1
            n = self._numbered
            thing = Entity(n, f"{MOTION_LABEL}-{n}", MOTION_LABEL, 1.0, box, False, t, box, t, 0.0, {})
            departed.append(Departed(t, thing, Departure.VANISHED))
        return departed

    def hold(self, t: float) -> list[Departed]:
        """A frame in which nothing changed: what was seen stands still, and what was missed ages."""
        t, dt = self._tick(t)
        if not self._tracks:
            return []
        for row, track in enumerate(self._tracks):
            if track.seen:
                self._motion[RATE, row] = 0
                track.last_seen = t
                track.settle(self._aspect)
        self._motion, self._filtered = self._predicted(t), t
        return self._age(t, dt)

    def blind(self, t: float) -> None:
        """Nothing was looked at between the previous call and `t`, so nothing was missed."""
        self._tick(t)

    def assert_attribute(self, assertion: Assertion) -> bool:
        """Set or retract an attribute. False where the subject is unknown or has too many already."""
        self._entities = None
        name, value = assertion.attribute, assertion.value
        for track in self._tracks:
            if track.number and track.symbol == assertion.subject:
                track.attributes = dict(track.attributes)
                if value is None:
                    track.attributes.pop(name, None)
                elif name in track.attributes or len(track.attributes) < MAX_ATTRIBUTES:
                    track.attributes[name] = value
                else:
                    return False
                return True
        look = self._gallery.find(assertion.subject)
        if look is None or (name not in look.attributes and len(look.attributes) >= MAX_ATTRIBUTES):
            return False
        if value is None:
            look.attributes.pop(name, None)
        else:
            look.attributes[name] = (
                value,
                appearance.DEFAULT_FLOOR if assertion.floor is None else assertion.floor,
            )
        return True

    def snapshot(self) -> GraphState:
        return _copy(
            GraphState(
                VERSION,
                self._max_entities,
                self._t,
                self._filtered,
                self._aspect,
                self._numbered,
                self._tracks,
                self._motion.astype("<f8").tobytes(),
                self._gallery,
            )
        )

    @classmethod
    def restore(cls, state: GraphState) -> EntityGraph:
        if state.version > VERSION:
            raise InputError("the saved entities come from a newer Percept", hint="Upgrade Percept")
        state = _copy(state)
        graph = cls(state.max_entities)
        graph._t, graph._filtered, graph._aspect = state.t, state.filtered, state.aspect
        graph._numbered, graph._tracks, graph._gallery = state.numbered, state.tracks, state.gallery
        graph._motion = np.frombuffer(state.motion, "<f8").reshape(5, -1, 4).astype(np.float64)
        graph._entities = None
        return graph

    def _tick(self, t: float) -> tuple[float, float]:
        before = t if self._t is None else self._t
        self._t, self._entities = max(t, before), None
        return self._t, self._t - before

    def _predicted(self, t: float) -> Floats:
        if not self._tracks:
            return self._motion
        standing = [row for row, track in enumerate(self._tracks) if track.standing]
        return kalman.advance(self._motion, max(t - self._filtered, 0.0), standing)

    def _boxes(self, motion: Floats) -> list[Box]:
        return list(map(tuple, kalman.corners(motion[VALUE], self._aspect).tolist()))

    def _confirm(self, track: Track) -> None:
        if not track.number and track.evidence >= 2 and track.last_seen - track.first_seen >= 0.25:
            self._numbered += 1
            track.number = self._numbered
            track.symbol = f"{'-'.join(track.label.split())}-{track.number}"

    def _age(self, t: float, dt: float) -> list[Departed]:
        departed, kept = [], []
        for row, (track, box) in enumerate(zip(self._tracks, self._boxes(self._motion), strict=True)):
            reason = None
            if not track.seen:
                track.missed += dt
                track.exposed += dt * (track.cover < 0.4)
                if not track.number:
                    reason = Departure.LOST if track.missed > 0.5 else None
                elif (
                    overlap(box, WHOLE_PICTURE) < 0.3 * area(box)
                    and track.missed > 0.5
                    and not track.standing
                ):
                    reason = Departure.LEFT_VIEW
                elif track.exposed > track.patience():
                    reason = Departure.VANISHED
                elif not track.standing and t - track.last_seen > 8:
                    reason = Departure.LOST
            if reason is None:
                kept.append(row)
            elif track.number:
                departed.append(Departed(t, self._describe(track, track.box), reason))
        named = [row for row in kept if self._tracks[row].number]
        named.sort(key=lambda row: self._tracks[row].last_seen, reverse=True)
        for row in named[self._max_entities :]:
            kept.remove(row)
            departed.append(
                Departed(t, self._describe(self._tracks[row], self._tracks[row].box), Departure.EVICTED)
            )
        if len(kept) < len(self._tracks):
            self._tracks, self._motion = [self._tracks[row] for row in kept], self._motion.take(kept, 1)
        return departed

    def _describe_all(self, motion: Floats) -> tuple[Entity, ...]:
        pairs = zip(self._tracks, self._boxes(motion), strict=True)
        return tuple(sorted((self._describe(k, box) for k, box in pairs if k.number), key=lambda e: e.number))

    def _describe(self, track: Track, box: Box) -> Entity:
        inherited = self._gallery.inherited(track)
        attributes = inherited | track.attributes
        return Entity(
            track.number,
            track.symbol,
            attributes.get("label", track.label),
            track.score,
            box,
            track.seen,
            track.first_seen,
            track.first_box,
            track.last_seen,
            track.anchored if track.standing else None,
            attributes,
            tuple(name for name in inherited if name not in track.attributes),
            f"look-{track.look}" if track.look else None,
            track.look_confidence,
            track.resumes,
            track.journey > 1,
            track.seen or track.missed < 0.5,
        )


def _copy(state: GraphState) -> GraphState:
    return msgspec.msgpack.decode(msgspec.msgpack.encode(state), type=GraphState)
