"""Draws people and cars as they move, each on a small transparent picture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from replay.scenes.paint import Pixels, Rgb, rgb
from replay.scenes.script import SceneActor, ScenePoint

_OVERSAMPLE = 4
_SHADOW_DEPTH = 0.3
_STRIDE = 0.8
"""The length of two steps, in actor heights."""
_WHEEL = 0.215
_SMOOTHING = 0.25
"""Speed and heading are averaged over this many seconds each way, so that turns and stops are smooth."""


class Sprite:
    """A small transparent picture of one actor.

    Points are in actor heights from its feet: x is the way that it faces, and y is up.
    """

    def __init__(self, feet: ScenePoint, height: float, reach: float, mirrored: bool) -> None:
        self.left, self.top = math.floor(feet[0] - reach * height), math.floor(feet[1] - 1.1 * height)
        self._size = math.ceil(2 * reach * height) + 2, math.ceil(1.35 * height) + 2
        self._origin = (feet[0] - self.left) * _OVERSAMPLE, (feet[1] - self.top) * _OVERSAMPLE
        self._scale = height * _OVERSAMPLE
        self._forward = -1 if mirrored else 1
        self._canvas = np.zeros((self._size[1] * _OVERSAMPLE, self._size[0] * _OVERSAMPLE, 4), np.uint8)
        self._shadow = np.zeros(self._canvas.shape[:2], np.uint8)

    def _pixel(self, point: ScenePoint) -> tuple[int, int]:
        x, y = self._origin
        return round(x + point[0] * self._forward * self._scale), round(y - point[1] * self._scale)

    def _radii(self, across: float, up: float) -> tuple[int, int]:
        return round(across * self._scale), round(up * self._scale)

    def stroke(self, points: Sequence[ScenePoint], width: float, colour: Rgb) -> None:
        pixels = np.array([self._pixel(point) for point in points], np.int32)
        cv2.polylines(self._canvas, [pixels], False, (*colour, 255), max(round(width * self._scale), 1))

    def shape(self, points: Sequence[ScenePoint], colour: Rgb, rounding: float = 0.0) -> None:
        cv2.fillPoly(
            self._canvas, [np.array([self._pixel(point) for point in points], np.int32)], (*colour, 255)
        )
        if rounding:
            self.stroke([*points, points[0]], rounding, colour)

    def oval(self, centre: ScenePoint, across: float, up: float, colour: Rgb) -> None:
        cv2.ellipse(self._canvas, self._pixel(centre), self._radii(across, up), 0, 0, 360, (*colour, 255), -1)

    def shadow(self, across: float, deep: float) -> None:
        """Draws a shadow on the ground, a little to the right, where the props cast theirs."""
        centre = self._pixel((0.08 * self._forward, 0.0))
        cv2.ellipse(self._shadow, centre, self._radii(across, deep), 0, 0, 360, 255, -1)

    def finish(self) -> tuple[Pixels, Pixels]:
        """Returns the colours multiplied by their opacity, and the opacity, which includes the shadow's."""
        drawn = cv2.resize(self._canvas, self._size, interpolation=cv2.INTER_AREA).astype(np.float32)
        shadow = cv2.resize(self._shadow, self._size, interpolation=cv2.INTER_AREA).astype(np.float32)
        dark = cv2.GaussianBlur(shadow, (0, 0), 1.5) * (_SHADOW_DEPTH / 255)
        alpha = drawn[..., 3] / 255
        return drawn[..., :3], (alpha + (1 - alpha) * dark).astype(np.float32)


@dataclass(frozen=True)
class _Pose:
    """How an actor moves and faces at one time."""

    t: float
    travelled: float
    """The distance so far, in actor heights."""
    pace: float
    """It is 0 when standing, and 1 at a walk."""
    profile: float
    """It is 1 when seen from the side, and 0 from the front or the back."""
    away: bool


def draw(actor: SceneActor, t: float, scale: float) -> Sprite:
    """Returns the actor's sprite at time `t`."""
    feet, travelled = actor.place(t)
    before, after = actor.place(t - _SMOOTHING)[0], actor.place(t + _SMOOTHING)[0]
    moved = math.dist(before, after)
    across, down = _heading(actor, t)
    pace = min(moved / (2 * _SMOOTHING) / (0.35 * actor.height), 1.0)
    profile = abs(after[0] - before[0]) / moved * pace if moved else 0.0
    pose = _Pose(t, travelled / actor.height, pace, profile, away=down < 0)
    sprite = Sprite(feet, actor.height * scale, 1.7 if actor.kind == "car" else 0.45, mirrored=across < 0)
    (_car if actor.kind == "car" else _person)(sprite, actor, pose)
    return sprite


def _heading(actor: SceneActor, t: float) -> ScenePoint:
    """Returns the way that the actor last moved, which it keeps facing while it stands."""
    heading = (1.0, 0.0)
    for start, end in pairwise(actor.path):
        if start.t <= t and start.at != end.at:
            heading = end.at[0] - start.at[0], end.at[1] - start.at[1]
    return heading


def _limb(root: ScenePoint, length: float, upper: float, lower: float, reach: float) -> list[ScenePoint]:
    """Returns the joints of two bones at angles from straight down.

    `reach` shortens a swing that points at the camera.
    """
    joint = root[0] + length * math.sin(upper) * reach, root[1] - length * math.cos(upper)
    return [root, joint, (joint[0] + length * math.sin(lower) * reach, joint[1] - length * math.cos(lower))]


def _person(sprite: Sprite, actor: SceneActor, pose: _Pose) -> None:
    phase = 2 * math.pi * pose.travelled / _STRIDE
    front = 1 - pose.profile
    sway = 0.012 * math.sin(1.3 * pose.t) * (1 - pose.pace)
    hip = 0.5 - 0.025 * pose.pace * math.sin(phase) ** 2
    shoulder, broad = hip + 0.29, 0.035 + 0.04 * front

    def leg(side: int, light: float) -> None:
        swing = 0.42 * pose.pace * side * math.sin(phase)
        bend = pose.pace * (0.1 + 0.8 * max(side * math.cos(phase + 0.5), 0.0))
        bones = _limb(
            (0.042 * side * front, hip), 0.236, swing + 0.08 * pose.pace, swing - bend, pose.profile
        )
        sprite.stroke(bones[:2], 0.088, rgb(actor.trousers, light))
        sprite.stroke(bones[1:], 0.068, rgb(actor.trousers, light))
        x, y = bones[2]
        sprite.stroke([(x, y - 0.008), (x + 0.012 + 0.05 * pose.profile, y - 0.012)], 0.046, rgb("#221e1f"))

    def arm(side: int, light: float) -> None:
        swing = -0.45 * pose.pace * side * math.sin(phase)
        root = sway + 0.112 * side * front, shoulder - 0.01
        bones = _limb(root, 0.15, swing, swing + 0.15 + 0.3 * pose.pace, 0.15 * side * front + pose.profile)
        sprite.oval((bones[2][0], bones[2][1] - 0.025), 0.025, 0.03, rgb(actor.skin, light))
        sprite.stroke(bones, 0.056, rgb(actor.colour, light))

    sprite.shadow(0.22, 0.04)
    arm(-1, 0.72)
    leg(-1, 0.78)
    leg(1, 1.0)
    sprite.stroke([(sway, shoulder), (sway + 0.008, shoulder + 0.08)], 0.048, rgb(actor.skin, 0.85))
    torso = [(sway - broad, shoulder), (sway + broad, shoulder), (0.85 * broad, hip), (-0.85 * broad, hip)]
    sprite.shape(torso, rgb(actor.colour), rounding=0.07)
    arm(1, 0.84)
    _head(sprite, actor, pose, (sway + 0.015 * pose.profile, shoulder + 0.135))


def _head(sprite: Sprite, actor: SceneActor, pose: _Pose, centre: ScenePoint) -> None:
    x, y = centre
    sprite.oval((x, y - 0.008), 0.055, 0.066, rgb(actor.skin))
    sprite.oval((x - 0.008 * pose.profile, y + 0.012), 0.061, 0.06, rgb(actor.hair))
    if not pose.away or pose.profile > 0.7:
        sprite.oval((x + 0.022 * pose.profile, y - 0.016), 0.044, 0.051, rgb(actor.skin))


def _car(sprite: Sprite, actor: SceneActor, pose: _Pose) -> None:
    sprite.shadow(1.4, 0.11)
    cabin = [(-1.2, 0.6), (-0.9, 0.92), (-0.5, 0.97), (0.1, 0.96), (0.28, 0.9), (0.68, 0.62)]
    body = [(-1.27, 0.2), (-1.3, 0.42), (-1.22, 0.62), (0.68, 0.62), (1.2, 0.52), (1.32, 0.38), (1.3, 0.2)]
    sprite.shape(cabin, rgb(actor.colour, 1.1), rounding=0.07)
    sprite.shape(body, rgb(actor.colour), rounding=0.08)
    sprite.shape([(-1.28, 0.19), (-1.29, 0.3), (1.32, 0.3), (1.3, 0.19)], rgb(actor.colour, 0.72), 0.07)
    sprite.stroke([(-1.2, 0.56), (0.66, 0.56), (1.12, 0.5)], 0.025, rgb(actor.colour, 1.35))
    sprite.shape(
        [(-1.05, 0.66), (-0.84, 0.88), (0.0, 0.91), (0.22, 0.87), (0.53, 0.66)], rgb("#22323f"), 0.03
    )
    for x in (-0.58, 0.0):
        sprite.shape([(x, 0.66), (x + 0.1, 0.89), (x + 0.18, 0.89), (x + 0.08, 0.66)], rgb("#4d6a7e"))
    for x in (-0.7, -0.16):
        sprite.stroke([(x, 0.65), (x + 0.02, 0.92)], 0.05, rgb(actor.colour, 0.9))
    for x in (-0.16, 0.5):
        sprite.stroke([(x, 0.62), (x, 0.24)], 0.012, rgb(actor.colour, 0.55))
        sprite.stroke([(x - 0.52, 0.5), (x - 0.42, 0.5)], 0.028, rgb("#d5d9dc"))
    sprite.oval((0.47, 0.67), 0.07, 0.045, rgb(actor.colour, 0.7))
    sprite.stroke([(1.15, 0.47), (1.29, 0.42)], 0.075, rgb("#fff4cf"))
    sprite.stroke([(-1.27, 0.52), (-1.17, 0.53)], 0.08, rgb("#c5261f"))
    for x in (-0.8, 0.83):
        _wheel(sprite, (x, _WHEEL), -pose.travelled / _WHEEL)


def _wheel(sprite: Sprite, hub: ScenePoint, turn: float) -> None:
    sprite.oval((hub[0], hub[1] + 0.04), _WHEEL + 0.03, _WHEEL, rgb("#111317"))
    sprite.oval(hub, _WHEEL, _WHEEL, rgb("#24262b"))
    sprite.oval(hub, 0.14, 0.14, rgb("#c3c8ce"))
    sprite.oval(hub, 0.115, 0.115, rgb("#484c54"))
    for spoke in range(5):
        angle = turn + spoke * 2 * math.pi / 5
        tip = hub[0] + 0.12 * math.cos(angle), hub[1] + 0.12 * math.sin(angle)
        sprite.stroke([hub, tip], 0.04, rgb("#c3c8ce"))
