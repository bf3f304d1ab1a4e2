"""Builds DETR's encoder, decoder and heads. They take one picture, so tensors have no batch axis."""

from __future__ import annotations

import numpy as np

from percept.vision.detectors.detr.graph_builder import (
    RUNTIME_OPS,
    GraphBuilder,
    Weights,
    count_layers,
    quantise,
)
from percept.vision.detectors.detr.preprocessing import WIDTH

HEADS = 8
# They cost little, and rounding in them would go straight into the boxes.
_FLOAT_LAYERS = ("bbox_predictor", "class_labels_classifier")


class Transformer:
    def __init__(self, graph: GraphBuilder, weights: Weights, bits: int | None) -> None:
        """With `bits`, the layers multiply integers, and scale their input anew at each call."""
        self._graph, self._add, self._weights, self._bits = graph, graph.add, weights, bits

    def build(self, features: str, positions: str) -> tuple[str, str]:
        """Returns the class logits and the centred box of each query."""
        cells = self._add("Transpose", features, perm=[0, 2, 3, 1])
        channels = self._weights["model.input_projection.weight"].shape[1]
        cells = self._add("Reshape", cells, np.array([-1, channels], np.int64))
        encoded = self._encode(self._linear(cells, "model.input_projection"), positions)
        x = self._decode(encoded, positions)
        box = self._add("Relu", self._linear(x, "bbox_predictor.layers.0"))
        box = self._add("Relu", self._linear(box, "bbox_predictor.layers.1"))
        box = self._add("Sigmoid", self._linear(box, "bbox_predictor.layers.2"))
        return self._linear(x, "class_labels_classifier"), box

    def _encode(self, x: str, positions: str) -> str:
        for number in range(count_layers(self._weights, "model.encoder.layers.")):
            layer = f"model.encoder.layers.{number}"
            positioned = self._add("Add", x, positions)
            x = self._feed_forward(self._attend(x, positioned, positioned, x, f"{layer}.self_attn"), layer)
        return x

    def _decode(self, encoded: str, positions: str) -> str:
        embeddings = self._weights["model.query_position_embeddings.weight"]
        queries, x = self._graph.constant(embeddings), self._graph.constant(np.zeros_like(embeddings))
        keys = self._add("Add", encoded, positions)
        for number in range(count_layers(self._weights, "model.decoder.layers.")):
            layer = f"model.decoder.layers.{number}"
            positioned = self._add("Add", x, queries)
            x = self._attend(x, positioned, positioned, x, f"{layer}.self_attn")
            x = self._attend(x, self._add("Add", x, queries), keys, encoded, f"{layer}.encoder_attn")
            x = self._feed_forward(x, layer)
        return self._normalise(x, "model.decoder.layernorm")

    def _attend(self, x: str, query: str, key: str, value: str, name: str) -> str:
        query = self._split(self._linear(query, f"{name}.q_proj", gain=(WIDTH // HEADS) ** -0.5), [1, 0, 2])
        key = self._split(self._linear(key, f"{name}.k_proj"), [1, 2, 0])
        value = self._split(self._linear(value, f"{name}.v_proj"), [1, 0, 2])
        attention = self._add("Softmax", self._add("MatMul", query, key), axis=-1)
        mixed = self._add("Transpose", self._add("MatMul", attention, value), perm=[1, 0, 2])
        mixed = self._linear(self._add("Reshape", mixed, np.array([-1, WIDTH], np.int64)), f"{name}.out_proj")
        return self._normalise(self._add("Add", x, mixed), f"{name}_layer_norm")

    def _split(self, x: str, order: list[int]) -> str:
        heads = self._add("Reshape", x, np.array([-1, HEADS, WIDTH // HEADS], np.int64))
        return self._add("Transpose", heads, perm=order)

    def _feed_forward(self, x: str, layer: str) -> str:
        wide = self._add("Relu", self._linear(x, f"{layer}.fc1"))
        y = self._add("Add", x, self._linear(wide, f"{layer}.fc2"))
        return self._normalise(y, f"{layer}.final_layer_norm")

    def _normalise(self, x: str, name: str) -> str:
        return self._add(
            "LayerNormalization", x, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        )

    def _linear(self, x: str, name: str, gain: float = 1.0) -> str:
        weight, bias = self._weights[f"{name}.weight"] * gain, self._weights[f"{name}.bias"] * gain
        weight = weight.reshape(len(weight), -1)
        if self._bits is None or name.startswith(_FLOAT_LAYERS):
            return self._add("Gemm", x, weight, bias, transB=1)
        weight, scales = quantise(weight, self._bits)
        zeros = np.zeros(len(scales), np.int8)
        return self._add("DynamicQuantizeMatMul", x, weight.T, scales, zeros, bias, domain=RUNTIME_OPS)
