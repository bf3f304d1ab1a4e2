"""Computes the metrics, and checks them against thresholds. A metric with no data behind it is None."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from msgspec import Struct

from percept.core.funnel import FunnelRow
from replay.evaluation.matching import LabelMatch, MatchResult
from replay.evaluation.trace_summary import TraceSummary

_METRIC_OF_FLAG = {
    "--min-precision": ("precision", "nothing fired"),
    "--min-recall": ("recall", "no label is required"),
    "--min-f1": ("f1", "no label is required, and nothing fired"),
    "--max-false-alarms-per-hour": ("false_alarms_per_hour", "no time was watched"),
    "--max-duplicates": ("duplicates", ""),
    "--max-delay": ("delay_p95", "no incident was right"),
}
_ROUNDING = 1e-9


class EvalCost(Struct, frozen=True):
    """The work that the scored frames took."""

    frames: int
    skipped_share: float | None
    detector_calls: int
    cpu_seconds: float | None
    """The CPU time of the whole watch. A trace does not record it, and it cannot be split among goals."""


class EvalScore(Struct, frozen=True):
    """The metrics of one goal, or of all. The field names are those of `eval --json`."""

    precision: float | None
    recall: float | None
    f1: float | None
    right: int
    missed: int
    duplicates: int
    false_alarms: int
    uncounted: int
    false_alarms_per_hour: float | None
    delay_p50: float | None
    delay_p95: float | None
    watched_seconds: float
    cost: EvalCost


def score(
    matches: Sequence[LabelMatch],
    summary: TraceSummary,
    rows: Collection[FunnelRow],
    cpu_seconds: float | None = None,
) -> EvalScore:
    """Scores the matches. `rows` are the funnel rows of the cameras and goals that they are about."""
    tally = Counter(match.result for match in matches)
    right, missed = tally[MatchResult.RIGHT], tally[MatchResult.MISSED]
    duplicates, false_alarms = tally[MatchResult.DUPLICATE], tally[MatchResult.FALSE_ALARM]
    delays = [match.delay for match in matches if match.result is MatchResult.RIGHT]
    # Each of a camera's goals counts the same frames.
    cameras = {row.camera: row for row in sorted(rows, key=lambda row: row.seen)}
    watched = sum(map(summary.watched, cameras))
    frames = sum(row.seen for row in cameras.values())
    skipped = sum(row.seen - row.gated for row in cameras.values())
    calls = sum(summary.calls[camera] for camera in cameras)
    return EvalScore(
        precision=_ratio(right, right + duplicates + false_alarms),
        recall=_ratio(right, right + missed),
        f1=_ratio(2 * right, 2 * right + missed + duplicates + false_alarms),
        right=right,
        missed=missed,
        duplicates=duplicates,
        false_alarms=false_alarms,
        uncounted=tally[MatchResult.UNCOUNTED],
        false_alarms_per_hour=_ratio(false_alarms * 3600, watched),
        delay_p50=_percentile(delays, 50),
        delay_p95=_percentile(delays, 95),
        watched_seconds=round(watched, 3),
        cost=EvalCost(frames, _ratio(skipped, frames), calls, cpu_seconds),
    )


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _percentile(values: list[float], share: int) -> float | None:
    return round(float(np.percentile(values, share)), 3) if values else None


class FailedThreshold(Struct, frozen=True):
    """A limit such as `--min-recall` that the score missed, which fails a CI job."""

    threshold: str
    limit: float
    value: float | None
    message: str


def failed_thresholds(score: EvalScore, limits: Mapping[str, float | None]) -> Iterator[FailedThreshold]:
    """Yields each missed limit. A metric that is None misses its limit, so that an empty run never passes."""
    for flag, limit in limits.items():
        if limit is None:
            continue
        metric, why_unknown = _METRIC_OF_FLAG[flag]
        value = getattr(score, metric)
        if value is None:
            yield FailedThreshold(
                flag, limit, None, f"{flag} {limit:g}: there is no {metric}, since {why_unknown}"
            )
        elif (limit - value if flag.startswith("--min") else value - limit) > _ROUNDING:
            yield FailedThreshold(flag, limit, value, f"{flag} {limit:g}: {metric} is {value:.4g}")
