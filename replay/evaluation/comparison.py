"""Compares two configs on the same data, by a paired bootstrap over blocks of time.

Events that lie close together are not independent, so whole blocks are drawn, the same for both configs.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Collection, Sequence
from enum import StrEnum

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from replay.evaluation.matching import LabelMatch, MatchResult
from replay.evaluation.trace_summary import SLICE, TraceSummary

CONFIDENCE = 0.95
DRAWS = 4000
SHORTEST_BLOCK = 30.0
MAX_BLOCKS = 200
MIN_BLOCKS = 10
"""This many blocks must hold events. From fewer, an interval comes out too narrow."""
MIN_DIFFERING = 6
"""This many blocks must differ. Fewer can all lean one way by chance, more than one time in twenty."""

_COUNTED = MatchResult.RIGHT, MatchResult.MISSED, MatchResult.DUPLICATE, MatchResult.FALSE_ALARM
_DELAY, _SECONDS = 4, 5
_HIGHER_IS_BETTER = "precision", "recall", "f1"
_Table = NDArray[np.float64]
_Block = tuple[str, str, int]


class ComparisonVerdict(StrEnum):
    """How the other config does on one metric, compared with this one."""

    BETTER = "better"
    WORSE = "worse"
    SAME = "same"
    UNCLEAR = "unclear"
    TOO_LITTLE_DATA = "too_little_data"


class MetricDifference(Struct, frozen=True):
    """One metric under both configs."""

    this: float | None
    other: float | None
    difference: float | None
    """The other config's value less this one's."""
    interval: tuple[float, float] | None
    differing_blocks: int
    verdict: ComparisonVerdict


class ConfigComparison(Struct, frozen=True):
    """The difference in each metric, and the blocks that the intervals rest on."""

    confidence: float
    block_seconds: float
    blocks: int
    blocks_with_events: int
    differences: dict[str, MetricDifference]


ComparedRun = tuple[Sequence[LabelMatch], TraceSummary]


def compare(
    this: ComparedRun, other: ComparedRun, cameras: Collection[str], seed: int = 0
) -> ConfigComparison:
    """Compares two runs on the given cameras. The seed fixes the intervals."""
    seconds = sum(map(this[1].watched, cameras))
    slices = math.ceil(max(SHORTEST_BLOCK, seconds / MAX_BLOCKS) / SLICE)
    tallies = [_tally(side, this[1], cameras, slices) for side in (this, other)]
    blocks = sorted(tallies[0].keys() | tallies[1].keys()) or [("", "", 0)]
    ours, theirs = (np.array([tally.get(block, [0.0] * 6) for block in blocks]) for tally in tallies)
    eventful = int((ours + theirs)[:, :_DELAY].any(axis=1).sum())
    differences = {
        name: _difference(name, ours, theirs, seed, enough=eventful >= MIN_BLOCKS) for name in _ratios(ours)
    }
    return ConfigComparison(CONFIDENCE, slices * SLICE, len(blocks), eventful, differences)


def _tally(
    side: ComparedRun, reference: TraceSummary, cameras: Collection[str], slices: int
) -> dict[_Block, list[float]]:
    """Returns each block's row: a count of each result, the sum of the delays, and the seconds watched."""
    (matches, summary), tally = side, dict[_Block, list[float]]()
    for footage in summary.footage.values():
        for number, seconds in footage.watched.items() if footage.camera in cameras else ():
            tally.setdefault((footage.camera, footage.run, number // slices), [0.0] * 6)[_SECONDS] += seconds
    for match in matches:
        if match.result in _COUNTED:
            row = tally.setdefault(_block_of(match, reference, slices * SLICE), [0.0] * 6)
            row[_COUNTED.index(match.result)] += 1
            row[_DELAY] += match.delay if match.result is MatchResult.RIGHT else 0.0
    return tally


def _block_of(match: LabelMatch, reference: TraceSummary, length: float) -> _Block:
    """Returns a match's block. A label lies in the same one for both configs, wherever each fired for it."""
    if match.label is None:
        assert match.fired
        return match.fired.incident.camera, match.fired.run, int(match.fired.incident.t // length)
    for footage in reference.footage_for(match.label):
        t = min(max(footage.t_of(match.label), footage.first), footage.last)
        return footage.camera, footage.run, int(t // length)
    return "", "", int(match.label.since // length)


def _ratios(table: _Table) -> dict[str, tuple[_Table, _Table]]:
    """Returns each metric's numerator and denominator, for each row."""
    right, missed, duplicates, false_alarms, delay, seconds = table.T
    return {
        "precision": (right, right + duplicates + false_alarms),
        "recall": (right, right + missed),
        "f1": (2 * right, 2 * right + missed + duplicates + false_alarms),
        "false_alarms_per_hour": (3600 * false_alarms, seconds),
        "duplicates_per_hour": (3600 * duplicates, seconds),
        "delay_mean": (delay, right),
    }


def _metric(name: str, table: _Table) -> _Table:
    part, whole = _ratios(table)[name]
    metric: _Table = np.divide(part, whole, out=np.full_like(part, np.nan), where=whole > 0)
    return metric


def _differing_blocks(name: str, ours: _Table, theirs: _Table) -> int:
    # Watched time differs by a frame or so between two rates, which is no event.
    sides = 1 if name.endswith("_per_hour") else 2
    parts = [np.array(_ratios(table)[name][:sides]) for table in (ours, theirs)]
    differing = int((abs(parts[0] - parts[1]) > 1e-6).any(axis=0).sum())
    if name != "precision":
        return differing
    # However many more are right, a difference in precision rests on those that are wrong.
    right, fired = parts[0] + parts[1]
    return min(differing, int((fired > right).sum()))


def _difference(name: str, ours: _Table, theirs: _Table, seed: int, *, enough: bool) -> MetricDifference:
    this, other = (float(_metric(name, table.sum(axis=0, keepdims=True))[0]) for table in (ours, theirs))
    differing = _differing_blocks(name, ours, theirs)
    known = [None if math.isnan(value) else value for value in (this, other, other - this)]
    interval, verdict = None, ComparisonVerdict.TOO_LITTLE_DATA
    if known[2] is not None and not differing:
        verdict = ComparisonVerdict.SAME
    elif known[2] is not None and enough and differing >= MIN_DIFFERING:
        low, high = interval = _interval(name, ours, theirs, seed)
        verdict = ComparisonVerdict.UNCLEAR
        if low > 0 or high < 0:
            better = (low > 0) == (name in _HIGHER_IS_BETTER)
            verdict = ComparisonVerdict.BETTER if better else ComparisonVerdict.WORSE
    return MetricDifference(known[0], known[1], known[2], interval, differing, verdict)


def _interval(name: str, ours: _Table, theirs: _Table, seed: int) -> tuple[float, float]:
    """Returns the percentile interval of the metric's difference. Every metric gets the same draws."""
    from scipy import stats  # It takes most of a second to import, and most evaluations compare nothing.

    def difference(drawn: NDArray[np.intp], axis: int) -> _Table:
        rows = np.atleast_2d(drawn)
        return _metric(name, theirs[rows].sum(axis=1)) - _metric(name, ours[rows].sum(axis=1))

    # A draw may lack the metric, as precision where nothing fired. SciPy's own interval is then NaN, so the
    # percentiles are taken over the other draws.
    with warnings.catch_warnings(action="ignore", category=stats.DegenerateDataWarning):
        result = stats.bootstrap(
            (np.arange(len(ours)),), difference, n_resamples=DRAWS, batch=500, method="percentile", rng=seed
        )
    low, high = np.nanquantile(result.bootstrap_distribution, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)
