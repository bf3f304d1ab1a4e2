"""A crop that is shrunk before it is sent to another node gives the model the very same input."""

import numpy as np
import pytest

from percept.vision.detectors import open_model
from percept.vision.detectors.detr.detr_model import Detr
from percept.vision.detectors.resizing import InputSizing, resized

INTAKES = [
    Detr.intake,
    InputSizing((320, 256)),
    InputSizing((320, 256), stretches=False),
    InputSizing(None, 81920, False),
]


@pytest.mark.parametrize("intake", INTAKES)
def test_shrinking_first_changes_no_pixel_of_the_input(intake):
    random = np.random.default_rng(0)
    noise, smaller = random.integers(0, 256, (1100, 1900, 3), np.uint8), 0
    for _ in range(60):
        image = noise[: random.integers(1, 1100), : random.integers(1, 1900)].copy()
        pixels = int(random.integers(448 * 320, 640 * 480))
        small, sizes = intake.shrunk(image, pixels), intake.sizes(image, pixels)
        assert small.size <= image.size
        assert intake.sizes(small, pixels) == sizes
        assert np.array_equal(resized(small, sizes[1]), resized(image, sizes[1]))
        smaller += small.size < image.size
    assert smaller > 30


@pytest.mark.parametrize("family", ["yolo", "yolox", "rf_detr"])
def test_a_model_finds_the_same_in_a_shrunk_crop(export, picture, family):
    model = open_model(str(export(family)))
    small = model.intake.shrunk(picture, None)
    assert small.size < picture.size / 4
    assert model.detect(small) == model.detect(picture)
    assert model.detect(small).detections
