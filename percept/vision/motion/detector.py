"""The motion detector, which runs the steps of this package on each frame."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from percept.common.geometry import Polygon, iou
from percept.core.entities.entity import Entity
from percept.core.inputs import Dropped, DropReason, Observation, Skipped
from percept.sources.base import Frame
from percept.vision.motion.background import YOUNG_SECONDS, Background, FrameDiff
from percept.vision.motion.blobs import LARGE, Blob, BlobKind
from percept.vision.motion.canvas import LONGEST, Pixels, Rect, fit, square, to_planes, watched_mask
from percept.vision.motion.change_gate import ChangeGate
from percept.vision.motion.checkpoint import FRESH_SECONDS, MotionCheckpoint
from percept.vision.motion.classification import find_blobs
from percept.vision.motion.following import Follower
from percept.vision.motion.ghosts import RemovalCollector, find_ghosts
from percept.vision.motion.objects import DetectionBuilder, MotionObject
from percept.vision.motion.scene_change import Relearning, scene_changed
from percept.vision.motion.shadows import between
from percept.vision.motion.stationary import StationaryObjects

WARM_UP_SECONDS = 0.25
"""Until the background is this old, nothing is known of what sways, and nothing starts an entity."""
GHOST_CHECK_SECONDS = 0.19
"""How often ghosts are looked for."""
STOPPED_SECONDS = 0.3
"""An object that has been still for this long goes into the checkpoint as stationary."""


class MotionDetector:
    """Finds objects in one fixed camera's frames, given in order of time."""

    def __init__(self, ignore: Sequence[Polygon] = ()) -> None:
        self._ignore = tuple(ignore)
        self._background: Background | None = None
        self._relearning: Relearning | None = None
        self._gate = ChangeGate()
        self._follower = Follower()
        self._stationary = StationaryObjects()
        self._removals = RemovalCollector()
        self._builder = DetectionBuilder()
        self._objects: list[MotionObject] = []
        self._unsettled = True
        self._t, self._ghosts_checked_at, self._skipped_at = 0.0, -math.inf, -math.inf
        self._diff: FrameDiff | None = None
        self._restored: MotionCheckpoint | None = None
        self._at_rest: set[int] = set()
        self.checkpoint_revision = 0
        """Goes up when the background begins or has learnt its noise, or an object settles or leaves."""

    def checkpoint(self) -> bytes:
        """Returns the background and stationary objects, or nothing before the first frame."""
        checkpoint = self._restored or (self._make_checkpoint(self._background) if self._background else None)
        return checkpoint.to_bytes() if checkpoint else b""

    def restore(self, data: bytes) -> None:
        """Loads a checkpoint, for use from the next frame. One that cannot be read is ignored."""
        self._restored = MotionCheckpoint.from_bytes(data)

    def look_again(self) -> None:
        """Makes the next frame an observation, even if nothing has changed."""
        self._gate.reset()

    def process(self, frame: Frame, expected: Sequence[Entity]) -> Observation | Skipped | Dropped:
        """Processes the next frame. `expected` holds the graph's entities, predicted to its time."""
        if self._can_skip(frame, expected):
            self._skipped_at = frame.t
            return Skipped(frame.t)
        t, image = frame.t, fit(frame.bgr(longest=LONGEST))
        self._bridge_gap(t, image)
        if self._restored or self._background is None:
            self._background = self._start(t, to_planes(image), expected)
        if self._relearning or self._background.watched.shape != image.shape[:2]:
            return self._relearn(t, to_planes(image), self._background.planes)
        background = self._background
        diff = background.compare(t, to_planes(image))
        known = [Rect.of(entity.box, diff.planes.shape) for entity in expected if _travels(entity)]
        blobs = find_blobs(diff, known)
        if scene_changed(diff, blobs, self._objects, background):
            return self._relearn(t, diff.planes, self._keep_stationary(background.planes, expected))
        lifted = self._stationary.lift(diff, background, expected)
        if lifted:
            self._follower.note_departures(t, lifted)
        if lifted or self._absorb_ghosts(diff, background, blobs):
            blobs = find_blobs(diff, known)
        moving, parts = self._follow(diff, blobs, expected)
        self._objects = self._stationary.visible(diff) + moving
        detections = self._builder.build(self._objects, image, diff, background.age >= WARM_UP_SECONDS)
        self._learn(diff, background, blobs, moving + parts)
        uncovered = tuple(rect.box(diff.planes.shape) for rect in self._removals.due(t))
        self.checkpoint_revision += len(uncovered)
        aspect = frame.size[0] / frame.size[1]
        return Observation(t, detections, aspect=aspect, from_motion=True, uncovered=uncovered)

    def _can_skip(self, frame: Frame, expected: Sequence[Entity]) -> bool:
        if self._background is None or self._restored or self._relearning or any(map(_travels, expected)):
            self._gate.reset()
            return False
        unsettled = self._unsettled or not all(entity.seen for entity in expected)
        return self._gate.can_skip(frame, self._background, unsettled)

    def _make_checkpoint(self, background: Background) -> MotionCheckpoint:
        stationary, diff = StationaryObjects(self._stationary.layers), self._diff
        if self._relearning:
            return MotionCheckpoint(self._t, self._relearning.before, None, stationary.layers)
        planes = background.planes
        for obj in self._objects:
            if diff and obj.blob and obj.blob.still_share(diff, STOPPED_SECONDS) > 0.8:
                stationary.paint_in(obj, diff.t, planes, diff.planes)
        tolerance = background.tolerance if background.age >= YOUNG_SECONDS else None
        return MotionCheckpoint(max(self._t, self._skipped_at), planes, tolerance, stationary.layers)

    def _bridge_gap(self, t: float, image: Pixels) -> None:
        """Treats a long gap that ends in another light as a restart."""
        if self._restored or self._relearning or self._background is None:
            return
        if t - max(self._t, self._skipped_at) > FRESH_SECONDS:
            checkpoint = self._make_checkpoint(self._background)
            if checkpoint.tolerance is not None and not checkpoint.fits(
                to_planes(image), self._background.watched
            ):
                self._restored = checkpoint

    def _start(self, t: float, planes: Pixels, expected: Sequence[Entity]) -> Background:
        """Returns the first background: the checkpoint's if it still holds, or else this frame."""
        checkpoint, self._restored, self._relearning = self._restored, None, None
        fresh = self._begin(t, planes)
        if checkpoint is None or checkpoint.planes.shape != planes.shape:
            self._stationary = StationaryObjects()
            return fresh
        self._stationary = StationaryObjects(checkpoint.layers)
        self._stationary.carry_over(checkpoint.planes, planes)
        all_there = len(self._stationary.layers) == len(checkpoint.layers)
        if (
            all_there
            and checkpoint.tolerance is not None
            and checkpoint.still_holds(t, planes, fresh.watched, expected)
        ):
            former = self._begin(t, checkpoint.planes)
            former.resume(checkpoint.tolerance)
            return former
        self._stationary.keep_known(expected)
        self._stationary.add(checkpoint.later_arrivals(t, planes, fresh.watched, expected))
        return fresh

    def _begin(self, t: float, planes: Pixels) -> Background:
        self._follower, self._removals = Follower(), RemovalCollector()
        self._objects, self._unsettled, self._t = [], True, t
        self.checkpoint_revision += 1
        return Background(t, planes, watched_mask(self._ignore, planes.shape))

    def _keep_stationary(self, background: Pixels, expected: Sequence[Entity]) -> Pixels:
        """Returns the background as it last was, with the entities that stand still painted in."""
        still = {entity.number for entity in expected if entity.still_since is not None}
        for obj in self._objects:
            if self._diff and obj.follows in still:
                self._stationary.paint_in(obj, self._t, background, self._diff.planes)
        return background

    def _relearn(self, t: float, planes: Pixels, before: Pixels) -> Dropped:
        self._relearning = self._relearning or Relearning(t, before)
        if self._relearning.done(t, planes):
            self._stationary.carry_over(self._relearning.before, planes)
            self._background, self._relearning = self._begin(t, planes), None
        return Dropped(t, DropReason.SCENE_CHANGE)

    def _absorb_ghosts(self, diff: FrameDiff, background: Background, blobs: list[Blob]) -> bool:
        """Makes what each ghost shows the background at once, and returns whether there was one."""
        if diff.t - self._ghosts_checked_at < GHOST_CHECK_SECONDS:
            return False
        self._ghosts_checked_at = diff.t
        ghosts = find_ghosts(diff, blobs)
        for ghost in ghosts:
            if not self._stationary.forget(ghost.rect):
                self._removals.note(diff.t, ghost, background.confirmed_for(ghost.rect, ghost.mask))
            rect = ghost.rect.grown(3).inside(diff.planes.shape)
            mask = cv2.dilate(ghost.mask_in(rect), square(7))
            mask[diff.still_for(rect) <= 0] = 0
            background.replace(diff, rect, mask, rect.crop(diff.planes))
        return bool(ghosts)

    def _follow(
        self, diff: FrameDiff, blobs: list[Blob], expected: Sequence[Entity]
    ) -> tuple[list[MotionObject], list[MotionObject]]:
        """Returns the objects that move, and the parts of stationary ones that must not be learnt yet."""
        at_rest = self._stationary.numbers
        objects = self._follower.follow(
            diff,
            [blob for blob in blobs if blob.kind is BlobKind.OBJECT],
            [e for e in expected if e.number not in at_rest],
        )
        moving, parts = [], []
        for obj in objects:
            if obj.follows or not self._stationary.explains(obj.rect):
                moving.append(obj)
            elif not self._stationary.take_in(obj, diff):
                parts.append(obj)
        return moving, parts

    def _learn(
        self, diff: FrameDiff, background: Background, blobs: list[Blob], moving: list[MotionObject]
    ) -> None:
        covered = np.zeros_like(diff.changed)
        followed = [obj.rect for obj in moving if obj.protected]
        for blob in blobs:
            if _is_protected(blob, followed):
                whole = blob.halo or blob
                # Parts of a large object may match the ground by chance, and would taint it.
                large = whole.area > LARGE * covered.size
                whole.rect.crop(covered)[:] |= between(whole.mask.T).T if large else whole.mask
        young = background.age < YOUNG_SECONDS
        self._unsettled = bool(young or followed or covered.any() or self._removals.pending)
        after_skips = self._skipped_at > self._t
        background.learn(diff, cv2.dilate(covered, square(7)), max(diff.t - self._t, 0.0), after_skips)
        self.checkpoint_revision += young and background.age >= YOUNG_SECONDS
        self._stationary.settle(diff, background, moving)
        self._t, self._diff = diff.t, diff
        if (at_rest := self._stationary.numbers) != self._at_rest:
            self._at_rest = at_rest
            self.checkpoint_revision += 1


def _is_protected(blob: Blob, objects: list[Rect]) -> bool:
    """Returns whether the background must not learn the blob."""
    if blob.kind is BlobKind.GHOST and blob.confidence >= (0.7 if blob.restless else 0.5):
        return True
    return blob.kind is not BlobKind.LIGHT and any(blob.rect.shared(rect) for rect in objects)


def _travels(entity: Entity) -> bool:
    """Returns whether the entity is moving, and far enough from where it began not to be a flicker."""
    return entity.seen and entity.still_since is None and iou(entity.box, entity.first_box) < 0.3
