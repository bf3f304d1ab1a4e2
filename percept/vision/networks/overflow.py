"""Finds out how many bits integer weights may have without overflowing on this CPU."""

from __future__ import annotations

import numpy as np

from percept.common.extras import require
from percept.vision.networks.model_cache import cached
from percept.vision.networks.onnx_session import OnnxSession

_TERMS = 64


def weight_bits() -> int:
    """Returns 8, or 7 on x86 without VNNI, which adds pairs of byte products in 16 bits and overflows."""
    # Keeping the probe spares later runs the import of onnx.
    probe = OnnxSession(cached("overflow-probe-v1.onnx", _probe))
    sums = probe.run({"x": np.full((_TERMS, _TERMS), 255, np.uint8)})["y"]
    return 8 if (sums == _TERMS * 255 * 127).all() else 7


def _probe() -> bytes:
    require("neural", "converting a model", "onnx")
    from percept.vision.networks.graph_builder import GraphBuilder

    graph = GraphBuilder()
    x = graph.input("x", np.uint8, [_TERMS, _TERMS])
    product = graph.add("MatMulInteger", x, np.full((_TERMS, _TERMS), 127, np.int8))
    graph.output("y", graph.add("DequantizeLinear", product, np.float32(1)))
    return graph.serialise()
