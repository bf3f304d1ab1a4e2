"""The detector pool's queue, its cap and its turns, for local and for remote models."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from queue import SimpleQueue

import pytest

from percept.config.inference import InferenceConfig
from percept.vision.detectors import DetectorError, DetectorPool, Found, Model
from percept.vision.detectors.pool import PoolClock, RemoteModel


class JumpingClock(PoolClock):
    t = 0.0

    def now(self):
        return self.t

    def wait(self, condition, seconds):
        self.t += seconds


class HeldModel(Model):
    """Its pictures are names. It holds every call until the gate opens."""

    def __init__(self):
        self.clock, self.calls = JumpingClock(), []
        self.entered, self.gate = threading.Event(), threading.Event()

    def detect(self, image, *, pixels=None):
        self.entered.set()
        self.gate.wait()
        if image == "broken":
            raise DetectorError("the model failed")
        self.calls.append((image, self.clock.t))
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
    with DetectorPool(InferenceConfig(max_calls=2), model.clock) as pool:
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
