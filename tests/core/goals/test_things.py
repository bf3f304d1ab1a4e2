import pytest

from percept.core.gate import Refusal
from percept.core.inputs import Observation
from percept.core.plan import When
from tests.support import MIDDLE, actor, core_for, fired, observations, refusals, run

OWNER = actor((0, 0.1), (8, 0.45), (30, 0.45), (38, 0.02))


def bag(*waypoints, **keys):
    return actor(*waypoints, label="bag", size=(0.04, 0.05), **keys)


def test_a_bag_is_left_behind_from_when_its_owner_goes_whoever_passes():
    passer = actor((36, 0.95), (50, 0.05), y=0.75)
    records = run(
        core_for(When.LEFT_BEHIND, hold=15), observations([OWNER, passer, bag((10, 0.5), (99, 0.5))], 99)
    )
    (incident,) = fired(records)
    assert incident.label == "bag"
    assert 45 <= incident.t <= 49


def test_a_bag_that_is_never_alone_is_refused_as_attended():
    owner = actor((0, 0.1), (8, 0.45), (99, 0.45))
    records = run(core_for(When.LEFT_BEHIND, hold=5), observations([owner, bag((10, 0.5), (30, 0.5))], 99))
    assert (fired(records), refusals(records)) == ([], [Refusal.ATTENDED])


def test_what_was_there_from_the_start_was_not_left_behind():
    assert not fired(run(core_for(When.LEFT_BEHIND, hold=5), observations([bag((0, 0.5), (60, 0.5))], 60)))


def test_hidden_is_not_removed():
    van = actor((5, 0.0), (10, 0.5), (90, 0.5), (95, 1.0), label="van", y=0.8, size=(0.3, 0.3))
    thing = bag((0, 0.5), (120, 0.5), hidden=[(8.7, 91.3)])
    (incident,) = fired(run(core_for(When.REMOVED, labels=("bag",)), observations([van, thing], 180)))
    assert 120 < incident.t < 160


def test_carried_out_of_the_zone_is_removed_and_a_person_walking_off_is_not():
    moves = (0, 0.5), (10, 0.5), (16, 0.8), (30, 0.8)
    core = core_for(When.REMOVED, zone="middle", polygon=MIDDLE)
    (incident,) = fired(run(core, observations([bag(*moves), actor(*moves, y=0.3)], 30)))
    assert (incident.label, incident.t) == ("bag", pytest.approx(14.3, abs=0.6))


def test_a_piece_of_the_background_can_be_removed():
    box = (0.45, 0.5, 0.55, 0.7)
    inputs = [*observations([], 10), Observation(10, (), from_motion=True, uncovered=(box,))]
    assert [incident.box for incident in fired(run(core_for(When.REMOVED), inputs))] == [box]
