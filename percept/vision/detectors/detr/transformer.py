"""Builds DETR's encoder, decoder and heads. They take one picture, so tensors have no batch axis."""

from __future__ import annotations

import numpy as np

from percept.vision.networks.encoder import Layers
from percept.vision.networks.graph_builder import GraphBuilder, Weights, count_layers

HEADS = 8
# They cost little, and rounding in them would go straight into the boxes.
_FLOAT_LAYERS = ("bbox_predictor", "class_labels_classifier")


class Transformer:
    def __init__(self, graph: GraphBuilder, weights: Weights, bits: int | None) -> None:
        """With `bits`, the layers multiply integers, and scale their input anew at each call."""
        self._graph, self._add, self._weights = graph, graph.add, weights
        self._layers = Layers(graph, weights, bits, heads=HEADS)
        self._normalise = self._layers.normalise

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
        inputs = (query, f"{name}.q_proj"), (key, f"{name}.k_proj"), (value, f"{name}.v_proj")
        mixed = self._linear(self._layers.attention(*inputs), f"{name}.out_proj")
        return self._normalise(self._add("Add", x, mixed), f"{name}_layer_norm")

    def _feed_forward(self, x: str, layer: str) -> str:
        wide = self._add("Relu", self._linear(x, f"{layer}.fc1"))
        y = self._add("Add", x, self._linear(wide, f"{layer}.fc2"))
        return self._normalise(y, f"{layer}.final_layer_norm")

    def _linear(self, x: str, name: str) -> str:
        return self._layers.linear(x, name, exact=name.startswith(_FLOAT_LAYERS))
