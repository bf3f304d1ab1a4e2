import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from percept.common.geometry import WHOLE_PICTURE, area, overlap
from percept.core.inputs import Detection
from percept.sources import ArrayFrame
from percept.vision.scheduling.crop import MOST_PIXELS, Crop, Target, choose_crop

HD = 1920, 1080
FAR = Target((0.1, 0.1, 0.11, 0.14), doubtful=True)
BOXES = st.tuples(st.floats(0, 0.9), st.floats(0, 0.9), st.floats(0.002, 0.6), st.floats(0.002, 0.6)).map(
    lambda b: (b[0], b[1], min(b[0] + b[2], 1), min(b[1] + b[3], 1))
)
SIZES = st.sampled_from([HD, (160, 120), (1080, 1920), (960, 1080), (5120, 1440), (3840, 2160)])


@given(st.lists(st.builds(Target, BOXES, st.booleans(), st.booleans()), min_size=1, max_size=5), SIZES)
def test_a_crop_holds_its_first_target_and_every_due_track_at_a_bounded_cost(due, size):
    crop = choose_crop(due, [], size)
    assert crop.pixels <= MOST_PIXELS
    for target in (due[0], *(each for each in due if each.required)):
        assert overlap(target.box, crop.region) == pytest.approx(area(target.box))


def test_a_small_thing_is_enlarged_unless_that_leaves_out_a_track_that_is_due():
    other = Target((0.8, 0.6, 0.9, 0.95), required=True)
    assert area(choose_crop([FAR], [other], HD).region) < 0.1
    assert choose_crop([FAR, other], [], HD).region == WHOLE_PICTURE


@pytest.mark.parametrize(
    ("size", "aspect"), [((960, 1080), 16 / 9), ((1080, 1080), 1), ((1080, 1920), 9 / 16)]
)
def test_only_a_half_width_picture_is_widened(size, aspect):
    frame = ArrayFrame(0, 0, np.zeros((size[1], size[0], 3), np.uint8))
    height, width, _ = choose_crop([Target(WHOLE_PICTURE)], [], size).cut(frame).shape
    assert width / height == pytest.approx(aspect, rel=0.01)


def test_a_box_that_the_crop_cut_is_left_out_but_not_one_that_the_picture_cut():
    found = [Detection("car", 0.9, (0.0, 0.2, 0.4, 0.6)), Detection("car", 0.9, (0.6, 0.2, 1.0, 0.6))]
    (kept,) = Crop((0.0, 0.0, 0.5, 0.5), MOST_PIXELS).in_picture(found)
    assert kept.box == pytest.approx((0.0, 0.1, 0.2, 0.3))
