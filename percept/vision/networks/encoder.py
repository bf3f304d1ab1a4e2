"""Builds the layers of a transformer. They take one input, so tensors have no batch axis."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from percept.vision.networks.graph_builder import RUNTIME_OPS, Array, GraphBuilder, Weights, quantise


class BlockNames(NamedTuple):
    """What a model calls the parts of a block, after the block's own name."""

    first_norm: str
    query: str
    key: str
    value: str
    mix: str
    second_norm: str
    widen: str
    narrow: str
    scales: tuple[str, str] | None = None
    """The factors on the results of attention and of the feed-forward part, if there are any."""


class Layers:
    """Adds layers to a graph, each from the weights of a given name."""

    def __init__(
        self,
        graph: GraphBuilder,
        weights: Weights,
        bits: int | None,
        *,
        heads: int,
        epsilon: float = 1e-5,
        by_token: bool = False,
    ) -> None:
        """With `bits`, linear layers multiply integers, and scale their input anew at each call.

        `by_token` gives each token its own scale, for a model in which a few are far larger than the rest.
        """
        self._add, self._weights, self._bits = graph.add, weights, bits
        self._heads, self._epsilon, self._by_token = heads, epsilon, by_token

    def linear(self, x: str, name: str, gain: float | Array = 1.0, *, exact: bool = False) -> str:
        """`gain` multiplies the result, as a whole or by channel. An `exact` layer is never rounded."""
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"] * gain
        weight = weight.reshape(len(weight), -1) * np.asarray(gain, np.float32).reshape(-1, 1)
        if self._bits is None or exact:
            return self._add("Gemm", x, weight, bias, transB=1)
        weight, scales = quantise(weight, self._bits)
        zeros = np.zeros(len(scales), np.int8)
        if not self._by_token:
            return self._add("DynamicQuantizeMatMul", x, weight.T, scales, zeros, bias, domain=RUNTIME_OPS)
        largest = self._add("Add", self._add("ReduceMax", self._add("Abs", x), axes=[1]), np.float32(1e-6))
        x = self._add("Div", x, largest)
        x = self._add("DynamicQuantizeMatMul", x, weight.T, scales, zeros, domain=RUNTIME_OPS)
        return self._add("Add", self._add("Mul", x, largest), bias)

    def normalise(self, x: str, name: str) -> str:
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self._add("LayerNormalization", x, scale, bias, epsilon=self._epsilon)

    def attention(self, query: tuple[str, str], key: tuple[str, str], value: tuple[str, str]) -> str:
        """Each argument is an input and the name of its projection. Returns all heads' results."""
        width = len(self._weights[f"{query[1]}.weight"])
        shape = np.array([-1, self._heads, width // self._heads], np.int64)

        def split(x: str, order: list[int]) -> str:
            return self._add("Transpose", self._add("Reshape", x, shape), perm=order)

        queries = split(self.linear(*query, gain=(width // self._heads) ** -0.5), [1, 0, 2])
        keys, values = split(self.linear(*key), [1, 2, 0]), split(self.linear(*value), [1, 0, 2])
        shares = self._add("Softmax", self._add("MatMul", queries, keys), axis=-1)
        mixed = self._add("Transpose", self._add("MatMul", shares, values), perm=[1, 0, 2])
        return self._add("Reshape", mixed, np.array([-1, width], np.int64))

    def block(self, x: str, name: str, parts: BlockNames, activation: str = "Gelu") -> str:
        """Adds a block that normalises before each half. `activation` is one of ONNX Runtime's operators."""
        gains = [self._weights[f"{name}.{each}"] for each in parts.scales] if parts.scales else [1.0, 1.0]
        y = self.normalise(x, f"{name}.{parts.first_norm}")
        y = self.attention(*((y, f"{name}.{each}") for each in (parts.query, parts.key, parts.value)))
        x = self._add("Add", x, self.linear(y, f"{name}.{parts.mix}", gains[0]))
        y = self.linear(self.normalise(x, f"{name}.{parts.second_norm}"), f"{name}.{parts.widen}")
        y = self._add(activation, y, domain=RUNTIME_OPS)
        return self._add("Add", x, self.linear(y, f"{name}.{parts.narrow}", gains[1]))
