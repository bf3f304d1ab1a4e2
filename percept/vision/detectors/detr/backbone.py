"""Builds DETR's ResNet, with batch norm and the input's normalisation folded into the convolutions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from percept.vision.detectors.detr.preprocessing import MEAN, STD, TILE_BYTES
from percept.vision.networks.graph_builder import (
    RUNTIME_OPS,
    Array,
    GraphBuilder,
    Weights,
    count_layers,
    quantise,
)

_PREFIX = "model.backbone.conv_encoder.model."
_POOLING = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}

Ranges = Mapping[str, tuple[float, float]]
"""The least and the most that each named activation is expected to be."""


@dataclass(frozen=True, slots=True)
class ConvLayer:
    name: str
    weight: Array
    bias: Array
    stride: int
    padding: int
    rectified: bool


class FloatOps:
    """Adds the backbone's operations to a graph, in fp32."""

    def __init__(self, graph: GraphBuilder) -> None:
        self.graph = graph
        self.activations: dict[str, str] = {}
        """The tensor of each activation that `IntegerOps` needs a range for."""

    def from_bytes(self, picture: str) -> str:
        return self.graph.add("Cast", picture, to=TensorProto.FLOAT)

    def convolve(self, x: str, layer: ConvLayer) -> str:
        shape = {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4}
        y = self.graph.add("Conv", x, layer.weight, layer.bias, **shape)
        self.activations[layer.name] = self.graph.add("Relu", y) if layer.rectified else y
        return self.activations[layer.name]

    def pool(self, x: str) -> str:
        return self.graph.add("MaxPool", x, **_POOLING)

    def add_shortcut(self, x: str, shortcut: str, name: str) -> str:
        self.activations[name] = self.graph.add("Relu", self.graph.add("Add", x, shortcut))
        return self.activations[name]

    def to_floats(self, x: str) -> str:
        return x


class IntegerOps:
    """Adds the same operations on bytes. A range that starts at 0 does the work of a ReLU."""

    def __init__(self, graph: GraphBuilder, ranges: Ranges, bits: int) -> None:
        self.graph, self._ranges, self._bits = graph, ranges, bits
        self._quantisation: dict[str, tuple[np.float32, np.uint8]] = {}

    def from_bytes(self, picture: str) -> str:
        self._quantisation[picture] = np.float32(1), np.uint8(0)
        return picture

    def convolve(self, x: str, layer: ConvLayer) -> str:
        weight, scales = quantise(layer.weight, self._bits)
        scale, zero = self._quantisation[x]
        bias = (
            np.rint(layer.bias.astype(np.float64) / (scales * scale)).clip(-(2**30), 2**30).astype(np.int32)
        )
        quantisation = self._quantisation_of(layer.name)
        shape = {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4}
        zeros = np.zeros(len(scales), np.int8)
        y = self.graph.add("QLinearConv", x, scale, zero, weight, scales, zeros, *quantisation, bias, **shape)
        self._quantisation[y] = quantisation
        return y

    def pool(self, x: str) -> str:
        y = self.graph.add("MaxPool", x, **_POOLING)
        self._quantisation[y] = self._quantisation[x]
        return y

    def add_shortcut(self, x: str, shortcut: str, name: str) -> str:
        quantisation = self._quantisation_of(name)
        terms = (x, *self._quantisation[x], shortcut, *self._quantisation[shortcut])
        y = self.graph.add("QLinearAdd", *terms, *quantisation, domain=RUNTIME_OPS)
        self._quantisation[y] = quantisation
        return y

    def to_floats(self, x: str) -> str:
        return self.graph.add("DequantizeLinear", x, *self._quantisation[x])

    def _quantisation_of(self, name: str) -> tuple[np.float32, np.uint8]:
        least, most = self._ranges[name]
        scale = (most - least) / 255
        return np.float32(scale), np.uint8(round(-least / scale))


def backbone(ops: FloatOps | IntegerOps, weights: Weights, picture: str) -> str:
    """Turns a padded picture in tiles of BGR bytes into features at a stride of 32, channels first."""
    x = ops.from_bytes(ops.graph.add("Transpose", picture, perm=[0, 3, 1, 2]))
    x = ops.pool(ops.convolve(x, _stem(weights)))
    for stage in range(1, 5):
        for number in range(count_layers(weights, f"{_PREFIX}layer{stage}.")):
            block, stride = f"layer{stage}.{number}", 2 if stage > 1 and number == 0 else 1
            y = ops.convolve(x, _layer(weights, f"{block}.conv1", f"{block}.bn1"))
            y = ops.convolve(y, _layer(weights, f"{block}.conv2", f"{block}.bn2", stride))
            y = ops.convolve(y, _layer(weights, f"{block}.conv3", f"{block}.bn3", rectified=False))
            if number == 0:
                names = f"{block}.downsample.0", f"{block}.downsample.1"
                x = ops.convolve(x, _layer(weights, *names, stride, rectified=False))
            x = ops.add_shortcut(y, x, block)
    return ops.to_floats(x)


def _layer(weights: Weights, name: str, norm: str, stride: int = 1, rectified: bool = True) -> ConvLayer:
    gain, shift, mean, variance = (
        weights[f"{_PREFIX}{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
    )
    gain = gain / np.sqrt(variance + np.float32(1e-5))
    weight = weights[f"{_PREFIX}{name}.weight"] * gain[:, None, None, None]
    return ConvLayer(name, weight, shift - mean * gain, stride, weight.shape[-1] // 2, rectified)


def _stem(weights: Weights) -> ConvLayer:
    """Rewrites the first layer for raw BGR. The picture's border takes the place of its padding."""
    layer = _layer(weights, "conv1", "bn1")
    weight = layer.weight[:, ::-1] / STD[:, None, None]
    bias = layer.bias - (weight * MEAN[:, None, None]).sum(axis=(1, 2, 3))
    # 7x7 pixels at a stride of 2 become 4x4 tiles at a stride of 1.
    tiles = np.pad(weight, ((0, 0), (0, 0), (0, 1), (0, 1))).reshape(-1, 3, 4, 2, 4, 2)
    weight = tiles.transpose(0, 3, 5, 1, 2, 4).reshape(-1, TILE_BYTES, 4, 4)
    return ConvLayer(layer.name, weight, bias, stride=1, padding=0, rectified=True)
