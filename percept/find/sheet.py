"""Draws the pictures of some matches as one image, in rows, each under its rank and score."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from percept.capture.stills import CROP_SIDE
from percept.capture.subjects import shown_image
from percept.common.errors import InputError
from percept.common.files import write_atomically
from percept.find.queries import Suggestion
from percept.store.state import State

MOST_PICTURES = 100
_ACROSS, _GAP, _CAPTION, _GROUND = 5, 8, 24, 24


def save_sheet(state: State, matches: Sequence[Suggestion], path: Path) -> None:
    """Draws the first `MOST_PICTURES`. The file's suffix gives the format."""
    matches = matches[:MOST_PICTURES]
    across, width, height = min(len(matches), _ACROSS), CROP_SIDE + _GAP, CROP_SIDE + _GAP + _CAPTION
    sheet = np.full((-(-len(matches) // across) * height, across * width + _GAP, 3), _GROUND, np.uint8)
    with state.read_evidence() as evidence:
        for place, match in enumerate(matches):
            x, y = place % across * width + _GAP, place // across * height + _CAPTION
            caption = f"{place + 1}.  {match.score:.3f}{'  poor' if match.poor else ''}"
            cv2.putText(sheet, caption, (x, y - 7), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (230,) * 3, 1, cv2.LINE_AA)
            if (image := shown_image(match.incident, evidence)) is not None:
                rows, columns = (max(side * CROP_SIDE // max(image.shape[:2]), 1) for side in image.shape[:2])
                tile = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
                sheet[y : y + rows, x : x + columns] = tile
    try:
        write_atomically(path, cv2.imencode(path.suffix.casefold(), sheet)[1].tobytes())
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", file=path) from None
