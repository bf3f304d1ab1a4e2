"""Converts DETR's safetensors file to an ONNX graph."""

from __future__ import annotations

import json
from importlib.resources import files
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from percept.common.errors import InputError
from percept.vision.detectors.detr.backbone import FloatOps, IntegerOps, backbone
from percept.vision.detectors.detr.preprocessing import TILE_BYTES, WIDTH
from percept.vision.detectors.detr.transformer import Transformer
from percept.vision.networks.graph_builder import GraphBuilder, Weights


def read_weights(path: Path) -> Weights:
    try:
        return {name: array.astype(np.float32, copy=False) for name, array in load_file(path).items()}
    except (SafetensorError, OSError, TypeError) as error:
        raise InputError(f"can't read the weights: {error}", file=path, hint="Download them again") from None


def picture_input(graph: GraphBuilder) -> str:
    return graph.input("picture", np.uint8, [1, "height", "width", TILE_BYTES])


def convert(path: Path, bits: int | None) -> bytes:
    """With `bits`, it builds an integer graph, whose ranges fit only the weights they were measured on."""
    weights, graph = read_weights(path), GraphBuilder()
    ops: FloatOps | IntegerOps = FloatOps(graph)
    if bits is not None:
        ops = IntegerOps(graph, json.loads((files(__package__) / "ranges.json").read_bytes()), bits)
    try:
        features = backbone(ops, weights, picture_input(graph))
        positions = graph.input("positions", np.float32, ["cells", WIDTH])
        logits, boxes = Transformer(graph, weights, bits).build(features, positions)
    except KeyError as error:
        raise InputError(
            f"these weights are not laid out like facebook/detr-resnet-50's: {error} is missing",
            file=path,
            hint="Export the model to ONNX, and name that file",
        ) from None
    graph.output("logits", logits)
    graph.output("boxes", boxes)
    return graph.serialise()
