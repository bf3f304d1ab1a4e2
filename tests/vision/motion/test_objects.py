"""What counts as an object, and that it keeps its identity."""

import cv2
import numpy as np
import pytest

from percept.common.geometry import iou
from percept.core.inputs import MOTION_LABEL
from tests.vision.scenes import (
    BLUE,
    DARK,
    block,
    car,
    car_box,
    every,
    path,
    person,
    person_box,
    region,
    watch,
)


def walker(image, t):
    person(image, path(t, (1, -0.05), (7, 0.85)))


@pytest.mark.parametrize(
    ("fps", "size"), [(2, (384, 216)), (5, (160, 120)), (30, (384, 216)), (5, (1280, 720)), (5, (360, 640))]
)
def test_a_walker_is_one_tight_box_at_any_rate_and_size(fps, size):
    run = watch(walker, every(fps, 5.01), size)
    (found,) = run.inputs[-1].detections
    assert iou(found.box, person_box(0.55)) > 0.8
    assert (found.label, found.follows, run.numbers) == (MOTION_LABEL, 1, {1})
    assert found.score >= 0.5 and found.embedding
    assert run.inputs[-1].from_motion and run.inputs[-1].aspect == size[0] / size[1]


def test_the_same_frames_give_the_same_inputs():
    assert watch(walker, every(5, 5)).inputs == watch(walker, every(5, 5)).inputs


def test_nothing_is_found_in_an_ignored_area_and_its_frames_are_skipped():
    run = watch(walker, every(5, 7), ignore=[((0, 0.4), (1, 0.4), (1, 0.9), (0, 0.9))])
    assert not run.numbers
    assert run.skipped_share(after=3) == 1


def test_everything_may_be_ignored():
    assert not watch(walker, every(5, 4), ignore=[((0, 0), (1, 0), (1, 1), (0, 1))]).numbers


@pytest.mark.parametrize("size", [(1, 1), (2, 700), (700, 3)])
def test_a_degenerate_picture_is_survived(size):
    assert len(watch(walker, every(5, 4), size).inputs) == 20


@pytest.mark.parametrize(
    ("depth", "joints"), [pytest.param(0.7, 1, id="pale"), pytest.param(0.45, 0.8, id="deep")]
)
def test_a_shadow_is_left_out_of_the_box(depth, joints):
    def draw(image, t):
        image[::5] *= joints
        image[:, ::7] *= joints
        x = path(t, (1, -0.26), (7, 0.73))
        region(image, (x, 0.72, x + 0.22, 0.84))[:] *= depth
        person(image, x)

    run = watch(draw, every(5, 5.01))
    assert run.numbers == {1}
    assert iou(run.seen(5)[0].box, person_box(0.4)) > 0.55


def test_a_grey_object_as_pale_as_a_shadow_is_found():
    run = watch(
        lambda image, t: block(image, car_box(path(t, (1, -0.2), (5, 0.6))), (95, 102, 98)), every(5, 5)
    )
    assert len(run.seen(4.8)) == 1


def test_someone_who_stands_still_stays_and_leaves_no_ghost():
    def draw(image, t):
        person(image, path(t, (1, -0.05), (4, 0.5), (120, 0.5), (123, 1.05)))

    run = watch(draw, every(4, 130))
    assert iou(run.seen(119)[0].box, person_box(0.5)) > 0.8
    assert run.seen(122)[0].box[0] > 0.7
    assert run.numbers == {1} and not run.seen(129) and not run.uncovered
    assert run.skipped_share(after=10) > 0.85


def test_a_slow_mover_is_not_skipped_away():
    run = watch(lambda image, t: car(image, path(t, (1, -0.12), (121, 0.5))), every(2, 121))
    assert run.numbers == {1}
    assert iou(run.seen(120)[0].box, car_box(0.5)) > 0.75


def test_someone_in_the_first_frame_leaves_no_ghost():
    run = watch(lambda image, t: person(image, path(t, (0, 0.3), (5, 1.05))), every(5, 9))
    assert run.numbers == {1} and not run.seen(8) and not run.uncovered


@pytest.mark.parametrize("fps", [2, 10])
def test_a_car_that_was_always_there_is_reported_once_when_it_drives_off(fps):
    run = watch(lambda image, t: car(image, path(t, (8, 0.3), (12, 1.2))), every(fps, 18))
    (place,) = run.uncovered
    assert iou(place, car_box(0.3)) > 0.7
    assert not run.seen(17)


def test_a_piece_of_the_scene_that_vanishes_starts_no_entity():
    run = watch(lambda image, t: block(image, (0.4, 0.4, 0.5, 0.6), DARK) if t < 6 else None, every(5, 12))
    assert len(run.uncovered) == 1
    assert not any(found.score >= 0.5 for item in run.inputs for found in getattr(item, "detections", ()))


def test_a_bag_stays_when_its_owner_walks_off():
    bag = (0.52, 0.72, 0.56, 0.8)

    def draw(image, t):
        if t > 5:
            block(image, bag, BLUE)
        person(image, path(t, (1, -0.05), (4, 0.5), (10, 0.5), (14, -0.05)))

    run = watch(draw, every(5, 30))
    owner, left = run.seen(13)
    assert owner.number == run.seen(4)[0].number
    assert [entity.number for entity in run.seen(29)] == [left.number]
    assert iou(run.seen(29)[0].box, bag) > 0.7
    assert len(run.numbers) == 2


@pytest.mark.parametrize("turn_back", [False, True])
def test_two_people_who_meet_keep_their_identities(turn_back):
    def draw(image, t):
        x = path(t, (1, -0.05), (5, 0.49), (6, 0.49), (9, 0.1 if turn_back else 0.9))
        person(image, x, 0.78)
        person(image, 1 - x, 0.8, BLUE)

    run = watch(draw, every(10, 9))
    before = [entity.number for entity in run.seen(3)]
    assert len(run.seen(5.5)) == 2
    assert [entity.number for entity in run.seen(8.8)] == (before if turn_back else before[::-1])
    assert len(run.numbers) == 2


def test_someone_passing_a_parked_car_does_not_take_its_identity():
    def draw(image, t):
        car(image, path(t, (1, -0.15), (4, 0.5)))
        person(image, path(t, (10, -0.05), (18, 1.05)), 0.75)

    run = watch(draw, every(5, 20))
    assert len(run.numbers) == 2
    for t in (9, 14, 19):
        (parked,) = [entity for entity in run.seen(t) if entity.number == 1]
        assert iou(parked.box, car_box(0.5)) > 0.8


def test_an_object_cut_by_a_post_is_one_object():
    def draw(image, t):
        car(image, path(t, (1, -0.15), (8, 1.15)))
        block(image, (0.49, 0, 0.515, 1), (200, 200, 200))

    assert watch(draw, every(10, 8)).numbers == {1}


def test_rain_and_noise_are_no_objects_and_hide_none():
    random = np.random.default_rng(2)

    def draw(image, t):
        person(image, path(t, (8, -0.05), (14, 0.85)))
        for x, y in random.integers((384, 216), size=(120, 2)).tolist():
            cv2.line(image, (x, y), (x + 3, y + 14), (200, 200, 200))

    run = watch(draw, every(5, 13), noise=6)
    assert run.numbers == {1} and not run.seen(7.8) and run.seen(12)


def test_swaying_leaves_are_no_objects():
    leaves = np.random.default_rng(3).uniform((200, 20, 0), (350, 120, 1), (90, 3))

    def draw(image, t):
        for x, y, phase in leaves:
            sway = 5 * np.sin(2.3 * t + phase) * np.sin(0.4 * t + 1)
            cv2.circle(image, (round(x + sway), round(y)), 4, (30, 80, 35), cv2.FILLED)

    run = watch(draw, every(5, 25))
    assert not run.numbers and not run.uncovered
