"""Runs neural detectors on ONNX Runtime, and shares them between cameras through one pool."""

from percept.vision.detectors.loader import is_downloaded, known_labels, open_model
from percept.vision.detectors.model import Found, Model, ModelOptions
from percept.vision.detectors.pool import DetectorPool
from percept.vision.detectors.resizing import DEFAULT_PIXELS
from percept.vision.networks.errors import DetectorError

__all__ = [
    "DEFAULT_PIXELS",
    "DetectorError",
    "DetectorPool",
    "Found",
    "Model",
    "ModelOptions",
    "is_downloaded",
    "known_labels",
    "open_model",
]
