"""One frame's detections as arrays, and how far the detector that made them can be trusted."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from percept.entities import kalman
from percept.entities.appearance import pack
from percept.entities.kalman import Floats
from percept.inputs import Detection

KEEP_SCORE = 0.1
"""Detections below this score are ignored."""
FIRST_JITTER = np.array([0.025, 0.025, 0.04, 0.05])
"""A detector's error, in a thing's own size, until it has been learned."""
LEAST_JITTER = np.array([0.008, 0.008, 0.012, 0.015])
MOST_JITTER = 0.15
USUAL_ERROR = 0.35
"""The median of the squared, standardised errors that learning aims for. Raising it learns less jitter."""
WEAK_JITTER = 2.0
"""How much larger the error of a box that scores 0 is."""
INDEPENDENT = 0.2
"""Seconds after which a detector's errors are fresh. Closer sightings count for less."""
_SMALLEST, _LARGEST = 1e-5, 10.0


class Precision(Struct):
    """A detector's error on each axis. Detectors differ tenfold, so it is learned while watching."""

    jitter: tuple[float, ...] = ()
    samples: int = 0
    looked: float | None = None

    def interval(self, t: float) -> float:
        """Note a look at `t`. Returns the seconds since this detector's last."""
        before, self.looked = self.looked, t
        return INDEPENDENT if before is None else t - before

    def current(self) -> Floats:
        return np.array(self.jitter) if self.jitter else FIRST_JITTER

    def learn(self, errors: Floats) -> None:
        """Step toward the jitter at which half of the errors are above the usual. Outliers can't sway it."""
        count = len(errors)
        self.samples = min(self.samples + count, 500)
        excess = (errors > USUAL_ERROR).sum(0) - count / 2
        jitter = self.current() * np.exp(excess * (4 / (self.samples + 20)))
        self.jitter = tuple(np.minimum(np.maximum(jitter, LEAST_JITTER), MOST_JITTER).tolist())


class Sightings:
    """The detections worth tracking, with a row for each in every array."""

    def __init__(
        self, detections: Sequence[Detection], aspect: float, jitter: Floats, interval: float
    ) -> None:
        self.detections, self.interval = detections, interval
        self.followed = {d.follows: column for column, d in enumerate(detections) if d.follows}
        self.boxes: Floats = np.array([d.box for d in detections], np.float64).reshape(-1, 4)
        self.measured = kalman.measure(self.boxes, aspect)
        doubt = np.array([1 + WEAK_JITTER * (1 - d.score) for d in detections])[:, None]
        self.noise: Floats = (kalman.sizes(self.measured) * doubt * jitter) ** 2
        self.embeddings = [pack(d.embedding) if d.embedding else b"" for d in detections]


def usable(detections: Sequence[Detection]) -> list[Detection]:
    """Those that score enough and have a real box. The comparisons are false for NaN."""
    return [
        d
        for d in detections
        if d.score >= KEEP_SCORE
        and _SMALLEST < d.box[2] - d.box[0] < _LARGEST
        and _SMALLEST < d.box[3] - d.box[1] < _LARGEST
    ]


def overlaps(a: Floats, b: Floats) -> Floats:
    """The area that each box of `a` shares with each box of `b`."""
    across = np.minimum(a[:, 2:3], b[:, 2]) - np.maximum(a[:, 0:1], b[:, 0])
    down = np.minimum(a[:, 3:4], b[:, 3]) - np.maximum(a[:, 1:2], b[:, 1])
    shared: Floats = np.maximum(across, 0.0) * np.maximum(down, 0.0)
    return shared


def areas(boxes: Floats) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
