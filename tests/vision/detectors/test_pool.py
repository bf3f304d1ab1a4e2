"""The detector pool's queue, its limits and its shares, for local and for remote models."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from queue import SimpleQueue

import pytest

from percept.config.inference import InferenceConfig
from percept.vision.detectors import DetectorError, DetectorPool, Found, Model
from percept.vision.detectors.pool import LONGEST_CHARGE, PoolClock, RemoteModel, calls_at_once


class JumpingClock(PoolClock):
    t = 0.0

    def now(self):
        return self.t

    def wait(self, condition, seconds):
        self.t += seconds


class HeldModel(Model):
    """Its pictures are names. It holds every call until the gate opens, and then takes the name's cost."""

    def __init__(self):
        self.clock, self.calls, self.costs = JumpingClock(), [], {}
        self.entered, self.gate = threading.Event(), threading.Event()

    def detect(self, image, *, pixels=None):
        self.entered.set()
        self.gate.wait()
        if image == "broken":
            raise DetectorError("the model failed")
        self.calls.append((image, self.clock.t))
        self.clock.t += self.costs.get(image, 0)
        return Found((), pixels or 0)


class HeldRemoteModel(RemoteModel):
    """Notes each call as it arrives, and holds it until the gate opens."""

    def __init__(self):
        self.calls, self.gate = SimpleQueue(), threading.Event()

    def detect(self, image, *, pixels=None, camera=None):
        self.calls.put((camera, image))
        self.gate.wait()
        return Found((), 0)


class OneModel:
    """A loader that gives the same model for every name."""

    def __init__(self, model):
        self.model, self.closed = model, False

    def load(self, spec, labels):
        return self.model

    def close(self):
        self.closed = True


@pytest.fixture
def model():
    return HeldModel()


@pytest.fixture
def pool(model):
    """A pool that is busy with a first call."""
    with DetectorPool(InferenceConfig(max_calls=2), model.clock, at_once=1) as pool:
        pool.submit("first", model, "first")
        model.entered.wait()
        yield pool
        model.gate.set()


def test_a_newer_call_takes_the_place_of_a_waiting_one(pool, model):
    stale = pool.submit("a", model, "a1")
    other = pool.submit("b", model, "b1")
    fresh = pool.submit("a", model, "a2", 77)
    model.gate.set()
    wait([stale, other, fresh])
    assert stale.cancelled()
    assert fresh.result().pixels == 77
    assert model.calls == [("first", 0), ("a2", 0.5), ("b1", 1)]


def test_eager_cameras_take_turns_under_the_cap(pool, model):
    done = threading.Event()

    def ask(camera):
        if len(model.calls) > 30:
            done.set()
        else:
            pool.submit(camera, model, camera).add_done_callback(lambda _: ask(camera))

    for camera in "abc":
        ask(camera)
    model.gate.set()
    done.wait()
    assert model.calls[1:31] == [("abc"[n % 3], (n + 1) / 2) for n in range(30)]


def keep_busy(costs, calls, *, joins_after=None, at_once=1):
    """Returns the calls of cameras that always ask again. The last camera may join after some calls."""
    model, done = HeldModel(), threading.Event()
    model.costs, cameras = costs, list(costs)
    late = [cameras.pop()] if joins_after else []

    def ask(camera):
        if len(model.calls) >= calls:
            done.set()
            return
        pool.submit(camera, model, camera).add_done_callback(lambda _: ask(camera))
        if late and len(model.calls) == joins_after:
            ask(late.pop())

    with DetectorPool(clock=model.clock, at_once=at_once) as pool:
        for camera in cameras:
            ask(camera)
        model.gate.set()
        assert done.wait(60)
    return model.calls[:calls]


def test_cameras_get_equal_time_whatever_their_calls_cost():
    costs = {"heavy": 0.5, "middling": 0.1, "light": 0.02}
    made = [camera for camera, _ in keep_busy(costs, 310)]
    assert [made.count(camera) * cost for camera, cost in costs.items()] == pytest.approx([5] * 3, abs=0.5)


def test_a_camera_that_was_idle_has_saved_up_nothing():
    made = [camera for camera, _ in keep_busy({"busy": 0.25, "idle": 0.25}, 60, joins_after=40)]
    assert made[40] == "idle" and made[40:].count("idle") in (10, 11)


@pytest.mark.parametrize(
    ("at_once", "cost", "every"),
    [(1, 0.25, 0.25), (0.5, 0.25, 0.5), (0.5, 1, 2), (0.5, 60, 60 + LONGEST_CHARGE)],
)
def test_without_a_cap_calls_follow_each_other_by_their_measured_cost(at_once, cost, every):
    assert [t for _, t in keep_busy({"a": cost}, 4, at_once=at_once)] == [n * every for n in range(4)]


@pytest.mark.parametrize(
    ("settings", "cores", "expected"),
    [
        ({}, 0.25, 0.5),
        ({}, 1, 0.5),
        ({}, 2, 1),
        ({}, 8, 4),
        ({"threads": 4}, 8, 1),
        ({"threads": 4}, 2, 0.5),
        ({"max_calls": 3}, 1, 1),
    ],
)
def test_the_detector_gets_half_of_the_cores(settings, cores, expected):
    assert calls_at_once(InferenceConfig(**settings), cores) == expected


def test_several_cameras_are_served_at_once_and_each_with_one_call():
    entered, gate = SimpleQueue(), threading.Event()

    class Together(Model):
        def detect(self, image, *, pixels=None):
            entered.put(image)
            gate.wait()
            return Found((), 0)

    with DetectorPool(at_once=3) as pool:
        calls = [pool.submit("a", Together(), "a1")]
        first = entered.get(timeout=60)
        calls += [pool.submit(name[0], Together(), name) for name in ("a2", "b1", "c1", "d1")]
        others = {entered.get(timeout=60) for _ in range(2)}
        running = [call.running() for call in calls]
        gate.set()
        assert not wait(calls, 60).not_done
    assert (first, others, running) == ("a1", {"b1", "c1"}, [True, False, True, True, False])


def test_idle_time_is_not_saved_up_for_a_burst(pool, model):
    model.clock.t = 100
    futures = [pool.submit(camera, model, camera) for camera in "abc"]
    model.gate.set()
    wait(futures)
    assert [t for _, t in model.calls[1:]] == [100, 100.5, 101]


def test_a_withdrawn_call_costs_nothing_and_a_failed_one_stops_nothing(pool, model):
    pool.submit("a", model, "withdrawn").cancel()
    broken, working = pool.submit("b", model, "broken"), pool.submit("c", model, "working")
    model.gate.set()
    assert isinstance(broken.exception(), DetectorError)
    working.result()
    assert model.calls == [("first", 0), ("working", 1)]


def test_closing_cancels_what_waits_and_finishes_what_runs(pool, model):
    waiting = pool.submit("a", model, "a")
    waiting.add_done_callback(lambda _: model.gate.set())
    pool.close()
    assert waiting.cancelled()
    assert pool.submit("a", model, "late").cancelled()
    assert model.calls == [("first", 0)]


def test_a_remote_model_takes_one_call_of_each_camera_at_once_and_outside_the_cap():
    model, clock = HeldRemoteModel(), JumpingClock()
    with DetectorPool(InferenceConfig(max_calls=0.1), clock, OneModel(model)) as pool:
        first = [pool.submit(camera, pool.model("any"), f"{camera}1") for camera in "ab"]
        assert {model.calls.get(timeout=60) for _ in first} == {("a", "a1"), ("b", "b1")}
        stale, fresh = pool.submit("a", model, "a2"), pool.submit("a", model, "a3")
        other = pool.submit("c", model, "c1")
        assert model.calls.get(timeout=60) == ("c", "c1")
        assert stale.cancelled() and not fresh.running()
        model.gate.set()
        assert not wait([*first, fresh, other], 60).not_done
        assert model.calls.get(timeout=60) == ("a", "a3")
    assert clock.t == 0


def test_closing_does_not_wait_for_a_remote_call():
    loader = OneModel(model := HeldRemoteModel())
    with DetectorPool(loader=loader) as pool:
        running = pool.submit("a", model, "a1")
        model.calls.get(timeout=60)
        waiting = pool.submit("a", model, "a2")
    assert loader.closed and waiting.cancelled() and running.running()
    model.gate.set()


def test_cameras_share_one_real_model(export, picture):
    spec = str(export("yolo"))
    with DetectorPool() as pool, ThreadPoolExecutor(4) as cameras:
        (model,) = set(cameras.map(pool.model, [spec] * 4))
        found = pool.submit("a", model, picture).result()
        assert found == model.detect(picture)
        assert [each.label for each in found.detections] == ["car"]
