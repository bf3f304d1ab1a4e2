import pytest

from percept.core.gate import Refusal
from percept.core.inputs import Assertion
from percept.core.plan import RelationCondition, When
from tests.support import MIDDLE, actor, core_for, fired, observations, refusals, run

RED, BLUE = (1.0, 0.1, 0.0, 0.0), (0.0, 0.1, 1.0, 0.0)


def car(start, appearance):
    """Drives through the middle, and out of the picture."""
    return actor((start, 0.05), (start + 10, 1.0), label="car", size=(0.15, 0.12), embedding=appearance)


def drive(subject_of):
    core = core_for(When.ENTERS, zone="middle", polygon=MIDDLE, unless={"ours": ()})
    cars = [car(0, RED), car(30, RED), car(60, BLUE)]
    run(core, observations(cars, 2))
    word = Assertion(2, subject_of(core.graph.entities[0]), "ours", "yes")
    return run(core, [word, *observations(cars, 80, start=2)])


def test_an_assertion_about_a_car_silences_that_car_and_no_other():
    records = drive(lambda entity: entity.symbol)
    back, stranger = fired(records)
    assert refusals(records) == [Refusal.SILENCED]
    assert (back.subject, back.appearance, stranger.appearance) == ("car-2", "look-1", "look-2")
    assert back.appearance_confidence > 0.9


def test_an_assertion_about_its_appearance_silences_it_when_it_returns_and_that_shows():
    records = drive(lambda entity: entity.appearance)
    assert [incident.subject for incident in fired(records)] == ["car-3"]
    assert refusals(records) == [Refusal.SILENCED_LOOKALIKE] * 2


@pytest.mark.parametrize(
    ("values", "said", "silent"), [((), "No", False), (("us",), "Us", True), (("us",), "them", False)]
)
def test_unless_reads_the_value(values, said, silent):
    core = core_for(When.DWELLS, hold=5, unless={"owner": values})
    cars = [car(0, RED)]
    records = run(
        core, [*observations(cars, 2), Assertion(2, "car-1", "owner", said), *observations(cars, 9, start=2)]
    )
    assert len(fired(records)) == (not silent)


@pytest.mark.parametrize(
    ("keys", "subjects"),
    [
        ({"with_all": (RelationCondition("near", ("car",)),)}, ["person-2"]),
        ({"without": (RelationCondition("near", ("car",)),)}, ["person-3"]),
        ({"with_all": (RelationCondition("near", ("dog",)),)}, []),
        ({"with_all": (RelationCondition("in", ("middle",)),)}, ["person-3"]),
    ],
)
def test_goals_can_ask_for_relations(keys, subjects):
    scene = [
        actor((0, 0.1), (20, 0.1), label="car", size=(0.15, 0.12)),
        actor((2, 0.2), (20, 0.2)),
        actor((4, 0.55), (20, 0.55)),
    ]
    core = core_for(When.DWELLS, zones={"middle": MIDDLE}, labels=("person",), hold=3, **keys)
    assert [incident.subject for incident in fired(run(core, observations(scene, 20)))] == subjects
