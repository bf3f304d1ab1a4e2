"""Tests whether a difference between the arms is more than chance."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from replay.retention.results import ArmComparison

PERMUTATIONS = 9999


def welch(uniform: Sequence[float], surprise: Sequence[float]) -> ArmComparison:
    """Compares the arms' means, with the Welch 95% interval of surprise's less uniform's."""
    base, other = float(np.mean(uniform)), float(np.mean(surprise))
    low = high = other - base
    if np.ptp(uniform) or np.ptp(surprise):
        # SciPy warns of lost precision if one arm gives the same value for every seed, which is no fault.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            low, high = map(float, stats.ttest_ind(surprise, uniform, equal_var=False).confidence_interval())
    return ArmComparison(base, other, other - base, low, high, [*uniform], [*surprise])


def permutation_p(
    labels: NDArray[np.bool_],
    gains: NDArray[np.int64],
    groups: Sequence[Hashable],
    random: np.random.Generator,
) -> float:
    """Returns how often permuted labels gain as much as the true ones. All three are in order of time.

    Labels stay within their group, and are rotated rather than shuffled: both recalls and surprise come in
    runs, and a shuffle would take one lucky run for many separate successes.
    """
    members: dict[Hashable, list[int]] = defaultdict(list)
    for number, group in enumerate(groups):
        members[group].append(number)
    rotations = [_gain_by_rotation(labels[numbers], gains[numbers]) for numbers in members.values()]

    def draw(size: tuple[int, ...]) -> NDArray[np.float64]:
        return np.column_stack([random.choice(each, size[0]) for each in rotations])

    observed = [each[0] for each in rotations]
    result = stats.monte_carlo_test(observed, draw, np.sum, n_resamples=PERMUTATIONS, alternative="greater")
    return float(result.pvalue)


def _gain_by_rotation(labels: NDArray[np.bool_], gains: NDArray[np.int64]) -> NDArray[np.float64]:
    """Returns the labelled episodes' total gain for each rotation of the labels, starting with none."""
    spectrum = np.multiply(np.fft.rfft(gains), np.fft.rfft(labels.astype(float)).conj())
    return np.rint(np.fft.irfft(spectrum, len(labels)))
