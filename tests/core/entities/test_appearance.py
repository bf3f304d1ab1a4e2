import pytest

from percept.core.entities import Relation, RelationKind, appearance
from percept.core.inputs import Assertion
from tests.core.entities.scenes import Stage, thing

RED, NEARLY_RED, BLUE = (1.0, 0.0, 0.0), (0.93, 0.37, 0.0), (0.0, 0.0, 1.0)


def drive_in(stage, colour):
    stage.play(6, lambda s: [thing("car", min(0.15 * s, 0.5), embedding=colour)])
    return stage.graph.entities[-1]


def drive_out(stage, colour):
    stage.play(8, lambda s: [thing("car", 0.5 + 0.15 * s, embedding=colour)])
    assert not stage.graph.entities


def test_identical_cups_share_an_appearance_and_differ_in_continuity():
    def cups(x, hidden=False):
        return [thing("cup", x, embedding=RED)] + [thing("cup", 0.5, 0.68, embedding=RED)] * (not hidden)

    stage = Stage().play(10, lambda s: cups(0.3)).play(6).play(3, lambda s: cups(0.3))
    stage.play(8, lambda s: cups(0.3 + 0.05 * s, hidden=abs(s - 4) < 0.5))
    carried, left = stage.graph.entities
    assert stage.symbols == {"cup-1", "cup-2"}
    assert carried.box[0] > 0.6 > left.box[2]
    assert carried.appearance == left.appearance == "look-1"
    assert Relation(RelationKind.LOOKS_LIKE, "cup-2") in stage.graph.relations(1)


def test_a_car_that_returns_is_a_new_continuity_with_the_same_appearance():
    stage = Stage()
    first = drive_in(stage, RED)
    stage.graph.assert_attribute(Assertion(stage.t, first.symbol, "ours", "yes"))
    drive_out(stage, RED)
    again = drive_in(stage.hold(3600, step=60), NEARLY_RED)
    assert (again.symbol, again.appearance, again.resumes) == ("car-2", first.appearance, None)
    assert again.appearance_confidence == pytest.approx(0.93, abs=0.01)
    assert again.attributes == {}


@pytest.mark.parametrize(
    ("colour", "floor", "inherits"),
    [
        (RED, None, True),
        (NEARLY_RED, 0.9, True),
        (NEARLY_RED, None, False),
        ((0.85, 0.53, 0.0), 0.8, True),
        (BLUE, 0.5, False),
    ],
)
def test_an_assertion_on_an_appearance_holds_from_its_floor(colour, floor, inherits):
    stage = Stage()
    appearance = drive_in(stage, RED).appearance
    assert stage.graph.assert_attribute(Assertion(stage.t, appearance, "ours", "yes", floor))
    drive_out(stage, RED)
    car = drive_in(stage, colour)
    assert (car.attributes, car.inherited) == (({"ours": "yes"}, ("ours",)) if inherits else ({}, ()))


def test_an_entitys_own_attribute_outranks_its_appearances():
    stage = Stage()
    car = drive_in(stage, RED)
    stage.graph.assert_attribute(Assertion(stage.t, car.appearance, "ours", "yes"))
    stage.graph.assert_attribute(Assertion(stage.t, car.symbol, "ours", "no"))
    assert (stage["car-1"].attributes, stage["car-1"].inherited) == ({"ours": "no"}, ())


def test_things_of_different_kinds_never_share_an_appearance():
    stage = Stage().play(2, lambda s: [thing("car", 0.3, embedding=RED), thing("person", 0.7, embedding=RED)])
    assert stage["car-1"].appearance != stage["person-2"].appearance


def test_asserted_appearances_outlive_plain_ones(monkeypatch):
    monkeypatch.setattr(appearance, "MAX_APPEARANCES", 3)
    stage = Stage()
    for index in range(6):
        colour = tuple(float(axis == index) for axis in range(6))
        drive_in(stage, colour)
        stage.graph.assert_attribute(Assertion(stage.t, "look-1", "ours", "yes"))
        drive_out(stage, colour)
    assert not stage.graph.assert_attribute(Assertion(stage.t, "look-2", "ours", "yes"))
    assert drive_in(stage, (1.0, 0, 0, 0, 0, 0)).attributes == {"ours": "yes"}


def test_appearance_settles_who_is_who_after_two_meet_unseen_and_turn_back():
    def script(s):
        apart = 0.03 * abs(s - 6) + 0.02
        people = [thing("person", 0.5 - apart, embedding=RED), thing("person", 0.5 + apart, embedding=BLUE)]
        return [] if abs(s - 6) < 1 else people

    stage = Stage().play(12, script)
    assert stage.symbols == {"person-1", "person-2"}
    assert stage["person-1"].box[0] < 0.4 < stage["person-2"].box[0]
