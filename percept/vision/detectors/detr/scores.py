"""Reads DETR's outputs, and maps its scores to the scale that other detectors use."""

from __future__ import annotations

import numpy as np

from percept.vision.detectors.postprocessing import Floats, RawDetections, corners, softmax

OVERLAP = 0.4
"""At small sizes DETR draws one object several times, so its boxes are suppressed sooner than others'."""
_PROBABILITIES = (0.0, 0.6, 0.93, 0.99, 1.0)
_SCORES = (0.0, 0.1, 0.5, 0.8, 1.0)
_LEAST_TRAINED_HEIGHT = 480
_OFFSET_PIXELS = np.array([0.0, 14.0, 0.0, 5.0])


def read_outputs(logits: Floats, boxes: Floats) -> RawDetections:
    """Drops the last class, which means 'no object'."""
    probabilities = softmax(logits)[:, :-1]
    scores = np.interp(probabilities.max(axis=1), _PROBABILITIES, _SCORES)
    return RawDetections(corners(boxes), scores, probabilities.argmax(axis=1))


def correct_height(raw: RawDetections, height: int) -> RawDetections:
    """Lifts boxes, which DETR draws too low on inputs smaller than it was trained on, their tops most."""
    offset = _OFFSET_PIXELS * max(1 / height - 1 / _LEAST_TRAINED_HEIGHT, 0.0)
    return RawDetections(raw.boxes - offset, raw.scores, raw.classes)
