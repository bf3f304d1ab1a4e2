import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from percept.common.errors import PerceptError
from percept.core.core import Core
from percept.core.entities import EntityGraph
from percept.core.episodes import EndReason, EpisodeEnded
from percept.core.funnel import Funnel
from percept.core.inputs import Assertion, ClockSync, Reconfigure, SourceEnded
from percept.core.plan import CameraPlan, GoalPlan, When
from tests.support import MIDDLE, actor, core_for, fired, observations, run

EVERY_KIND = CameraPlan(
    "cam",
    (
        *(
            GoalPlan(when.value, when, "middle", MIDDLE, hold=2 if when in ("dwells", "absent") else None)
            for when in (When.APPEARS, When.ENTERS, When.LEAVES, When.DWELLS, When.ABSENT, When.REMOVED)
        ),
        GoalPlan("left_behind", When.LEFT_BEHIND, hold=2),
        GoalPlan("count", When.COUNT, at_least=2),
        GoalPlan("crosses", When.CROSSES, line="gate", segment=((0.7, 0), (0.7, 1))),
    ),
)
BUSY = list(
    observations(
        [
            actor((1, 0.05), (6, 0.5), (10, 0.5), (15, 0.97)),
            actor((7, 0.55), (22, 0.55), label="bag", size=(0.04, 0.05)),
        ],
        60,
    )
)


@settings(max_examples=25)
@given(st.integers(0, len(BUSY)))
def test_a_restored_snapshot_carries_on_exactly(cut):
    expected = run(Core("run", EVERY_KIND), BUSY)
    assert {incident.goal for incident in fired(expected)} == {goal.name for goal in EVERY_KIND.goals}
    core = Core("run", EVERY_KIND)
    before = run(core, BUSY[:cut])
    assert before + run(Core.restore(core.snapshot()), BUSY[cut:]) == expected


def test_a_newer_or_damaged_snapshot_is_refused():
    snapshot = Core("run", EVERY_KIND).snapshot()
    newer = msgspec.msgpack.encode(msgspec.msgpack.decode(snapshot) | {"version": 99})
    with pytest.raises(PerceptError, match="format 99"):
        Core.restore(newer)
    with pytest.raises(PerceptError, match="damaged"):
        Core.restore(snapshot[:40])


def test_ids_depend_on_run_camera_and_definition_and_on_nothing_else():
    def ids(name="run", camera="cam", others=(), origin=0.0, **keys):
        core = Core(name, CameraPlan(camera, (*others, GoalPlan("goal", When.APPEARS, **keys))))
        return [i.id for i in fired(run(core, [ClockSync(0, origin), *BUSY[:60]])) if i.goal == "goal"]

    assert len(set(ids())) == 2
    assert ids() == ids(others=EVERY_KIND.goals, origin=1e9)
    for other in ids("other"), ids(camera="other"), ids(min_score=0.1):
        assert len(other) == 2
        assert not set(other) & set(ids())


def test_an_asserted_label_outranks_the_frames_and_retracts_the_episode():
    core = core_for(When.DWELLS, labels=("person",), hold=10)
    statue = [actor((0, 0.5), (30, 0.5))]
    run(core, observations(statue, 5))
    records = run(core, [Assertion(5, "person-1", "label", "statue"), *observations(statue, 30, start=5)])
    assert not fired(records)
    assert [r.episode.ending for r in records if isinstance(r, EpisodeEnded)] == [EndReason.RETRACTED]


def test_a_new_config_leaves_unchanged_goals_alone():
    kept, added = GoalPlan("kept", When.ENTERS), GoalPlan("added", When.ENTERS)
    core = Core("run", CameraPlan("cam", (kept, GoalPlan("dropped", When.LEAVES))))
    standing = [actor((0, 0.5), (20, 0.5))]
    change = Reconfigure(5, CameraPlan("cam", (kept, added)))
    records = run(core, [*observations(standing, 5), change, *observations(standing, 10, start=5)])
    assert [incident.goal for incident in fired(records)] == ["kept", "added"]
    assert [r.episode.ending for r in records if isinstance(r, EpisodeEnded)] == [EndReason.RECONFIGURED]


def test_the_end_of_a_recording_is_no_departure():
    records = run(core_for(When.LEAVES), [*observations([actor((0, 0.5), (9, 0.5))], 5), SourceEnded(5)])
    assert not fired(records)
    assert records[-1].episode.ending is EndReason.WATCH_ENDED


def test_an_evicted_entity_is_counted_and_has_not_left():
    core = Core("run", CameraPlan("cam", (GoalPlan("goal", When.LEAVES),)), EntityGraph(max_entities=1))
    records = run(core, observations([actor((0, 0.2), (4, 0.2)), actor((4, 0.8), (9, 0.8))], 6))
    funnel = Funnel()
    funnel.count("cam", ["goal"], 0, records)
    assert not fired(records)
    assert funnel.bounds()["cam"]["entity_evicted"] >= 1
