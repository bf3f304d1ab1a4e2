from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from percept.core.core import Core
from percept.core.funnel import Funnel
from percept.core.inputs import Blind, BlindCause, Dropped, DropReason, Skipped
from percept.core.plan import CameraPlan, GoalPlan, When
from percept.core.records import Refused
from tests.support import MIDDLE, actor, fired, observations, run

GOALS = (
    GoalPlan("came", When.ENTERS, "middle", MIDDLE, cooldown=5),
    GoalPlan("stayed", When.DWELLS, "middle", MIDDLE, hold=3),
    GoalPlan("empty", When.ABSENT, "middle", MIDDLE, hold=2),
)
NAMES = [goal.name for goal in GOALS]
FATES = {
    "observe": lambda observation: observation,
    "deny": lambda observation: replace(observation, denied=DropReason.OVER_BUDGET),
    "skip": lambda observation: Skipped(observation.t),
    "shed": lambda observation: Dropped(observation.t, DropReason.SHED, 3),
    "blind": lambda observation: Blind(observation.t, BlindCause.NO_INPUT),
}


@given(
    walks=st.lists(st.tuples(st.integers(0, 10), st.integers(3, 20)), max_size=3),
    fates=st.lists(st.sampled_from(["observe"] * 6 + list(FATES)), min_size=100, max_size=100),
    cut=st.integers(0, 100),
)
def test_its_laws_hold_however_the_records_are_batched(walks, fates, cut):
    actors = [actor((t, 0.1), (t + took, 0.9), y=0.3 + 0.25 * i) for i, (t, took) in enumerate(walks)]
    inputs = [
        FATES[fate](observation) for fate, observation in zip(fates, observations(actors, 20), strict=True)
    ]
    records = run(Core("run", CameraPlan("cam", GOALS)), inputs)
    whole, parts = Funnel(), Funnel()
    whole.count("cam", NAMES, 50.0, records)
    for part in records[:cut], records[cut:]:
        batch = Funnel()
        batch.count("cam", NAMES, 50.0, part)
        parts.merge(batch.cells())

    assert whole.rows() == parts.rows()
    assert {row.goal for row in whole.rows()} == set(NAMES)
    for row in whole.rows():
        assert row.seen == row.judged + fates.count("skip") + 3 * fates.count("shed")
        assert row.judged == fates.count("observe") + fates.count("deny")
        assert row.denied == ({"over_budget": fates.count("deny")} if "deny" in fates else {})
        assert row.seen == row.gated + sum(row.skipped.values())
        assert row.gated == row.judged + sum(row.dropped.values())
        assert row.refused == sum(row.refusals.values())
        assert row.refused == sum(isinstance(r, Refused) and r.goal == row.goal for r in records)
        assert row.fired == sum(incident.goal == row.goal for incident in fired(records))
