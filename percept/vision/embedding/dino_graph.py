"""Converts the first blocks of DINOv2 to an ONNX graph."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file

from percept.vision.networks.encoder import BlockNames, Layers
from percept.vision.networks.graph_builder import Array, GraphBuilder

HEADS = 6
_PARTS = BlockNames(
    first_norm="norm1",
    query="attention.attention.query",
    key="attention.attention.key",
    value="attention.attention.value",
    mix="attention.output.dense",
    second_norm="norm2",
    widen="mlp.fc1",
    narrow="mlp.fc2",
    scales=("layer_scale1.lambda1", "layer_scale2.lambda1"),
)


def convert(path: Path, blocks: int, grids: Sequence[tuple[int, int]], bits: int | None) -> bytes:
    """Builds a graph from `patches` to `tokens`. Its input `grid` picks one of `grids`."""
    weights, graph = load_file(path), GraphBuilder()
    layers = Layers(graph, weights, bits, heads=HEADS, epsilon=1e-6)
    projection, learnt = (
        "embeddings.patch_embeddings.projection",
        weights["embeddings.position_embeddings"][0],
    )
    patches = graph.input("patches", np.float32, ["patches", weights[f"{projection}.weight"][0].size])
    positions = np.stack([_resized(learnt[1:], *grid) for grid in grids])
    chosen = graph.add("Gather", positions, graph.input("grid", np.int64, []))
    x = graph.add("Add", layers.linear(patches, projection, exact=True), chosen)
    x = graph.add("Concat", weights["embeddings.cls_token"][0] + learnt[:1], x, axis=0)
    for number in range(blocks):
        x = layers.block(x, f"encoder.layer.{number}", _PARTS)
    graph.output("tokens", x)
    return graph.serialise()


def _resized(positions: Array, rows: int, columns: int) -> Array:
    """Interpolates the learnt positions, which are for a square of patches, to another grid."""
    side = round(len(positions) ** 0.5)
    planes = np.ascontiguousarray(positions.T).reshape(-1, side, side)
    resized = [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC) for plane in planes]
    return np.stack(resized, axis=-1).reshape(rows * columns, -1)
