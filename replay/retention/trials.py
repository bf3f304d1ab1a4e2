"""Runs the two arms, uniform and by surprise, for each seed, and scores what they keep.

An arm evicts as the evidence store does, without the disk.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from percept.memory.novelty import importance
from replay.retention import connectedness
from replay.retention.results import ArmComparison, ArmResults, KeptRecalled
from replay.retention.significance import permutation_p, welch
from replay.retention.site_history import ScoringWindow, SiteEpisode

SAMPLE = 0.8
"""The share of the episodes that one seed writes, under that share of the cap."""
Mask = NDArray[np.bool_]


class EvidenceWrite(NamedTuple):
    """One episode's evidence. The first three fields give the order of eviction.

    The store's count of recalls is left out. Any recall of a scored episode before the window ends is within
    its 14 days, and so is one that labels: to the arms, all are equally unrecalled.
    """

    incident: bool
    importance: float
    number: int
    size: int


def survivors(writes: Iterable[EvidenceWrite], cap: float) -> list[int]:
    """Returns the numbers of the writes that are left after the last one."""
    held: list[EvidenceWrite] = []
    used = by_incidents = 0
    for write in writes:
        if write.size + (0 if write.incident else by_incidents) > cap:
            continue
        while used + write.size > cap:
            gone = heappop(held)
            used -= gone.size
            by_incidents -= gone.size * gone.incident
        heappush(held, write)
        used += write.size
        by_incidents += write.size * write.incident
    return sorted(write.number for write in held)


class SeedTrial(NamedTuple):
    """One seed's run. Each mask is over the written episodes, and each pair is uniform's, then surprise's."""

    drawn: Mask
    kept: list[Mask]
    phi: list[float]


def run_trials(
    episodes: Sequence[SiteEpisode], surprises: Sequence[float], cap: int, seeds: Sequence[tuple[int, int]]
) -> list[SeedTrial]:
    """Runs both arms once for each seed. They see no recall and no label."""
    points, trials = connectedness.embed(episodes), []
    arms = [
        [
            EvidenceWrite(each.incident, importance(surprise_values[at]), at, each.size)
            for at, each in enumerate(episodes)
        ]
        for surprise_values in ([0.0] * len(episodes), surprises)
    ]
    for seed in seeds:
        random = np.random.default_rng(seed)
        drawn = random.permutation(len(episodes)) < SAMPLE * len(episodes)
        clusters, numbers = connectedness.centres(points[drawn], random), np.flatnonzero(drawn).tolist()
        kept = [np.zeros(len(episodes), bool) for _ in arms]
        for mask, writes in zip(kept, arms, strict=True):
            mask[survivors((writes[at] for at in numbers), SAMPLE * cap)] = True
        trials.append(
            SeedTrial(drawn, kept, [connectedness.phi(points[mask], clusters, random) for mask in kept])
        )
    return trials


def score_trials(window: ScoringWindow, trials: Sequence[SeedTrial], seed: int) -> ArmResults:
    """Compares the arms over all seeds."""
    scored, recalled = _mask(window, window.scored), _mask(window, window.recalled)
    gains = np.sum([trial.kept[1].astype(np.int64) - trial.kept[0] for trial in trials], axis=0)
    # Age, camera and rank sway both what is kept and what is recalled, with no help from surprise.
    groups = [
        (window.day_of(each), each.camera, each.incident)
        for each in window.written
        if each.id in window.scored
    ]
    return ArmResults(
        seeds=len(trials),
        kept_recalled=_compare(
            [[_share(kept, recalled & drawn) for kept in arms] for drawn, arms, _ in trials]
        ),
        precision=_compare([[_share(recalled, kept & scored) for kept in trial.kept] for trial in trials]),
        phi=_compare([trial.phi for trial in trials]),
        forgot=_compare([[_share(~kept, scored & drawn) for kept in arms] for drawn, arms, _ in trials]),
        permutation_p=permutation_p(recalled[scored], gains[scored], groups, np.random.default_rng(seed)),
    )


def kept_recalled_of(
    window: ScoringWindow, trials: Sequence[SeedTrial], recalled: Collection[str]
) -> KeptRecalled:
    """Returns the mean share of the given episodes that each arm kept."""
    wanted = _mask(window, recalled)
    shares = [
        [_share(kept, wanted & drawn) for kept in arms] for drawn, arms, _ in trials if any(wanted[drawn])
    ]
    return KeptRecalled(len(recalled), *(np.mean(shares, axis=0).tolist() if shares else (None, None)))


def _mask(window: ScoringWindow, names: Collection[str]) -> Mask:
    return np.array([episode.id in names for episode in window.written])


def _share(these: Mask, among: Mask) -> float:
    return int((these & among).sum()) / max(int(among.sum()), 1)


def _compare(pairs: Sequence[Sequence[float]]) -> ArmComparison:
    return welch([pair[0] for pair in pairs], [pair[1] for pair in pairs])
