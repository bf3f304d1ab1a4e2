"""Limits that fail a CI job."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec import Struct

from replay.evaluation.scores import EvalScore

_FIGURES = {
    "--min-precision": ("precision", "nothing fired"),
    "--min-recall": ("recall", "no label is required"),
    "--min-f1": ("f1", "no label is required, and nothing fired"),
    "--max-false-alarms-per-hour": ("false_alarms_per_hour", "no time was watched"),
    "--max-duplicates": ("duplicates", ""),
    "--max-delay": ("delay_p95", "no incident was right"),
}
_ROUNDING = 1e-9


class FailedThreshold(Struct, frozen=True):
    threshold: str
    limit: float
    value: float | None
    message: str


def breaches(score: EvalScore, limits: Mapping[str, float | None]) -> Iterator[FailedThreshold]:
    """A figure that cannot be measured misses its threshold, so that an empty run never passes."""
    for flag, limit in limits.items():
        if limit is None:
            continue
        figure, lack = _FIGURES[flag]
        value = getattr(score, figure)
        if value is None:
            yield FailedThreshold(flag, limit, None, f"{flag} {limit:g}: there is no {figure}, since {lack}")
        elif (limit - value if flag.startswith("--min") else value - limit) > _ROUNDING:
            yield FailedThreshold(flag, limit, value, f"{flag} {limit:g}: {figure} is {value:.4g}")
