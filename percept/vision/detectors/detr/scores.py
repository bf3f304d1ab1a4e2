"""Reading DETR's outputs, with its scores brought to the scale that other detectors use."""

from __future__ import annotations

import numpy as np

from percept.vision.detectors.postprocessing import Floats, RawDetections, corners, softmax

OVERLAP = 0.4
"""At small sizes DETR draws one thing several times, so its boxes are suppressed sooner than others'."""
_PROBABILITIES = (0.0, 0.6, 0.93, 0.99, 1.0)
_SCORES = (0.0, 0.1, 0.5, 0.8, 1.0)
_LEAST_TRAINED_HEIGHT = 480
_SAG_PIXELS = np.array([0.0, 14.0, 0.0, 5.0])


def candidates(logits: Floats, boxes: Floats) -> RawDetections:
    """The last class is 'nothing'."""
    probabilities = softmax(logits)[:, :-1]
    scores = np.interp(probabilities.max(axis=1), _PROBABILITIES, _SCORES)
    return RawDetections(corners(boxes), scores, probabilities.argmax(axis=1))


def lifted(found: RawDetections, height: int) -> RawDetections:
    """On inputs lower than any it was trained on, DETR draws boxes too low, their tops most of all."""
    sag = _SAG_PIXELS * max(1 / height - 1 / _LEAST_TRAINED_HEIGHT, 0.0)
    return RawDetections(found.boxes - sag, found.scores, found.classes)
