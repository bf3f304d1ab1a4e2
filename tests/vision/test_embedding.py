"""The colour embedding of a box."""

import numpy as np
import pytest

from percept.vision.embedding.colour import LENGTH, describe
from tests.vision.scenes import BLUE, RED, block, ground, person, person_box


def embedding(coat, x=0.5, gain=1.0):
    image = ground()
    person(image, x, coat=coat)
    return describe((image * gain).astype(np.uint8), person_box(x))


def test_the_same_coat_elsewhere_in_other_light_is_closer_than_another_coat():
    assert np.dot(embedding(RED), embedding(RED, x=0.2, gain=0.8)) > 0.95
    assert np.dot(embedding(RED), embedding(BLUE)) < 0.75


def test_a_mask_keeps_the_ground_out():
    mask = np.zeros((100, 100), np.uint8)
    mask[30:70, 30:70] = 1
    embeddings = []
    for colour in (BLUE, (0, 200, 0)):
        image = np.full((100, 100, 3), colour, np.uint8)
        block(image, (0.25, 0.25, 0.75, 0.75), RED)
        embeddings.append(describe(image, (0, 0, 1, 1), mask))
    assert embeddings[0] == embeddings[1]


@pytest.mark.parametrize("box", [(0.5, 0.5, 0.5, 0.5), (-1, -1, 2, 2), (1.2, 1.2, 1.5, 1.5)])
def test_any_box_gives_a_unit_vector_even_under_an_empty_mask(box):
    vector = describe(ground().astype(np.uint8), box, np.zeros((216, 384), np.uint8))
    assert len(vector) == LENGTH
    assert np.linalg.norm(vector) == pytest.approx(1, abs=0.01)
