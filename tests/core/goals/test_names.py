"""Goals with a label that the detector lacks, which a `Naming` gives later or never."""

import pytest
from msgspec.structs import replace

from percept.core.core import Core
from percept.core.gate import Refusal
from percept.core.inputs import Naming, NamingDoubt, Observation, SourceEnded
from percept.core.plan import CameraPlan, GoalPlan, RelationCondition, When
from tests.support import MIDDLE, actor, core_for, fired, observations, refusals, run

ZONE = {"zone": "middle", "polygon": MIDDLE}
LINE = {"line": "gate", "segment": ((0.5, 0.5), (0.5, 1.0))}
NAMES = ("deer", "parcel")
PLACE = (0.45, 0.5, 0.55, 0.6)
PASSING = [(When.APPEARS, ZONE), (When.ENTERS, ZONE), (When.LEAVES, ZONE), (When.CROSSES, LINE)]


def walker(label="horse", score=0.9):
    """In the zone from 3.75 s to 6.25 s, and on the line at 5 s."""
    return actor((0, 0.1), (10, 0.9), label=label, score=score)


def inputs(actors, *namings, until=30, names=NAMES):
    frames = [replace(each, names=names) for each in observations(actors, until)]
    return [*sorted([*namings, *frames], key=lambda given: given.t), SourceEnded(until)]


def outcome(records):
    return [(incident.label, incident.t) for incident in fired(records)], refusals(records)


@pytest.mark.parametrize(("when", "keys"), PASSING)
@pytest.mark.parametrize("at", [1, 5.8, 7])
def test_a_goal_fires_as_soon_as_the_name_comes(when, keys, at):
    (usual,) = fired(run(core_for(when, **keys), inputs([walker()])))
    records = run(core_for(when, labels=("deer",), **keys), inputs([walker()], Naming(at, "horse-1", "deer")))
    assert outcome(records) == ([("deer", max(usual.t, at))], [])
    assert fired(records)[0].verdict.reason.endswith(", named 'deer'")


@pytest.mark.parametrize(("when", "keys"), PASSING)
@pytest.mark.parametrize("at", [1, 5.8])
@pytest.mark.parametrize(("label", "refused"), [("horse", []), ("parcel", []), (None, [Refusal.UNNAMED])])
def test_another_name_is_no_candidate_and_an_unknown_is_refused(when, keys, at, label, refused):
    records = run(core_for(when, labels=("deer",), **keys), inputs([walker()], Naming(at, "horse-1", label)))
    assert outcome(records) == ([], refused)


@pytest.mark.parametrize(("when", "keys"), PASSING)
@pytest.mark.parametrize("label", ["person", "car"])
def test_a_person_or_car_in_plain_view_needs_no_name(when, keys, label):
    assert outcome(run(core_for(when, labels=("deer",), **keys), inputs([walker(label)]))) == ([], [])


@pytest.mark.parametrize(("when", "keys"), [(When.LEFT_BEHIND, {"hold": 5}), (When.REMOVED, {})])
@pytest.mark.parametrize(
    ("label", "labels", "refused"),
    [("parcel", ["package"], []), ("suitcase", [], []), (None, [], [Refusal.UNNAMED])],
)
def test_a_thing_that_is_put_down_and_fetched(when, keys, label, labels, refused):
    thing = actor((4, 0.5), (20, 0.5), (26, 0.98), label="suitcase", size=(0.06, 0.06))
    core = core_for(when, labels=("package",), **keys, **ZONE)
    records = run(core, inputs([thing], Naming(8, "suitcase-1", label)))
    assert ([incident.label for incident in fired(records)], refusals(records)) == (labels, refused)


@pytest.mark.parametrize(
    ("label", "expected"),
    [("parcel", ([("parcel", 9.8)], [])), ("car", ([], [])), (None, ([], [Refusal.UNNAMED]))],
)
def test_what_stood_there_from_the_start_is_named_once_it_is_taken(label, expected):
    core = core_for(When.REMOVED, labels=("parcel",), **ZONE)
    assert outcome(run(core, inputs([], Naming(10, "", label, place=PLACE)))) == expected


def test_a_place_that_is_ignored_stays_so():
    core = Core("run", CameraPlan("cam", (GoalPlan("goal", When.REMOVED),), ignore=(MIDDLE,)))
    assert not fired(run(core, inputs([], Naming(10, "", "parcel", place=PLACE))))


def test_a_name_only_adds_to_the_detectors_label():
    labels = {"horse": ("horse",), "deer": ("deer",), "animal": ("animal",), "any": ()}
    goals = tuple(GoalPlan(name, When.ENTERS, labels=each, **ZONE) for name, each in labels.items())
    records = run(
        Core("run", CameraPlan("cam", goals)), inputs([walker()], Naming(1, "horse-1", "deer", 0.7))
    )
    found = {each.goal: (each.label, each.verdict.confidence) for each in fired(records)}
    assert found == {
        "horse": ("horse", 0.9),
        "deer": ("deer", 0.7),
        "animal": ("deer", 0.7),
        "any": ("deer", 0.9),
    }


def test_counts_and_absence_wait_for_the_name():
    standing = [actor((0, 0.5), (30, 0.5), label="horse")]

    def times(when, label, **keys):
        core = core_for(when, labels=("deer",), **keys)
        return [each.t for each in fired(run(core, inputs(standing, Naming(10, "horse-1", label))))]

    assert [times(When.COUNT, label) for label in ("deer", "horse", None)] == [[11], [], []]
    assert [times(When.ABSENT, label, hold=5) for label in ("deer", "horse", None)] == [[], [10], []]


def test_relations_take_names():
    scene = [actor((0, 0.1), (20, 0.1), label="suitcase"), actor((2, 0.17), (20, 0.17))]
    keys = {"hold": 3, "labels": ("person",), "with_all": (RelationCondition("near", ("package",)),)}
    for label, count in (("parcel", 1), ("suitcase", 0)):
        records = run(core_for(When.DWELLS, **keys), inputs(scene, Naming(1, "suitcase-1", label)))
        assert len(fired(records)) == count


def test_an_unknown_does_not_take_a_name_away():
    namings = Naming(1, "horse-1", "deer"), Naming(2, "horse-1", None, doubt=NamingDoubt.TOO_DARK)
    assert fired(run(core_for(When.ENTERS, labels=("deer",), **ZONE), inputs([walker()], *namings)))


@pytest.mark.parametrize("label", ["deer", "horse", None])
def test_a_restored_core_carries_on_the_same(label):
    given = inputs([walker()], Naming(5.5, "horse-1", label))
    whole = run(core_for(When.ENTERS, labels=("deer",), **ZONE), given)
    core, records = core_for(When.ENTERS, labels=("deer",), **ZONE), []
    for each in given:
        records += core.step(each)
        core = Core.restore(core.snapshot()) if isinstance(each, Observation) and each.t < 8 else core
    assert records == whole


def test_a_second_opinion_counts_only_where_the_detector_is_unsure():
    def times(score, *namings):
        given = inputs([walker("person", score)], *namings, names=())
        return [each.t for each in fired(run(core_for(When.APPEARS, labels=("person",)), given))]

    assert times(0.7, Naming(1, "person-1", "person", confirms="person")) == [1] < times(0.7)
    assert times(0.7, Naming(1, "person-1", "deer", refutes="person")) == []
    assert times(0.7, Naming(1, "person-1", "fire hydrant", refutes="person"))
    assert times(0.7, Naming(1, "person-1", "deer", refutes="person"), Naming(3, "person-1", None)) == [3]
    entering = core_for(When.ENTERS, labels=("person",), **ZONE)
    assert fired(run(entering, inputs([walker("person")], Naming(1, "person-1", "deer", refutes="person"))))


def test_a_second_opinion_leaves_the_tracking_alone():
    cores = [core_for(When.APPEARS, labels=("person",)) for _ in range(2)]
    for core, namings in zip(
        cores, ([], [Naming(0.9, "person-1", "person", confirms="person")]), strict=True
    ):
        run(core, inputs([walker("person", 0.7)], *namings, until=1.2, names=()))
    assert [core.graph.entities[0].label_sure for core in cores] == [False, True]
    assert cores[0].graph.tracked_boxes(1.2) == cores[1].graph.tracked_boxes(1.2)
