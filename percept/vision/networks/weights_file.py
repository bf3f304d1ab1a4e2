"""Reads the tensors of a safetensors file one at a time, so that the whole file is never in memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from safetensors import safe_open

from percept.vision.networks.graph_builder import Array


class WeightsFile(Mapping[str, Array]):
    def __init__(self, path: Path) -> None:
        self._path = path
        with safe_open(path, "numpy") as file:
            self._names = frozenset(file.keys())

    def __getitem__(self, name: str) -> Array:
        if name not in self._names:
            raise KeyError(name)
        # The file is mapped, and what was read of it stays resident until it is closed.
        with safe_open(self._path, "numpy") as file:
            tensor: Array = file.get_tensor(name)
        return tensor

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
