"""An outcome for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from percept.cli.output import counted, say, say_table
from percept.common.units import format_duration
from percept.times import local
from replay.evaluation.comparison import (
    FEWEST_BLOCKS,
    FEWEST_DIFFERING,
    ComparisonVerdict,
    ConfigComparison,
    MetricDifference,
)
from replay.evaluation.document import wrong_in
from replay.evaluation.evaluation import EvalResult, ScoredRun
from replay.evaluation.labels import HEALTH_GOALS
from replay.evaluation.scores import EvalScore
from replay.evaluation.sweeps import SweepSetting

MOST_LISTED = 10
_HEADER = "precision", "recall", "f1", "right", "missed", "duplicates", "false", "false/h", "p50", "p95"
_VERDICTS = {
    ComparisonVerdict.BETTER: "the other is better",
    ComparisonVerdict.WORSE: "the other is worse",
    ComparisonVerdict.SAME: "the same on this data",
    ComparisonVerdict.UNCLEAR: "could be chance",
    ComparisonVerdict.TOO_LITTLE_DATA: "too little data to tell",
}
_A_YEAR = 365 * 86400


class _FormattedNumber(float):
    """Prints as its text, and lines up as a number."""

    text: str

    def __str__(self) -> str:
        return self.text


def _figure(value: float | None, form: str = ".3f", unit: str = "") -> _FormattedNumber:
    figure = _FormattedNumber(value or 0.0)
    figure.text = "-" if value is None else f"{value:{form}}{unit}"
    return figure


def show(outcome: EvalResult, other_name: str) -> None:
    scored = outcome.scored
    rows = [(goal, *_cells(score)) for goal, score in scored.goals.items()]
    say_table(("goal", *_HEADER), rows if len(rows) == 1 else [*rows, ("(all)", *_cells(scored.total))])
    say()
    say(_cost(scored.total))
    _show_misses(scored)
    _show_wrong(scored)
    _show_funnel(scored)
    if outcome.against:
        _show_comparison(*outcome.against, other_name)
    if outcome.sweep:
        _show_sweep(outcome.sweep)


def _cells(score: EvalScore) -> tuple[object, ...]:
    return (
        *map(_figure, (score.precision, score.recall, score.f1)),
        *(score.right, score.missed, score.duplicates, score.false_alarms),
        _figure(score.false_alarms_per_hour, ".1f"),
        *(_figure(delay, ".1f", "s") for delay in (score.delay_p50, score.delay_p95)),
    )


def _cost(score: EvalScore) -> str:
    cost = score.cost
    parts = [counted(cost.frames, "frame"), f"{cost.skipped_share or 0:.0%} skipped"]
    parts.append(counted(cost.detector_calls, "detector call"))
    if cost.cpu_seconds is not None:
        parts.append(f"{cost.cpu_seconds:.1f}s of CPU")
    neither = f" {counted(score.uncounted, 'incident')} counted neither way." if score.uncounted else ""
    return f"Watched {format_duration(score.watched_seconds)}: {', '.join(parts)}.{neither}"


def _time(seconds: float, *, dated: bool = False) -> str:
    if dated or seconds > _A_YEAR:
        return local(seconds)
    minutes, tenths = divmod(round(abs(seconds) * 10), 600)
    return f"{'-' * (seconds < 0)}{minutes}:{tenths / 10:04.1f}"


def _list(lines: Sequence[str]) -> None:
    for line in lines[:MOST_LISTED]:
        say(f"  {line}")
    if len(lines) > MOST_LISTED:
        say(f"  and {len(lines) - MOST_LISTED:,} more, which --json lists")


def _show_misses(scored: ScoredRun) -> None:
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
        what = f"{_time(label.since, dated=label.dated)}  {miss.camera or '-'}  {label.goal}{where}"
        advice = ": ".join(filter(None, (miss.setting, miss.advice)))
        lines.append(f"{what}: {miss.answer}" + (f"\n    > {advice}" if advice else ""))
    _list(lines)


def _show_wrong(scored: ScoredRun) -> None:
    lines = []
    for ruling in wrong_in(scored):
        assert ruling.firing
        incident, run = ruling.firing.incident, ruling.firing.run
        footage = scored.trial.survey.footage.get((incident.camera, run))
        when = local(incident.epoch) if footage and footage.live else _time(incident.t)
        what = " ".join(filter(None, (incident.subject, incident.verdict.reason)))
        lines.append(f"{when}  {incident.camera}  {incident.goal}, {ruling.result.replace('_', ' ')}: {what}")
    if lines:
        say()
        say("Should not have fired:")
        _list(lines)


def _show_funnel(scored: ScoredRun) -> None:
    stages = "camera", "goal", "seen", "gated", "judged", "refused", "fired"
    rows = [row for row in scored.trial.survey.funnel.rows() if row.fired or row.goal not in HEALTH_GOALS]
    if rows:
        say()
        say_table(stages, ([getattr(row, stage) for stage in stages] for row in rows))


def _show_comparison(other: ScoredRun, comparison: ConfigComparison, name: str) -> None:
    say()
    say(f"Against {name}, {other.trial.method} on the same data:")
    interval = f"{comparison.confidence:.0%} interval"
    say_table(
        ("figure", "this", "other", "difference", interval, "verdict"),
        ((figure, *_compared(difference)) for figure, difference in comparison.differences.items()),
    )
    if any(each.verdict is ComparisonVerdict.TOO_LITTLE_DATA for each in comparison.differences.values()):
        differing = max(each.differing_blocks for each in comparison.differences.values())
        length = format_duration(comparison.block_seconds)
        say(
            f"An interval needs events in {FEWEST_BLOCKS} blocks of {length},"
            f" and a difference in {FEWEST_DIFFERING}. There are events in {comparison.blocks_with_events},"
            f" and a difference in at most {differing}. Label more footage."
        )
    say(f"The other: {_cost(other.total)}")
    _show_caveats(other.trial.caveats)


def _compared(each: MetricDifference) -> tuple[object, ...]:
    interval = "{:+.3f} to {:+.3f}".format(*each.interval) if each.interval else "-"
    return (
        _figure(each.this),
        _figure(each.other),
        _figure(each.difference, "+.3f"),
        interval,
        _VERDICTS[each.verdict],
    )


def _show_sweep(sweep: Sequence[tuple[SweepSetting, ScoredRun]]) -> None:
    say()
    say_table(
        (*sweep[0][0], *_HEADER, "calls", "how"),
        (
            (*setting.values(), *_cells(each.total), each.total.cost.detector_calls, each.trial.method)
            for setting, each in sweep
        ),
    )
    _show_caveats(caveat for _, each in sweep for caveat in each.trial.caveats)


def _show_caveats(caveats: Iterable[str]) -> None:
    for caveat in dict.fromkeys(caveats):
        say(f"Caveat: {caveat}")
