"""Holds one camera's tracks and their Kalman filter, and steps them one observation at a time."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import exp

import numpy as np
from msgspec import Struct, field

from percept.common.geometry import Box, area, clamp, iou
from percept.core.entities import (
    appearance,
    association,
    initiation,
    kalman,
    labelling,
    partial,
    relations,
    termination,
    unmatched,
)
from percept.core.entities.assignment import assign
from percept.core.entities.association import Matches
from percept.core.entities.entity import Departure
from percept.core.entities.kalman import RATE, VALUE, VARIANCE, Floats
from percept.core.entities.measurements import INDEPENDENT, DetectorStatistics, Measurements, usable
from percept.core.entities.track import TRAVELLED, Track
from percept.core.entities.unmatched import Outcome
from percept.core.inputs import MOTION_LABEL, Detection, Observation, Shift

WANDER = np.array([0.8, 0.8, 1.3, 1.4])
"""How far a box drifts in a second without really moving, in the detector's jitter."""
OUTLIER = np.array([30.0, 30.0, 6.0, 6.0])
"""The squared, standardised error from which a measurement is trusted less. Things turn, but don't grow."""
SHIFT_FIT = 0.8
"""The IoU from which a shift begins at a track's box."""
PAUSE = 0.5
"""Seconds without change after which things have stopped. A repeated frame is not a stop."""


class TrackerState(Struct):
    """What has been learned about the camera, and where its clocks stand."""

    t: float | None = None
    filtered: float = 0.0
    """The time that the filter's state is for."""
    aspect: float = 16 / 9
    from_motion: bool = False
    detector: DetectorStatistics = field(default_factory=DetectorStatistics)
    foreground: DetectorStatistics = field(default_factory=DetectorStatistics)
    clutter: float = field(name="ghosts", default=0.0)
    """A fading count of the candidates that were seen only once."""

    @property
    def statistics(self) -> DetectorStatistics:
        """The statistics of the detector that made the latest observation."""
        return self.foreground if self.from_motion else self.detector


class Tracker:
    """Row `i` of `state` belongs to `tracks[i]`. Names and appearances are left to the graph."""

    def __init__(self, camera: TrackerState, tracks: list[Track], state: Floats) -> None:
        self.camera, self.tracks, self.state = camera, tracks, state

    def tick(self, t: float) -> tuple[float, float]:
        """Moves the clock, never backwards. Returns the time, and the seconds since the last tick."""
        before = t if self.camera.t is None else self.camera.t
        now = self.camera.t = max(t, before)
        return now, now - before

    def predicted(self, t: float) -> Floats:
        if not self.tracks or t <= self.camera.filtered:
            return self.state
        standing = [row for row, track in enumerate(self.tracks) if track.standing]
        wander = WANDER * self.camera.statistics.jitter
        return kalman.predict(self.state, t - self.camera.filtered, wander, standing)

    def boxes(self, state: Floats) -> list[Box]:
        return list(map(tuple, kalman.corners(state[VALUE], self.camera.aspect).tolist()))

    def observe(self, observation: Observation, t: float, room: int) -> None:
        """Takes in one frame's measurements, and starts up to `room` candidates from unmatched detections."""
        camera = self.camera
        if observation.aspect != camera.aspect:
            self.state[:VARIANCE, :, ::2] *= observation.aspect / camera.aspect
        camera.aspect, camera.from_motion = observation.aspect, observation.from_motion
        before, dt = self.state, t - camera.filtered
        self.state, camera.filtered = self.predicted(t), t
        shifted = self._shift(observation.shifts, before, dt) if observation.shifts and dt > 0 else set()
        # Where motion runs beside a neural detector, each has tracks of its own.
        beside = observation.blobs is not None or observation.blobs_unchanged
        unnamed = [row for row, track in enumerate(self.tracks) if beside and track.from_motion]
        named = [row for row, track in enumerate(self.tracks) if not (beside and track.from_motion)]
        pinned = [row for row in named if self.tracks[row].number in observation.unchanged]
        hidden = [row for row in named if self.tracks[row].number in observation.hidden]
        covered = [row for row in hidden if self.tracks[row].parked]
        self._pin([*pinned, *covered], before)
        matched: Collection[int] = ()
        count = len(self.tracks)
        if observation.searched is not None:
            matched = self._detect(
                observation.detections, named, t, room, pinned=pinned, covered=covered, shifted=shifted
            )
        self._update_expected()
        self._update_unmatched([row for row in named if row not in matched], observation, shifted, matched)
        if observation.blobs is not None:
            camera.from_motion = True
            found = self._detect(observation.blobs, unnamed, t, room - (len(self.tracks) - count))
            self._update_expected()
            self._miss([row for row in unnamed if row not in found], [*matched, *found])
            camera.from_motion = False
        elif unnamed:
            self._keep([row for row in unnamed if self.tracks[row].seen], before, t)

    def _shift(self, shifts: Sequence[Shift], before: Floats, dt: float) -> set[int]:
        """Gives each shift to the track that was in its box, and returns the rows that got one."""
        pairs = {
            (row, index): fit
            for row, track in enumerate(self.tracks)
            for index, shift in enumerate(shifts)
            if (fit := iou(track.expected, shift.before)) > SHIFT_FIT
        }
        chosen = assign(pairs)
        if chosen:
            boxes = np.array([(shifts[index].before, shifts[index].after) for index in chosen.values()])
            moves = kalman.measure(boxes[:, 1] - boxes[:, 0], self.camera.aspect)[:, :2]
            kalman.shift(self.state, before, np.array(list(chosen)), moves, dt)
        return set(chosen)

    def _pin(self, rows: Sequence[int], before: Floats) -> None:
        """Holds tracks at rest where they were."""
        if rows:
            self.state[:, rows] = before[:, rows]
            self.state[RATE, rows] = 0.0

    def _keep(self, rows: Sequence[int], before: Floats, t: float) -> None:
        self._pin(rows, before)
        self._update_expected()
        for row in rows:
            self.tracks[row].carry(t)
            self.tracks[row].update_standing(self.camera.aspect)

    def _detect(
        self,
        detections: Sequence[Detection],
        rows: Sequence[int],
        t: float,
        room: int,
        *,
        pinned: Collection[int] = (),
        covered: Collection[int] = (),
        shifted: Collection[int] = (),
    ) -> Matches:
        """Matches detections to the tracks in those rows, and starts candidates from the rest.

        The `pinned` rows have not moved, the `covered` ones are parked behind something, and flow has moved
        the `shifted` ones.
        """
        camera = self.camera
        interval = camera.statistics.interval(t)
        camera.clutter *= exp(-interval / initiation.CLUTTER_DECAY)
        if not (detections := usable(detections)):
            return {}
        found = Measurements(detections, camera.aspect, camera.statistics.jitter, interval)
        for row in rows:
            if (column := partial.whole_of(self.tracks[row], found)) is not None:
                self.state[VALUE, row] = found.measured[column]
            elif (column := association.still_in_place(self.tracks[row], found, t)) is not None:
                self.state[:, [row]] = kalman.start(found.measured[[column]], found.noise[[column]])
        boxes = [partial.cut_box(k) if row in shifted else k.expected for row, k in enumerate(self.tracks)]
        kalman.allow_for_edges(self.state, boxes, interval, shifted)
        tracks = [self.tracks[row] for row in rows]
        state = self.state if len(rows) == len(self.tracks) else self.state.take(rows, 1)
        still = [index for index, row in enumerate(rows) if row in pinned]
        parked = [index for index, row in enumerate(rows) if row in covered]
        pairs = association.match(tracks, state, found, still, parked)
        matches = {rows[index]: pair for index, pair in pairs.items()}
        cut = [
            rows[i] for i in parked if i in pairs and partial.is_part_of(tracks[i].box, found, pairs[i][0])
        ]
        if moving := {row: pair for row, pair in matches.items() if row not in (*pinned, *cut)}:
            self._correct(moving, found)
        self._update_expected()
        self._update_matched(matches, found, t)
        self._start_candidates(matches, found, t, room)
        return matches

    def _update_unmatched(
        self,
        rows: Sequence[int],
        observation: Observation,
        shifted: Collection[int],
        matched: Collection[int],
    ) -> None:
        camera, missed = self.camera, []
        for row in rows:
            track, t = self.tracks[row], camera.filtered
            outcome = unmatched.update(
                track, observation, t, camera.statistics.score, followed=row in shifted
            )
            if outcome is Outcome.COASTING:
                # The detector will see only the part that is in the picture.
                track.expected = clamp(track.expected)
                self.state[VALUE, row] = kalman.measure(np.array(track.expected), camera.aspect)
            if outcome is Outcome.MISSED:
                missed.append(row)
            elif outcome is not Outcome.UNSEEN:
                track.carry(t)
                self._update_standing(row)
        self._miss(missed, matched)

    def _miss(self, rows: Sequence[int], matched: Collection[int]) -> None:
        shown = [self.tracks[row].expected for row in matched]
        for track in (self.tracks[row] for row in rows):
            track.seen = False
            track.occlusion = termination.occlusion(track.expected, shown) if track.number else 0.0
            if not track.label_sure and track.occlusion < termination.HIDDEN:
                labelling.miss(track, INDEPENDENT)

    def hold(self, t: float, dt: float) -> None:
        """Takes in an unchanged frame: what was seen is seen again where it was."""
        for track in self.tracks:
            if track.seen:
                track.last_seen = t
                track.update_standing(self.camera.aspect)
                if not track.number:
                    track.support += initiation.detection_support(
                        track.score, self.camera.statistics.score, dt
                    )
        if t - self.camera.filtered >= PAUSE:
            seen = [row for row, track in enumerate(self.tracks) if track.seen]
            resting = self.state.take(seen, 1)
            resting[RATE] = 0.0
            if len(seen) < len(self.tracks):
                self.state = self.predicted(t)
            self.state[:, seen], self.camera.filtered = resting, t
            self._update_expected()

    def age(self, t: float, dt: float) -> list[tuple[Track, Departure]]:
        """Adds the time to the unseen tracks. Removes and returns those that are gone."""
        gone = {}
        for row, track in enumerate(self.tracks):
            if not track.number and track.hits > 1:
                track.support *= exp(-min(dt, initiation.LONGEST_DECAY) / initiation.SUPPORT_DECAY)
            if track.seen:
                continue
            if reason := termination.age(track, t, dt):
                gone[row] = track, reason
                if track.hits == 1:
                    self.camera.clutter += track.support
            elif track.number and track.reported:
                uncertainty = self.state.item(VARIANCE, row, 0) ** 0.5 / self.camera.aspect
                track.reported = termination.is_reportable(track, uncertainty)
        self.remove(list(gone))
        return list(gone.values())

    def remove(self, rows: Sequence[int]) -> None:
        if rows:
            kept = sorted(set(range(len(self.tracks))).difference(rows))
            self.tracks, self.state = [self.tracks[row] for row in kept], self.state.take(kept, 1)

    def _update_expected(self) -> None:
        if self.tracks:
            for track, box in zip(self.tracks, self.boxes(self.state), strict=True):
                track.expected = box

    def _correct(self, matches: Matches, found: Measurements) -> None:
        rows, columns = np.array(list(matches)), np.array([column for column, _ in matches.values()])
        measured, noise = found.measured.take(columns, 0), found.noise.take(columns, 0)
        spread = self.state[VARIANCE].take(rows, 0) + noise
        errors = (measured - self.state[VALUE].take(rows, 0)) ** 2 / spread
        self.camera.statistics.learn(
            errors, [found.detections[column].score for column, _ in matches.values()]
        )
        # Frames close in time share their errors, so many of them must not make the filter sure.
        # Candidates are exempt, since they must find their speed before they outrun their gate.
        repeats = INDEPENDENT / max(found.interval, 0.01)
        if repeats > 1.01:
            noise *= np.array([repeats if self.tracks[row].number else 1.0 for row in matches])[:, None]
        kalman.correct(self.state, rows, measured, noise * np.maximum(errors / OUTLIER, 1.0))

    def _update_matched(self, matches: Matches, found: Measurements, t: float) -> None:
        for row, (column, _) in matches.items():
            track, detection = self.tracks[row], found.detections[column]
            interval, track.searched_at = t - track.searched_at, t
            track.update(t, detection)
            labelling.update(track, detection, interval)
            track.from_motion = self.camera.from_motion and track.label == MOTION_LABEL
            self._update_standing(row)
            if found.embeddings[column]:
                appearance.refresh(track, found.embeddings[column])

    def _update_standing(self, row: int) -> None:
        track = self.tracks[row]
        moved = track.update_standing(self.camera.aspect)
        if moved and track.distance < TRAVELLED and not self._carried(row):
            track.distance += moved

    def _carried(self, row: int) -> bool:
        box, rates = self.tracks[row].expected, self.state[RATE, :, :2]
        least = area(box) / relations.CARRIED_AREA
        for index, track in enumerate(self.tracks):
            x1, y1, x2, y2 = track.expected
            if y1 < box[3] and box[1] < y2 and (x2 - x1) * (y2 - y1) >= least:
                velocities = rates[index].tolist(), rates[row].tolist()
                if relations.carries(track.expected, velocities[0], box, velocities[1], self.camera.aspect):
                    return True
        return False

    def _start_candidates(self, matches: Matches, found: Measurements, t: float, room: int) -> None:
        """Adds support to candidates seen again, and starts others from unmatched detections."""
        young = {column: (row, fit) for row, (column, fit) in matches.items() if not self.tracks[row].number}
        taken = {column for column, _ in matches.values()}.difference(young)
        usual = self.camera.statistics.score
        fresh: list[int] = []
        created: list[Track] = []
        for column, weight in initiation.unmatched_weights(found, taken).items():
            detection = found.detections[column]
            if column in young:
                row, fit = young[column]
                track = self.tracks[row]
                fit += initiation.STREAK * (track.hits - 2)
                track.support += weight * initiation.detection_support(
                    detection.score, usual, found.interval, fit
                )
            elif weight and len(created) < room:
                fresh.append(column)
                created.append(initiation.candidate(t, found, column, weight, usual))
        for track in created:
            track.from_motion = self.camera.from_motion and track.label == MOTION_LABEL
        if created:
            started = kalman.start(found.measured.take(fresh, 0), found.noise.take(fresh, 0))
            alternatives, states = initiation.jump_candidates(t, self.tracks, self.state, created, started)
            spare = room - len(created)
            self.tracks += created + alternatives[:spare]
            self.state = np.concatenate((self.state, started, *states[:spare]), 1)
