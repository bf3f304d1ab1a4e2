"""Stationary objects outlast a restart, and a long gap."""

import pytest

from percept.core.entities import EntityGraph
from percept.vision.motion import MotionDetector
from tests.vision.scenes import RED, block, car, car_box, every, path, person, watch

LIGHTS = {
    "same": lambda image: image,
    "dusk": lambda image: image * (0.5, 0.4, 0.35),
    "infrared": lambda image: (230 - image[..., :1]).repeat(3, axis=2),
}


def arrive(image, t):
    car(image, path(t, (3, -0.15), (6, 0.5)))


def parked(until):
    detector, graph = MotionDetector(), EntityGraph()
    watch(arrive, every(5, until), detector=detector, graph=graph)
    return detector, graph


@pytest.fixture(scope="module")
def saved():
    """The checkpoint and the graph before the car came, just after it stopped, and once it has settled."""
    pairs = {"before": parked(2.9), "stopped": parked(8.5), "settled": parked(12)}
    return {name: (detector.checkpoint(), graph.snapshot()) for name, (detector, graph) in pairs.items()}


def restart(checkpoint, snapshot, draw, start, seconds):
    detector, graph = MotionDetector(), EntityGraph.restore(snapshot)
    detector.restore(checkpoint)
    graph.blind(start)
    return watch(draw, every(5, start + seconds, start), detector=detector, graph=graph)


def stay_then_leave(start, light):
    def draw(image, t):
        car(image, path(t - start, (7, 0.5), (10, 1.2)))
        return LIGHTS[light](image)

    return draw


def check_it_stays_then_leaves(run, start):
    assert [e.number for e in run.seen(start + 1)] == [e.number for e in run.seen(start + 6.5)] == [1]
    assert [e.box[0] for e in run.seen(start + 8.4)] == pytest.approx([car_box(0.83)[0]], abs=0.06)
    assert (run.numbers, run.uncovered, run.entities[-1]) == ({1}, [], ())


@pytest.mark.parametrize(
    ("checkpoint", "graph", "start", "light"),
    [
        *(("settled", "settled", 9000, light) for light in LIGHTS),
        ("settled", "settled", 15, "same"),
        ("stopped", "stopped", 9000, "dusk"),
        ("stopped", "settled", 15, "same"),
        ("settled", "stopped", 9000, "same"),
        ("before", "settled", 15, "same"),
        ("before", "settled", 9000, "dusk"),
    ],
)
def test_a_parked_car_is_the_same_entity_until_it_drives_off(saved, checkpoint, graph, start, light):
    run = restart(saved[checkpoint][0], saved[graph][1], stay_then_leave(start, light), start, 14)
    assert [found.follows for found in run.inputs[0].detections] == [1]
    check_it_stays_then_leaves(run, start)


@pytest.mark.parametrize("light", LIGHTS)
def test_a_long_gap_without_a_restart_keeps_it_too(light):
    detector, graph = parked(12)
    graph.blind(9000)
    run = watch(stay_then_leave(9000, light), every(5, 9014, 9000), detector=detector, graph=graph)
    check_it_stays_then_leaves(run, 9000)


@pytest.mark.parametrize("checkpoint", ["before", "settled"])
@pytest.mark.parametrize(("start", "light"), [(15, "same"), (9000, "dusk"), (9000, "infrared")])
def test_a_car_that_left_meanwhile_is_not_seen(saved, checkpoint, start, light):
    run = restart(saved[checkpoint][0], saved["settled"][1], lambda image, t: LIGHTS[light](image), start, 7)
    assert not any(entity.seen for entities in run.entities for entity in entities)
    assert (run.uncovered, run.entities[-1]) == ([], ())


def test_a_car_of_another_colour_in_its_place_is_not_it(saved):
    run = restart(*saved["settled"], lambda image, t: block(image, car_box(0.5), RED), 9000, 2)
    assert run.seen(9001) == []


def test_a_car_that_the_graph_never_knew_does_not_arrive(saved):
    assert restart(saved["settled"][0], saved["before"][1], arrive, 9000, 4).numbers == set()


def test_someone_in_the_first_frame_after_a_quick_restart_is_found(saved):
    def draw(image, t):
        arrive(image, t)
        person(image, 0.15)

    assert len(restart(*saved["settled"], draw, 15, 3).seen(17)) == 2


def test_a_covered_lens_does_not_lose_it():
    detector, graph = parked(12)
    draw = lambda image, t: image * 0 if t < 20 else arrive(image, t)  # noqa: E731
    run = watch(draw, every(5, 23, 12), detector=detector, graph=graph)
    assert [entity.number for entity in run.seen(22)] == [1]


def test_a_bad_checkpoint_is_ignored(saved):
    good, snapshot = saved["settled"]
    flipped = good[:5000] + bytes([good[5000] ^ 1]) + good[5001:]
    afresh = restart(b"", snapshot, arrive, 15, 1).inputs
    assert afresh != restart(good, snapshot, arrive, 15, 1).inputs
    for bad in (good[:-1], flipped, good.replace(b"motion 1", b"motion 2"), b"\x80 something else"):
        assert restart(bad, snapshot, arrive, 15, 1).inputs == afresh


def test_a_checkpoint_is_small_counted_and_kept_until_the_first_frame(saved):
    checkpoint, detector = saved["settled"][0], MotionDetector()
    detector.restore(checkpoint)
    assert detector.checkpoint() == checkpoint
    assert len(checkpoint) < 300_000
    assert parked(12)[0].checkpoint_revision == parked(7)[0].checkpoint_revision + 1
