"""What the change gate skips, and what it must not."""

import cv2
import numpy as np
import pytest

from percept.core.inputs import Skipped
from tests.vision.scenes import DARK, block, every, path, watch

WHITE = (240, 240, 240)


def first_processed(run, after):
    return next(item.t for item in run.inputs if item.t >= after and not isinstance(item, Skipped))


def test_drops_that_glint_for_one_frame_are_skipped():
    random = np.random.default_rng(3)

    def draw(image, t):
        if t > 4:
            x, y = 40 + 110 * (round(5 * t) % 3), int(random.integers(180))
            cv2.line(image, (x, y), (x + 4, y + 25), WHITE, 4)

    run = watch(draw, every(5, 20))
    assert run.skipped_share(after=4) > 0.95 and not run.numbers


@pytest.mark.parametrize(
    ("colour", "side", "fps", "frames_late"),
    [(WHITE, 0.05, 5, 1), (DARK, 0.05, 5, 0), (WHITE, 0.2, 5, 0), (WHITE, 0.05, 2, 0)],
)
def test_only_what_is_small_and_bright_waits_and_only_for_one_quick_frame(colour, side, fps, frames_late):
    def draw(image, t):
        if t > 4.99:
            x = path(t, (5, 0.05), (7, 0.8))
            block(image, (x, 0.5, x + side, 0.5 + side), colour)

    run = watch(draw, every(fps, 7))
    assert first_processed(run, after=4.99) == pytest.approx(5 + frames_late / fps)
