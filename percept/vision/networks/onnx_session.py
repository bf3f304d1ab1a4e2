"""Wraps ONNX Runtime: it chooses an execution provider, loads a graph and calls it."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from percept.common.errors import InputError, suggest
from percept.common.extras import require
from percept.vision.networks.errors import DetectorError

CPU = "CPUExecutionProvider"
# TensorRT and its like compile for minutes at each new input size, so they are used only when named.
_PREFERRED = ("CUDA", "ROCM", "MIGraphX", "Dml", "OpenVINO", "CoreML")
_FATAL_ONLY = 4
_log = logging.getLogger(__name__)

Tensors = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class InputSpec:
    """An input of a graph."""

    name: str
    type: str
    shape: tuple[int | None, ...]
    """None where a size is free."""


def import_onnxruntime() -> Any:
    require("neural", "a neural detector", "onnxruntime")
    import onnxruntime  # type: ignore[import-untyped]

    return onnxruntime


def _short_name(provider: str) -> str:
    short = provider.casefold().removesuffix("executionprovider")
    return "dml" if short == "directml" else short


def choose_provider(wanted: str | None) -> str:
    installed: dict[str, str] = {
        _short_name(name): name for name in import_onnxruntime().get_available_providers()
    }
    if wanted is None or _short_name(wanted) in ("auto", "gpu"):
        best = next(
            (installed[_short_name(name)] for name in _PREFERRED if _short_name(name) in installed), CPU
        )
        if best == CPU and wanted is not None and _short_name(wanted) == "gpu":
            _log.warning("no execution provider for a GPU is installed, so the detector runs on the CPU")
        return best
    if _short_name(wanted) in installed:
        return installed[_short_name(wanted)]
    known = [_short_name(name) for name in (*import_onnxruntime().get_all_providers(), *_PREFERRED)]
    if _short_name(wanted) not in known:
        raise InputError(f"'{wanted}' is not an execution provider", hint=suggest(_short_name(wanted), known))
    _log.warning("the execution provider '%s' is not installed, so the detector runs on the CPU", wanted)
    return CPU


def _reason(error: Exception) -> str:
    first = str(error).strip().partition("\n")[0]
    return re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : (Load model from .* failed:)?", "", first).strip(" .")


class OnnxSession:
    """A loaded graph. Several threads may call it at once."""

    def __init__(self, graph: Path | bytes, provider: str = CPU, threads: int = 1) -> None:
        self._session = _load(graph, provider, threads)
        self.provider: str = self._session.get_providers()[0]
        if self.provider != provider:
            _log.warning("%s could not run the model, so the detector runs on the CPU", provider)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.outputs: list[str] = [node.name for node in self._session.get_outputs()]
        self.inputs = [
            InputSpec(
                node.name, node.type, tuple(n if isinstance(n, int) and n > 0 else None for n in node.shape)
            )
            for node in self._session.get_inputs()
        ]

    def run(self, feed: Tensors) -> Tensors:
        try:
            return dict(zip(self.outputs, self._session.run(None, feed), strict=True))
        # ONNX Runtime's errors derive straight from Exception.
        except Exception as error:
            raise DetectorError(f"the model failed: {_reason(error)}") from None


def _load(graph: Path | bytes, provider: str, threads: int) -> Any:
    options = import_onnxruntime().SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    # Calls are rare, so threads that spin while waiting for the next would cost more than the calls.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A memory pattern is a block for each input size, and crops come in many sizes.
    options.enable_mem_pattern = False
    source = str(graph) if isinstance(graph, Path) else graph
    try:
        return import_onnxruntime().InferenceSession(
            source, options, providers=list(dict.fromkeys([provider, CPU])), enable_fallback=False
        )
    except Exception as error:
        if provider != CPU:
            _log.warning("%s: %s", provider, _reason(error))
            return _load(graph, CPU, threads)
        raise InputError(
            f"can't load the model: {_reason(error)}",
            file=graph if isinstance(graph, Path) else None,
            hint="Check that it is a whole ONNX file, and download or export it again if not",
        ) from None
