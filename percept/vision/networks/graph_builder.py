"""Writes ONNX graphs node by node, and rounds weights to integers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[Any]
Weights = Mapping[str, Array]
Operand = str | Array | np.generic

RUNTIME_OPS = "com.microsoft"


class GraphBuilder:
    def __init__(self) -> None:
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_OPS, 1)]
        self._model = helper.make_model(helper.make_graph([], "percept", [], []), opset_imports=opsets)
        self._model.ir_version = 8
        self._graph = self._model.graph

    def input(self, name: str, dtype: type[np.generic], shape: list[int | str]) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, value: str) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def add(self, op: str, *operands: Operand, **attributes: Any) -> str:
        """Appends a node, whose array operands become constants, and names its result."""
        result = f"{op}{len(self._graph.node)}"
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        node: NodeProto = helper.make_node(op, names, [result], result, **attributes)
        self._graph.node.append(node)
        return result

    def constant(self, value: Array | np.generic) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def serialise(self) -> bytes:
        return bytes(self._model.SerializeToString())


def quantise(weight: Array, bits: int) -> tuple[Array, Array]:
    """Returns signed integers, and a scale for each output channel, which is the first axis."""
    rows = weight.reshape(len(weight), -1)
    scales = (np.maximum(np.abs(rows).max(axis=1), 1e-6) / (2 ** (bits - 1) - 1)).astype(np.float32)
    return np.rint(rows / scales[:, None]).astype(np.int8).reshape(weight.shape), scales


def count_layers(weights: Weights, prefix: str) -> int:
    """Counts the numbered layers under the prefix."""
    return len({name.removeprefix(prefix).partition(".")[0] for name in weights if name.startswith(prefix)})
