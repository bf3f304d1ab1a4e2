"""Measures how alike two sets of views are, and turns that into a confidence.

A score is in standard deviations from what two different things give, so each has a false-match rate.
"""

from __future__ import annotations

import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec
import numpy as np

from percept.core.inputs import MOTION_LABEL
from percept.core.labels import group_of
from percept.vision.embedding.dino import LENGTH, SHAPE_LENGTH, Kind, Vector

_STEPS = 254
"""Stored numbers are whole multiples of one over this."""
_SEPARATION = 2.6
"""The score that a true match typically gets."""
CLAIM_RIVALS = 3.0
"""The odds against a claim before any view. A confidence of 0.95 then lets 1 stranger in 500 through."""
OTHER_CAMERA = 1.0
"""Taken off a score between two cameras, for which neither has measured how strangers differ."""
_PRIOR_PAIRS, _MOST_PAIRS = 20, 500
_MOST_WIDENING = 1.3
"""Things in view together stand apart, and so differ more than two that pass the same spot."""
CENTRED_SPREAD = 0.1
"""The standard deviation of `centred` similarities between strangers."""
_SHARED_AT_FIRST, _SAME_PERSON = 0.15, 0.35
"""The similarity of strangers before any camera's mean is known, and that of one person on two cameras."""


def pack(views: Vector) -> bytes:
    return np.clip(np.rint(views * _STEPS), -127, 127).astype(np.int8).tobytes()


def unpack(packed: bytes) -> Vector:
    """Returns a row for each view."""
    return np.frombuffer(packed, np.int8).reshape(-1, LENGTH).astype(np.float32) / np.float32(_STEPS)


def distance(views: Vector, examples: Vector) -> float:
    """Returns how far the typical view of the smaller set is from the other set, as half the square."""
    apart = ((views[:, None] - examples[None]) ** 2).sum(axis=-1) / 2
    return max(float(np.median(apart.min(axis=int(len(views) <= len(examples))))), 1e-4)


def shape_distance(one: Vector, other: Vector) -> float:
    """Returns the distance without the colours, which other light changes."""
    return distance(one[:, :SHAPE_LENGTH], other[:, :SHAPE_LENGTH])


class Strangers(NamedTuple):
    """The logarithms of the distances between different things on one camera."""

    pairs: int = 0
    mean: float = 0.0
    variance: float = 0.0

    def with_pair(self, apart: float) -> Strangers:
        pairs = min(self.pairs + 1, _MOST_PAIRS)
        step = math.log(apart) - self.mean
        return Strangers(pairs, self.mean + step / pairs, (self.variance + step**2 / pairs) * (1 - 1 / pairs))

    def deviations(self, apart: float) -> float:
        """Returns how many standard deviations below their mean this distance lies."""
        return (self.mean - math.log(apart)) / math.sqrt(self.variance)

    def score(self, apart: float, kind: Kind) -> float:
        """Returns how many standard deviations nearer than two strangers this distance is."""
        usual, share = _USUAL[kind], self.pairs / (self.pairs + _PRIOR_PAIRS)
        mean = usual.mean + share * (self.mean - usual.mean)
        variance = usual.variance + share * (self.variance - usual.variance)
        return min(Strangers(0, mean, variance).deviations(apart), usual.deviations(apart / _MOST_WIDENING))


_USUAL = {
    Kind.PERSON: Strangers(0, math.log(0.28), 0.22**2),
    Kind.THING: Strangers(0, math.log(0.21), 0.32**2),
}


_UNLIKE_GOODS = Strangers(0, math.log(0.32), 0.3**2)


def may_be_copies(label: str, other: str) -> bool:
    """Whether both are the same goods, such as cups. Two in view together may well look exactly alike."""
    return label == other and group_of(label) not in ("person", "vehicle", "animal", MOTION_LABEL)


def score_of_copies(apart: float) -> float:
    """Scores a distance between two such things. Those that differ do so more than two cars do."""
    return _UNLIKE_GOODS.deviations(apart)


def odds(score: float) -> float:
    """Returns how much likelier the score is for one thing seen twice than for two things."""
    return math.exp(min(_SEPARATION * (score - _SEPARATION / 2), 20.0))


def confidence(score: float, rivals: float) -> float:
    """Returns the probability of a match, where the odds were `rivals` to one against."""
    return round(1 / (1 + rivals / odds(score)), 3)


@cache
def usual_vector(kind: Kind) -> Vector:
    """Returns the mean vector of many people or things, which `benchmarks/appearance.py` works out."""
    means = msgspec.json.decode(files(__package__).joinpath("means.json").read_bytes())
    return np.array(means[kind], np.float32) / np.float32(10_000)


def camera_mean(vectors: Vector, kind: Kind) -> Vector:
    """Returns what a camera's sightings have in common, such as its background and light."""
    mean: Vector = (vectors.sum(axis=0) + usual_vector(kind)) / np.float32(len(vectors) + 1)
    return mean


def centred(vectors: Vector, mean: Vector) -> Vector:
    """Returns unit vectors without their camera's mean. Their products compare looks across cameras."""
    apart = vectors - mean
    unit: Vector = apart / np.maximum(np.linalg.norm(apart, axis=-1, keepdims=True), np.float32(1e-6))
    return unit


def scores_across(own: Vector, others: Vector, here: Vector, there: Vector) -> list[float]:
    """Scores a person on one camera against `others` on another.

    `here` and `there` have a row for each different person whom the two cameras have seen.
    """
    kind = Kind.PERSON
    alike = centred(others, camera_mean(there, kind)) @ centred(own, camera_mean(here, kind))
    # Two strangers are alike in what the cameras share, and in how they differ from those whom both saw.
    pairs, seen_by_both = len(here) * len(there), min(len(here), len(there)) - 1
    usual = _SHARED_AT_FIRST / math.sqrt(pairs) + _SAME_PERSON * seen_by_both / pairs
    scores: list[float] = ((alike - usual) / CENTRED_SPREAD).tolist()
    return scores
