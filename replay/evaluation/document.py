"""An outcome as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec import to_builtins

from percept.times import rfc3339
from replay.evaluation.evaluation import EvalResult, ScoredRun
from replay.evaluation.labels import Label
from replay.evaluation.matching import LabelMatch, MatchResult
from replay.evaluation.misses import Miss
from replay.evaluation.thresholds import FailedThreshold


def document_of(outcome: EvalResult, breaches: Sequence[FailedThreshold]) -> dict[str, Any]:
    document = _in_full(outcome.scored)
    if outcome.against:
        other, comparison = outcome.against
        document["against"] = _in_full(other) | {"comparison": to_builtins(comparison)}
    if outcome.sweep:
        document["sweep"] = [{"setting": setting} | _figures(scored) for setting, scored in outcome.sweep]
    return document | {"warnings": outcome.warnings, "failed": to_builtins(list(breaches))}


def _figures(scored: ScoredRun) -> dict[str, Any]:
    figures: dict[str, Any] = to_builtins(scored.total)
    trial = scored.trial
    return figures | {"goals": to_builtins(scored.goals), "method": trial.method, "caveats": trial.caveats}


def _in_full(scored: ScoredRun) -> dict[str, Any]:
    return _figures(scored) | {
        "misses": [_miss(miss) for miss in scored.misses],
        "wrong": [_wrong(ruling) for ruling in wrong_in(scored)],
        "funnel": [row.to_json() for row in scored.trial.survey.funnel.rows()],
    }


def wrong_in(scored: ScoredRun) -> list[LabelMatch]:
    """Duplicates and false alarms, oldest first."""
    wrong = [
        each for each in scored.rulings if each.result in (MatchResult.DUPLICATE, MatchResult.FALSE_ALARM)
    ]
    return sorted(wrong, key=lambda each: each.firing.epoch if each.firing else 0.0)


def _when(label: Label) -> dict[str, Any]:
    return {"t": None, "at": rfc3339(label.since)} if label.dated else {"t": label.since, "at": None}


def _miss(miss: Miss) -> dict[str, Any]:
    label = miss.label
    why = {name: getattr(miss, name) for name in ("stage", "reason", "answer", "setting", "advice")}
    return {"goal": label.goal, "camera": miss.camera, "line": label.line} | _when(label) | why


def _wrong(ruling: LabelMatch) -> dict[str, Any]:
    assert ruling.firing
    incident = ruling.firing.incident
    fields = {name: getattr(incident, name) for name in ("id", "goal", "camera", "subject", "t", "at", "box")}
    return {"result": ruling.result} | fields
