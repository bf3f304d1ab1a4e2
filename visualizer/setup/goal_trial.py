"""Replays a camera's recent trace with one goal, to show what it would have fired."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from percept.common.geometry import Point, foot
from percept.core.headlines import headline_of
from percept.core.inputs import Observation
from percept.core.plan import CameraPlan
from percept.core.records import Fired, Refused
from percept.trace import TraceChunk, play

_MOST_LISTED = 50


class TrialIncident(Struct, frozen=True):
    headline: str
    epoch: float
    spot: Point | None


class GoalTrial(Struct, frozen=True):
    """`seconds` is how much was replayed. `incidents` has the latest of those that `fired`."""

    seconds: float = 0.0
    fired: int = 0
    incidents: tuple[TrialIncident, ...] = ()
    refusals: dict[str, int] = {}
    caveats: tuple[str, ...] = ()


def try_goal(chunks: Iterable[TraceChunk], since: float, plan: CameraPlan, name: str) -> GoalTrial:
    """Tries the goal in every mode. On a trace of motion alone, it takes anything that moved."""
    chunks = iter(chunks)
    if (first := next(chunks, None)) is None:
        return GoalTrial()
    goal, caveats = replace(next(each for each in plan.goals if each.name == name), modes=()), []
    if goal.labels and first.source_info.detector == "motion":
        goal = replace(goal, labels=())
        caveats.append("At first this camera went by motion alone, so this counts anything that moved.")
    if goal.question:
        caveats.append("This goal asks a model, and the trace holds no answers for it.")
    incidents: deque[TrialIncident] = deque(maxlen=_MOST_LISTED)
    refusals: Counter[str] = Counter()
    fired, undetected, began, reached = 0, False, None, since
    for played in play(chain([first], chunks), lambda _: replace(plan, goals=(goal,))):
        if (reached := played.epoch) < since:
            continue
        began = began or reached
        undetected |= isinstance(played.given, Observation) and bool(played.given.unexplained)
        refusals.update(record.reason for record in played.records if isinstance(record, Refused))
        for record in played.records:
            if isinstance(record, Fired) and (incident := record.incident).goal == name:
                fired += 1
                incidents.append(
                    TrialIncident(headline_of(incident), incident.epoch, incident.box and foot(incident.box))
                )
    if undetected:
        caveats.append("The detector looked only where the goals needed it, so more may fire.")
    return GoalTrial(reached - (began or reached), fired, tuple(incidents), dict(refusals), tuple(caveats))
