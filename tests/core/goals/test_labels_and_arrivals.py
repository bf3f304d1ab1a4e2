"""Groups of labels, labels that are still a guess, and things that were there before they were detected."""

import pytest
from msgspec.structs import replace

from percept.core.core import Core
from percept.core.entities import EntityGraph
from percept.core.gate import Refusal
from percept.core.plan import CameraPlan, GoalPlan, RelationCondition, When
from tests.support import (
    MIDDLE,
    actor,
    core_for,
    fired,
    json_lines,
    observations,
    percept,
    refusals,
    run,
    write_watch,
)

ZONE = {"zone": "middle", "polygon": MIDDLE}
LINE = {"line": "gate", "segment": ((0.5, 0.5), (0.5, 1.0))}
PEOPLE = {"labels": ("person",)}
WALKER = actor((0, 0.1), (10, 0.9))
"""In the zone from 3.75 s to 6.25 s, and on the line at 5 s."""


class EditedGraph(EntityGraph):
    """Gives its entities the fields that `edit` returns for the time, so that a test need not earn them."""

    def __init__(self, edit):
        super().__init__()
        self._edit, self._now = edit, 0.0

    @property
    def entities(self):
        return [self._edited(entity) for entity in super().entities]

    def observe(self, observation):
        self._now = observation.t
        return [replace(gone, entity=self._edited(gone.entity)) for gone in super().observe(observation)]

    def _edited(self, entity):
        return replace(entity, **self._edit(self._now, entity))


def watch(edit, actors, when, until=30, **keys):
    core = Core("run", CameraPlan("cam", (GoalPlan("goal", when, **keys),)), EditedGraph(edit))
    return run(core, observations(actors, until))


def earns(label, at, guess="person"):
    return lambda t, _: {"label": label if t >= at else guess, "label_sure": t >= at}


def times(records):
    return [incident.t for incident in fired(records)]


@pytest.mark.parametrize(("label", "matches"), [("truck", 1), ("vehicle", 1), ("dog", 0)])
def test_a_group_covers_its_members_and_its_own_name(label, matches):
    core = core_for(When.APPEARS, labels=("vehicle",))
    assert len(fired(run(core, observations([actor((0, 0.1), (10, 0.9), label=label)], 10)))) == matches


@pytest.mark.parametrize(("key", "matches"), [("with_all", 1), ("without", 0)])
def test_relations_take_groups(key, matches):
    scene = [actor((0, 0.1), (20, 0.1), label="bus", size=(0.15, 0.12)), actor((2, 0.2), (20, 0.2))]
    core = core_for(When.DWELLS, hold=3, **PEOPLE, **{key: (RelationCondition("near", ("vehicle",)),)})
    assert len(fired(run(core, observations(scene, 20)))) == matches


@pytest.mark.parametrize(("when", "keys"), [(When.APPEARS, {}), (When.ENTERS, ZONE), (When.CROSSES, LINE)])
def test_what_is_a_car_and_a_truck_in_turn_is_one_vehicle(when, keys):
    car, truck = (actor((0, 0.1), (10, 0.9), label=label, size=(0.15, 0.12)) for label in ("car", "truck"))
    core = core_for(when, labels=("vehicle",), **keys)
    records = run(core, observations([lambda t: truck(t) if t % 3 > 1 else car(t)], 20))
    assert (len(fired(records)), refusals(records)) == (1, [])


def test_track_and_watch_take_a_group(tmp_path):
    scene = [actor((0, 0.2), (5, 0.2), label="bus"), actor((0, 0.7), (5, 0.7))]
    config = write_watch(tmp_path, scene, 5, {"g": {"when": "appears", "label": "Vehicle"}})
    done = percept("watch", config, "--state", tmp_path / "state", "--json")
    assert [incident["label"] for incident in json_lines(done)] == ["bus"]
    assert "has no" not in done.stderr
    percept("track", tmp_path / "boxes.jsonl", "--label", "vehicle", "--out", tmp_path / "rows.txt")
    assert {row.split(",")[1] for row in (tmp_path / "rows.txt").read_text().splitlines()} == {"1"}


KINDS = [(When.APPEARS, ZONE), (When.ENTERS, ZONE), (When.LEAVES, ZONE), (When.CROSSES, LINE)]


@pytest.mark.parametrize(("when", "keys"), KINDS)
@pytest.mark.parametrize("at", [1, 5.8, 7])
def test_a_goal_fires_as_soon_as_the_label_is_earned_even_past_its_place(when, keys, at):
    (usual,) = times(watch(earns("person", 0), [WALKER], when, **keys, **PEOPLE))
    records = watch(earns("person", at), [WALKER], when, **keys, **PEOPLE)
    assert (times(records), refusals(records)) == ([max(usual, at)], [])


@pytest.mark.parametrize(("when", "keys"), KINDS)
@pytest.mark.parametrize("at", [7, 99])
def test_a_cat_that_was_guessed_a_person_is_refused(when, keys, at):
    records = watch(earns("cat", at), [WALKER], when, **keys, **PEOPLE)
    assert (times(records), refusals(records)) == ([], [Refusal.UNSURE_LABEL])
    assert len(fired(watch(earns("cat", at), [WALKER], when, **keys))) == 1


def test_crossings_made_under_another_guess_count_once_the_label_is_earned():
    pacing = actor((0, 0.3), (4, 0.7), (8, 0.3), (12, 0.3))
    records = watch(earns("person", 10, guess="dog"), [pacing], When.CROSSES, **LINE, **PEOPLE)
    assert [incident.verdict.reason.split()[-1] for incident in fired(records)] == ["right", "left"]
    assert len({incident.id for incident in fired(records)}) == 2
    records = watch(earns("dog", 10, guess="dog"), [pacing], When.CROSSES, **LINE, **PEOPLE)
    assert not fired(records) and not refusals(records)


def test_a_guess_is_not_counted_and_leaves_absence_open():
    standing = [actor((0, 0.5), (30, 0.5))]
    assert times(watch(earns("person", 10), standing, When.COUNT, **PEOPLE)) == [11]
    assert times(watch(earns("person", 10), standing, When.ABSENT, hold=5, **PEOPLE)) == []
    assert times(watch(earns("cat", 10), standing, When.ABSENT, hold=5, **PEOPLE)) == [10]


def test_doubt_does_not_make_a_crowd_fire_again():
    def wavers(t, _):
        return {"label_sure": not 10 < t < 20}

    assert len(fired(watch(wavers, [actor((0, 0.5), (30, 0.5))], When.COUNT, **PEOPLE))) == 1


def parked(*later):
    """A car that is first detected at 10 s, in the zone, and stands there until 30 s."""
    return [actor((10, 0.5), (30, 0.5), *later, label="car", size=(0.15, 0.12))]


def preexisting(*_):
    return {"preexisting": True}


@pytest.mark.parametrize(
    ("when", "keys"),
    [(When.APPEARS, {}), (When.ENTERS, ZONE), (When.DWELLS, {"hold": 5}), (When.LEFT_BEHIND, {"hold": 5})],
)
def test_what_was_already_there_never_arrives(when, keys):
    records = watch(preexisting, parked((35, 1.05)), when, until=50, **keys)
    assert not fired(records) and set(refusals(records)) <= {Refusal.ALREADY_THERE}
    assert when is When.LEFT_BEHIND or len(refusals(records)) == 1


@pytest.mark.parametrize(
    ("when", "keys"),
    [
        (When.LEAVES, ZONE),
        (When.REMOVED, ZONE),
        (When.COUNT, ZONE),
        (When.ABSENT, ZONE | {"hold": 12}),
        (When.CROSSES, {"line": "gate", "segment": ((0.8, 0.5), (0.8, 1.0))}),
        (When.ENTERS, {"zone": "gate", "polygon": ((0.7, 0), (1, 0), (1, 1), (0.7, 1))}),
    ],
)
def test_it_is_like_any_other_to_the_rest(when, keys):
    usual = watch(lambda *_: {}, parked((35, 1.05)), when, until=50, **keys)
    assert len(fired(usual)) == 1
    assert fired(watch(preexisting, parked((35, 1.05)), when, until=50, **keys)) == fired(usual)


def test_its_later_visit_counts():
    records = watch(
        preexisting, parked((34, 0.85), (40, 0.85), (44, 0.5), (50, 0.5)), When.ENTERS, 50, **ZONE
    )
    assert ([round(t) for t in times(records)], refusals(records)) == ([44], [Refusal.ALREADY_THERE])
