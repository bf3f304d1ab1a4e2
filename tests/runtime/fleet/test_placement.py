from collections import Counter

from percept.runtime.fleet import placement
from percept.runtime.fleet.backend import ClusterNode
from percept.runtime.fleet.messages import CameraJob
from percept.runtime.fleet.roster import JobState
from percept.runtime.fleet.seating import Placement

BIG, SMALL = (
    ClusterNode("big", "big", 6, frozenset({"north"})),
    ClusterNode("small", "small", 2, frozenset({"south"})),
)


def seated(costs, tied=(), path=None, seating=None):
    if seating is None:
        seating = Placement()
        seating.update([BIG, SMALL])
    duties = []
    for number, cost in enumerate(costs):
        duties.append(duty := JobState.of(CameraJob(str(number), "cam", "cam", path)))
        duty.cost = cost
        seat, job = seating.choose(duty, tied)
        if seat:
            seat.started = True
            duty.assign(seat, job, "token")
    return seating, duties


def test_nodes_fill_by_their_size_and_the_cameras_cost():
    _, duties = seated([0.8, 0.8] + [0.1] * 24)
    loads = Counter()
    for duty in duties:
        loads[duty.seat.node.id] += duty.cost
    assert {node: round(load, 1) for node, load in loads.items()} == {"big": 3.0, "small": 1.0}
    assert max(duty.seat.load for duty in duties) == 0.8


def test_cheap_cameras_share_a_process():
    assert len({duty.seat for duty in seated([0.01] * 40)[1]}) == 2


def test_a_tied_camera_stays_on_its_nodes_and_is_kept_as_lost_without_them():
    assert {duty.seat.node.id for duty in seated([0.5] * 6, ("South",))[1]} == {"small"}
    (duty,) = seated([0.1], ("east",))[1]
    assert duty.running.unreachable and "no node" in duty.trouble


def test_each_core_takes_one_recording():
    assert sum(duty.seat is not None for duty in seated([1] * 20, path="a.mp4")[1]) == 8


def test_a_node_that_lost_a_worker_is_avoided():
    seating, (duty,) = seated([0.1])
    seat = duty.seat
    duty.release()
    seating.vacate(seat)
    assert seated([0.1], seating=seating)[1][0].seat.node != seat.node


def test_a_camera_that_proves_dear_is_worth_moving_but_not_to_and_fro():
    seating, duties = seated([0.05] * 2, ("south",))
    for duty in duties:
        duty.measure(0.6)
    crowded, free = sorted(seating.suiting(("south",)), key=lambda seat: -seat.load)
    assert placement.is_worth_moving(crowded, free, 0.6)
    crowded.load = 0.95
    assert not placement.is_worth_moving(crowded, free, 0.95)
