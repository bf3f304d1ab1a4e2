"""Pairs incidents with labels, one to one."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from percept.common.errors import InputError
from percept.common.geometry import iou
from percept.core.entities.assignment import assign
from percept.core.episodes import EPSILON
from replay.evaluation.labels import HEALTH_GOALS, EvalScope, Label, LabelKind
from replay.evaluation.trace_summary import FiredIncident, TraceSummary

MAX_PAIRS = 2_000_000
_ROUNDING = 0.001
"""An incident's `at` is rounded to this many seconds."""


class MatchRules(NamedTuple):
    before: float = 2.0
    after: float = 2.0
    overlap: float = 0.1
    """The least IoU with a label's box."""
    complete: bool = True
    """Everything that should fire is labelled. Marks are not complete."""


class MatchResult(StrEnum):
    RIGHT = "right"
    MISSED = "missed"
    DUPLICATE = "duplicate"
    FALSE_ALARM = "false_alarm"
    UNCOUNTED = "uncounted"


class LabelMatch(NamedTuple):
    """On an incident, on a label, or on the two as a pair."""

    result: MatchResult
    goal: str
    label: Label | None = None
    fired: FiredIncident | None = None

    @property
    def delay(self) -> float:
        assert self.label and self.fired
        return self.fired.time_for(self.label) - self.label.since


_RESULT_OF_PAIR = {
    LabelKind.REQUIRED: MatchResult.RIGHT,
    LabelKind.OPTIONAL: MatchResult.UNCOUNTED,
    LabelKind.UNWANTED: MatchResult.FALSE_ALARM,
}


def match_labels(
    labels: Sequence[Label], summary: TraceSummary, rules: MatchRules, scope: EvalScope
) -> list[LabelMatch]:
    """A ruling on each incident in scope, and on each required label that got none."""
    goals: defaultdict[str, tuple[list[Label], list[FiredIncident]]] = defaultdict(lambda: ([], []))
    for label in labels:
        goals[label.goal][0].append(label)
    for fired in summary.fired_incidents.values():
        goal = fired.incident.goal
        if scope.holds(goal, fired.incident.camera) and (goal in goals or goal not in HEALTH_GOALS):
            goals[goal][1].append(fired)
    return [
        match
        for goal, (wanted, got) in goals.items()
        for match in _match_goal(goal, wanted, sorted(got, key=lambda each: each.incident.id), summary, rules)
    ]


def _match_goal(
    goal: str,
    labels: list[Label],
    fired_incidents: list[FiredIncident],
    summary: TraceSummary,
    rules: MatchRules,
) -> Iterator[LabelMatch]:
    fits = _candidate_pairs(labels, fired_incidents, summary, rules)
    pairs = assign(_gains(fits, labels, fired_incidents))
    owners = {column: row for row, column in pairs.items()}
    # In an optimal matching, any label that a spare incident fits is taken.
    repeated = {column: row for row, column in fits} if rules.complete else {}
    for row, label in enumerate(labels):
        if row not in pairs and label.kind is LabelKind.REQUIRED:
            yield LabelMatch(MatchResult.MISSED, goal, label)
    for column, fired in enumerate(fired_incidents):
        if column in owners:
            yield LabelMatch(
                _RESULT_OF_PAIR[labels[owners[column]].kind], goal, labels[owners[column]], fired
            )
        elif column in repeated:
            yield LabelMatch(MatchResult.DUPLICATE, goal, labels[repeated[column]], fired)
        else:
            yield LabelMatch(
                MatchResult.FALSE_ALARM if rules.complete else MatchResult.UNCOUNTED, goal, None, fired
            )


def _candidate_pairs(
    labels: list[Label], fired_incidents: list[FiredIncident], summary: TraceSummary, rules: MatchRules
) -> dict[tuple[int, int], float]:
    """The overlap of each label and incident that may be paired."""
    timelines = {
        False: sorted((fired.incident.t, column) for column, fired in enumerate(fired_incidents)),
        True: sorted((fired.epoch, column) for column, fired in enumerate(fired_incidents)),
    }
    fits: dict[tuple[int, int], float] = {}
    for row, label in enumerate(labels):
        timeline, slack = timelines[label.dated], _ROUNDING if label.dated else EPSILON
        first = bisect_left(timeline, (label.since - rules.before - slack, 0))
        last = bisect_right(timeline, (label.until + rules.after + slack, len(fired_incidents)))
        for _, column in timeline[first:last]:
            fired = fired_incidents[column]
            if label.camera in (None, fired.incident.camera) and label.run in (None, fired.run):
                overlap = _overlap(label, fired, summary)
                if overlap >= rules.overlap:
                    fits[row, column] = overlap
        if len(fits) > MAX_PAIRS:
            problem = f"the labels of '{label.goal}' fit incidents in more than {MAX_PAIRS:,} ways"
            raise InputError(problem, hint="Narrow the window or 'until'")
    return fits


def _overlap(label: Label, fired: FiredIncident, summary: TraceSummary) -> float:
    if label.box is None or fired.incident.box is None:
        return 1.0
    # A subject has moved on by the time that it fires, so its place at the label's time counts too.
    then = summary.position_of(fired, label)
    return max(iou(label.box, fired.incident.box), iou(label.box, then) if then else 0.0)


def _gains(
    fits: dict[tuple[int, int], float], labels: list[Label], fired_incidents: list[FiredIncident]
) -> dict[tuple[int, int], float]:
    """As many required labels as can be, then optional ones. Closeness in time and place only breaks ties."""
    offsets = {
        (row, column): fired_incidents[column].time_for(labels[row]) - labels[row].since
        for row, column in fits
    }
    widest = max(map(abs, offsets.values()), default=0.0) or 1.0
    tie = 0.25 / (len(labels) + 1)
    return {
        pair: (1 if labels[pair[0]].kind is LabelKind.OPTIONAL else 2)
        + tie * (overlap - (offsets[pair] / widest) ** 2)
        for pair, overlap in fits.items()
    }
