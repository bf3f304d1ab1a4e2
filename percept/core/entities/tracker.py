"""Holds one camera's tracks and their Kalman filter, and steps them one observation at a time."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import exp

import numpy as np
from msgspec import Struct, field

from percept.common.geometry import WHOLE_PICTURE, Box, area, clamp, iou, overlap
from percept.core.entities import (
    appearance,
    association,
    initiation,
    kalman,
    labelling,
    partial,
    relations,
    termination,
)
from percept.core.entities.assignment import assign
from percept.core.entities.association import Matches
from percept.core.entities.entity import Departure
from percept.core.entities.kalman import RATE, VALUE, VARIANCE, Floats
from percept.core.entities.measurements import INDEPENDENT, DetectorStatistics, Measurements, usable
from percept.core.entities.track import TRAVELLED, Track
from percept.core.inputs import MOTION_LABEL, Detection, Observation, Shift

WANDER = np.array([0.8, 0.8, 1.3, 1.4])
"""How far a box drifts in a second without really moving, in the detector's jitter."""
OUTLIER = np.array([30.0, 30.0, 6.0, 6.0])
"""The squared, standardised error from which a measurement is trusted less. Things turn, but don't grow."""
SAME_BOX = 0.8
"""The IoU from which a shift begins at a track's box."""
SAME_BLOB = 0.35
"""The IoU from which a detected thing is one that motion had found."""
WITHIN = 0.9
"""The share of a box that must lie in a crop for the detector to have missed it."""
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
        self._pin(pinned, before)
        covered = [
            row for row in named if self.tracks[row].parked and self.tracks[row].number in observation.hidden
        ]
        self._pin(covered, before)
        matched: Collection[int] = ()
        count = len(self.tracks)
        if observation.searched is not None:
            matched = self._detect(observation.detections, named, pinned, covered, t, room)
        self._update_expected()
        self._update_unmatched([row for row in named if row not in matched], observation, shifted, matched)
        if observation.blobs is not None:
            camera.from_motion = True
            found = self._detect(observation.blobs, unnamed, (), (), t, room - (len(self.tracks) - count))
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
            if abs(track.expected[0] - shift.before[0]) < 0.05
            and (fit := iou(track.expected, shift.before)) > SAME_BOX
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
        pinned: Collection[int],
        covered: Collection[int],
        t: float,
        room: int,
    ) -> Matches:
        """Matches detections to the tracks in those rows, and starts candidates from the rest."""
        camera = self.camera
        interval = camera.statistics.interval(t)
        camera.clutter *= exp(-interval / initiation.CLUTTER_DECAY)
        if not (detections := usable(detections)):
            return {}
        found = Measurements(detections, camera.aspect, camera.statistics.jitter, interval)
        for row in rows:
            if (column := partial.whole_of(self.tracks[row], found)) is not None:
                self.state[VALUE, row] = found.measured[column]
        kalman.allow_for_edges(self.state, [partial.cut_box(track) for track in self.tracks], interval)
        tracks = [self.tracks[row] for row in rows]
        state = self.state if len(rows) == len(self.tracks) else self.state.take(rows, 1)
        still, parked = (
            {index for index, row in enumerate(rows) if row in each} for each in (pinned, covered)
        )
        matches = {
            rows[index]: pair
            for index, pair in association.match(tracks, state, found, still, parked).items()
        }
        cut = [
            r
            for r in covered
            if r in matches and partial.is_part_of(self.tracks[r].box, found, matches[r][0])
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
        """Decides of each track without a detection whether it was missed, or is known to be there anyway."""
        t, missed = self.camera.filtered, []
        for row in rows:
            track = self.tracks[row]
            searched = _was_searched(track.expected, observation)
            if track.number in observation.unchanged and not labelling.is_refuted(track):
                if searched:
                    labelling.miss(track, t - track.searched_at)
                    track.overlooked += 1
                elif observation.denied and not track.label_sure:
                    self._credit_unchecked(track, t - track.last_seen)
                track.carry(t)
                self._update_standing(row)
            elif track.number in observation.hidden:
                track.seen, track.place_hidden, track.occlusion = False, True, 1.0
            elif searched:
                missed.append(row)
            elif track.seen and termination.may_coast(track, t, followed=row in shifted):
                if observation.denied and row in shifted and not (track.number and track.label_sure):
                    self._credit_unchecked(track, t - track.last_seen)
                # The detector will see only the part that is in the picture.
                track.expected = clamp(track.expected)
                self.state[VALUE, row] = kalman.measure(np.array(track.expected), self.camera.aspect)
                track.carry(t)
                self._update_standing(row)
            elif track.seen:
                track.seen, track.occlusion = False, 0.0
            if searched:
                track.searched_at = t
        self._miss(missed, matched)

    def _credit_unchecked(self, track: Track, dt: float) -> None:
        """Lets flow stand in for a second call that was denied."""
        track.support += initiation.detection_support(track.score, self.camera.statistics.score, dt)
        labelling.unchecked(track, dt)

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

    def confirm(self) -> list[Track]:
        """Returns the candidates with enough support. Those that are missing entities rejoin them instead."""
        needed = initiation.required_support(self.camera.clutter)
        confirmed = [
            row for row, k in enumerate(self.tracks) if not k.number and k.seen and k.support >= needed
        ]
        if not confirmed:
            return []
        # Candidates that were started from one detection, and followed by flow since, are one thing.
        firsts = {_last_detection(self.tracks[row]): row for row in reversed(confirmed)}
        twins = [
            row
            for row, k in enumerate(self.tracks)
            if not k.number and firsts.get(_last_detection(k), row) != row
        ]
        confirmed = [row for row in confirmed if row not in twins]
        recovered = association.recover(self.tracks, self.state, confirmed)
        new = [self.tracks[row] for row in confirmed if row not in recovered]
        for row, old in recovered.items():
            if self.tracks[old].parked and self.tracks[old].place_hidden:
                # The candidate is the part of it that shows.
                self.tracks[old].carry(self.tracks[row].last_seen)
                continue
            self.tracks[old].resume(self.tracks[row])
            self.tracks[old].update_standing(self.camera.aspect)
            self.state[:, old] = self.state[:, row]
        self.remove([*recovered, *twins])
        return [track for track in new if not self._names_blob(track)]

    def _names_blob(self, candidate: Track) -> bool:
        """Lets a detected candidate take over the motion entity that is the same thing, if there is one."""
        if candidate.from_motion:
            return False
        blobs = [
            (iou(k.box, candidate.box), row)
            for row, k in enumerate(self.tracks)
            if k.from_motion and k.number
        ]
        fit, row = max(blobs, default=(0.0, 0))
        if fit < SAME_BLOB:
            return False
        blob = self.tracks[row]
        candidate.number, candidate.symbol, candidate.attributes = blob.number, blob.symbol, blob.attributes
        candidate.first_seen, candidate.first_box, candidate.distance = (
            blob.first_seen,
            blob.first_box,
            blob.distance,
        )
        if blob.standing:
            candidate.anchored, candidate.standing = blob.anchored, True
        candidate.preexisting = False
        self.remove([row])
        return True

    def age(self, t: float, dt: float) -> list[tuple[Track, Departure]]:
        """Adds the time to the unseen tracks. Removes and returns those that are gone."""
        gone = {}
        for row, track in enumerate(self.tracks):
            if not track.number and track.hits > 1:
                track.support *= exp(-dt / initiation.SUPPORT_DECAY)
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
            if not track.label_sure or track.preexisting or track.votes or detection.label != track.label:
                labelling.vote(track, detection, interval)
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


def _last_detection(track: Track) -> tuple[float, Box]:
    return track.detected_at, track.detected_box or track.box


def _was_searched(box: Box, observation: Observation) -> bool:
    """Whether the detector could have found a thing in that box."""
    region, side = observation.searched, max((box[2] - box[0]) * observation.aspect, box[3] - box[1])
    if region is None or side < observation.smallest:
        return False
    return region == WHOLE_PICTURE or overlap(box, region) >= WITHIN * area(clamp(box))
