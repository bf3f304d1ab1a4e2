"""Reduces a model's many raw boxes to one detection for each object."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from percept.core.inputs import Detection
from percept.vision.detectors.class_names import ClassNames

Floats = NDArray[np.floating]

LEAST_SCORE = 0.1
MOST_DETECTIONS = 300
_MOST_CANDIDATES = 3000
# Boxes that agree this well are one object under two names, such as car and truck.
_SAME_OBJECT = 0.8


@dataclass(frozen=True, slots=True)
class RawDetections:
    boxes: Floats
    """Each row holds the corners of one box."""
    scores: Floats
    classes: NDArray[np.integer]


def corners(centred: Floats) -> Floats:
    """Converts rows of centre and size to rows of corners."""
    centre, half = centred[:, :2], centred[:, 2:4] / 2
    return np.concatenate([centre - half, centre + half], axis=1)


def best_class(boxes: Floats, scores: Floats) -> RawDetections:
    """Gives each box its best class, from a score for each box and class."""
    return RawDetections(boxes, scores.max(axis=1), scores.argmax(axis=1))


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def softmax(logits: Floats) -> Floats:
    powers: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def select_detections(raw: RawDetections, names: ClassNames, overlap: float) -> tuple[Detection, ...]:
    """Suppresses each box, given in fractions, whose IoU with a better one of its class exceeds `overlap`."""
    boxes = np.clip(raw.boxes.astype(np.float64), 0.0, 1.0)
    valid = (raw.scores >= LEAST_SCORE) & (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])
    order = np.flatnonzero(valid & np.isin(raw.classes, list(names)))
    order = order[np.argsort(-raw.scores[order], kind="stable")][:_MOST_CANDIDATES]
    kept: list[Detection] = []
    while order.size and len(kept) < MOST_DETECTIONS:
        best, order = order[0], order[1:]
        x1, y1, x2, y2 = boxes[best].round(5).tolist()
        score = round(min(float(raw.scores[best]), 1.0), 4)
        kept.append(Detection(names[int(raw.classes[best])], score, (x1, y1, x2, y2)))
        limit = np.where(raw.classes[order] == raw.classes[best], overlap, _SAME_OBJECT)
        order = order[_ious(boxes[best], boxes[order]) <= limit]
    return tuple(kept)


def _ious(box: Floats, others: Floats) -> Floats:
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(min=0).prod(axis=1)
    ious: Floats = shared / (
        (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1) - shared
    )
    return ious
