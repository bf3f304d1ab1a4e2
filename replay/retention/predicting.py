"""Runs the predictor over a window, and checks that it is worth listening to."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from percept.memory.novelty import EpisodeFeatures, SurpriseModel
from replay.retention.results import GuardResult, ValidityGuard
from replay.retention.window import ScoringWindow

LEAST_SPREAD = 0.001
CONSTANT_STEPS = 500


def predict(window: ScoringWindow) -> tuple[list[float], list[GuardResult]]:
    """The surprise of each written episode. As in a watch, each is foreseen first and learnt after."""
    cameras: dict[str, SurpriseModel] = defaultdict(SurpriseModel)
    for episode in window.training:
        cameras[episode.camera].learn(episode.happening)
    surprises, errors = [], []
    expected: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for episode in window.written:
        habits = cameras[episode.camera]
        errors.append(habits.errors(episode.happening))
        expected[episode.camera].add(habits.expected())
        surprises.append(habits.learn(episode.happening))
    ours, last_state, mean = np.mean(errors, axis=0).tolist()
    forecasts, spread = max(map(len, expected.values())), float(np.std(surprises))
    constant = _constant_surprise(window.written[0].happening)
    return surprises, [
        GuardResult(
            ValidityGuard.BEATS_BASELINES,
            ours < min(last_state, mean),
            f"its error is {ours:.3f} bits, against {last_state:.3f} for the last state "
            f"and {mean:.3f} for the mean",
        ),
        GuardResult(
            ValidityGuard.NOT_COLLAPSED,
            forecasts > 1 and spread > LEAST_SPREAD,
            f"different forecasts for one camera: {forecasts}; the spread of surprise: {spread:.3f}",
        ),
        GuardResult(
            ValidityGuard.CONSTANT_STREAM,
            constant == 0,
            f"a constant stream's greatest surprise is {constant:g}",
        ),
    ]


def _constant_surprise(happening: EpisodeFeatures) -> float:
    habits = SurpriseModel()
    return max(habits.learn(happening) for _ in range(CONSTANT_STEPS))
