"""What the tracker makes of frames in which the detector did not run, or saw only part of the picture."""

import pytest

from percept.core.entities import Departure
from percept.core.inputs import DropReason, Observation, Shift
from tests.core.entities.scenes import Stage, thing


def follow(stage, seconds, across=0.0, down=0.0, **keys):
    """Plays frames in which flow moves every track by so much a second."""
    x, y = across / stage.fps, down / stage.fps
    for _ in range(round(seconds * stage.fps)):
        stage.t += 1 / stage.fps
        boxes = [track.box for track in stage.graph.tracked_boxes(stage.t)]
        shifts = tuple(Shift(b, (b[0] + x, b[1] + y, b[2] + x, b[3] + y)) for b in boxes)
        stage.departed += stage.graph.observe(Observation(stage.t, (), searched=None, shifts=shifts, **keys))
    return stage


def test_flow_carries_an_entity_through_a_turn():
    stage = follow(Stage().play(2, lambda s: [thing("person", 0.4 + 0.05 * s)]), 3, across=-0.08)
    assert stage["person-1"].seen
    assert stage["person-1"].box[0] == pytest.approx(0.49 - 0.24 - 0.025, abs=0.03)


def test_a_thing_outside_the_searched_region_is_not_missed():
    def seen(region):
        return Stage().play(1, lambda s: [thing("person", 0.8)]).play(1, searched=region)["person-1"].seen

    assert seen((0, 0, 0.5, 1)) and not seen((0.5, 0, 1, 1))


@pytest.mark.parametrize(("denied", "entities"), [(DropReason.OVER_BUDGET, 1), (None, 0)])
def test_flow_confirms_one_clear_detection_only_if_a_second_call_was_denied(denied, entities):
    stage = follow(Stage().play(0.2, lambda s: [thing("person", 0.4)]), 1, across=0.05, denied=denied)
    assert sum(entity.label_sure for entity in stage.graph.entities) == entities


def test_a_head_that_flow_followed_into_the_picture_is_joined_to_its_body():
    stage = Stage().play(0.2, lambda s: [thing("person", 0.5, 1.0, size=(0.14, 0.15))])
    follow(stage, 1.6, down=-0.4, denied=DropReason.OVER_BUDGET)
    stage.play(1, lambda s: [thing("person", 0.5, 0.98, size=(0.2, 0.8))])
    assert stage.symbols == {"person-1"}


def test_a_parked_car_keeps_its_box_while_only_a_part_of_it_shows():
    stage = Stage().play(5, lambda s: [thing("car", 0.5)])
    whole = stage["car-1"].box
    stage.play(5, lambda s: [thing("car", 0.545, size=(0.09, 0.12))], hidden=(1,))
    assert stage.symbols == {"car-1"}
    assert stage["car-1"].box == pytest.approx(whole, abs=0.005)


def test_only_an_empty_place_ends_a_parked_car():
    stage = Stage().play(20, lambda s: [thing("car", 0.5)]).play(200, unchanged=(1,)).play(60, hidden=(1,))
    assert stage.gone == []
    assert stage.play(0.2, gone=(1,)).gone == [("car-1", Departure.VANISHED)]
