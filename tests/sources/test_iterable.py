import numpy as np
import pytest

from percept.common.errors import InputError
from percept.core.inputs import Blind, Detection
from percept.sources import ArrayFrame, IterableSource, check_detections

IMAGE = np.zeros((20, 40, 3), np.uint8)
CAR = Detection("car", 0.5, (0.0, 0.0, 0.5, 0.5))


@pytest.mark.parametrize("channels", [(), (1,), (3,), (4,)])
def test_an_array_becomes_bgr_and_the_caller_keeps_its_buffer(channels):
    image = np.full((20, 40, *channels), 7, np.uint8)
    frame = ArrayFrame(0, 0, image)
    image[:] = 0
    assert np.array_equal(frame.bgr(100), np.full((20, 40, 3), 7))
    assert np.array_equal(frame.bgr(10), np.full((5, 10, 3), 7))
    assert not frame.bgr().flags.writeable


@pytest.mark.parametrize(
    ("image", "message"),
    [(None, "numpy array"), (IMAGE / 255, "uint8"), (IMAGE.T, "channels last"), (IMAGE[:0], "shaped")],
)
def test_a_wrong_image_is_explained(image, message):
    with pytest.raises(InputError, match=message):
        ArrayFrame(0, 0, image)


@pytest.mark.parametrize("content", [IMAGE, [CAR], []])
def test_pairs_are_thinned_and_gaps_are_blind(content):
    source = IterableSource(((t, content) for t in (0, 0.1, 0.2, 0.3, 9)), name="mine", fps=5)
    assert source.info.pixels == (content is IMAGE)
    assert [(item.t, isinstance(item, Blind)) for item in source] == [(0, 0), (0.2, 0), (9, 1), (9, 0)]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(1, []), (0, [])], "runs backwards"),
        ([(1, []), (float("nan"), [])], "out of range"),
        ([(1, []), (2, IMAGE)], "expected detections"),
        ([(1, IMAGE), (2, None)], "numpy array"),
        ([(1, IMAGE), IMAGE], "expected a pair"),
        ([(1, []), (2, CAR)], "must be a list"),
        ([(1, []), (2, [("car", 1)])], "expected a Detection"),
        ([(1, []), (2, [{"label": "car"}])], "'score' is missing"),
    ],
)
def test_a_wrong_pair_is_named(pairs, message):
    with pytest.raises(InputError, match=f"mine:2: .*{message}"):
        list(IterableSource(pairs, name="mine"))


def test_detections_become_plain_and_folded():
    box = np.array([0, 0, 0.5, 0.5], np.float32)
    given = [Detection(" CAR", np.float32(0.5), box, np.zeros(3)), {"label": "Car", "score": 0.5, "box": box}]
    checked = check_detections(iter([*given, Detection("flat", 1, (1, 0, 1, 1))]))
    assert checked == (CAR, CAR)
    assert {type(number) for number in (checked[0].score, *checked[0].box)} == {float}
