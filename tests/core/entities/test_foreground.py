from msgspec.structs import replace

from percept.core.entities import Departure
from percept.core.inputs import Observation
from tests.core.entities.scenes import Stage, thing


def test_blobs_that_merge_and_split_keep_their_identities():
    def script(s):
        a, b = 0.2 + 0.04 * s, 0.8 - 0.04 * s
        if abs(a - b) < 0.06:
            return [thing("object", 0.5, size=(abs(a - b) + 0.05, 0.2))]
        return [thing("object", a), thing("object", b)]

    stage = Stage().play(14, script, from_motion=True)
    assert stage.symbols == {"object-1", "object-2"}
    assert stage["object-1"].box[0] > 0.6 > stage["object-2"].box[0]


def test_what_is_put_down_is_new_and_the_mover_keeps_its_name():
    stage = Stage().play(8, lambda s: [thing("object", min(0.1 + 0.08 * s, 0.5))], from_motion=True)
    bag = thing("object", 0.5, size=(0.03, 0.05))
    stage.play(5, lambda s: [thing("object", 0.5 + 0.06 * s)] + [bag] * (s > 0.7), from_motion=True)
    mover, left = stage.graph.entities
    assert (mover.symbol, mover.travelled, mover.still_since) == ("object-1", True, None)
    assert (left.symbol, left.travelled, left.still_since is None) == ("object-2", False, False)


def test_a_followed_box_goes_to_its_entity_against_the_geometry():
    def pair(s):
        return [thing("object", 0.45), thing("object", 0.5)]

    stage = Stage().play(2, pair, from_motion=True)
    stage.play(3, lambda s: [replace(d, follows=2 - n) for n, d in enumerate(pair(s))], from_motion=True)
    assert stage["object-1"].box[0] > stage["object-2"].box[0]


def test_a_name_from_a_detector_sticks_through_motion_frames():
    stage = Stage().play(2, lambda s: [thing("object", 0.5)], from_motion=True)
    stage.play(0.2, lambda s: [thing("person", 0.5)])
    stage.play(20, lambda s: [thing("object", 0.5)], from_motion=True)
    assert stage["object-1"].label == "person"


def test_uncovered_background_is_a_standing_thing_that_vanished():
    box = (0.1, 0.1, 0.2, 0.2)
    graph = Stage().play(10).graph
    (gone,) = graph.observe(Observation(10.2, (), from_motion=True, uncovered=(box,)))
    assert (gone.reason, gone.entity.symbol, gone.entity.box) == (Departure.VANISHED, "object-1", box)
    assert gone.entity.still_since < 1
    assert not graph.entities
