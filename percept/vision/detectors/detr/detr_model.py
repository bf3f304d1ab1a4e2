"""Loads DETR from the hub or from a folder, and calls it."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from percept.common.errors import InputError
from percept.common.extras import require
from percept.config.inference import Precision
from percept.sources.base import Image
from percept.vision.detectors.class_names import COCO_91, ClassNames, labels_for, names_of
from percept.vision.detectors.detr import scores
from percept.vision.detectors.detr.preprocessing import WIDTH, graph_inputs
from percept.vision.detectors.model import Found, Model, ModelOptions
from percept.vision.detectors.postprocessing import select_detections
from percept.vision.detectors.resizing import InputSizing, check_picture
from percept.vision.detectors.sidecars import CONFIG, read_sidecar
from percept.vision.networks.hub import HubRepository
from percept.vision.networks.model_cache import cached, digest, sha256
from percept.vision.networks.onnx_session import CPU, OnnxSession, choose_provider
from percept.vision.networks.overflow import weight_bits

REPOSITORY = "facebook/detr-resnet-50"
REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
WEIGHTS = "model.safetensors"
WEIGHTS_SHA256 = "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
LEAST_PIXELS = 384 * 288
# Raise this with any change to the graph or its ranges, so that cached graphs are built again.
_GRAPH_VERSION = 2
_ARCHITECTURE = {
    "model_type": "detr",
    "d_model": WIDTH,
    "encoder_attention_heads": 8,
    "decoder_attention_heads": 8,
    "activation_function": "relu",
    "position_embedding_type": "sine",
    "dilation": False,
}
_log = logging.getLogger(__name__)


class Detr(Model):
    intake: InputSizing = InputSizing(least=LEAST_PIXELS)

    def __init__(self, name: str, session: OnnxSession, names: ClassNames, graph: str) -> None:
        self.name, self.provider, self.labels = name, session.provider, frozenset(names.values())
        self.fingerprint = digest(graph, sorted(names.items()))
        self._session, self._names, self._reader = session, names, scores.ScoreReader(names)

    def detect(self, image: Image, *, pixels: int | None = None) -> Found:
        check_picture(image)
        (width, height), _ = self.intake.sizes(image, pixels)
        outputs = self._session.run(graph_inputs(image, (width, height)))
        likeliest, guesses = (
            select_detections(scores.correct_height(raw, height), self._names, scores.OVERLAP)
            for raw in self._reader.read(outputs["logits"], outputs["boxes"])
        )
        return Found(likeliest, width * height, guesses)


def pinned_weights() -> Path:
    return HubRepository(REPOSITORY, REVISION).fetch(WEIGHTS, WEIGHTS_SHA256)


def open_pinned(options: ModelOptions) -> Model:
    """Loads the default weights, whose revision and checksum are fixed here."""
    return _open("detr", pinned_weights, WEIGHTS_SHA256, _names(COCO_91, options), options)


def check_architecture(folder: Path) -> None:
    config = read_sidecar(folder / CONFIG)
    for key, value in _ARCHITECTURE.items():
        if config.get(key, value) != value:
            raise InputError(
                f"only plain DETR can be converted from safetensors, and here {key} is {config[key]}",
                file=folder / CONFIG,
                hint="Export the model to ONNX, and name that file",
            )


def open_folder(name: str, folder: Path, options: ModelOptions) -> Model:
    check_architecture(folder)
    try:
        checksum = sha256(folder / WEIGHTS)
    except OSError as error:
        raise InputError(f"can't read the weights: {error.strerror}", file=folder / WEIGHTS) from None
    own = COCO_91 if checksum == WEIGHTS_SHA256 else names_of(read_sidecar(folder / CONFIG).get("id2label"))
    if own is None:
        raise InputError(f"{CONFIG} is missing or names no classes", file=folder, hint="Copy the model's own")
    return _open(name, lambda: folder / WEIGHTS, checksum, _names(own, options), options)


def _names(own: ClassNames, options: ModelOptions) -> ClassNames:
    return own if options.labels is None else labels_for(options.labels, max(own) + 1)


def _open(
    name: str, weights: Callable[[], Path], checksum: str, names: ClassNames, options: ModelOptions
) -> Model:
    provider, precision = choose_provider(options.provider), options.precision
    calibrated = checksum == WEIGHTS_SHA256
    if precision is Precision.INT8 and not calibrated:
        _log.warning("int8 is calibrated only for the weights of %s, so %s runs in fp32", REPOSITORY, name)
    integers = precision is Precision.INT8 or (precision is Precision.AUTO and provider == CPU)
    bits = weight_bits() if integers and calibrated else None
    graph = f"detr-{checksum[:12]}-{f'int{bits}' if bits else 'fp32'}-v{_GRAPH_VERSION}.onnx"
    session = OnnxSession(cached(graph, lambda: _converted(weights, bits)), provider, options.threads)
    if session.provider != provider and precision is Precision.AUTO and calibrated:
        return _open(name, weights, checksum, names, replace(options, provider=CPU))
    return Detr(name, session, names, graph)


def _converted(weights: Callable[[], Path], bits: int | None) -> bytes:
    require("neural", "converting DETR", "onnx", "safetensors")
    from percept.vision.detectors.detr.convert import convert

    return convert(weights(), bits)
