"""The `percept eval` command. It imports what it needs when it runs, so that `--help` is instant."""

from __future__ import annotations

import logging
import math
from pathlib import Path
from typing import Annotated, Any

import typer

from percept.cli.options import JsonOption, StateOption, read_duration
from percept.cli.output import say_json
from percept.common.errors import InputError

log = logging.getLogger("percept.eval")


def _fraction(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter("it must be from 0 to 1, such as 0.9")
    return value


def _amount(value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise typer.BadParameter("it must be 0 or more")
    return value


def _minimum_option(metric: str) -> Any:
    return typer.Option(metavar="N", help=f"Exit with 1 if {metric} is below this.", callback=_fraction)


def _maximum_option(metric: str) -> Any:
    return typer.Option(metavar="N", help=f"Exit with 1 if {metric} are above this.", callback=_amount)


def evaluate(
    subject: Annotated[
        Path | None,
        typer.Argument(
            metavar="[TRACE|CONFIG]",
            help="A trace, or a config of recordings. Default: the state's own trace.",
        ),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What should have fired, as JSON Lines or CSV.")
    ] = None,
    marks: Annotated[
        bool, typer.Option("--marks", help="Use the marks from the visualizer as labels.")
    ] = False,
    config: Annotated[
        Path | None,
        typer.Option("--config", metavar="CONFIG", help="Try these zones and goals on the trace."),
    ] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="CONFIG", help="Compare with this config on the same data.")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="Try each value: goals.visitor.for=0.5s,1s,2s."),
    ] = None,
    goal: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Score only this goal.")] = None,
    camera: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Score only this camera.")] = None,
    before: Annotated[str, typer.Option(metavar="DURATION", help="How early an incident may be.")] = "2s",
    after: Annotated[str, typer.Option(metavar="DURATION", help="How late an incident may be.")] = "2s",
    overlap: Annotated[
        float, typer.Option(metavar="N", help="The least IoU with a label's box.", callback=_fraction)
    ] = 0.1,
    source: Annotated[
        str | None, typer.Option("--source", metavar="SOURCE", help="Replaces a one-camera config's source.")
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="When the recording began.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the intervals of --against.", min=0)] = 0,
    min_precision: Annotated[float | None, _minimum_option("precision")] = None,
    min_recall: Annotated[float | None, _minimum_option("recall")] = None,
    min_f1: Annotated[float | None, _minimum_option("F1")] = None,
    max_false_alarms_per_hour: Annotated[float | None, _maximum_option("false alarms an hour")] = None,
    max_duplicates: Annotated[float | None, _maximum_option("duplicates")] = None,
    max_delay: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Exit with 1 if delay_p95 is above this.")
    ] = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score incidents against labels, and say what lost each miss. It delivers nothing."""
    from tempfile import TemporaryDirectory

    from replay.evaluation import evaluation, matching, report, scores

    if marks == (labels is not None):
        raise InputError("give either --labels FILE or --marks")
    limits = {
        "--min-precision": min_precision,
        "--min-recall": min_recall,
        "--min-f1": min_f1,
        "--max-false-alarms-per-hour": max_false_alarms_per_hour,
        "--max-duplicates": max_duplicates,
        "--max-delay": None if max_delay is None else read_duration("--max-delay", max_delay),
    }
    request = evaluation.EvalRequest(
        subject,
        labels,
        state=state,
        config=config,
        against=against,
        sweeps=sweep or (),
        source=source,
        start=start,
        goals=goal or (),
        cameras=camera or (),
        rules=matching.MatchRules(
            read_duration("--before", before), read_duration("--after", after), overlap
        ),
        seed=seed,
    )
    with TemporaryDirectory(prefix="percept-eval-") as scratch:
        result = evaluation.evaluate(request, Path(scratch))
    failures = list(scores.failed_thresholds(result.scored.total, limits))
    if as_json:
        say_json(report.to_json(result, failures))
    else:
        report.print_result(result, str(against))
    for warning in result.warnings:
        log.warning("%s", warning)
    for failure in failures:
        log.error("missed %s", failure.message)
    raise typer.Exit(1 if failures else 0)
