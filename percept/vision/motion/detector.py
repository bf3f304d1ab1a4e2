"""One frame in, one input for the core out."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from percept.entities.entity import Entity
from percept.geometry import Polygon, iou
from percept.inputs import Drop, Dropped, Observation, Skipped
from percept.sources.base import Frame
from percept.vision.motion.background import YOUNG_SECONDS, Background, Comparison
from percept.vision.motion.blobs import LARGE, Blob, Kind
from percept.vision.motion.canvas import LONGEST, Pixels, Rect, fit, square, to_planes, watched_mask
from percept.vision.motion.following import Follower
from percept.vision.motion.ghosts import Removals, find_ghosts
from percept.vision.motion.judging import find_blobs
from percept.vision.motion.memory import FRESH_SECONDS, Memory
from percept.vision.motion.reporting import Reporter
from percept.vision.motion.scene import Relearning, scene_changed
from percept.vision.motion.shadows import between
from percept.vision.motion.standing import Standing
from percept.vision.motion.stillness import Stillness
from percept.vision.motion.thing import Thing

WARM_UP_SECONDS = 0.25
"""Until the background is this old, nothing is known of what sways, and nothing starts an entity."""
HEAL_SECONDS = 0.19
"""How often ghosts are looked for."""
STOPPED_SECONDS = 0.3
"""What has been still for this long is remembered as standing."""


class MotionDetector:
    """Finds things in one fixed camera's frames, given in order of time."""

    def __init__(self, ignore: Sequence[Polygon] = ()) -> None:
        self._ignore = tuple(ignore)
        self._background: Background | None = None
        self._relearning: Relearning | None = None
        self._stillness = Stillness()
        self._follower = Follower()
        self._standing = Standing()
        self._removals = Removals()
        self._reporter = Reporter()
        self._things: list[Thing] = []
        self._unsettled = True
        self._t, self._healed, self._skipped_at = 0.0, -math.inf, -math.inf
        self._seen: Comparison | None = None
        self._recalled: Memory | None = None
        self._at_rest: set[int] = set()
        self.memory_changes = 0
        """Goes up when something settles or leaves, so that `memory` is worth saving again."""

    def memory(self) -> bytes:
        """The scene and what stands in it, for `recall` after a restart. Empty before the first frame."""
        memory = self._recalled or (self._remember(self._background) if self._background else None)
        return memory.to_bytes() if memory else b""

    def recall(self, data: bytes) -> None:
        """Take up a `memory` at the next frame. One that is damaged, foreign or newer is ignored."""
        self._recalled = Memory.from_bytes(data)

    def see(self, frame: Frame, expected: Sequence[Entity]) -> Observation | Skipped | Dropped:
        """Look at the next frame. `expected` holds the graph's entities, predicted to its time."""
        if self._can_skip(frame, expected):
            self._skipped_at = frame.t
            return Skipped(frame.t)
        t, image = frame.t, fit(frame.bgr(longest=LONGEST))
        self._bridge_gap(t, image)
        if self._recalled or self._background is None:
            self._background = self._start(t, to_planes(image), expected)
        if self._relearning or self._background.watched.shape != image.shape[:2]:
            return self._relearn(t, to_planes(image), self._background.planes)
        background = self._background
        seen = background.compare(t, to_planes(image))
        known = [Rect.of(entity.box, seen.planes.shape) for entity in expected if _travels(entity)]
        blobs = find_blobs(seen, known)
        if scene_changed(seen, blobs, self._things, background):
            return self._relearn(t, seen.planes, self._keep_standing(background.planes, expected))
        lifted = self._standing.lift(seen, background, expected)
        if lifted or self._heal(seen, background, blobs):
            blobs = find_blobs(seen, known)
        moving = self._follow(seen, blobs, expected)
        self._things = self._standing.in_sight(seen) + moving
        detections = self._reporter.report(self._things, image, seen, background.age >= WARM_UP_SECONDS)
        self._learn(seen, background, blobs, moving)
        uncovered = tuple(rect.box(seen.planes.shape) for rect in self._removals.due(t))
        self.memory_changes += len(uncovered)
        aspect = frame.size[0] / frame.size[1]
        return Observation(t, detections, aspect=aspect, from_motion=True, uncovered=uncovered)

    def _can_skip(self, frame: Frame, expected: Sequence[Entity]) -> bool:
        if self._background is None or self._recalled or self._relearning or any(map(_travels, expected)):
            self._stillness.reset()
            return False
        unsettled = self._unsettled or not all(entity.seen for entity in expected)
        return self._stillness.holds(frame, self._background, unsettled)

    def _remember(self, background: Background) -> Memory:
        standing, seen = Standing(self._standing.layers), self._seen
        if self._relearning:
            return Memory(self._t, self._relearning.before, None, standing.layers)
        planes = background.planes
        for thing in self._things:
            if seen and thing.blob and thing.blob.still_share(seen, STOPPED_SECONDS) > 0.8:
                standing.hold_on(thing, seen.t, planes, seen.planes)
        tolerance = background.tolerance if background.age >= YOUNG_SECONDS else None
        return Memory(max(self._t, self._skipped_at), planes, tolerance, standing.layers)

    def _bridge_gap(self, t: float, image: Pixels) -> None:
        """A long gap that ends in another light is like a restart."""
        if self._recalled or self._relearning or self._background is None:
            return
        if t - max(self._t, self._skipped_at) > FRESH_SECONDS:
            memory = self._remember(self._background)
            if memory.tolerance is not None and not memory.fits(to_planes(image), self._background.watched):
                self._recalled = memory

    def _start(self, t: float, planes: Pixels, expected: Sequence[Entity]) -> Background:
        """The first background: the remembered one if it still holds, or else this frame."""
        memory, self._recalled, self._relearning = self._recalled, None, None
        fresh = self._begin(t, planes)
        if memory is None or memory.planes.shape != planes.shape:
            self._standing = Standing()
            return fresh
        self._standing = Standing(memory.layers)
        self._standing.carry_over(memory.planes, planes)
        all_there = len(self._standing.layers) == len(memory.layers)
        if (
            all_there
            and memory.tolerance is not None
            and memory.still_holds(t, planes, fresh.watched, expected)
        ):
            former = self._begin(t, memory.planes)
            former.resume(memory.tolerance)
            return former
        self._standing.keep_known(expected)
        self._standing.add(memory.latecomers(t, planes, fresh.watched, expected))
        return fresh

    def _begin(self, t: float, planes: Pixels) -> Background:
        self._follower, self._removals = Follower(), Removals()
        self._things, self._unsettled, self._t = [], True, t
        return Background(t, planes, watched_mask(self._ignore, planes.shape))

    def _keep_standing(self, background: Pixels, expected: Sequence[Entity]) -> Pixels:
        """The scene as it last was, with the entities that stand in it."""
        still = {entity.number for entity in expected if entity.still_since is not None}
        for thing in self._things:
            if self._seen and thing.follows in still:
                self._standing.hold_on(thing, self._t, background, self._seen.planes)
        return background

    def _relearn(self, t: float, planes: Pixels, before: Pixels) -> Dropped:
        self._relearning = self._relearning or Relearning(t, before)
        if self._relearning.done(t, planes):
            self._standing.carry_over(self._relearning.before, planes)
            self._background, self._relearning = self._begin(t, planes), None
        return Dropped(t, Drop.SCENE_CHANGE)

    def _heal(self, seen: Comparison, background: Background, blobs: list[Blob]) -> bool:
        """Learn what each ghost shows at once. True if there was one."""
        if seen.t - self._healed < HEAL_SECONDS:
            return False
        self._healed = seen.t
        ghosts = find_ghosts(seen, blobs)
        for ghost in ghosts:
            if not self._standing.forget(ghost.rect):
                self._removals.note(seen.t, ghost, background.confirmed_for(ghost.rect, ghost.mask))
            rect = ghost.rect.grown(3).inside(seen.planes.shape)
            mask = cv2.dilate(ghost.mask_in(rect), square(7))
            mask[seen.still_for(rect) <= 0] = 0
            background.replace(seen, rect, mask, rect.crop(seen.planes))
        return bool(ghosts)

    def _follow(self, seen: Comparison, blobs: list[Blob], expected: Sequence[Entity]) -> list[Thing]:
        at_rest = self._standing.numbers
        things = self._follower.follow(
            seen,
            [blob for blob in blobs if blob.kind is Kind.THING],
            [e for e in expected if e.number not in at_rest],
        )
        return [thing for thing in things if thing.follows or not self._standing.explains(thing.rect)]

    def _learn(
        self, seen: Comparison, background: Background, blobs: list[Blob], moving: list[Thing]
    ) -> None:
        covered = np.zeros_like(seen.changed)
        followed = [thing.rect for thing in moving if thing.believed]
        for blob in blobs:
            if _believed(blob, followed):
                whole = blob.halo or blob
                # Parts of a large thing may match the ground by chance, and would taint it.
                large = whole.area > LARGE * covered.size
                whole.rect.crop(covered)[:] |= between(whole.mask.T).T if large else whole.mask
        young = background.age < YOUNG_SECONDS
        self._unsettled = bool(young or followed or covered.any() or self._removals.pending)
        after_skips = self._skipped_at > self._t
        background.learn(seen, cv2.dilate(covered, square(7)), max(seen.t - self._t, 0.0), after_skips)
        self._standing.settle(seen, background, moving)
        self._t, self._seen = seen.t, seen
        if (at_rest := self._standing.numbers) != self._at_rest:
            self._at_rest = at_rest
            self.memory_changes += 1


def _believed(blob: Blob, things: list[Rect]) -> bool:
    """Whether the background must not learn it."""
    if blob.kind is Kind.GHOST and blob.clarity >= (0.7 if blob.restless else 0.5):
        return True
    return blob.kind is not Kind.LIGHT and any(blob.rect.shared(rect) for rect in things)


def _travels(entity: Entity) -> bool:
    """It is on the move, and far enough from where it began to be no flicker."""
    return entity.seen and entity.still_since is None and iou(entity.box, entity.first_box) < 0.3
