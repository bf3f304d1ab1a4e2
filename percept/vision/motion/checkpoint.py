"""The motion detector's checkpoint, which keeps the background and stationary objects across a restart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
from msgspec import Struct

from percept.core.entities.entity import Entity
from percept.vision.motion.background import CONTRAST
from percept.vision.motion.blobs import Blob, components, denoise, join
from percept.vision.motion.canvas import Pixels, Rect, distance
from percept.vision.motion.light import relight
from percept.vision.motion.serialization import from_png, pack, to_png, unpack
from percept.vision.motion.stationary import StationaryLayer

HEADER = b"percept motion 1\n"
FRESH_SECONDS = 150.0
"""An older background has its shadows in other places, which would be taken for objects."""
MOST_CHANGED = 0.2
"""The share of the picture that may differ from a background that is used again."""

_Corners = tuple[int, int, int, int]


class _StoredLayer(Struct, frozen=True):
    number: int
    since: float
    body_rect: _Corners
    body: bytes
    rect: _Corners
    mask: bytes
    beneath: bytes


class _StoredCheckpoint(Struct, frozen=True):
    t: float
    shape: tuple[int, int]
    planes: bytes
    tolerance: bytes | None
    layers: list[_StoredLayer]


@dataclass(frozen=True, slots=True)
class MotionCheckpoint:
    """The background and the stationary objects at time `t`."""

    t: float
    planes: Pixels
    """The background, with the stationary objects in it."""
    tolerance: Pixels | None
    """Each pixel's noise tolerance, or None while that is not known."""
    layers: list[StationaryLayer]

    def to_bytes(self) -> bytes:
        tolerance = None if self.tolerance is None else to_png(self.tolerance)
        _, height, width = self.planes.shape
        layers = [_save(layer) for layer in self.layers]
        return pack(
            HEADER, _StoredCheckpoint(float(self.t), (height, width), to_png(self.planes), tolerance, layers)
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> MotionCheckpoint | None:
        """Returns None for data that is damaged, of another kind or of another version."""
        try:
            saved = unpack(HEADER, data, _StoredCheckpoint)
            tolerance = None if saved.tolerance is None else from_png(saved.tolerance, *saved.shape)
            layers = [_load(layer, saved.shape) for layer in saved.layers]
            return cls(saved.t, from_png(saved.planes, 3, *saved.shape), tolerance, layers)
        except ValueError:
            return None

    def still_holds(self, t: float, planes: Pixels, watched: Pixels, expected: Sequence[Entity]) -> bool:
        """Returns whether this background can be used as if there had been no restart."""
        known = {entity.number for entity in expected}
        # What has long stood here, and is unknown to the graph, must not arrive again.
        forgotten = any(
            layer.number not in known and t - layer.since > FRESH_SECONDS for layer in self.layers
        )
        return not forgotten and abs(t - self.t) <= FRESH_SECONDS and self.fits(planes, watched)

    def fits(self, planes: Pixels, watched: Pixels) -> bool:
        """Returns whether the frame shows this scene, in much the same light."""
        if self.tolerance is None or planes.shape != self.planes.shape:
            return False
        relit, shift = relight(self.planes, planes, watched)
        changed: Pixels = (distance(planes, relit) > self.tolerance) & watched
        return shift < CONTRAST and cv2.mean(changed, watched)[0] < MOST_CHANGED

    def later_arrivals(
        self, t: float, planes: Pixels, watched: Pixels, expected: Sequence[Entity]
    ) -> list[StationaryLayer]:
        """Returns a layer for each entity in the frame that stopped after this checkpoint was made."""
        relit, _ = relight(self.planes, planes, watched)
        changed = denoise((distance(planes, relit) > 2 * CONTRAST) & watched)
        layers = []
        for entity in expected:
            rect = Rect.of(entity.box, planes.shape).inside(planes.shape)
            if entity.still_since is None or any(layer.body.rect.iou(rect) > 0.5 for layer in self.layers):
                continue
            if rect.area and (body := _body(changed, rect)):
                layers.append(StationaryLayer.around(entity.number, t, body, relit))
        return layers


def _body(changed: Pixels, rect: Rect) -> Blob | None:
    """Returns the change in the rectangle if it ends there, as an object's does and light's does not."""
    around = rect.grown(8).inside(changed.shape)
    inside = cv2.countNonZero(rect.crop(changed))
    outside = (cv2.countNonZero(around.crop(changed)) - inside) / max(around.area - rect.area, 1)
    parts = components(rect.crop(changed).copy(), rect.left, rect.top)
    return join(parts) if parts and inside / rect.area > outside + 0.3 else None


def _save(layer: StationaryLayer) -> _StoredLayer:
    body, mask, beneath = map(to_png, (layer.body.mask, layer.mask, layer.beneath))
    return _StoredLayer(
        layer.number, float(layer.since), _corners(layer.body.rect), body, _corners(layer.rect), mask, beneath
    )


def _corners(rect: Rect) -> _Corners:
    return int(rect.left), int(rect.top), int(rect.right), int(rect.bottom)


def _load(saved: _StoredLayer, shape: Sequence[int]) -> StationaryLayer:
    inner, rect = Rect(*saved.body_rect), Rect(*saved.rect)
    if not inner.area or inner.within(rect) != inner or rect.inside(shape) != rect:
        raise ValueError("an object lies outside the picture")
    body = from_png(saved.body, inner.height, inner.width)
    size = rect.height, rect.width
    mask, beneath = from_png(saved.mask, *size), from_png(saved.beneath, 3, *size)
    return StationaryLayer(
        saved.number, saved.since, Blob(inner, body, cv2.countNonZero(body)), rect, mask, beneath
    )
