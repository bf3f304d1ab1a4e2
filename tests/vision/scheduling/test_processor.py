"""The neural processor, with a detector that tells labels by colour. The real model is in test_neural."""

from itertools import count

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from percept.common.geometry import iou
from percept.core.core import Core
from percept.core.inputs import Detection, Dropped, DropReason, Input, Observation
from percept.core.plan import GoalPlan, When
from percept.vision.detectors import Found
from tests.support import MIDDLE, actor, fired, run
from tests.vision.scheduling.rig import Rig, by_colour

PEOPLE = {"labels": ("person",)}
SEEN = GoalPlan("seen", When.APPEARS, **PEOPLE)
ANY_LIVING = GoalPlan("seen", When.APPEARS, labels=("person", "animal"))
PARKED = actor((0, 0.5), (100, 0.5), label="car", size=(0.2, 0.15))


def blind_between(start, end):
    return lambda image, pixels, t: Found((), pixels) if start <= t < end else by_colour(image, pixels, t)


def test_a_steady_walker_is_named_once_with_about_a_call_a_second():
    rig = Rig([actor((3, -0.02), (23, 1.02))], 26, SEEN)
    assert [incident.subject for incident in rig.incidents] == ["person-1"]
    assert 12 <= len([t for t, _ in rig.asked if 6 < t < 20]) <= 16


def test_people_who_cross_get_more_calls_than_people_who_keep_apart():
    def calls(y):
        rig = Rig([actor((0, 0.3), (12, 0.7)), actor((0, 0.7), (12, 0.3), label="dog", y=y)], 12, ANY_LIVING)
        assert len(rig.incidents) == 2
        return len([t for t, _ in rig.asked if 5 < t < 7.5])

    assert calls(0.72) > calls(0.3)


def test_a_small_thing_is_enlarged():
    rig = Rig([actor((3, 0.4), (9, 0.5), size=(0.02, 0.07))], 9, SEEN)
    assert len(rig.incidents) == 1
    assert min(shape[1] for t, shape in rig.asked if t > 3) < 640 / 2


def test_a_still_scene_costs_few_calls_and_what_stands_in_it_stays():
    rig = Rig([PARKED], 100, GoalPlan("parked", When.DWELLS, labels=("car",), hold=90))
    assert len(rig.incidents) == 1
    assert len(rig.asked) <= 12 and rig.asked[-1][0] < 35


def lorry_in_front(t):
    x = 0.5 if 15 <= t < 40 else 0.5 + 0.15 * (t - (15 if t < 15 else 40))
    return Detection("dog", 0.9, (x - 0.2, 0.4, x + 0.2, 0.8)) if 10 < t < 45 else None


@pytest.mark.parametrize(
    ("actors", "light"),
    [
        ([lorry_in_front], None),
        ([], lambda t, image: (image * max(1 - t / 60, 0.3)).astype(np.uint8)),
        (
            [],
            lambda t, image: (
                255 - image.mean(2, keepdims=True).astype(np.uint8).repeat(3, 2) if t > 40 else image
            ),
        ),
        ([], lambda t, image: np.roll(image, int(t * 5) % 3 - 1, 1)),
    ],
    ids=["hidden", "dusk", "infrared", "wind"],
)
def test_a_parked_car_stays_whatever_the_detector_says(actors, light):
    goals = GoalPlan("gone", When.REMOVED, labels=("car",)), GoalPlan("came", When.APPEARS, labels=("car",))
    rig = Rig([PARKED, *actors], 90, *goals, light=light)
    assert [incident.goal for incident in rig.incidents] == ["came"]
    assert [entity.seen for entity in rig.core.graph.entities if entity.label == "car"] == [True]


def test_a_parked_car_outlasts_a_restart_and_is_missed_when_it_goes_afterwards():
    car = actor((0, 0.5), (40, 0.5), label="car", size=(0.2, 0.15))
    goals = GoalPlan("gone", When.REMOVED, labels=("car",)), GoalPlan("came", When.APPEARS, labels=("car",))
    rig = Rig([car], 50, *goals, restart=20, detect=blind_between(20, 50))
    assert [(incident.goal, incident.t > 40) for incident in rig.incidents] == [
        ("came", False),
        ("gone", True),
    ]


@pytest.mark.parametrize(("label", "sure"), [("car", True), ("person", False)])
def test_what_was_always_there_has_not_arrived_and_is_no_person(label, sure):
    thing, passer = (
        actor((0, 0.5), (40, 0.5), label=label),
        actor((10, 0.02), (30, 0.98), label="dog", y=0.95),
    )
    rig = Rig(
        [thing, passer], 30, GoalPlan("came", When.APPEARS, labels=(label,)), detect=blind_between(0, 10)
    )
    assert not rig.incidents
    assert [entity.label_sure for entity in rig.core.graph.entities if entity.label == label] == [sure]


def test_a_person_who_was_taken_for_furniture_is_reported_on_walking_off():
    still, passer = actor((0, 0.5), (25, 0.5), (33, 0.9)), actor((10, 0.02), (20, 0.98), label="dog", y=0.95)
    (incident,) = Rig([still, passer], 33, SEEN, detect=blind_between(0, 10)).incidents
    assert 25 < incident.t < 30


def test_someone_in_front_of_a_parked_van_gets_a_call():
    van = actor((0, 0.5), (60, 0.5), label="car", size=(0.7, 0.7), y=0.9)
    goal = GoalPlan("seen", When.APPEARS, labels=("person", "car"))
    rig = Rig([van, actor((45, 0.3), (52, 0.4), size=(0.03, 0.14))], 52, goal)
    assert [incident.t < 47 for incident in rig.incidents if incident.label == "person"] == [True]


def test_a_label_that_cannot_be_at_the_site_does_not_win():
    calls = count()

    def mostly_a_boat(image, pixels, t):
        right = next(calls) % 4 == 0
        found = by_colour(image, pixels, t).detections
        return Found(tuple(each if right else replace(each, label="boat") for each in found), pixels)

    car = actor((3, 0.1), (9, 0.9), label="car", size=(0.2, 0.15))
    (incident,) = Rig(
        [car], 10, GoalPlan("came", When.APPEARS, labels=("vehicle",)), detect=mostly_a_boat
    ).incidents
    assert incident.label == "car"


def test_a_goal_with_a_label_leaves_unnamed_things_to_the_others():
    box = actor((5, 0.1), (9, 0.4), (30, 0.4), label="crate", size=(0.08, 0.12))
    rig = Rig([box], 20, GoalPlan("waits", When.DWELLS, hold=8), SEEN)
    assert [(incident.goal, incident.label) for incident in rig.incidents] == [("waits", "object")]


def test_a_car_that_stood_from_the_start_keeps_its_name_when_it_drives_off():
    car = actor((0, 0.5), (10, 0.5), (18, 1.15), label="car", size=(0.2, 0.15))
    goals = (GoalPlan(when, when, "middle", MIDDLE, labels=("car",)) for when in (When.ENTERS, When.LEAVES))
    rig = Rig([car], 22, *goals, GoalPlan("seen", When.APPEARS, labels=("car",)))
    assert sorted((i.goal, i.subject) for i in rig.incidents) == [
        (g, "car-1") for g in ("enters", "leaves", "seen")
    ]
    assert rig.incidents[-1].t == pytest.approx(13.7, abs=1)


def test_an_object_that_is_taken_away_is_removed_as_soon_as_detections_confirm_it():
    car = actor((0, 0.5), (10, 0.5), label="car", size=(0.2, 0.15))
    (incident,) = Rig([car], 20, GoalPlan("gone", When.REMOVED, labels=("car",))).incidents
    assert 10 < incident.t < 15


@pytest.mark.parametrize("since", [0, 30])
def test_a_thing_that_is_taken_off_a_table_is_missed(since):
    def on_a_table(image, pixels, t):
        table = Detection("dining table", 0.6, (0.05, 0.3, 0.95, 0.98))
        return Found(by_colour(image, pixels, t).detections + (table,) * (t >= since), pixels)

    car = actor((0, 0.5), (40, 0.5), label="car", size=(0.2, 0.15))
    rig = Rig([car], 60, GoalPlan("gone", When.REMOVED, labels=("car",)), detect=on_a_table)
    assert [40 < incident.t < 43 for incident in rig.incidents] == [True]
    assert rig.asked[-1][0] < 45


def test_a_thing_that_is_put_back_where_it_was_at_the_start_has_arrived():
    car = actor((0, 0.5), (60, 0.5), label="car", size=(0.2, 0.15), hidden=[(10, 40)])
    rig = Rig([car], 50, GoalPlan("came", When.APPEARS, labels=("car",)))
    assert [incident.subject for incident in rig.incidents] == ["car-1", "car-2"]


def test_a_thing_that_went_before_the_light_changed_is_missed_however_few_the_calls():
    car, passer = (
        actor((0, 0.5), (40, 0.5), label="car", size=(0.2, 0.15)),
        actor((33, 0.1), (37, 0.2), y=0.3),
    )
    goal = GoalPlan("gone", When.REMOVED, labels=("car",))
    rig = Rig([car, passer], 110, goal, budget=0.05, light=lambda t, image: image // 3 if t > 44 else image)
    assert len(rig.incidents) == 1


def test_a_broken_detector_is_not_called_on_every_frame():
    def broken(*question):
        raise RuntimeError("out of memory")

    assert len(Rig([], 60, SEEN, detect=broken).asked) < 20


def test_motion_far_from_every_goal_costs_no_call():
    corner = ((0.9, 0.9), (1, 0.9), (1, 1))
    rig = Rig(
        [actor((3, 0.05), (13, 0.4), y=0.3)], 14, GoalPlan("seen", When.ENTERS, "corner", corner, **PEOPLE)
    )
    assert rig.asked[-1][0] < 1
    # A replay with a goal there can then say that the detector never looked.
    assert sum(bool(given.unexplained) for given in rig.inputs if isinstance(given, Observation)) > 30


def test_the_budget_holds_and_a_burst_leaves_no_blind_spell():
    crowd = [actor((t / 2, -0.02), (t / 2 + 8, 1.02), y=0.25 + 0.24 * (t % 4)) for t in range(6, 46, 3)]
    times = [t for t, _ in Rig(crowd, 30, GoalPlan("seen", When.APPEARS, **PEOPLE), budget=0.5).asked]
    assert all(
        j - i + 1 <= 2 + 0.5 * (times[j] - times[i]) + 1e-6 for j in range(len(times)) for i in range(j)
    )
    assert max(np.diff([t for t in times if 3 < t < 22])) < 4.5


def test_a_late_answer_is_merged_at_its_own_time_and_an_earlier_crossing_counts():
    walker = actor((9, 0.3), (15, 0.9))
    gate = GoalPlan("out", When.CROSSES, line="gate", segment=((0.36, 0), (0.36, 1)), **PEOPLE)
    (incident,) = Rig([walker], 14, gate, late=10).incidents
    assert incident.t > 11
    assert iou(incident.box, walker(incident.t).box) > 0.5


def test_a_short_wait_is_no_denial_and_a_long_one_is():
    walker = [actor((1, 0.1), (9, 0.9))]
    assert Rig(walker, 9, SEEN, late=1).denied == set()
    slow = Rig(walker, 9, SEEN, late=8)
    assert (slow.denied, len(slow.incidents)) == ({DropReason.AWAITING_DETECTOR}, 1)


def test_a_queued_call_gets_the_newest_picture():
    rig = Rig([actor((1, 0.1), (12, 0.9))], 12, SEEN, queued=10, late=1)
    assert len(rig.incidents) == 1
    assert max(answered - taken for answered, taken in rig.answered) < 0.5


def test_a_replay_of_the_inputs_needs_no_detector():
    rig = Rig([actor((1, 0.1), (9, 0.9)), PARKED], 12, SEEN, budget=1)
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(rig.inputs), type=list[Input])
    assert fired(run(Core("run", rig.core.plan), stored)) == rig.incidents != []


def test_motion_that_the_budget_left_unnamed_is_not_absence():
    dog, person = actor((1, 0.02), (4, 0.3), label="dog"), actor((6, 0.42), (30, 0.58))
    rig = Rig([dog, person], 30, GoalPlan("empty", When.ABSENT, hold=15, **PEOPLE), budget=0.01)
    assert not rig.incidents
    assert DropReason.OVER_BUDGET in {given.reason for given in rig.inputs if isinstance(given, Dropped)}


def test_a_failing_detector_is_counted_and_the_watch_recovers():
    failures = iter(range(4))

    def flaky(*question):
        if next(failures, None) is not None:
            raise RuntimeError("out of memory")
        return by_colour(*question)

    rig = Rig([actor((0, 0.5), (20, 0.5))], 12, GoalPlan("seen", When.APPEARS, **PEOPLE), detect=flaky)
    assert DropReason.DETECTOR_FAILED in {given.reason for given in rig.inputs if isinstance(given, Dropped)}
    assert len(rig.incidents) == 1
