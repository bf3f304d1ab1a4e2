"""Finds out why a goal has not fired, from the stage of the funnel that loses its frames or candidates."""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING

from percept.common.units import format_duration
from percept.core.funnel import Funnel, FunnelRow
from percept.core.gate import GOAL_OFF, Refusal
from percept.core.inputs import CameraFault
from percept.core.plan import GoalPlan, When
from percept.doctor.advice import DROPS, REFUSALS, SettingAdvice, advice_for
from percept.doctor.findings import Finding, Level, Topic, format_counts
from percept.store.history import Filter, History

if TYPE_CHECKING:
    from percept.config import Config

_MOSTLY_STILL = 0.9
_MANY_DROPPED = 0.25
_EPISODES_READ = 1000


class LossStage(StrEnum):
    """The stage of the funnel at which a silent goal was lost."""

    SEEN = "seen"
    SKIPPED = "skipped"
    DROPPED = "dropped"
    JUDGED = "judged"
    REFUSED = "refused"


def check_goals(
    funnel: Funnel, history: History, config: Config | None, since: float | None, until: float | None
) -> Iterator[Finding]:
    rows = {(row.camera, row.goal): row for row in funnel.rows() if row.goal not in list(CameraFault)}
    plans = {(name, g.name): g for name in config.cameras for g in config.plan(name).goals} if config else {}
    # With a config, a goal that has left it is of no interest.
    for camera, goal in (plans or rows) if funnel.rows() else ():
        row = rows.get((camera, goal)) or FunnelRow(camera, goal, 0, 0, 0, 0, 0, {}, {}, {})
        if not row.fired:
            wanted = Filter(camera, goal, since=since, until=until, last=_EPISODES_READ)
            brief = history.episodes(wanted) if Refusal.TOO_BRIEF in row.refusals else ()
            longest = max((it.duration for it in brief if it.refusal == Refusal.TOO_BRIEF), default=None)
            yield explain_silence(row, plans.get((camera, goal)), longest)


def explain_silence(row: FunnelRow, plan: GoalPlan | None = None, longest: float | None = None) -> Finding:
    """`longest` is how long the best of the candidates that were too brief lasted."""
    level = Level.WARNING
    if row.refused:
        stage, message = LossStage.REFUSED, f"every candidate was refused: {format_counts(row.refusals)}"
        # The first of equals is taken, and a goal that was off says more than a glimpse does.
        off = {reason: n for reason, n in row.refusals.items() if reason in GOAL_OFF}
        fix = advice_for(REFUSALS, {**off, **row.refusals})
        if longest is not None:
            needed = f" of {format_duration(plan.hold)}" if plan and plan.hold else ""
            which = " of those too brief" if len(row.refusals) > 1 else ""
            message += f"; the longest{which} lasted {format_duration(round(longest, 1))}{needed}"
    elif not row.seen:
        stage, message = LossStage.SEEN, "no frame was seen"
        fix = SettingAdvice("source", "If the goal is new, reload or restart the watch. Else check 'source'")
    elif row.gated - row.judged > _MANY_DROPPED * row.gated:
        stage, fix = LossStage.DROPPED, advice_for(DROPS, row.dropped)
        message = f"{row.gated - row.judged:,} of {row.gated:,} gated frames were dropped"
        message += f": {format_counts(row.dropped)}"
    elif row.seen - row.gated >= _MOSTLY_STILL * row.seen and not (plan and plan.when is When.ABSENT):
        level, stage = Level.OK, LossStage.SKIPPED
        message = (
            f"{row.seen - row.gated:,} of {row.seen:,} frames were skipped: {format_counts(row.skipped)}"
        )
        fix = SettingAdvice("ignore", "The scene was still. If it was not, shrink 'ignore'")
    else:
        level, stage, fix = Level.OK, LossStage.JUDGED, _advice_without_candidates(plan)
        message = f"{row.judged:,} frames were judged, and no candidate came to a decision"
    details = {"camera": row.camera, "goal": row.goal, "stage": stage, "setting": fix.setting}
    return Finding(level, Topic.GOAL, f"{row.camera}/{row.goal}", f"silent: {message}", fix.advice, details)


def _advice_without_candidates(plan: GoalPlan | None) -> SettingAdvice:
    if plan is None:
        return SettingAdvice("zone", "If it should have fired, check its 'zone' or 'line', 'label' and 'for'")
    checks = {
        "at_least": plan.when is When.COUNT and f"that 'at_least' ({plan.at_least}) is not too many",
        "line": plan.line and f"that feet cross the 'line' {plan.line} (see --snapshots)",
        "zone": plan.zone and f"that the 'zone' {plan.zone} covers where feet stand (see --snapshots)",
        "label": plan.labels
        and f"that things get the 'label' {' or '.join(plan.labels)} (see 'percept why')",
        "for": plan.hold and f"that 'for' ({format_duration(plan.hold)}) is not too long",
    }
    applying = {key: text for key, text in checks.items() if isinstance(text, str) and text}
    applying = applying or {"ignore": "that 'ignore' does not cover the action"}
    return SettingAdvice(
        next(iter(applying)), f"If it should have fired, check {', and '.join(applying.values())}"
    )
