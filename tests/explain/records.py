"""Stores days of a camera's records through the real ledger, without watching that long."""

from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

from percept.common.times import rfc3339
from percept.core.gate import Answer, Verdict
from percept.core.incidents import Incident
from percept.core.inputs import CameraFault
from percept.core.plan import CameraPlan, GoalPlan, When
from percept.core.records import BlindSpell, Fired, FramesTaken
from percept.store.history import CameraStatus
from percept.store.ledger import Batch, Ledger
from percept.store.state import State

BERLIN = ZoneInfo("Europe/Berlin")


def at(clock):
    """Reads a time on the site's clock. A number is seconds past 1970 already."""
    return (
        datetime.fromisoformat(clock).replace(tzinfo=BERLIN).timestamp() if isinstance(clock, str) else clock
    )


def store(folder, since, until, fired, *, camera="door", blind=(), tallies=(), unusual=(), live=False):
    """`fired` has the times of each goal, and `blind` has triples of since, until and cause."""
    since, until, run = at(since), at(until), f"{camera} {since}"
    spells = [BlindSpell(at(end), at(start), cause) for start, end, cause in blind]
    frames = [
        FramesTaken(t, frames=600)
        for t in {*range(int(since), int(until), 600), until - 0.01}.union(*((s.since, s.t) for s in spells))
        if not any(spell.since < t < spell.t for spell in spells)
    ]
    surprising, verdict = set(map(at, unusual)), Verdict(Answer.YES, 0.9, "in porch for 0.5s")
    incidents = [
        Incident(
            *(f"inc_{run} {goal} {number}", camera, goal, f"person-{number}", "person", t, rfc3339(t)),
            *(None, f"ep_{number}", verdict),
            surprise=2.0 * (t in surprising),
            headline="Someone is on the porch",
        )
        for goal, times in fired.items()
        for number, t in enumerate(map(at, times))
    ]
    goals = tuple(goal for goal in fired if goal not in list(CameraFault))
    plan = CameraPlan(camera, tuple(GoalPlan(goal, When.APPEARS) for goal in goals), tallies=tuple(tallies))
    status = CameraStatus(
        camera, "source", "motion", live, live, run, until, 0.0, until, (), timezone=BERLIN.key, plan=plan
    )
    records = sorted(
        [*spells, *frames, *(Fired(each.t, each) for each in incidents)], key=lambda each: each.t
    )
    folder.mkdir(exist_ok=True)
    with closing(Ledger(State(folder).database)) as ledger:
        ledger.commit([Batch(status, goals, records)])
    return State(folder)
