import numpy as np

from percept.config import parse_config
from percept.config.inference import InferenceConfig
from percept.core.entities import EntityGraph
from percept.core.inputs import Observation
from percept.runtime.processors import ProcessorFactory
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
