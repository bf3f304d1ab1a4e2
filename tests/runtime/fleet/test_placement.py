"""Which worker each job goes to."""

from collections import Counter

from percept.runtime.fleet.backend import ClusterNode
from percept.runtime.fleet.jobs import CameraJob
from percept.runtime.fleet.placement import JobState, Placement, is_worth_moving

BIG, SMALL = (
    ClusterNode("big", "big", 6, frozenset({"north"})),
    ClusterNode("small", "small", 2, frozenset({"south"})),
)


def place(costs, nodes=(), path=None, placement=None):
    if placement is None:
        placement = Placement()
        placement.update_nodes([BIG, SMALL])
    states = []
    for number, cost in enumerate(costs):
        states.append(state := JobState.of(CameraJob(str(number), "cam", "cam", path)))
        state.cost = cost
        slot, job = placement.choose(state, nodes)
        if slot:
            slot.started = True
            state.assign(slot, job, "token")
    return placement, states


def test_nodes_fill_by_their_size_and_the_cameras_cost():
    _, states = place([0.8, 0.8] + [0.1] * 24)
    loads = Counter()
    for state in states:
        loads[state.slot.node.id] += state.cost
    assert {node: round(load, 1) for node, load in loads.items()} == {"big": 3.0, "small": 1.0}
    assert max(state.slot.load for state in states) == 0.8


def test_cheap_cameras_share_a_process():
    assert len({state.slot for state in place([0.01] * 40)[1]}) == 2


def test_a_tied_camera_stays_on_its_nodes_and_is_kept_as_lost_without_them():
    assert {state.slot.node.id for state in place([0.5] * 6, ("South",))[1]} == {"small"}
    (state,) = place([0.1], ("east",))[1]
    assert state.running.unreachable and "no node" in state.problem


def test_each_core_takes_one_recording():
    assert sum(state.slot is not None for state in place([1] * 20, path="a.mp4")[1]) == 8


def test_a_node_that_lost_a_worker_is_avoided():
    placement, (state,) = place([0.1])
    slot = state.slot
    state.release()
    placement.worker_lost(slot)
    assert place([0.1], placement=placement)[1][0].slot.node != slot.node


def test_a_camera_that_proves_costly_is_worth_moving_but_not_to_and_fro():
    placement, states = place([0.05] * 2, ("south",))
    for state in states:
        state.update_cost(0.6)
    crowded, free = sorted(placement.slots_on(("south",)), key=lambda slot: -slot.load)
    assert is_worth_moving(crowded, free, 0.6)
    crowded.load = 0.95
    assert not is_worth_moving(crowded, free, 0.95)
