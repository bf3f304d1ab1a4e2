"""A case whose owner stands beside it for a long while, in a place where something always moves."""

import numpy as np
import pytest

from percept.common.geometry import iou
from percept.core.plan import When
from tests import support
from tests.support import actor, core_for, fired, observations
from tests.vision.scenes import BLUE, DARK, block, every, path, person, watch

PUT_DOWN, LEAVES, END = 10, 40, 50


def traffic(image, t):
    """Keeps the change gate open, so that the background goes on learning."""
    x = 0.15 * t % 1.2 - 0.1
    block(image, (x, 0.05, x + 0.08, 0.15), DARK)


def alerts(draw):
    run = watch(draw, every(5, END))
    return fired(support.run(core_for(When.LEFT_BEHIND, hold=3), run.inputs))


@pytest.mark.parametrize(
    ("case", "sway"),
    [
        pytest.param((0.48, 0.755, 0.532, 0.8), 0, id="at the feet of one who keeps still"),
        pytest.param((0.545, 0.755, 0.57, 0.8), 0.005, id="a step from one who sways"),
    ],
)
def test_a_case_is_not_learnt_while_its_owner_waits(case, sway):
    def draw(image, t):
        traffic(image, t)
        person(image, path(t, (1, -0.05), (4, 0.5), (LEAVES, 0.5), (LEAVES + 4, -0.1)) + sway * np.sin(t))
        if t > PUT_DOWN:
            block(image, case, (150, 110, 90))

    (incident,) = alerts(draw)
    assert incident.t > LEAVES and iou(incident.box, case) > 0.7


def test_someone_who_goes_out_of_sight_behind_the_owner_does_not_become_the_case():
    case = (0.535, 0.74, 0.56, 0.8)

    def draw(image, t):
        traffic(image, t)
        if t < 8.4:
            person(image, path(t, (3, 1.05), (7, 0.54), (8, 0.52), (8.4, 0.5)), coat=BLUE)
        person(image, path(t, (1, -0.05), (4, 0.5), (LEAVES, 0.5), (LEAVES + 4, -0.1)))
        if t > 5:
            block(image, case, (20, 150, 200))

    (incident,) = alerts(draw)
    assert incident.t > LEAVES and iou(incident.box, case) > 0.7


def test_who_happened_to_pass_when_it_was_put_down_is_no_owner():
    owner = actor((0, 0.1), (8, 0.47), (LEAVES, 0.47), (LEAVES + 8, 0.02))
    rounds = [(6.5 + 5 * lap, 0.85 if lap % 2 == 0 else 0.58) for lap in range(20)]
    case = actor((PUT_DOWN, 0.5), (99, 0.5), label="bag", size=(0.04, 0.05))
    inputs = observations([owner, actor(*rounds), case], 99)
    (incident,) = fired(support.run(core_for(When.LEFT_BEHIND, hold=15), inputs))
    assert LEAVES + 15 < incident.t < LEAVES + 20
