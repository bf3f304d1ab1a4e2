import random

import pytest

from percept.core.entities import Departure
from tests.core.entities.scenes import Stage, thing

RATES = [1, 2, 5, 15, 60]


def parked(s):
    return [thing("car", 0.5, 0.6)]


@pytest.mark.parametrize("fps", RATES)
def test_a_walk_behind_a_pillar_is_one_entity_that_leaves_the_view(fps):
    stage = Stage(fps).play(20, lambda s: [] if 7 < s < 10 else [thing("person", 0.06 * s)])
    assert stage.symbols == {"person-1"}
    assert stage.gone == [("person-1", Departure.LEFT_VIEW)]


@pytest.mark.parametrize("fps", RATES)
def test_people_who_cross_keep_their_names(fps):
    def script(s):
        front, behind = thing("person", 0.1 + 0.05 * s, 0.72), thing("person", 0.9 - 0.05 * s)
        return [front] if abs(s - 8) < 0.6 else [front, behind]

    stage = Stage(fps).play(15, script)
    assert len(stage.symbols) == 2
    assert all(abs(e.box[0] - e.first_box[0]) > 0.6 for e in stage.graph.entities)


@pytest.mark.parametrize(("fps", "speed"), [(2, 0.15), (5, 0.4), (5, 0.7), (10, 1.0), (30, 0.7), (60, 0.7)])
def test_a_thing_whose_boxes_barely_or_never_overlap_is_tracked(fps, speed):
    stage = Stage(fps).play(1 / speed + 2, lambda s: [thing("person", speed * s)])
    assert stage.gone == [("person-1", Departure.LEFT_VIEW)]
    assert stage.departed[0].entity.box[2] > 0.8


@pytest.mark.parametrize("fps", [2, 5, 30])
def test_a_thing_that_sets_off_while_it_is_missed_is_the_same_thing(fps):
    stage = Stage(fps).play(10, lambda s: [thing("cup", 0.3)])
    stage.play(5, lambda s: [thing("cup", 0.3 + 0.06 * s)] if s > 0.9 else [])
    assert stage.symbols == {"cup-1"}


@pytest.mark.parametrize("fps", [1, 5, 30])
def test_one_frame_false_detections_and_a_faint_bush_never_become_entities(fps):
    dice = random.Random(fps)

    def script(s):
        ghost = thing("person", dice.random(), dice.uniform(0.2, 1), score=dice.uniform(0.5, 0.95))
        return [thing("person", 0.85, 0.45, score=dice.uniform(0.25, 0.4))] + [ghost] * (dice.random() < 0.2)

    assert Stage(fps).play(600 / fps, script).symbols == set()


def test_low_scores_keep_an_entity_seen():
    stage = Stage().play(2, parked).play(60, lambda s: [thing("car", 0.5, 0.6, score=0.2)])
    assert stage["car-1"].seen
    assert stage["car-1"].score == pytest.approx(0.2)


def test_two_labels_on_one_box_are_one_entity():
    stage = Stage().play(10, lambda s: [thing("car", 0.5), thing("truck", 0.5, score=0.6)])
    assert stage.symbols == {"car-1"}


def test_a_parked_car_is_one_entity_for_days():
    dice, stage = random.Random(0), Stage(fps=1).play(60, parked)
    since = stage["car-1"].still_since

    def wavering(s):
        return [thing(dice.choice(["car", "car", "car", "truck"]), 0.5, 0.6, score=dice.uniform(0.3, 0.9))]

    for _ in range(36):
        stage.play(40, wavering).hold(3600, step=60).play(dice.uniform(5, 60)).play(3, wavering).blind(3600)
    assert stage.t > 3 * 86400
    assert (stage.symbols, stage.gone) == ({"car-1"}, [])
    assert (stage["car-1"].label, stage["car-1"].still_since) == ("car", since)


@pytest.mark.parametrize("fps", [2, 5, 30])
@pytest.mark.parametrize("lane", [0.6, 0.63])
def test_passing_cars_never_take_over_a_parked_one(fps, lane):
    def passing(s):
        x = 0.15 * s
        return [thing("car", x, lane)] + (parked(s) if abs(x - 0.5) > 0.12 else [])

    stage = Stage(fps).play(5, parked)
    for _ in range(3):
        stage.play(10, passing)
    assert stage["car-1"].still_since < 1
    assert stage.gone == [(f"car-{n}", Departure.LEFT_VIEW) for n in (2, 3, 4)]


def test_a_standing_thing_vanishes_only_when_its_place_is_in_plain_view():
    stage = Stage().play(60, lambda s: [thing("bag", 0.5)])
    stage.play(120, lambda s: [thing("car", 0.5, 0.73)])
    assert not stage["bag-1"].seen
    stage.play(30)
    assert ("bag-1", Departure.VANISHED) in stage.gone
    assert stage.departed[0].entity.still_since is not None


def test_a_thing_hidden_for_far_longer_than_it_stood_is_lost_and_not_vanished():
    stage = Stage().play(5, lambda s: [thing("bag", 0.5)]).play(60, lambda s: [thing("car", 0.5, 0.73)])
    assert stage.gone == [("bag-1", Departure.LOST)]


def test_a_long_blind_spell_keeps_what_stood_and_loses_what_moved():
    stage = Stage().play(5, lambda s: [*parked(s), thing("person", 0.1 + 0.03 * s, 0.9)])
    stage.blind(86400).play(1).play(2, parked)
    assert stage["car-1"].seen
    assert stage.gone == [("person-2", Departure.LOST)]


def test_where_continuity_was_lost_the_new_entity_names_what_it_may_be():
    stage = Stage().play(4, lambda s: [thing("person", 0.2 + 0.04 * s)]).play(12)
    stage.play(2, lambda s: [thing("person", 0.45), thing("car", 0.4, 0.3)])
    assert stage.gone == [("person-1", Departure.LOST)]
    assert [entity.resumes for entity in stage.graph.entities] == ["person-1", None]


def test_unchanged_frames_keep_the_seen_standing_and_age_the_missed():
    stage = Stage().play(4, lambda s: [thing("bag", 0.8), thing("person", 0.1 + 0.04 * s)])
    stage.play(0.2, lambda s: [thing("person", 0.26)])
    box = stage["person-2"].box
    stage.hold(60)
    assert stage.gone == [("bag-1", Departure.VANISHED)]
    person = stage["person-2"]
    assert (person.seen, person.last_seen, person.box) == (True, stage.t, box)
    assert person.still_since < 5


def test_repeated_frames_do_not_stop_a_moving_thing():
    stage = Stage(fps=10)
    for step in range(20):
        stage.play(0.1, lambda s, step=step: [thing("person", 0.1 + 0.02 * step)]).hold(0.1, step=0.1)
    (later,) = stage.graph.expected(stage.t + 0.9)
    assert later.box[0] - stage["person-1"].box[0] == pytest.approx(0.1, abs=0.02)


def test_a_bush_with_a_rare_high_score_never_becomes_an_entity():
    stage = Stage()
    for _ in range(10):
        stage.play(20, lambda s: [thing("person", 0.8, score=0.6 if s == 10 else 0.3)])
    assert stage.symbols == set()


@pytest.mark.parametrize("fps", [2, 5, 30])
def test_a_detector_with_low_scores_still_makes_entities(fps):
    stage = Stage(fps).play(3, lambda s: [thing("person", 0.1 + 0.06 * s, score=0.55)])
    assert stage.symbols == {"person-1"}
