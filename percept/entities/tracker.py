"""The tracks of one camera and their filter, stepped a look at a time."""

from __future__ import annotations

from collections.abc import Sequence
from math import exp

import numpy as np
from msgspec import Struct, field

from percept.entities import absence, appearance, association, births, foreground, kalman, relations
from percept.entities.entity import Departure
from percept.entities.kalman import RATE, VALUE, VARIANCE, Floats
from percept.entities.sightings import Precision, Sightings, usable
from percept.entities.track import EDGE, TRAVELLED, Track
from percept.geometry import Box
from percept.inputs import MOTION_LABEL, Observation

WANDER = np.array([0.8, 0.8, 1.3, 1.0])
"""How far a box drifts in a second without really moving, in the detector's jitter."""
CUT = 0.3
"""How fast, in its own size a second, the picture's edge reveals or cuts off a thing."""
OUTLIER = 6.0
"""The squared, standardised error beyond which a measurement is trusted less."""
PAUSE = 0.5
"""Seconds without change after which things have stopped. A repeated frame is not a stop."""
FRESH = 0.2
_CUT_AXES = np.array([[0.25, 0, 1, 0], [0, 0.25, 0, 1]] * 2)
_OUTWARD = np.array([-1.0, -1.0, 1.0, 1.0])
_BORDER = np.array([-EDGE, -EDGE, 1 - EDGE, 1 - EDGE])


class Scene(Struct):
    """What has been learned about the camera, and where its clocks stand."""

    t: float | None = None
    filtered: float = 0.0
    """The time that the filter's state is for."""
    aspect: float = 16 / 9
    from_motion: bool = False
    detector: Precision = field(default_factory=Precision)
    foreground: Precision = field(default_factory=Precision)
    ghosts: float = 0.0
    """A fading count of the candidates that were seen only once."""

    @property
    def precision(self) -> Precision:
        return self.foreground if self.from_motion else self.detector


class Tracker:
    """Row `i` of `state` belongs to `tracks[i]`. Naming and departures are left to the graph."""

    def __init__(self, scene: Scene, tracks: list[Track], state: Floats) -> None:
        self.scene, self.tracks, self.state = scene, tracks, state

    def tick(self, t: float) -> tuple[float, float]:
        """Move the clock, never backwards. Returns the time, and the seconds since the last tick."""
        before = t if self.scene.t is None else self.scene.t
        now = self.scene.t = max(t, before)
        return now, now - before

    def predicted(self, t: float) -> Floats:
        if not self.tracks or t <= self.scene.filtered:
            return self.state
        standing = [row for row, track in enumerate(self.tracks) if track.standing]
        wander = WANDER * self.scene.precision.current()
        return kalman.predict(self.state, t - self.scene.filtered, wander, standing)

    def boxes(self, state: Floats) -> list[Box]:
        return list(map(tuple, kalman.corners(state[VALUE], self.scene.aspect).tolist()))

    def look(self, observation: Observation, t: float, dt: float, room: int) -> None:
        """Match the detections to the tracks, and start up to `room` candidates from the rest."""
        scene = self.scene
        self._reshape(observation.aspect)
        scene.from_motion = observation.from_motion
        scene.ghosts *= exp(-dt / births.CLUTTER_MEMORY)
        self.state, scene.filtered = self.predicted(t), t
        detections = usable(observation.detections)
        if not detections:
            for track in self.tracks:
                track.seen, track.cover = False, 0.0
            return
        if observation.from_motion:
            detections = foreground.mend(detections, self.tracks, self.boxes(self.state))
        found = Sightings(detections, scene.aspect, scene.precision.current())
        self._allow_for_edges(dt)
        matches = association.match(self.tracks, self.state, found)
        if matches:
            self._correct(matches, found, dt)
        self._sight(matches, found, t, dt)
        self._miss(matches, found)
        self._start(matches, found, t, dt, room)

    def hold(self, t: float, dt: float) -> None:
        """Nothing changed, so what was seen is seen again where it was."""
        for track in self.tracks:
            if track.seen:
                track.last_seen = t
                track.settle(self.scene.aspect)
                if not track.number:
                    track.evidence += births.support(track.score, births.GOOD_FIT, dt)
        if t - self.scene.filtered >= PAUSE:
            seen = [row for row, track in enumerate(self.tracks) if track.seen]
            resting = self.state.take(seen, 1)
            resting[RATE] = 0.0
            if len(seen) < len(self.tracks):
                self.state = self.predicted(t)
            self.state[:, seen], self.scene.filtered = resting, t

    def ripen(self) -> list[Track]:
        """The candidates that have proved to be new things. Those that are missing entities rejoin them."""
        needed = births.proof(self.scene.ghosts)
        ripe = [row for row, k in enumerate(self.tracks) if not k.number and k.seen and k.evidence >= needed]
        if not ripe:
            return []
        recovered = association.recover(self.tracks, self.state, ripe)
        new = [self.tracks[row] for row in ripe if row not in recovered]
        for row, old in recovered.items():
            self.tracks[old].resume(self.tracks[row])
            self.tracks[old].settle(self.scene.aspect)
            self.state[:, old] = self.state[:, row]
        self.remove(list(recovered))
        return new

    def age(self, t: float, dt: float) -> list[tuple[Track, Departure]]:
        """Count the time against the unseen tracks. Removes and returns those that are gone."""
        unseen = [row for row, track in enumerate(self.tracks) if not track.seen]
        if not unseen:
            return []
        state = self.state.take(unseen, 1)
        doubts = (np.sqrt(state[VARIANCE, :, 0]) / state[VALUE, :, 2]).tolist()
        gone = {}
        for row, box, doubt in zip(unseen, self.boxes(state), doubts, strict=True):
            track = self.tracks[row]
            if reason := absence.age(track, t, dt, box):
                gone[row] = track, reason
                if track.hits == 1:
                    self.scene.ghosts += track.evidence
            elif track.number:
                track.reported = absence.drawable(track, box, doubt)
        self.remove(list(gone))
        return list(gone.values())

    def remove(self, rows: Sequence[int]) -> None:
        if rows:
            kept = sorted(set(range(len(self.tracks))).difference(rows))
            self.tracks, self.state = [self.tracks[row] for row in kept], self.state.take(kept, 1)

    def _reshape(self, aspect: float) -> None:
        if aspect != self.scene.aspect:
            self.state[:VARIANCE, :, ::2] *= aspect / self.scene.aspect
            self.scene.aspect = aspect

    def _allow_for_edges(self, dt: float) -> None:
        """A box that the picture's edge cuts changes its size and centre without the thing doing so."""
        values = self.state[VALUE]
        cut = kalman.corners(values, self.scene.aspect) * _OUTWARD > _BORDER - 0.01
        self.state[VARIANCE] += (cut @ _CUT_AXES) * kalman.sizes(values) ** 2 * (CUT * CUT * min(dt, 1.0))

    def _correct(self, matches: dict[int, tuple[int, float]], found: Sightings, dt: float) -> None:
        rows, columns = np.array(list(matches)), np.array([column for column, _ in matches.values()])
        measured, noise = found.measured.take(columns, 0), found.noise.take(columns, 0)
        errors = (measured - self.state[VALUE].take(rows, 0)) ** 2 / (
            self.state[VARIANCE].take(rows, 0) + noise
        )
        self.scene.precision.learn(errors)
        # Frames close in time share their errors, so many of them must not make the filter sure.
        repeats = max(FRESH / max(dt, 0.01), 1.0)
        kalman.correct(self.state, rows, measured, noise * np.maximum(errors * (repeats / OUTLIER), repeats))

    def _sight(self, matches: dict[int, tuple[int, float]], found: Sightings, t: float, dt: float) -> None:
        boxes, aspect = self.boxes(self.state), self.scene.aspect
        for row, (column, _) in matches.items():
            track, detection = self.tracks[row], found.detections[column]
            track.sight(t, boxes[row], detection)
            track.from_motion = self.scene.from_motion and track.label == MOTION_LABEL
            if (
                (moved := track.settle(aspect))
                and track.journey < TRAVELLED
                and not self._carried(row, boxes)
            ):
                track.journey += moved
            if found.embeddings[column]:
                appearance.refresh(track, found.embeddings[column])

    def _carried(self, row: int, boxes: list[Box]) -> bool:
        rates = self.state[RATE, :, :2].tolist()
        x1, _, x2, _ = box = boxes[row]
        return any(
            relations.carries(other, rates[index], box, rates[row], self.scene.aspect)
            for index, other in enumerate(boxes)
            if 2 * other[0] - other[2] < x2 and x1 < 2 * other[2] - other[0]
        )

    def _miss(self, matches: dict[int, tuple[int, float]], found: Sightings) -> None:
        missed = [row for row in range(len(self.tracks)) if row not in matches]
        if missed:
            expected = kalman.corners(self.state[VALUE].take(missed, 0), self.scene.aspect)
            shown = found.boxes.take([column for column, _ in matches.values()], 0)
            for row, cover in zip(missed, absence.cover(expected, shown), strict=True):
                self.tracks[row].seen, self.tracks[row].cover = False, cover

    def _start(
        self, matches: dict[int, tuple[int, float]], found: Sightings, t: float, dt: float, room: int
    ) -> None:
        taken = {column for column, _ in matches.values()}
        young = {column: (row, fit) for row, (column, fit) in matches.items() if not self.tracks[row].number}
        columns = [
            column
            for column, detection in enumerate(found.detections)
            if detection.score >= births.CREATE_SCORE and (column in young or column not in taken)
        ]
        if not columns:
            return
        fresh, born = [], []
        for column, novelty in zip(
            columns, births.novelty(found, columns, taken - young.keys()), strict=True
        ):
            detection = found.detections[column]
            if column in young:
                row, fit = young[column]
                self.tracks[row].evidence += novelty * births.support(detection.score, fit, dt)
            elif novelty and len(born) < room:
                fresh.append(column)
                evidence = novelty * births.weight(detection.score)
                born.append(births.candidate(t, detection, found.embeddings[column], evidence))
        if born:
            started = kalman.start(found.measured.take(fresh, 0), found.noise.take(fresh, 0))
            rivals, states = births.leaps(t, self.tracks, self.state, born, started)
            spare = room - len(born)
            self.tracks += born + rivals[:spare]
            self.state = np.concatenate((self.state, started, *states[:spare]), 1)
