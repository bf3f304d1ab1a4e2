import pytest

from percept.core.plan import When
from percept.core.presence import PresenceReporter
from percept.core.zone import CrossingLine, Zone
from tests.support import actor, core_for, fired, observations, run

TURNS = {
    "bottom": lambda x, y: (x, y),
    "top": lambda x, y: (x, 1 - y),
    "right": lambda x, y: (y, x),
    "left": lambda x, y: (1 - y, x),
}
CALLER = actor((0, 0.2), (10, 0.8), y=1.2, size=(0.2, 0.9))


def porch(bottom):
    return (0.3, 0.6), (0.7, 0.6), (0.7, bottom), (0.3, bottom)


@pytest.mark.parametrize("turn", TURNS.values(), ids=TURNS)
@pytest.mark.parametrize(("end", "reaches"), [(1.0, True), (0.99, True), (0.97, True), (0.95, False)])
def test_a_shape_drawn_nearly_to_an_edge_reaches_it(turn, end, reaches):
    zone = Zone(tuple(turn(*point) for point in porch(end)))
    assert [zone.covers(turn(0.5, y)) for y in (0.995, 1.0)] == [reaches, reaches]
    assert not zone.covers(turn(0.25, 1.0))
    ends = turn(0.5, 0.6), turn(0.5, end)
    for line in map(CrossingLine, (ends, ends[::-1])):
        assert line.passes_through(turn(0.4, 1.0), turn(0.6, 1.0)) is reaches
        assert line.passes_through(turn(0.4, 0.59), turn(0.6, 0.59)) is False


def test_a_zone_reaches_into_a_corner():
    assert Zone(((0.5, 0.5), (0.98, 0.5), (0.98, 0.98), (0.5, 0.98))).covers((0.995, 1.0))


def test_a_line_along_an_edge_keeps_its_length():
    assert CrossingLine(((0.3, 0.98), (0.6, 0.981))).passes_through((0.62, 0.9), (0.62, 1.0)) is False


def test_goals_occupancy_and_presence_agree_on_a_caller_whose_feet_are_below_the_picture():
    core = core_for(When.ENTERS, zones={"porch": porch(0.99)}, zone="porch", polygon=porch(0.99))
    assert len(fired(run(core, observations([CALLER], 5)))) == 1
    assert core.occupancy().totals == {"porch": 1}
    presence = PresenceReporter(core)
    (change,) = presence.changes(run(core, observations([CALLER], 5.2, start=5)))
    assert change.zones == ("porch",)


def test_that_caller_crosses_a_line_drawn_nearly_to_the_edge():
    core = core_for(When.CROSSES, line="gate", segment=((0.5, 0.5), (0.5, 0.98)))
    assert len(fired(run(core, observations([CALLER], 10)))) == 1


def test_a_tall_box_cut_off_by_the_edge_is_past_a_line_just_above_it():
    line = CrossingLine(((0.1, 0.95), (0.9, 0.95)))
    assert [line.side((0.4, 0.1, 0.6, feet)) for feet in (0.8, 0.92, 0.97, 1.0, 1.3)] == [1, 0, 0, -1, -1]
