import pytest

from percept.common.geometry import contains, foot, iou

NOTCHED = ((0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.5, 0.4), (0.1, 0.9))


@pytest.mark.parametrize("polygon", [NOTCHED, NOTCHED[::-1]])
@pytest.mark.parametrize(
    ("point", "inside"),
    [
        ((0.5, 0.2), True),
        ((0.5, 0.6), False),
        ((0.1, 0.1), True),
        ((0.1, 0.5), True),
        ((0.3, 0.65), True),
        ((0.2, 0.4), True),
        ((0.05, 0.4), False),
        ((0.95, 0.1), False),
        ((0.5, 0.9), False),
    ],
)
def test_a_zone_includes_its_border(polygon, point, inside):
    assert contains(polygon, point) is inside


def test_a_thing_that_overhangs_stands_in_the_picture():
    assert foot((0.8, 0.5, 1.4, 1.3)) == (0.9, 1.0)


def test_iou():
    assert iou((0, 0, 0.5, 1), (0.25, 0, 0.75, 1)) == pytest.approx(1 / 3)
    assert iou((0, 0, 0.1, 0.1), (0.5, 0.5, 0.6, 0.6)) == 0
