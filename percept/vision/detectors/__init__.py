"""Neural detectors on ONNX Runtime, and the pool through which cameras share them."""

from percept.vision.detectors.loader import known_labels, open_model
from percept.vision.detectors.model import DEFAULT_PIXELS, DetectorError, Found, Model, ModelOptions
from percept.vision.detectors.pool import DetectorPool

__all__ = [
    "DEFAULT_PIXELS",
    "DetectorError",
    "DetectorPool",
    "Found",
    "Model",
    "ModelOptions",
    "known_labels",
    "open_model",
]
