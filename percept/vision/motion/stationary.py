"""Keeps track of objects that have come to rest.

Such an object is laid into the background, so that it follows the light for as long as it stays and what
passes in front of it is a blob of its own. What it hides is kept, and put back when it moves.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from percept.core.entities.entity import Entity
from percept.vision.motion.background import CONTRAST, Background, FrameDiff
from percept.vision.motion.blobs import Blob
from percept.vision.motion.canvas import Pixels, Rect, distance, square
from percept.vision.motion.classification import edges
from percept.vision.motion.objects import MotionObject

SETTLE_SECONDS = 3.0
PART_SECONDS = 1.0
"""What keeps still beside an object for this long is not someone who passes behind it."""
MOST_STATIONARY = 64
REVEALED = 0.12
"""The share of what it hid that must show again before it counts as moving."""
FADE_SECONDS = 5.0
"""How often an object is checked for having faded away."""
TOO_DARK = 45
"""Below this level an object may look like the ground and still be there."""
_RING = 6


@dataclass(slots=True, eq=False)
class StationaryLayer:
    """One stationary object in the background. `number` is its entity's, and `beneath` what it hides."""

    number: int
    since: float
    body: Blob
    rect: Rect
    """The body, its shadow and a ring of ground around them."""
    mask: Pixels
    beneath: Pixels
    checked: float = -math.inf

    @classmethod
    def around(cls, number: int, t: float, body: Blob, background: Pixels) -> StationaryLayer:
        whole = body.halo or body
        rect = Rect.around((whole.rect, body.rect)).grown(_RING).inside(background.shape)
        mask = cv2.dilate(cv2.max(whole.mask_in(rect), body.mask_in(rect)), square(7))
        return cls(number, t, body, rect, mask, rect.crop(background).copy())

    def share_of(self, mask: Pixels) -> float:
        return cv2.mean(self.body.rect.crop(mask), self.body.mask)[0]

    def hidden(self, diff: FrameDiff) -> Pixels:
        """Returns what it hides, in the light that now falls on the ground around it."""
        ring = self.mask == 0
        if not ring.any():
            return self.beneath
        light = np.median(
            self.rect.crop(diff.expected)[:, ring].astype(np.int16) - self.beneath[:, ring], axis=1
        )
        relit: Pixels = np.clip(self.beneath + light[:, None, None], 0, 255).astype(np.uint8)
        return relit

    def holds(self, rect: Rect) -> bool:
        """Returns whether a blob there is only a part of it: an arm, a door, a lamp, or a bag at its feet."""
        body = self.body.rect
        reach = body.grown(min(body.width, body.height) // 4)
        return rect.area < body.area and reach.shared(rect) > 0.5 * rect.area

    def include(self, part: Blob, diff: FrameDiff) -> None:
        """Keeps the ground under a new part too, before the background learns that part."""
        if np.count_nonzero(part.mask_in(self.rect) & self.mask) == part.area:
            return
        wider = StationaryLayer.around(self.number, self.since, replace(part, halo=None), diff.expected)
        rect = Rect.around((self.rect, wider.rect))
        mask, beneath = Blob(wider.rect, wider.mask, 0).mask_in(rect), rect.crop(diff.expected).copy()
        own = self.rect.moved(-rect.left, -rect.top)
        np.copyto(own.crop(beneath), self.hidden(diff), where=self.mask > 0)
        own.crop(mask)[:] |= self.mask
        self.rect, self.mask, self.beneath = rect, mask, beneath


class StationaryObjects:
    """The layers of all the objects that are laid into one background."""

    def __init__(self, layers: Iterable[StationaryLayer] = ()) -> None:
        self._layers = list(layers)
        self._missing: list[tuple[StationaryLayer, Pixels]] = []
        """The layers that a change of scene hid, each with its last appearance."""

    @property
    def layers(self) -> list[StationaryLayer]:
        return list(self._layers)

    @property
    def numbers(self) -> set[int]:
        return {layer.number for layer in self._layers}

    def settle(self, diff: FrameDiff, background: Background, objects: list[MotionObject]) -> None:
        """Lays the entities whose pixels have stopped changing into the background."""
        for obj in objects:
            if obj.follows is None or obj.blob is None or len(self._layers) >= MOST_STATIONARY:
                continue
            if obj.blob.still_share(diff, SETTLE_SECONDS) >= 0.95:
                layer = StationaryLayer.around(obj.follows, diff.t, obj.blob, diff.expected)
                background.replace(diff, layer.rect, layer.mask, layer.rect.crop(diff.planes))
                self._layers.append(layer)

    def lift(self, diff: FrameDiff, background: Background, expected: Sequence[Entity]) -> list[Rect]:
        """Puts back the ground under objects that have moved or gone, and returns their places."""
        known = {entity.number for entity in expected}
        self._missing = [pair for pair in self._missing if pair[0].number in known - self.numbers]
        lifted = [
            layer
            for layer in self._layers[::-1]
            if layer.number not in known or _has_moved(layer, diff) or _has_faded(layer, diff)
        ]
        for layer in lifted:
            background.forget_noise(layer.rect)
            background.replace(diff, layer.rect, layer.mask, layer.hidden(diff))
            self._layers.remove(layer)
        return [layer.rect for layer in lifted]

    def visible(self, diff: FrameDiff) -> list[MotionObject]:
        """Returns those that are not mostly covered by something in front of them."""
        covers = [(layer, layer.share_of(diff.solid)) for layer in self._layers]
        return [
            MotionObject(layer.body.rect, 1 - cover / 2, layer.number)
            for layer, cover in covers
            if cover < 0.7
        ]

    def explains(self, rect: Rect) -> bool:
        """Returns whether a new blob is only a part of a stationary object."""
        return any(layer.holds(rect) for layer in self._layers)

    def take_in(self, part: MotionObject, diff: FrameDiff) -> bool:
        """Adds such a part to the object's layer if it has come to rest, and returns whether it has.

        If the object then leaves without it, it shows again.
        """
        if part.blob is None or part.blob.still_share(diff, PART_SECONDS) < 0.5:
            return False
        next(layer for layer in self._layers if layer.holds(part.rect)).include(part.blob, diff)
        return True

    def forget(self, ghost: Rect) -> bool:
        """Drops the objects that a ghost shows to be gone, and returns whether it touches any."""
        touched = [layer for layer in self._layers if layer.rect.shared(ghost) > 0.5 * ghost.area]
        gone = [layer for layer in touched if layer.body.rect.shared(ghost) > 0.5 * layer.body.rect.area]
        self._layers = [layer for layer in self._layers if layer not in gone]
        return bool(touched)

    def carry_over(self, before: Pixels, after: Pixels) -> None:
        """Keeps the objects whose shape is still in its place after a change of scene.

        The others get another chance at the next change, which may be the light coming back.
        """
        appearances = [(layer, layer.rect.crop(before).copy()) for layer in self._layers] + self._missing
        self._layers, self._missing = [], []
        for layer, appearance in appearances if before.shape == after.shape else ():
            if _is_there(layer, appearance, layer.rect.crop(after)):
                self._layers.append(layer)
            else:
                self._missing.append((layer, appearance))

    def paint_in(self, obj: MotionObject, t: float, background: Pixels, planes: Pixels) -> None:
        """Paints in an entity that has stopped but not settled, so that it outlasts a change of scene."""
        if obj.follows is not None and obj.blob and obj.follows not in self.numbers:
            layer = StationaryLayer.around(obj.follows, t, obj.blob, background)
            np.copyto(layer.rect.crop(background), layer.rect.crop(planes), where=layer.mask > 0)
            self._layers.append(layer)

    def keep_known(self, expected: Sequence[Entity]) -> None:
        """Drops the objects that the graph does not know, which so become part of the scene."""
        known = {entity.number for entity in expected}
        self._layers = [layer for layer in self._layers if layer.number in known]

    def add(self, layers: Iterable[StationaryLayer]) -> None:
        """Adds objects that are in the background already."""
        self._layers += [layer for layer in layers if layer.number not in self.numbers]
        del self._layers[MOST_STATIONARY:]


def _has_moved(layer: StationaryLayer, diff: FrameDiff) -> bool:
    """Returns whether the ground shows where it stood. Something that passes in front shows no ground."""
    if layer.share_of(diff.changed) <= REVEALED:
        return False
    ground = distance(layer.rect.crop(diff.planes), layer.hidden(diff)) <= CONTRAST
    revealed: Pixels = layer.rect.crop(diff.changed) & ground
    return cv2.mean(revealed, layer.body.mask_in(layer.rect))[0] > REVEALED


def _has_faded(layer: StationaryLayer, diff: FrameDiff) -> bool:
    """Returns whether it has slowly come to look like the ground, as a puddle or a patch of sun does."""
    if diff.t - layer.checked < FADE_SECONDS:
        return False
    layer.checked = diff.t
    ground = layer.hidden(diff)
    differs = (distance(layer.rect.crop(diff.planes), ground) > CONTRAST).view(np.uint8)
    return bool(ground.mean() > TOO_DARK) and cv2.mean(differs, layer.body.mask_in(layer.rect))[0] < 0.2


def _is_there(layer: StationaryLayer, appearance: Pixels, now: Pixels) -> bool:
    """Returns whether its place looks more like it than like the ground that it hid."""
    own = _edge_correlation(appearance, now)
    return (
        own > 0.4
        and own > _edge_correlation(layer.beneath, now)
        and not _has_opposite_colour(layer, appearance, now)
    )


def _edge_correlation(one: Pixels, other: Pixels) -> float:
    """Compares edges and not levels, since under infrared a dark object may turn light."""
    a, b = (np.sqrt(edges(planes.copy()), dtype=np.float32) for planes in (one, other))
    a, b = a - a.mean(), b - b.mean()
    return float((a * b).sum() / (np.sqrt((a * a).sum() * (b * b).sum()) + 1e-6))


def _has_opposite_colour(layer: StationaryLayer, appearance: Pixels, now: Pixels) -> bool:
    """Returns whether it has turned from one strong colour to the opposite, and so is another object."""
    body = layer.body.mask_in(layer.rect) > 0
    a, b = (planes[:, body].mean(axis=1) for planes in (appearance, now))
    ring = layer.mask == 0
    if ring.any():
        b -= now[:, ring].mean(axis=1) - appearance[:, ring].mean(axis=1)
    a, b = a - a.mean(), b - b.mean()
    return bool(min(np.ptp(a), np.ptp(b)) > 3 * CONTRAST and a @ b < 0)
