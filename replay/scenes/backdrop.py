"""Paints everything in a scene that stands still, once."""

from __future__ import annotations

import cv2
import numpy as np

from replay.scenes.paint import OVERSAMPLE, Pixels, noise, rgb, shading
from replay.scenes.script import Prop, SceneScript


class Backdrop:
    """The picture of the empty scene, and the masks of the props that can hide an actor."""

    def __init__(self, scene: SceneScript) -> None:
        width, height = scene.size
        shape = (height * OVERSAMPLE, width * OVERSAMPLE)
        canvas = np.zeros((*shape, 3), np.float32)
        covers: dict[float, Pixels] = {}
        for index, prop in enumerate(scene.props):
            random = np.random.default_rng([scene.seed, index])
            outline = _outline(prop, shape)
            x, y, wide, high = cv2.boundingRect(outline)
            if not wide:
                continue
            margin = round((3 * prop.blur + 8 * (prop.texture == "leaves")) * OVERSAMPLE)
            region = np.s_[max(y - margin, 0) : y + high + margin, max(x - margin, 0) : x + wide + margin]
            alpha = _soften(prop, (outline[region] / 255).astype(np.float32), random)
            canvas[region] += (_surface(prop, alpha.shape, random) - canvas[region]) * alpha[..., None]
            if prop.stands_at is not None:
                cover = covers.setdefault(prop.stands_at, np.zeros(shape, np.float32))
                cover[region] = np.maximum(cover[region], alpha)
        self.picture = _shrink(canvas.clip(0, 255), scene).round().astype(np.uint8)
        self._covers = {base: _shrink(cover, scene) for base, cover in covers.items()}

    def clear_view(self, region: tuple[slice, slice], feet: float) -> Pixels:
        """Returns how much of each pixel of the region no prop hides, for an actor at the y `feet`."""
        view = np.ones(self.picture[region].shape[:2], np.float32)
        for base, cover in self._covers.items():
            if base > feet:
                view *= 1 - cover[region]
        return view


def _shrink(pixels: Pixels, scene: SceneScript) -> Pixels:
    return np.asarray(cv2.resize(pixels, scene.size, interpolation=cv2.INTER_AREA), np.float32)


def _outline(prop: Prop, shape: tuple[int, int]) -> cv2.typing.MatLike:
    mask = np.zeros(shape, np.uint8)
    for box in prop.boxes:
        left, top, right, bottom = (round(value * OVERSAMPLE) for value in box)
        cv2.rectangle(mask, (left, top), (right - 1, bottom - 1), 255, cv2.FILLED)
    for oval in prop.ovals:
        left, top, right, bottom = (round(value * OVERSAMPLE) for value in oval)
        centre = (left + right) // 2, (top + bottom) // 2
        cv2.ellipse(
            mask, centre, (abs(right - left) // 2, abs(bottom - top) // 2), 0, 0, 360, 255, cv2.FILLED
        )
    if prop.polygon:
        corners = (np.array(prop.polygon) * OVERSAMPLE).round().astype(np.int32)
        cv2.fillPoly(mask, [corners], 255, cv2.LINE_AA)
    return mask


def _soften(prop: Prop, alpha: Pixels, random: np.random.Generator) -> Pixels:
    if prop.texture == "leaves":
        edge = cv2.GaussianBlur(alpha, (0, 0), 3 * OVERSAMPLE)
        ragged = edge * (1 + 0.3 * noise(alpha.shape, 2.5, 2.5, random))
        alpha = np.where(edge > 0.9, 1, (ragged - 0.4) * 8).clip(0, 1).astype(np.float32)
    if prop.blur:
        alpha = np.asarray(cv2.GaussianBlur(alpha, (0, 0), prop.blur * OVERSAMPLE), np.float32)
    return alpha * np.float32(prop.opacity)


def _surface(prop: Prop, shape: tuple[int, ...], random: np.random.Generator) -> Pixels:
    top, bottom = rgb(prop.colour), rgb(prop.fade_to or prop.colour)
    surface = np.linspace(top, bottom, shape[0], dtype=np.float32)[:, None, :]
    return surface * shading(prop.texture, shape, random)[..., None] if prop.texture else surface
