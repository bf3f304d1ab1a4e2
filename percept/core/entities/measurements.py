"""Turns one frame's detections into Kalman measurements, and learns how noisy the detector is."""

from __future__ import annotations

from collections.abc import Sequence
from math import exp

import numpy as np
from msgspec import Struct, field

from percept.core.entities import kalman
from percept.core.entities.appearance import pack
from percept.core.entities.kalman import Floats
from percept.core.inputs import Detection

KEEP_SCORE = 0.1
"""Detections below this score are ignored."""
FIRST_JITTER = (0.025, 0.025, 0.04, 0.05)
"""A detector's error, in a thing's own size, until it has been learned."""
LEAST_JITTER = (0.008, 0.008, 0.012, 0.015)
MOST_JITTER = 0.15
USUAL_ERROR = 0.35
"""The median of the squared, standardised errors that learning aims for. Raising it learns less jitter."""
WEAK_JITTER = 2.0
"""How much larger the error of a box that scores 0 is."""
INDEPENDENT = 0.2
"""Seconds after which a detector's errors are fresh. Closer detections count for less."""
_SMALLEST, _LARGEST = 1e-5, 10.0


class DetectorStatistics(Struct):
    """A detector's error on each axis, and its usual score. Detectors differ, so both are learned."""

    jitter: tuple[float, ...] = FIRST_JITTER
    score: float = 0.9
    """The median score of what is tracked."""
    samples: int = 0
    last_observed: float | None = field(name="looked", default=None)

    def interval(self, t: float) -> float:
        """Notes an observation at `t`, and returns the seconds since this detector's previous one."""
        before, self.last_observed = self.last_observed, t
        return INDEPENDENT if before is None else t - before

    def learn(self, errors: Floats, scores: Sequence[float]) -> None:
        """Moves toward the jitter at which half of the errors are above the usual, which ignores outliers."""
        half = len(scores) / 2
        self.samples = min(self.samples + len(scores), 500)
        step = 4 / (self.samples + 20)
        above = len([score for score in scores if score > self.score])
        self.score = min(max(1 - (1 - self.score) * exp((half - above) * step), 0.6), 0.98)
        axes = zip(self.jitter, (errors > USUAL_ERROR).sum(0).tolist(), LEAST_JITTER, strict=True)
        self.jitter = tuple(
            [min(max(old * exp((n - half) * step), least), MOST_JITTER) for old, n, least in axes]
        )


class Measurements:
    """The detections worth tracking, with a row for each in `measured` and `noise`."""

    def __init__(
        self, detections: Sequence[Detection], aspect: float, jitter: Sequence[float], interval: float
    ) -> None:
        self.detections, self.interval = detections, interval
        self.followed = {d.follows: column for column, d in enumerate(detections) if d.follows}
        rows = np.array([(*d.box, 1 + WEAK_JITTER * (1 - d.score)) for d in detections], np.float64)
        self.measured = kalman.measure(rows[:, :4], aspect)
        self.noise: Floats = (kalman.sizes(self.measured) * rows[:, 4:] * jitter) ** 2
        self.embeddings = [pack(d.embedding) if d.embedding else b"" for d in detections]


def usable(detections: Sequence[Detection]) -> list[Detection]:
    """Returns those that score enough and have a real box. The comparisons are false for NaN."""
    return [
        d
        for d in detections
        if d.score >= KEEP_SCORE
        and _SMALLEST < d.box[2] - d.box[0] < _LARGEST
        and _SMALLEST < d.box[3] - d.box[1] < _LARGEST
    ]
