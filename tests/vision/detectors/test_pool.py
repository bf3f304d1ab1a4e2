import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from percept.config.inference import InferenceConfig
from percept.vision.detectors import DetectorError, DetectorPool, Found, Model
from percept.vision.detectors.pool import PoolClock


class JumpingClock(PoolClock):
    t = 0.0

    def now(self):
        return self.t

    def wait(self, condition, seconds):
        self.t += seconds


class Recorder(Model):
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


@pytest.fixture
def model():
    return Recorder()


@pytest.fixture
def pool(model):
    """Busy with a first call."""
    with DetectorPool(InferenceConfig(max_calls=2), model.clock) as pool:
        pool.submit("first", model, "first")
        model.entered.wait()
        yield pool
        model.gate.set()


def test_a_newer_look_takes_the_place_of_a_waiting_one(pool, model):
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


def test_a_withdrawn_look_costs_nothing_and_a_failed_one_stops_nothing(pool, model):
    pool.submit("a", model, "withdrawn").cancel()
    broken, sound = pool.submit("b", model, "broken"), pool.submit("c", model, "sound")
    model.gate.set()
    assert isinstance(broken.exception(), DetectorError)
    sound.result()
    assert model.calls == [("first", 0), ("sound", 1)]


def test_closing_cancels_what_waits_and_finishes_what_runs(pool, model):
    waiting = pool.submit("a", model, "a")
    waiting.add_done_callback(lambda _: model.gate.set())
    pool.close()
    assert waiting.cancelled()
    assert pool.submit("a", model, "late").cancelled()
    assert model.calls == [("first", 0)]


def test_a_recording_is_not_held_to_the_cap(model):
    model.gate.set()
    with DetectorPool(InferenceConfig(max_calls=0.1), model.clock) as pool:
        assert [pool.run("a", model, "a", n).pixels for n in (1, 2, 3)] == [1, 2, 3]
    assert model.clock.t == 0


def test_cameras_share_one_real_model(export, picture):
    spec = str(export("yolo"))
    with DetectorPool() as pool, ThreadPoolExecutor(4) as cameras:
        (model,) = set(cameras.map(pool.model, [spec] * 4))
        found = pool.submit("a", model, picture).result()
        assert found == pool.run("b", model, picture)
        assert [each.label for each in found.detections] == ["car"]
