"""Draws each camera's zones, lines and ignored areas on its picture, with a grid to read points from."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from percept.common.errors import InputError
from percept.common.geometry import Point
from percept.config import Config
from percept.core.plan import CameraPlan
from percept.doctor.findings import Finding, Level, Topic
from percept.sources import Image, Probe
from percept.vision.overlay import legible

LONGEST = 1280
_Colour = tuple[int, int, int]
_ZONES = (255, 210, 70), (120, 230, 120), (230, 140, 255), (255, 160, 150)
_LINE, _IGNORED, _DARK, _LIGHT = (40, 200, 255), (90, 90, 255), (24, 20, 16), (235, 235, 235)
_TEXT_SIZE, _TEXT_WEIGHT = 16, 500


def save_snapshots(config: Config, probes: Mapping[str, Probe], folder: Path) -> Iterator[Finding]:
    taken: set[str] = set()
    for camera, probe in probes.items():
        stem = re.sub(r"[^\w-]+", "_", camera)[:60]
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        width, height = probe.size or (16, 9)
        size = [max(round(side * LONGEST / max(width, height)), 2 * _TEXT_SIZE) for side in (width, height)]
        picture = probe.frame.bgr(LONGEST) if probe.frame else np.full((2, 2, 3), 70, np.uint8)
        canvas = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC), np.uint8)
        draw_plan(canvas, config.plan(camera))
        path = folder / f"{stem}-zones.png"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(cv2.imencode(".png", canvas)[1].tobytes())
        except OSError as error:
            raise InputError(f"cannot write a snapshot here: {error.strerror}", file=folder) from None
        yield Finding(Level.OK, Topic.SNAPSHOT, camera, str(path), None, {"path": str(path)})


def draw_plan(canvas: Image, plan: CameraPlan) -> None:
    areas = [("ignored", area, _IGNORED) for area in plan.ignore]
    areas += [(name, zone, colour) for (name, zone), colour in zip(plan.zones.items(), cycle(_ZONES))]
    _draw_grid(canvas)
    for _, area, colour in areas:
        filled = cv2.fillPoly(canvas.copy(), [_pixels(canvas, area)], colour)
        share = 0.45 if colour is _IGNORED else 0.2
        cv2.addWeighted(filled, share, canvas, 1 - share, 0, canvas)
    shapes = [*areas, *((name, line, _LINE) for name, line in plan.lines.items())]
    for _, points, colour in shapes:
        for stroke, thickness in (_DARK, 4), (colour, 2):
            cv2.polylines(canvas, [_pixels(canvas, points)], len(points) > 2, stroke, thickness, cv2.LINE_AA)
    for name, points, colour in shapes:
        x, y = np.mean(points, axis=0)
        _draw_label(canvas, legible(name[:40]), (x, y), colour)


def _draw_grid(canvas: Image) -> None:
    lined = canvas.copy()
    steps = [step / 10 for step in range(1, 10)]
    for at in steps:
        lines = [_pixels(canvas, ends) for ends in (((at, 0), (at, 1)), ((0, at), (1, at)))]
        cv2.polylines(lined, lines, False, _LIGHT)
    cv2.addWeighted(lined, 0.35, canvas, 0.65, 0, canvas)
    for at in steps:
        _draw_label(canvas, f"{at:g}", (at, 0), _LIGHT)
        _draw_label(canvas, f"{at:g}", (0, at), _LIGHT)


def _pixels(canvas: Image, points: Sequence[Point]) -> cv2.typing.MatLike:
    height, width = canvas.shape[:2]
    return np.array([(round(x * (width - 1)), round(y * (height - 1))) for x, y in points], np.int32)


def _draw_label(canvas: Image, text: str, centre: Point, colour: _Colour) -> None:
    font, (height, width) = cv2.FontFace("sans"), canvas.shape[:2]
    wide, high = (
        cv2.getTextSize((0, 0), text or " ", (0, 0), font, _TEXT_SIZE, _TEXT_WEIGHT)[2] + 10,
        _TEXT_SIZE + 7,
    )
    left = max(min(round(centre[0] * width - wide / 2), width - wide), 0)
    top = max(min(round(centre[1] * height - high / 2), height - high), 0)
    canvas[top : top + high, left : left + wide] = colour
    cv2.putText(canvas, text or " ", (left + 5, top + _TEXT_SIZE + 1), _DARK, font, _TEXT_SIZE, _TEXT_WEIGHT)
