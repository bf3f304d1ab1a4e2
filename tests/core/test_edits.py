"""An edit of the config is no event."""

import pytest
from msgspec.structs import replace

from percept.core.core import Core
from percept.core.inputs import Reconfigure
from percept.core.plan import When
from tests.support import MIDDLE, actor, core_for, fired, observations, refusals, run

WIDER = ((0.39, 0.0), (0.61, 0.0), (0.6, 1.0), (0.4, 1.0))
LEFT = ((0.0, 0.0), (0.2, 0.0), (0.2, 1.0), (0.0, 1.0))
CAR = actor((3, 0.3), (6, 0.5), (60, 0.5), (65, 0.95), label="car", size=(0.12, 0.1))


def edited(core, actors=(CAR,), until=55, **changes):
    """Watches 20 s, edits the goal, restarts, and returns what fired before and the records after."""
    before = fired(run(core, observations(actors, 20)))
    plan = replace(core.plan, goals=(replace(core.plan.goals[0], **changes),))
    records = core.step(Reconfigure(core.t, plan))
    return before, records + run(Core.restore(core.snapshot()), observations(actors, until, start=20))


@pytest.mark.parametrize(
    "changes",
    [{"cooldown": 30.0}, {"polygon": WIDER}, {"hold": 3.0}, {"labels": ("car", "bus")}, {"name": "renamed"}],
)
@pytest.mark.parametrize("when", [When.APPEARS, When.ENTERS, When.DWELLS, When.COUNT, When.LEFT_BEHIND])
def test_what_has_fired_does_not_fire_again(when, changes):
    before, after = edited(core_for(when, polygon=MIDDLE, labels=("car",), hold=2.0), **changes)
    assert (len(before), fired(after), refusals(after)) == (1, [], [])


def test_an_empty_zone_is_not_reported_again():
    before, after = edited(core_for(When.ABSENT, polygon=LEFT, hold=5.0), cooldown=1.0)
    assert (len(before), fired(after)) == (1, [])


@pytest.mark.parametrize(
    ("was", "now"), [({"polygon": LEFT}, {"polygon": MIDDLE}), ({"labels": ("bus",)}, {"labels": ()})]
)
@pytest.mark.parametrize("when", [When.APPEARS, When.ENTERS])
def test_a_goal_that_comes_to_cover_a_standing_thing_fires_only_for_the_next(when, was, now):
    walker = actor((30, 0.05), (45, 0.95), y=0.3)
    before, after = edited(core_for(when, **was), (CAR, walker), **now)
    assert (before, [each.label for each in fired(after)]) == ([], ["person"])
    assert refusals(after) == ["already_there"]


@pytest.mark.parametrize("when", [When.LEAVES, When.REMOVED])
@pytest.mark.parametrize(("polygon", "leaves"), [(LEFT, 0), (WIDER, 1)])
def test_a_thing_leaves_a_zone_only_by_moving(when, polygon, leaves):
    _, after = edited(core_for(when, polygon=MIDDLE), until=80, polygon=polygon)
    assert [each.t > 60 for each in fired(after)] == [True] * leaves


def test_a_line_that_is_moved_over_a_thing_is_crossed_only_when_that_moves():
    core = core_for(When.CROSSES, line="gate", segment=((0.42, 0.0), (0.42, 1.0)))
    before, after = edited(core, until=80, segment=((0.6, 0.0), (0.6, 1.0)))
    assert (len(before), [each.t > 60 for each in fired(after)]) == (1, [True])


def test_a_timer_runs_on_through_an_edit():
    _, after = edited(core_for(When.DWELLS, polygon=MIDDLE, hold=30.0), cooldown=5.0)
    assert [each.t for each in fired(after)] == [pytest.approx(34.6, abs=0.5)]


def test_a_goal_of_another_kind_is_a_new_one():
    _, after = edited(core_for(When.APPEARS), when=When.COUNT)
    assert len(fired(after)) == 1
