"""Computes connectedness, Φ: how well the surviving episodes still link the kinds of thing that happened."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2, vq
from scipy.spatial.distance import cdist

from replay.retention.site_history import SiteEpisode

NEIGHBOURS = CLUSTERS = 8
MAX_POINTS = 2000
"""More points are sampled down to this many, since the graph's cost grows with their square."""
MAX_NAMES = 32
_ROUNDS = 20

Points = NDArray[np.float64]


def embed(episodes: Sequence[SiteEpisode]) -> Points:
    """Returns a point for each episode.

    Another camera, label or zone is 1 away. So are four hours, or a length e times as great.
    """
    columns = []
    for names in zip(
        *((each.camera, each.features.label, each.features.zone) for each in episodes), strict=True
    ):
        values = np.array(names)
        columns += [(values == name) / np.sqrt(2) for name, _ in Counter(names).most_common(MAX_NAMES)]
    angle = np.array([episode.began for episode in episodes]) * (2 * np.pi / 86_400)
    lengths = np.log1p([max(episode.features.length or 0.0, 0.0) for episode in episodes])
    return np.column_stack([*columns, np.cos(angle), np.sin(angle), lengths])


def centres(points: Points, random: np.random.Generator) -> Points:
    """Returns the centres of the points' clusters, by k-means."""
    points = _sampled(points, random)
    initial = points[random.choice(len(points), min(CLUSTERS, len(points)), replace=False)]
    # SciPy warns of an empty cluster, which keeps its centre and counts 0 in Φ.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return np.asarray(kmeans2(points, initial, _ROUNDS, minit="matrix")[0], np.float64)


def phi(points: Points, clusters: Points, random: np.random.Generator) -> float:
    """Returns the mean, over the clusters, of the share of their links that leave them. An empty one is 0."""
    points = _sampled(points, random)
    if len(points) < 2:
        return 0.0
    distances, each = cdist(points, points, "sqeuclidean"), min(NEIGHBOURS, len(points) - 1)
    np.fill_diagonal(distances, np.inf)
    linked = np.zeros(distances.shape, bool)
    np.put_along_axis(linked, np.argpartition(distances, each - 1, axis=1)[:, :each], True, axis=1)
    cluster = vq(points, clusters)[0]
    here, there = (cluster[ends] for ends in np.nonzero(linked | linked.T))
    links, leaving = np.bincount(here), np.bincount(here, here != there)
    return float((leaving / np.maximum(links, 1)).sum() / len(clusters))


def _sampled(points: Points, random: np.random.Generator) -> Points:
    return points if len(points) <= MAX_POINTS else random.choice(points, MAX_POINTS, replace=False)
