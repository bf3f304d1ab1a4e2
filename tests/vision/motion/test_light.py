"""Changes of light, of the picture and of time."""

import cv2
import numpy as np
import pytest

from percept.common.geometry import iou
from tests.vision.scenes import SIZE, block, car, car_box, every, ground, path, person, person_box, watch

ACROSS = np.linspace(0, 1, SIZE[0], dtype=np.float32)[None, :, None]


def infrared(image):
    """Grey, with other shades for the same surfaces, and brightest near the lamp."""
    grey = 30 + 1.3 * image[..., :1] - 0.5 * image[..., 2:]
    return np.repeat(grey, 3, axis=2) * (1.5 - 3.6 * (ACROSS - 0.5) ** 2)


def lamp(image):
    return image * (0.25 + 1.2 * ACROSS)


def lights_down(image):
    return image * 0.35


CHANGES = pytest.mark.parametrize("change", [infrared, lamp, lights_down])


def test_a_still_scene_is_skipped():
    assert watch(lambda image, t: None, every(5, 20), noise=3).skipped_share(after=3) == 1


@pytest.mark.parametrize(
    "gain",
    [
        pytest.param(lambda t: path(t, (2, 1), (20, 0.2)), id="dusk"),
        pytest.param(lambda t: 1 + 0.3 * np.sin(2 * t), id="hunting exposure"),
        pytest.param(lambda t: np.float32((1 + t / 60, 1, 1 - t / 60)), id="white balance"),
    ],
)
def test_gradual_light_is_absorbed_and_hides_nobody(gain):
    def draw(image, t):
        person(image, path(t, (10, -0.05), (16, 0.85)))
        image *= gain(t)

    run = watch(draw, every(5, 16))
    assert not run.dropped and run.numbers == {1} and run.seen(15) and not run.seen(9)


def test_a_cloud_shadow_is_no_object():
    def draw(image, t):
        image *= 1 - 0.4 * np.exp(-(((ACROSS - t / 10 + 0.5) / 0.15) ** 2))

    run = watch(draw, every(5, 20))
    assert not run.numbers and not run.uncovered


@CHANGES
@pytest.mark.parametrize("fps", [2, 10])
def test_a_sudden_change_is_no_intruder_and_the_watch_is_sharp_within_three_seconds(change, fps):
    def draw(image, t):
        person(image, path(t, (8, -0.05), (12, 0.75)))
        return change(image) if t >= 5 else None

    run = watch(draw, every(fps, 12))
    assert all(5 <= t < 8 for t in run.dropped)
    assert run.numbers == {1} and run.seen(11.5) and not run.seen(7.5) and not run.uncovered


def test_a_turned_camera_drops_frames_while_the_scene_is_learnt():
    run = watch(lambda image, t: 2.5 * ground(seed=5) - 200 if t >= 5 else None, every(5, 10))
    assert run.dropped and max(run.dropped) < 8 and not run.numbers


@CHANGES
def test_a_parked_car_survives_a_sudden_change_and_can_still_leave(change):
    def draw(image, t):
        car(image, path(t, (1, -0.15), (4, 0.5), (20, 0.5), (24, 1.2)))
        return change(image) if t >= 10 else None

    run = watch(draw, every(5, 32))
    assert iou(run.seen(19)[0].box, car_box(0.5)) > 0.8
    assert run.numbers == {1} and not run.seen(31) and not run.uncovered


def test_a_parked_car_is_one_object_through_three_days_of_light():
    end = 3 * 86400

    def draw(image, t):
        car(image, path(t, (1, -0.15), (4, 0.5), (end + 5, 0.5), (end + 9, 1.2)))
        day = 2 * np.pi * t / 86400
        image *= (0.7 + 0.4 * np.cos(day)) * (1 + 0.4 * np.sin(day / 1.3) * (ACROSS - 0.5))

    run = watch(draw, every(5, 10) + every(1 / 600, end, 10) + every(5, end + 16, end))
    assert iou(run.seen(end)[0].box, car_box(0.5)) > 0.8
    assert run.numbers == {1} and not run.seen(end + 15)


@pytest.mark.parametrize("size", [(192, 108), (200, 200)])
def test_a_change_of_size_is_no_intruder(size):
    def draw(image, t):
        block(image, (0.1, 0.1, 0.3, 0.3), (220, 220, 220))
        person(image, path(t, (8, -0.05), (12, 0.75)))
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA) if t >= 5 else None

    run = watch(draw, every(5, 12))
    assert run.numbers == {1} and run.seen(11.5) and not run.seen(7.5)


def test_what_arrived_during_a_gap_in_time_is_found_and_not_learnt():
    run = watch(lambda image, t: car(image, 0.5) if t > 100 else None, every(5, 5) + every(5, 3630, 3600))
    assert iou(run.seen(3629)[0].box, car_box(0.5)) > 0.8


def test_a_very_noisy_night_is_watched():
    def draw(image, t):
        image *= 0.25
        block(image, car_box(path(t, (5, -0.15), (9, 0.6))), (170, 170, 170))

    run = watch(draw, every(5, 9), noise=10)
    assert not run.dropped and run.numbers == {1} and run.seen(8.8)


def test_a_stationary_object_that_fades_away_is_not_reported_for_ever():
    def draw(image, t):
        puddle = image.copy()
        block(puddle, (0.4, 0.5, 0.6, 0.7), (40, 40, 40))
        return image + (puddle - image) * (t > 4) * path(t, (20, 1), (600, 0))

    run = watch(draw, every(5, 10) + every(0.5, 900, 10))
    assert run.seen(100) and not run.seen(899)


@pytest.mark.parametrize(("width", "seconds", "stop"), [(0.12, 6, 0.001), (0.15, 2, 4), (0.6, 5, 0.001)])
def test_headlights_are_no_objects_and_hide_nobody_afterwards(width, seconds, stop):
    down = np.linspace(0, 1, SIZE[1], dtype=np.float32)[:, None, None]

    def draw(image, t):
        block(image, person_box(path(t, (38, -0.05), (44, 0.85))), (70, 75, 70))
        way = (4, -3 * width), (4 + seconds / 2, 0.5), (4 + seconds / 2 + stop, 0.5)
        x = path(t % 12 if t < 36 else 0, *way, (4 + seconds + stop, 1 + 3 * width))
        image *= 0.3 + np.exp(-(((ACROSS - x) / width) ** 2) - ((down - 0.65) / (1.5 * width)) ** 2)

    run = watch(draw, every(5, 43))
    assert run.numbers == {1} and not run.seen(37)
    assert iou(run.seen(42)[0].box, person_box(0.55)) > 0.6
