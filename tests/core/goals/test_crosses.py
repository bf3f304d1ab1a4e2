import pytest

from percept.core.gate import Refusal
from percept.core.plan import Direction, When
from tests.support import actor, core_for, fired, observations, refusals, run

UPRIGHT = ((0.5, 0.5), (0.5, 1.0))


def crossings(walker, segment=UPRIGHT, **keys):
    return run(core_for(When.CROSSES, line="gate", segment=segment, **keys), observations([walker], 30))


@pytest.mark.parametrize("segment", [UPRIGHT, UPRIGHT[::-1], ((0.4, 0.5), (0.6, 0.9))])
def test_direction_is_the_side_that_it_ends_on(segment):
    records = crossings(actor((0, 0.2), (10, 0.8), (12, 0.8), (22, 0.2)), segment, direction=Direction.LEFT)
    assert [round(incident.t) for incident in fired(records)] == [17]
    assert refusals(records) == [Refusal.WRONG_DIRECTION]


@pytest.mark.parametrize(("y", "crossed"), [(0.4, 0), (0.5, 1), (1.0, 1), (1.05, 1)])
def test_only_the_segment_counts_and_its_ends_do(y, crossed):
    assert len(fired(crossings(actor((0, 0.2), (10, 0.8), y=y)))) == crossed


def test_standing_on_the_line_and_turning_back_is_no_crossing():
    assert not fired(crossings(actor((0, 0.2), (8, 0.48), (10, 0.504), (15, 0.504), (25, 0.2))))


def test_a_crossing_while_hidden_counts_once():
    assert len(fired(crossings(actor((0, 0.2), (10, 0.8), hidden=[(4.4, 5.6)])))) == 1
