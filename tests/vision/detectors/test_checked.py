"""A plug-in's answers are checked."""

import msgspec
import numpy as np
import pytest

from percept import Detection
from percept.plugins import DetectorError, Found, Model
from percept.vision.detectors.loader import CheckedModel


class Echo(Model):
    name = provider = fingerprint = "echo"
    labels = frozenset(["Fox"])

    def detect(self, image, *, pixels=None):
        return Found((Detection("Fox", np.float32(0.5), image),), np.int64(4))


def test_a_plugins_numpy_numbers_can_be_stored():
    model = CheckedModel(Echo())
    found = model.detect(np.array([0.1, 0.2, 0.3, 0.4]))
    assert model.labels == {"fox"}
    assert msgspec.json.decode(msgspec.json.encode(found)) == {
        "detections": [{"label": "fox", "score": 0.5, "box": [0.1, 0.2, 0.3, 0.4]}],
        "pixels": 4,
        "guesses": [],
    }


def test_a_plugins_box_in_pixels_is_named():
    with pytest.raises(DetectorError, match=r"echo gave a wrong answer.*fractions"):
        CheckedModel(Echo()).detect(np.array([10, 20, 30, 40]))
