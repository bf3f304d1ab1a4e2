"""Draws an annotation on a picture: the zone or line, the subject's trail and box, and the caption."""

from __future__ import annotations

import threading
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

import cv2
import numpy as np

from percept.common.geometry import Point, clamp, foot
from percept.sources.base import Image
from percept.vision.annotation import Annotation

_Colour = tuple[int, int, int]
_SUBJECT: _Colour = (40, 200, 255)
_PLACE: _Colour = (255, 210, 70)
_INK: _Colour = (24, 20, 16)
_WEIGHT = 500
_LONGEST_CAPTION = 160
# OpenCV's font engine keeps state, and every camera has its own thread.
TEXT_LOCK = threading.Lock()


def draw(canvas: Image, annotation: Annotation) -> None:
    """Draws the annotation on the BGR image, in place."""
    if annotation.polygon:
        _stroke(canvas, annotation.polygon, _PLACE, closed=True)
    if annotation.segment:
        _stroke(canvas, annotation.segment, _PLACE)
    if len(annotation.path) > 1:
        trail = _pixels(canvas, (foot(box) for _, box in annotation.path))
        cv2.polylines(canvas, [trail], False, _SUBJECT, 1, cv2.LINE_AA)
    if annotation.box:
        x1, y1, x2, y2 = clamp(annotation.box)
        _stroke(canvas, ((x1, y1), (x2, y1), (x2, y2), (x1, y2)), _SUBJECT, closed=True)
    with TEXT_LOCK:
        if text := legible(annotation.caption[:_LONGEST_CAPTION]):
            _caption(canvas, text, annotation)


def legible(text: str) -> str:
    """Returns the text on one line. A word with letters that the font lacks is spelt in Latin ones."""
    words = unicodedata.normalize("NFC", text.encode(errors="replace").decode()).split()
    return " ".join(word if all(map(_drawable, word)) else _in_latin(word) for word in words).strip()


def _in_latin(word: str) -> str:
    from anyascii import anyascii

    return "".join(filter(str.isprintable, anyascii(word)))


@cache
def _font() -> cv2.FontFace:
    return cv2.FontFace("sans")


@lru_cache(maxsize=1024)
def _drawable(letter: str) -> bool:
    if not letter.isprintable():
        return False
    # OpenCV would lay out the rest of a caption backwards after a right-to-left word.
    if unicodedata.bidirectional(letter) in ("R", "AL"):
        return False
    # It draws a question mark for a letter that it lacks, and has no other way to tell.
    return letter.isascii() or _glyph(letter) != _glyph("?")


def _glyph(letter: str) -> bytes:
    tile = np.zeros((32, 32, 3), np.uint8)
    cv2.putText(tile, letter, (4, 24), (255, 255, 255), _font(), 16, _WEIGHT)
    return tile.tobytes()


def _pixels(canvas: Image, points: Iterable[Point]) -> cv2.typing.MatLike:
    height, width = canvas.shape[:2]
    return np.array([(round(x * (width - 1)), round(y * (height - 1))) for x, y in points], np.int32)


def _stroke(canvas: Image, points: Iterable[Point], colour: _Colour, *, closed: bool = False) -> None:
    """Draws a line with a dark edge, which keeps it visible on snow and sky."""
    outline = [_pixels(canvas, points)]
    cv2.polylines(canvas, outline, closed, _INK, 3, cv2.LINE_AA)
    cv2.polylines(canvas, outline, closed, colour, 2, cv2.LINE_AA)


def _caption(canvas: Image, text: str, annotation: Annotation) -> None:
    """Draws the text on a tag above the subject, or below it if there is no room, or else in the corner."""
    height, width = canvas.shape[:2]
    size = max(round(max(width, height) / 52), 11)
    pad, tag_height = size // 3 + 1, round(size * 1.55)
    while len(text) > 1 and _width(text, size) + 2 * pad > width:
        text = text[:-2] + "…"
    tag_width = _width(text, size) + 2 * pad
    left, top = pad, pad
    if annotation.box:
        x1, y1, _, y2 = clamp(annotation.box)
        left, top = round(x1 * width) - 2, round(y1 * height) - tag_height
        if top < 0:
            below = round(y2 * height)
            top = below if below + tag_height <= height else 0
    left = max(min(left, width - tag_width), 0)
    canvas[top : top + tag_height, left : left + tag_width] = _SUBJECT if annotation.box else _PLACE
    cv2.putText(canvas, text, (left + pad, top + round(size * 1.13)), _INK, _font(), size, _WEIGHT)


def _width(text: str, size: int) -> int:
    return cv2.getTextSize((0, 0), text, (0, 0), _font(), size, _WEIGHT)[2]
