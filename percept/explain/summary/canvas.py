"""A white picture with the few things that a chart is drawn from: boxes, hatching and text."""

from __future__ import annotations

import cv2
import numpy as np

from percept.vision.overlay import TEXT_LOCK, legible

_Colour = tuple[int, int, int]
_Box = tuple[float, float, float, float]
_LONGEST_TEXT = 120


class ChartCanvas:
    """Coordinates are pixels, and colours are BGR."""

    def __init__(self, width: int, height: int) -> None:
        self._pixels = np.full((height, width, 3), 255, np.uint8)
        with TEXT_LOCK:
            self._font = cv2.FontFace("sans")

    def fill(self, box: _Box, colour: _Colour) -> None:
        x1, y1, x2, y2 = map(round, box)
        self._pixels[y1:y2, x1:x2] = colour

    def hatch(self, box: _Box, colour: _Colour, apart: int) -> None:
        """Fills a box with diagonal lines, which line up with those of its neighbours."""
        x1, y1, x2, y2 = map(round, box)
        area = self._pixels[y1:y2, x1:x2]
        rows, columns = np.indices(area.shape[:2])
        area[:] = 246
        area[(rows + y1 + columns + x1) % apart < 3] = colour

    def text(
        self,
        text: str,
        x: int,
        baseline: int,
        size: int,
        colour: _Colour,
        *,
        bold: bool = False,
        align: float = 0.0,
        room: int | None = None,
        smallest: int | None = None,
    ) -> int:
        """Draws a line of text, and returns its width. It starts at `x`, or with `align` 1 ends there.

        To fit into `room` pixels it shrinks down to the size `smallest`, and is then cut.
        """
        weight, canvas_width = 600 if bold else 400, self._pixels.shape[1]

        def width() -> int:
            return int(cv2.getTextSize((0, 0), text, (0, 0), self._font, size, weight)[2])

        with TEXT_LOCK:
            if not (text := legible(text[:_LONGEST_TEXT])):
                return 0
            while width() > (room or canvas_width) and len(text) > 1:
                if size > (smallest or size):
                    size -= 2
                else:
                    text = f"{text[:-2]}\N{HORIZONTAL ELLIPSIS}"
            left = min(round(x - align * width()), canvas_width - width() - 4)
            cv2.putText(self._pixels, text, (left, baseline), colour, self._font, size, weight)
            return width()

    def png(self) -> bytes:
        return cv2.imencode(".png", self._pixels, [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].tobytes()
