"""Reads DETR's outputs, and maps its scores to the scale that other detectors use."""

from __future__ import annotations

import numpy as np

from percept.core.labels import group_of, is_plausible
from percept.vision.detectors.class_names import ClassNames
from percept.vision.detectors.postprocessing import Floats, RawDetections, corners, softmax

OVERLAP = 0.4
"""At small sizes DETR draws one object several times, so its boxes are suppressed sooner than others'."""
_PROBABILITIES = (0.0, 0.6, 0.93, 0.99, 1.0)
_SCORES = (0.0, 0.1, 0.5, 0.8, 1.0)
_LEAST_TRAINED_HEIGHT = 480
_OFFSET_PIXELS = np.array([0.0, 14.0, 0.0, 5.0])


def read_outputs(logits: Floats, boxes: Floats) -> RawDetections:
    """Reads an export, whose labels are not known here. It drops the last class, which means 'no object'."""
    probabilities = softmax(logits)[:, :-1]
    return RawDetections(corners(boxes), _scores(probabilities.max(axis=1)), probabilities.argmax(axis=1))


def _scores(probabilities: Floats) -> Floats:
    return np.interp(probabilities, _PROBABILITIES, _SCORES)


class ScoreReader:
    """Turns DETR's probabilities into a class and a score for each box."""

    def __init__(self, names: ClassNames) -> None:
        self._classes = np.array(sorted(names))
        labels = [names[index] for index in self._classes.tolist()]
        groups = np.array([group_of(label) for label in labels])
        self._same_group = (groups[:, None] == groups).astype(np.float32)
        self._plausible = np.array([is_plausible(label) for label in labels])

    def read(self, logits: Floats, boxes: Floats) -> tuple[RawDetections, RawDetections]:
        """Returns the boxes with their likeliest class, and with one of their likeliest plausible group.

        The first scores for its class's whole group, since half a car and half a truck is surely a vehicle.
        The second scores for there being anything at all.
        """
        every = softmax(logits)
        named = every[:, self._classes]
        in_group, best = named @ self._same_group, named.argmax(axis=1)
        likeliest = np.take_along_axis(in_group, best[:, None], 1)[:, 0]
        guess = (in_group * self._plausible).argmax(axis=1)
        return (
            RawDetections(corners(boxes), _scores(likeliest), self._classes[best]),
            RawDetections(corners(boxes), _scores(1 - every[:, -1]), self._classes[guess]),
        )


def correct_height(raw: RawDetections, height: int) -> RawDetections:
    """Lifts boxes, which DETR draws too low on inputs smaller than it was trained on, their tops most."""
    offset = _OFFSET_PIXELS * max(1 / height - 1 / _LEAST_TRAINED_HEIGHT, 0.0)
    return RawDetections(raw.boxes - offset, raw.scores, raw.classes)
