import cv2
import numpy as np
import pytest

from percept.common.ids import derive_id
from percept.config import parse_config
from percept.config.inference import InferenceConfig
from percept.core.entities import EntityGraph
from percept.core.inputs import Observation
from percept.runtime.camera import open_camera
from percept.runtime.processors import ProcessorFactory
from percept.runtime.runs import RecordingRun
from percept.sources import ArrayFrame
from percept.sources.base import SourceInfo
from percept.vision.detectors import DetectorPool, Found, Model

CONFIG = {"cameras": {"cam": {"source": "-"}}, "goals": {"seen": {"when": "appears", "label": "person"}}}


class SeesNothing(Model):
    name, provider, fingerprint, labels = "nothing", "cpu", "0", frozenset(["person"])

    def detect(self, image, *, pixels=None):
        return Found((), 1)

    def load(self, spec, labels):
        return self

    def close(self):
        pass


def test_a_recording_is_not_held_to_the_cap_on_calls():
    factory = ProcessorFactory(
        make_pool=lambda: DetectorPool(InferenceConfig(max_calls=0.01), loader=SeesNothing())
    )
    picture = np.random.default_rng(0).integers(0, 255, (90, 160, 3), np.uint8)
    for _ in range(3):
        processor = factory.build(parse_config(CONFIG), "cam", SourceInfo("file", pixels=True)).processor
        (given,) = processor.process(ArrayFrame(0.0, 0, picture), EntityGraph())
        assert isinstance(given, Observation) and processor.detector_usage() == (1, 1)
    factory.close()


class Passes:
    """A ledger that holds one pass, of ten steps."""

    def __init__(self, key):
        self.key = key

    def origin_of(self, fingerprint, camera):
        return None

    def progress_of(self, key):
        return 10 if key == self.key else 0


@pytest.fixture
def recording(tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), np.zeros((90, 160, 3), np.uint8))
    factory = ProcessorFactory(make_pool=lambda: DetectorPool(loader=SeesNothing()))

    def with_budget(budget):
        camera = {"source": "still.png"} | ({"budget": budget} if budget else {})
        opened = open_camera(parse_config(CONFIG | {"cameras": {"cam": camera}}, tmp_path), "cam", factory)
        opened.source.close()
        return opened

    return with_budget


def is_counted_again(camera, stored_settings):
    key = derive_id("pass", "print", "cam", stored_settings, camera.plan.goals[0].definition())
    run = RecordingRun(camera, None, Passes(key), "print")
    run.count_step(0.0)
    return "seen" in run.counting


@pytest.mark.parametrize(
    ("then", "now", "again"), [(1.0, None, False), (1.0, 1, False), (2.0, 2, False), (1.0, 2, True)]
)
def test_a_pass_of_the_first_release_is_not_counted_again(recording, then, now, again):
    assert is_counted_again(recording(now), (None, (), "nothing", then)) == again


@pytest.mark.parametrize("then", [None, 1, 2])
@pytest.mark.parametrize("now", [None, 1, 2])
def test_a_pass_with_another_budget_is_counted_again(recording, then, now):
    assert is_counted_again(recording(now), (None, *recording(then).settings)) == (then != now)
