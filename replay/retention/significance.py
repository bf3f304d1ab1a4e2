"""Whether a difference between the arms is more than chance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from replay.retention.results import ArmComparison

PERMUTATIONS = 9999


def welch(uniform: Sequence[float], surprise: Sequence[float]) -> ArmComparison:
    """With the 95% interval of surprise's mean less uniform's."""
    arms = uniform, surprise
    base, other = (float(np.mean(arm)) for arm in arms)
    variances = [float(np.var(arm, ddof=1)) / len(arm) for arm in arms]
    margin = 0.0
    if total := sum(variances):
        freedom = 1 / sum(
            (part / total) ** 2 / (len(arm) - 1) for part, arm in zip(variances, arms, strict=True)
        )
        margin = _student(freedom) * total**0.5
    difference = other - base
    return ArmComparison(
        base, other, difference, difference - margin, difference + margin, [*uniform], [*surprise]
    )


def _student(freedom: float) -> float:
    """The 97.5% point. With t = √freedom · tan θ, the density of θ is a power of its cosine."""
    edges = np.linspace(0, np.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(0.95 * mass[-1], mass, edges[1:])))


def permutation_p(
    labels: NDArray[np.bool_],
    gains: NDArray[np.int64],
    groups: Sequence[Hashable],
    random: np.random.Generator,
) -> float:
    """How often permuted labels gain as much as the true ones. All three are in order of time.

    Labels stay within their group, and are rotated rather than shuffled: both recalls and surprise come in
    runs, and a shuffle would take one lucky run for many separate successes.
    """
    members: dict[Hashable, list[int]] = defaultdict(list)
    for number, group in enumerate(groups):
        members[group].append(number)
    totals = np.zeros(PERMUTATIONS)
    for numbers in members.values():
        spectrum = np.multiply(np.fft.rfft(gains[numbers]), np.fft.rfft(labels[numbers].astype(float)).conj())
        totals += random.choice(np.rint(np.fft.irfft(spectrum, len(numbers))), PERMUTATIONS)
    return (1 + int((totals >= gains[labels].sum()).sum())) / (1 + PERMUTATIONS)
