"""Presents an evaluation's result, as JSON or as text for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from typing import Any

from msgspec import to_builtins

from percept.cli.output import say, say_table
from percept.common.times import UNIX_TIME, format_offset, format_time, rfc3339
from percept.common.units import counted, format_duration
from percept.doctor.findings import format_counts
from replay.evaluation.comparison import (
    MIN_BLOCKS,
    MIN_DIFFERING,
    ComparisonVerdict,
    ConfigComparison,
    MetricDifference,
)
from replay.evaluation.evaluation import EvalResult, ScoredRun
from replay.evaluation.labels import HEALTH_GOALS, Label
from replay.evaluation.matching import LabelMatch, MatchResult
from replay.evaluation.misses import Miss
from replay.evaluation.scores import EvalScore, FailedThreshold
from replay.evaluation.sweeps import SweepSetting

MAX_LISTED = 10
_HEADER = "precision", "recall", "f1", "right", "missed", "duplicates", "false", "false/h", "p50", "p95"
_VERDICTS = {
    ComparisonVerdict.BETTER: "the other is better",
    ComparisonVerdict.WORSE: "the other is worse",
    ComparisonVerdict.SAME: "the same on this data",
    ComparisonVerdict.UNCLEAR: "could be chance",
    ComparisonVerdict.TOO_LITTLE_DATA: "too little data to tell",
}


def to_json(result: EvalResult, failures: Sequence[FailedThreshold]) -> dict[str, Any]:
    """Returns the document that `eval --json` prints."""
    document = _full_json(result.scored)
    if result.against:
        other, comparison = result.against
        document["against"] = _full_json(other) | {"comparison": to_builtins(comparison)}
    if result.sweep:
        document["sweep"] = [{"setting": setting} | _metrics_json(scored) for setting, scored in result.sweep]
    return document | {"warnings": result.warnings, "failed": to_builtins(list(failures))}


def _metrics_json(scored: ScoredRun) -> dict[str, Any]:
    metrics: dict[str, Any] = to_builtins(scored.total)
    config_run = scored.config_run
    return metrics | {
        "goals": to_builtins(scored.goals),
        "method": config_run.method,
        "caveats": config_run.caveats,
    }


def _full_json(scored: ScoredRun) -> dict[str, Any]:
    return _metrics_json(scored) | {
        "misses": [_miss_json(miss) for miss in scored.misses],
        "wrong": [_wrong_json(match) for match in _wrong_matches(scored)],
        "funnel": [row.to_json() for row in scored.config_run.summary.funnel.rows()],
    }


def _wrong_matches(scored: ScoredRun) -> list[LabelMatch]:
    """Returns the duplicates and false alarms, oldest first."""
    wrong = [
        each for each in scored.matches if each.result in (MatchResult.DUPLICATE, MatchResult.FALSE_ALARM)
    ]
    return sorted(wrong, key=lambda each: each.fired.epoch if each.fired else 0.0)


def _time_json(label: Label) -> dict[str, Any]:
    return {"t": None, "at": rfc3339(label.since)} if label.dated else {"t": label.since, "at": None}


def _miss_json(miss: Miss) -> dict[str, Any]:
    label = miss.label
    why = {name: getattr(miss, name) for name in ("stage", "reason", "answer", "setting", "advice")}
    return {"goal": label.goal, "camera": miss.camera, "line": label.line} | _time_json(label) | why


def _wrong_json(match: LabelMatch) -> dict[str, Any]:
    assert match.fired
    incident = match.fired.incident
    fields = {name: getattr(incident, name) for name in ("id", "goal", "camera", "subject", "t", "at", "box")}
    return {"result": match.result} | fields


class _FormattedNumber(float):
    """A table cell that prints as its text and is aligned as a number."""

    text: str

    def __str__(self) -> str:
        return self.text


def _number(value: float | None, form: str = ".3f", unit: str = "") -> _FormattedNumber:
    number = _FormattedNumber(value or 0.0)
    number.text = "-" if value is None else f"{value:{form}}{unit}"
    return number


def print_result(result: EvalResult, other_name: str) -> None:
    """Prints the scores, the misses, the wrong incidents, the funnel, and any comparison or sweep."""
    scored = result.scored
    rows = [(goal, *_score_cells(score)) for goal, score in scored.goals.items()]
    say_table(("goal", *_HEADER), rows if len(rows) == 1 else [*rows, ("(all)", *_score_cells(scored.total))])
    say()
    say(_cost(scored.total))
    _print_misses(scored, result.tz)
    _print_wrong(scored, result.tz)
    _print_funnel(scored)
    if result.against:
        _print_comparison(*result.against, other_name)
    if result.sweep:
        _print_sweep(result.sweep)


def _score_cells(score: EvalScore) -> tuple[object, ...]:
    return (
        *map(_number, (score.precision, score.recall, score.f1)),
        *(score.right, score.missed, score.duplicates, score.false_alarms),
        _number(score.false_alarms_per_hour, ".1f"),
        *(_number(delay, ".1f", "s") for delay in (score.delay_p50, score.delay_p95)),
    )


def _cost(score: EvalScore) -> str:
    cost = score.cost
    parts = [counted(cost.frames, "frame"), f"{cost.skipped_share or 0:.0%} skipped"]
    parts.append(counted(cost.detector_calls, "detector call"))
    if cost.cpu_seconds is not None:
        parts.append(f"{cost.cpu_seconds:.1f}s of CPU")
    neither = f" {counted(score.uncounted, 'incident')} counted neither way." if score.uncounted else ""
    return f"Watched {format_duration(score.watched_seconds)}: {', '.join(parts)}.{neither}"


def _time(seconds: float, tz: tzinfo, *, dated: bool = False) -> str:
    if dated or seconds >= UNIX_TIME:
        return format_time(seconds, tz)
    return "-" * (seconds < 0) + format_offset(abs(seconds))


def _print_list(lines: Sequence[str]) -> None:
    for line in lines[:MAX_LISTED]:
        say(f"  {line}")
    if len(lines) > MAX_LISTED:
        say(f"  and {len(lines) - MAX_LISTED:,} more, which --json lists")


def _print_misses(scored: ScoredRun, tz: tzinfo) -> None:
    if not scored.misses:
        return
    causes = Counter(f"{miss.stage}/{miss.reason}" for miss in scored.misses)
    say()
    tally = ", ".join(f"{cause} {number}" for cause, number in causes.most_common())
    say(f"Missed, by stage and reason: {tally}")
    lines = []
    for miss in scored.misses:
        label = miss.label
        where = f" (line {label.line})" if label.line else ""
        what = f"{_time(label.since, tz, dated=label.dated)}  {miss.camera or '-'}  {label.goal}{where}"
        advice = ": ".join(filter(None, (miss.setting, miss.advice)))
        lines.append(f"{what}: {miss.answer}" + (f"\n    > {advice}" if advice else ""))
    _print_list(lines)


def _print_wrong(scored: ScoredRun, tz: tzinfo) -> None:
    lines = []
    for match in _wrong_matches(scored):
        assert match.fired
        incident, run = match.fired.incident, match.fired.run
        footage = scored.config_run.summary.footage.get((incident.camera, run))
        when = format_time(incident.epoch, tz) if footage and footage.live else _time(incident.t, tz)
        what = " ".join(filter(None, (incident.subject, incident.verdict.reason)))
        lines.append(f"{when}  {incident.camera}  {incident.goal}, {match.result.replace('_', ' ')}: {what}")
    if lines:
        say()
        say("Should not have fired:")
        _print_list(lines)


def _print_funnel(scored: ScoredRun) -> None:
    stages = "camera", "goal", "seen", "gated", "judged", "refused", "fired"
    rows = [
        row for row in scored.config_run.summary.funnel.rows() if row.fired or row.goal not in HEALTH_GOALS
    ]
    if rows:
        say()
        say_table(stages, ([getattr(row, stage) for stage in stages] for row in rows))
    for row in rows:
        if row.denied:
            say(f"{row.camera}/{row.goal}: judged without a due detector call: {format_counts(row.denied)}")


def _print_comparison(other: ScoredRun, comparison: ConfigComparison, name: str) -> None:
    say()
    say(f"Against {name}, {other.config_run.method} on the same data:")
    interval = f"{comparison.confidence:.0%} interval"
    say_table(
        ("figure", "this", "other", "difference", interval, "verdict"),
        ((metric, *_difference_cells(difference)) for metric, difference in comparison.differences.items()),
    )
    if any(each.verdict is ComparisonVerdict.TOO_LITTLE_DATA for each in comparison.differences.values()):
        differing = max(each.differing_blocks for each in comparison.differences.values())
        length = format_duration(comparison.block_seconds)
        say(
            f"An interval needs events in {MIN_BLOCKS} blocks of {length},"
            f" and a difference in {MIN_DIFFERING}. There are events in {comparison.blocks_with_events},"
            f" and a difference in at most {differing}. Label more footage."
        )
    say(f"The other: {_cost(other.total)}")
    _print_caveats(other.config_run.caveats)


def _difference_cells(each: MetricDifference) -> tuple[object, ...]:
    interval = "{:+.3f} to {:+.3f}".format(*each.interval) if each.interval else "-"
    return (
        _number(each.this),
        _number(each.other),
        _number(each.difference, "+.3f"),
        interval,
        _VERDICTS[each.verdict],
    )


def _print_sweep(sweep: Sequence[tuple[SweepSetting, ScoredRun]]) -> None:
    say()
    say_table(
        (*sweep[0][0], *_HEADER, "calls", "how"),
        (
            (
                *setting.values(),
                *_score_cells(each.total),
                each.total.cost.detector_calls,
                each.config_run.method,
            )
            for setting, each in sweep
        ),
    )
    _print_caveats(caveat for _, each in sweep for caveat in each.config_run.caveats)


def _print_caveats(caveats: Iterable[str]) -> None:
    for caveat in dict.fromkeys(caveats):
        say(f"Caveat: {caveat}")
