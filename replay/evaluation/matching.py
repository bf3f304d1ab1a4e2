"""Matches incidents to labels, one to one."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

from percept.common.errors import InputError
from percept.common.geometry import iou
from percept.core.episodes import EPSILON
from replay.evaluation.labels import HEALTH_GOALS, EvalScope, Label, LabelKind
from replay.evaluation.trace_summary import FiredIncident, TraceSummary

MAX_PAIRS = 2_000_000
_COMPONENTS_PER_SOLVE = 500
_ROUNDING = 0.001
"""An incident's `at` is rounded to this many seconds."""


class MatchRules(NamedTuple):
    """How close an incident must be to a label. `before` and `after` are in seconds."""

    before: float = 2.0
    after: float = 2.0
    overlap: float = 0.1
    """The least IoU with a label's box."""
    complete: bool = True
    """Whether everything that should fire is labelled. Marks are not complete."""


class MatchResult(StrEnum):
    """How an incident or a label counts in the score."""

    RIGHT = "right"
    MISSED = "missed"
    DUPLICATE = "duplicate"
    FALSE_ALARM = "false_alarm"
    UNCOUNTED = "uncounted"


class LabelMatch(NamedTuple):
    """The result for an incident, for a label, or for the two as a pair."""

    result: MatchResult
    goal: str
    label: Label | None = None
    fired: FiredIncident | None = None

    @property
    def delay(self) -> float:
        """Seconds from the label's time to its incident."""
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
    """Returns a result for each incident in scope, and for each required label that got no incident."""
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
    incidents: list[FiredIncident],
    summary: TraceSummary,
    rules: MatchRules,
) -> Iterator[LabelMatch]:
    fits = _candidate_pairs(labels, incidents, summary, rules)
    gains = _gains(fits, labels, incidents)
    pairs = _break_ties(_assign(gains, len(labels), len(incidents)), gains)
    owners = {column: row for row, column in pairs.items()}
    # In an optimal matching, any label that a spare incident fits is taken.
    repeated = {column: row for row, column in fits} if rules.complete else {}
    for row, label in enumerate(labels):
        if row not in pairs and label.kind is LabelKind.REQUIRED:
            yield LabelMatch(MatchResult.MISSED, goal, label)
    for column, fired in enumerate(incidents):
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
    labels: list[Label], incidents: list[FiredIncident], summary: TraceSummary, rules: MatchRules
) -> dict[tuple[int, int], float]:
    """Returns the overlap of each label (row) and incident (column) that may be paired."""
    timelines = {
        False: sorted((fired.incident.t, column) for column, fired in enumerate(incidents)),
        True: sorted((fired.epoch, column) for column, fired in enumerate(incidents)),
    }
    fits: dict[tuple[int, int], float] = {}
    for row, label in enumerate(labels):
        timeline, slack = timelines[label.dated], _ROUNDING if label.dated else EPSILON
        first = bisect_left(timeline, (label.since - rules.before - slack, 0))
        last = bisect_right(timeline, (label.until + rules.after + slack, len(incidents)))
        for _, column in timeline[first:last]:
            fired = incidents[column]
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
    fits: dict[tuple[int, int], float], labels: list[Label], incidents: list[FiredIncident]
) -> dict[tuple[int, int], float]:
    """Weighs the pairs so that most required labels match, then most optional ones.

    Closeness in time and place only breaks ties.
    """
    offsets = {
        (row, column): incidents[column].time_for(labels[row]) - labels[row].since for row, column in fits
    }
    widest = max(map(abs, offsets.values()), default=0.0) or 1.0
    tie = 0.25 / (len(labels) + 1)
    return {
        pair: (1 if labels[pair[0]].kind is LabelKind.OPTIONAL else 2)
        + tie * (overlap - (offsets[pair] / widest) ** 2)
        for pair, overlap in fits.items()
    }


def _assign(gains: dict[tuple[int, int], float], rows: int, columns: int) -> dict[int, int]:
    """Returns the column of each matched row, in the matching with the greatest total gain."""
    if not gains:
        return {}
    pairs = np.array(list(gains), np.int32)
    # The solver matches every row, so each row gets a spare column of weight 1 that means "unmatched".
    allowed = sparse.coo_array((np.array(list(gains.values())) + 1, pairs.T), shape=(rows, columns))
    weights = sparse.csr_array(sparse.hstack([allowed, sparse.eye_array(rows)]))
    # Its time grows with the square of the rows, so rows that share no column are solved apart.
    links = sparse.coo_array((np.ones(len(pairs)), np.add(pairs, (0, rows)).T), shape=(rows + columns,) * 2)
    batches = connected_components(links, directed=False)[1][:rows] // _COMPONENTS_PER_SOLVE
    matched: dict[int, int] = {}
    for batch in np.unique(batches):
        own_rows = np.flatnonzero(batches == batch)
        own_columns = np.unique(weights[own_rows].indices)
        found = min_weight_full_bipartite_matching(weights[own_rows][:, own_columns], maximize=True)
        matched.update(zip(own_rows[found[0]].tolist(), own_columns[found[1]].tolist(), strict=True))
    return {row: column for row, column in matched.items() if column < columns}


def _break_ties(pairs: dict[int, int], gains: dict[tuple[int, int], float]) -> dict[int, int]:
    """Among equally good choices, prefers the label on the earlier line and then the earlier incident.

    The solver's own choice may change with SciPy's version. `gains` lists the pairs in the preferred order.
    """
    owners = {column: row for row, column in pairs.items()}
    rank = {pair: place for place, pair in enumerate(gains)}
    changed = True
    while changed:
        changed = False
        for (row, column), gain in gains.items():
            if (row in pairs) == (column in owners):
                continue
            held = (row, pairs[row]) if row in pairs else (owners[column], column)
            if gains[held] == gain and rank[held] > rank[row, column]:
                del pairs[held[0]], owners[held[1]]
                pairs[row], owners[column], changed = column, row, True
    return pairs
