"""Converts each half of SigLIP's safetensors file to an ONNX graph."""

from __future__ import annotations

from collections import ChainMap
from pathlib import Path

import numpy as np
from onnx import TensorProto

from percept.vision.networks.encoder import BlockNames, Layers
from percept.vision.networks.graph_builder import RUNTIME_OPS, GraphBuilder, Weights, count_layers
from percept.vision.networks.weights_file import WeightsFile

_HEADS, _EPSILON = 12, 1e-6
_ACTIVATION = "FastGelu"
_BLOCK = BlockNames(
    first_norm="layer_norm1",
    query="self_attn.q_proj",
    key="self_attn.k_proj",
    value="self_attn.v_proj",
    mix="self_attn.out_proj",
    second_norm="layer_norm2",
    widen="mlp.fc1",
    narrow="mlp.fc2",
)


def picture_graph(file: Path, bits: int | None) -> bytes:
    """The graph takes `patches`: a row for each patch, with its RGB planes scaled from -1 to 1."""
    stored, graph, head = WeightsFile(file), GraphBuilder(), "vision_model.head"
    weights: Weights = ChainMap(_split_projections(stored, f"{head}.attention"), stored)  # type: ignore[arg-type]
    layers = Layers(graph, weights, bits, heads=_HEADS, epsilon=_EPSILON, by_token=True)
    positions = weights["vision_model.embeddings.position_embedding.weight"]
    x = graph.input("patches", np.float32, [len(positions), "values"])
    x = graph.add("Add", layers.linear(x, "vision_model.embeddings.patch_embedding", exact=True), positions)
    x = layers.normalise(_blocks(layers, weights, x, "vision_model"), "vision_model.post_layernorm")

    probe = graph.constant(weights[f"{head}.probe"][0])
    x = layers.attention((probe, "query"), (x, "key"), (x, "value"))
    x = layers.linear(x, f"{head}.attention.out_proj")
    y = layers.linear(layers.normalise(x, f"{head}.layernorm"), f"{head}.mlp.fc1")
    y = layers.linear(graph.add(_ACTIVATION, y, domain=RUNTIME_OPS), f"{head}.mlp.fc2")
    graph.output("vector", graph.add("Add", x, y))
    return graph.serialise()


def text_graph(file: Path, bits: int | None) -> bytes:
    """The graph takes `tokens`, padded to the model's length."""
    weights, graph = WeightsFile(file), GraphBuilder()
    layers = Layers(graph, weights, bits, heads=_HEADS, epsilon=_EPSILON, by_token=True)
    positions = weights["text_model.embeddings.position_embedding.weight"]
    tokens = graph.input("tokens", np.int64, [len(positions)])
    table = weights["text_model.embeddings.token_embedding.weight"].astype(np.float16)
    x = graph.add("Cast", graph.add("Gather", table, tokens), to=TensorProto.FLOAT)
    x = _blocks(layers, weights, graph.add("Add", x, positions), "text_model")
    x = layers.normalise(graph.add("Gather", x, np.array([-1], np.int64)), "text_model.final_layer_norm")
    graph.output("vector", layers.linear(x, "text_model.head", exact=True))
    return graph.serialise()


def _blocks(layers: Layers, weights: Weights, x: str, half: str) -> str:
    prefix = f"{half}.encoder.layers."
    for index in range(count_layers(weights, prefix)):
        x = layers.block(x, f"{prefix}{index}", _BLOCK, _ACTIVATION)
    return x


def _split_projections(weights: Weights, name: str) -> Weights:
    """The pooling head keeps its three projections in one tensor."""
    return {
        f"{projection}.{part}": third
        for part in ("weight", "bias")
        for projection, third in zip(
            ("query", "key", "value"), np.split(weights[f"{name}.in_proj_{part}"], 3), strict=True
        )
    }
