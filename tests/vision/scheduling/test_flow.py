import cv2
import numpy as np
import pytest

from percept.vision.scheduling.flow import follow

RANDOM = np.random.default_rng(3)
GROUND = cv2.resize(RANDOM.integers(60, 200, (40, 60, 3), np.uint8), (600, 400))
COAT = cv2.resize(RANDOM.integers(0, 255, (8, 3, 3), np.uint8), (40, 120))
BOX = 200 / 600, 100 / 400, 240 / 600, 220 / 400


def picture(x, y=100):
    image = GROUND.copy()
    image[y : y + 120, x : x + 40] = COAT
    return image


def moved(box):
    return (box[0] - BOX[0]) * 600, (box[1] - BOX[1]) * 400


@pytest.mark.parametrize(("x", "y"), [(0, 0), (7, -3), (-30, 12)])
def test_a_move_is_measured_to_about_a_pixel(x, y):
    assert moved(follow(picture(200), picture(200 + x, 100 + y), BOX)) == pytest.approx((x, y), abs=1.5)


def test_a_guess_finds_a_thing_that_is_beyond_reach():
    box = follow(picture(200), picture(350), BOX, guess=(130 / 600, 0))
    assert moved(box) == pytest.approx((150, 0), abs=1.5)


def test_what_is_mostly_behind_something_is_not_followed():
    assert follow(picture(200), picture(210), BOX, in_front=[(0.3, 0.2, 0.38, 0.7)]) is None


def test_a_box_outside_the_picture_or_a_new_size_is_not_followed():
    assert follow(GROUND, GROUND, (1.1, 0.2, 1.2, 0.5)) is None
    assert follow(GROUND, GROUND[:200], BOX) is None
