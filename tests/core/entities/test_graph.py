import math
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from percept.common.errors import InputError
from percept.core.entities import Departure, EntityGraph, GraphState
from percept.core.entities.graph import MAX_ATTRIBUTES
from percept.core.inputs import Assertion, Detection, Observation
from tests.core.entities.scenes import Stage, thing


def row_of(count):
    return lambda s: [thing("cup", 0.1 + 0.1 * index) for index in range(count)]


def test_an_asserted_label_outranks_the_frames_until_it_is_retracted():
    stage = Stage().play(2, lambda s: [thing("car", 0.5)])
    before = stage["car-1"]
    assert stage.graph.assert_attribute(Assertion(stage.t, "car-1", "label", "van"))
    stage.play(5, lambda s: [thing("car", 0.5)])
    assert (stage["car-1"].label, before.attributes) == ("van", {})
    assert stage.graph.assert_attribute(Assertion(stage.t, "car-1", "label", None))
    assert (stage["car-1"].label, stage["car-1"].attributes) == ("car", {})


def test_assertions_need_a_known_subject_and_are_bounded():
    graph = Stage().play(2, row_of(1)).graph
    assert not graph.assert_attribute(Assertion(2, "cup-2", "ours", "yes"))
    taken = [graph.assert_attribute(Assertion(2, "cup-1", f"a{n}", "x")) for n in range(MAX_ATTRIBUTES + 1)]
    assert taken == [True] * MAX_ATTRIBUTES + [False]
    assert graph.assert_attribute(Assertion(2, "cup-1", "a0", "changed"))


def test_a_full_graph_evicts_what_has_been_unseen_longest():
    stage = Stage(max_entities=3).play(4, row_of(3)).play(1, row_of(2))
    stage.play(2, lambda s: [*row_of(1)(s), thing("person", 0.8)])
    assert stage.gone == [("cup-3", Departure.EVICTED)]
    assert [entity.symbol for entity in stage.graph.entities] == ["cup-1", "cup-2", "person-4"]


def test_a_crowd_over_the_bound_is_reported_once_and_names_hold():
    stage = Stage(max_entities=3).play(30, row_of(5))
    assert len(stage.symbols) == 3
    assert [reason for _, reason in stage.gone] == [Departure.EVICTED] * 2


def test_expected_predicts_and_changes_nothing():
    stage = Stage().play(4, lambda s: [thing("person", 0.1 + 0.05 * s)])
    before = stage.graph.snapshot()
    (later,) = stage.graph.expected(stage.t + 2)
    assert later.box[0] - stage["person-1"].box[0] == pytest.approx(0.1, abs=0.02)
    assert stage.graph.snapshot() == before


def test_boxes_that_are_not_boxes_are_ignored():
    boxes = [(0.5, 0.5, 0.5, 0.6), (0.6, 0.6, 0.5, 0.5), (math.nan, 0, 1, 1), (0, 0, math.inf, 1)]
    graph = EntityGraph()
    for frame in range(10):
        graph.observe(
            Observation(frame / 5, (*(Detection("x", 0.9, box) for box in boxes), thing("cup", 0.2)))
        )
    assert [entity.symbol for entity in graph.entities] == ["cup-1"]


def test_a_change_of_picture_shape_keeps_identities():
    stage = Stage().play(3, row_of(4)).play(3, row_of(4), aspect=4 / 3)
    assert len(stage.symbols) == 4


def test_a_newer_snapshot_is_refused():
    state = EntityGraph().snapshot()
    with pytest.raises(InputError, match="newer"):
        EntityGraph.restore(msgspec.structs.replace(state, version=state.version + 1))


DETECTIONS = st.builds(
    thing,
    st.sampled_from(["person", "car", "object"]),
    st.sampled_from([0.0, 0.3, 0.31, 0.36, 0.5, 0.9]),
    score=st.sampled_from([0.2, 0.6, 1.0]),
    embedding=st.sampled_from([None, (1.0, 0.0), (0.0, 1.0), (0.0, 0.0), (1.0, 2.0, 3.0)]),
    follows=st.sampled_from([None, None, 0, 1, 2]),
)
STEPS = st.tuples(
    st.sampled_from(["observe", "observe", "motion", "hold", "blind", "assert"]),
    st.sampled_from([-1.0, 0.0, 0.02, 0.2, 0.2, 1.0, 1e6]),
    st.lists(DETECTIONS, max_size=5).map(tuple),
    st.integers(1, 4),
)


def take(graph, kind, t, detections):
    if kind == "assert":
        return [graph.assert_attribute(Assertion(t, who, "ours", "yes")) for who in ("look-1", "car-1")]
    if kind in ("hold", "blind"):
        return getattr(graph, kind)(t)
    return graph.observe(Observation(t, detections, from_motion=kind == "motion"))


@pytest.mark.filterwarnings("error")
@settings(max_examples=150)
@given(st.lists(STEPS, max_size=20))
def test_any_inputs_keep_the_laws_and_a_restored_graph_carries_on_exactly(steps):
    steady, restarted, t, gone = EntityGraph(3), EntityGraph(3), 0.0, set()
    for kind, dt, detections, repeats in steps:
        saved = msgspec.msgpack.encode(restarted.snapshot())
        restarted = EntityGraph.restore(msgspec.msgpack.decode(saved, type=GraphState))
        for _ in range(repeats):
            t += dt
            result = take(steady, kind, t, detections)
            assert take(restarted, kind, t, detections) == result
            assert restarted.entities == steady.entities
            if kind not in ("assert", "blind"):
                gone |= {departed.entity.number for departed in result}
            numbers = [entity.number for entity in steady.entities]
            assert numbers == sorted(set(numbers) - gone)[:3]
            assert all(e.box[0] < e.box[2] and e.box[1] < e.box[3] for e in steady.entities)


def test_importing_the_tracker_loads_no_heavy_library():
    code = "import sys, percept.core.entities; print(*{'scipy', 'filterpy', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
