"""Φ: how well the survivors still link the kinds of thing that happened."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from replay.retention.site_history import SiteEpisode

NEIGHBOURS = CLUSTERS = 8
MAX_POINTS = 2000
"""More are sampled down to this, since the graph's cost grows with the square."""
MAX_NAMES = 32
_ROUNDS = 20

Points = NDArray[np.float64]


def embed(episodes: Sequence[SiteEpisode]) -> Points:
    """Another camera, label or zone is 1 away. So are four hours, or a length e times as great."""
    columns = []
    for names in zip(
        *((each.camera, each.happening.label, each.happening.zone) for each in episodes), strict=True
    ):
        values = np.array(names)
        columns += [(values == name) / np.sqrt(2) for name, _ in Counter(names).most_common(MAX_NAMES)]
    angle = np.array([episode.began for episode in episodes]) * (2 * np.pi / 86_400)
    lengths = np.log1p([max(episode.happening.length or 0.0, 0.0) for episode in episodes])
    return np.column_stack([*columns, np.cos(angle), np.sin(angle), lengths])


def centres(points: Points, random: np.random.Generator) -> Points:
    """By k-means."""
    points = _sampled(points, random)
    found = points[random.choice(len(points), min(CLUSTERS, len(points)), replace=False)]
    for _ in range(_ROUNDS):
        nearest = _distances(points, found).argmin(axis=1)
        for cluster in np.unique(nearest):
            found[cluster] = points[nearest == cluster].mean(axis=0)
    return found


def phi(points: Points, clusters: Points, random: np.random.Generator) -> float:
    """The mean, over the clusters, of the share of a cluster's links that leave it. An empty one counts 0."""
    points = _sampled(points, random)
    if len(points) < 2:
        return 0.0
    distances, each = _distances(points, points), min(NEIGHBOURS, len(points) - 1)
    np.fill_diagonal(distances, np.inf)
    linked = np.zeros(distances.shape, bool)
    np.put_along_axis(linked, np.argpartition(distances, each - 1, axis=1)[:, :each], True, axis=1)
    cluster = _distances(points, clusters).argmin(axis=1)
    here, there = (cluster[ends] for ends in np.nonzero(linked | linked.T))
    links, leaving = np.bincount(here), np.bincount(here, here != there)
    return float((leaving / np.maximum(links, 1)).sum() / len(clusters))


def _sampled(points: Points, random: np.random.Generator) -> Points:
    return points if len(points) <= MAX_POINTS else random.choice(points, MAX_POINTS, replace=False)


def _distances(these: Points, those: Points) -> Points:
    """Squared."""
    squares: Points = (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1)
    squares -= 2 * np.einsum("ik,jk->ij", these, those)
    return squares
