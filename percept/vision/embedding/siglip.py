"""SigLIP, which turns pictures and descriptions into vectors that can be compared with each other."""

from __future__ import annotations

import string
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from percept.common.extras import require
from percept.sources.base import Image
from percept.vision.networks.errors import DetectorError
from percept.vision.networks.hub import HubRepository, OnBytes
from percept.vision.networks.model_cache import cache_path, cached
from percept.vision.networks.onnx_session import OnnxSession
from percept.vision.networks.overflow import weight_bits

REPOSITORY = "google/siglip-base-patch16-224"
REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
WEIGHTS = "model.safetensors", "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8"
TOKENIZER = "tokenizer.json", "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920"
DOWNLOAD_MB = 815
LENGTH = 768
_SIDE, _PATCH = 224, 16
_TOKENS, _END = 64, 1
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
# Raise this with any change to the graphs, so that cached ones are built again.
_GRAPH_VERSION = 1

Vector = NDArray[np.float32]
_Half = Literal["picture", "text"]


class PictureEncoder:
    """The half of the model that reads pictures. Several threads may call it at once."""

    def __init__(self, threads: int = 1, *, exact: bool = False) -> None:
        """The first use on a machine downloads the model. An `exact` one is not quantised."""
        self._session = _open("picture", threads, exact)

    def embed(self, crop: Image) -> Vector:
        """Returns a unit vector for a BGR picture of any size. It is stretched to a square."""
        method = cv2.INTER_AREA if min(crop.shape[:2]) > _SIDE else cv2.INTER_CUBIC
        square = cv2.resize(crop, (_SIDE, _SIDE), interpolation=method)[..., ::-1].astype(np.float32)
        across = _SIDE // _PATCH
        patches = square.reshape(across, _PATCH, across, _PATCH, 3).transpose(0, 2, 4, 1, 3)
        return _unit(self._session.run({"patches": patches.reshape(across**2, -1) / 127.5 - 1})["vector"])


class TextEncoder:
    """The half of the model that reads English. Several threads may call it at once."""

    def __init__(self, threads: int = 1, *, exact: bool = False) -> None:
        """The first use on a machine downloads the model. An `exact` one is not quantised."""
        self._session = _open("text", threads, exact)
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(_fetch(TOKENIZER))).compile()

    def embed(self, text: str) -> Vector:
        """Returns a unit vector for the first 63 tokens of the text."""
        plain = text.translate(_NO_PUNCTUATION).encode(errors="ignore").decode()
        ids = self._tokenizer.encode(plain).ids[: _TOKENS - 1]
        # The model was trained on texts that are padded with the end token, and reads the last position.
        tokens = np.array(ids + [_END] * (_TOKENS - len(ids)), np.int64)
        return _unit(self._session.run({"tokens": tokens})["vector"])


def is_downloaded() -> bool:
    """Whether both halves can be loaded without the network."""
    _require()
    files = HubRepository(REPOSITORY, REVISION).cached_files()
    halves: tuple[_Half, ...] = "picture", "text"
    return TOKENIZER[0] in files and (
        WEIGHTS[0] in files or all(cache_path(_graph_name(half, weight_bits())).is_file() for half in halves)
    )


def download(on_megabytes: OnBytes) -> None:
    """Fetches the model's files ahead of their first use, and tells how far it has come."""
    _require()
    _fetch(TOKENIZER)
    _fetch(WEIGHTS, lambda done, total: on_megabytes(round(done / 1e6), round(total / 1e6)))


def _require() -> None:
    require("neural", "matching words and pictures", "huggingface_hub", "onnxruntime", "tokenizers")


def _graph_name(half: _Half, bits: int | None) -> str:
    return f"siglip-{half}-{WEIGHTS[1][:12]}-{f'int{bits}' if bits else 'fp32'}-v{_GRAPH_VERSION}.onnx"


def _open(half: _Half, threads: int, exact: bool) -> OnnxSession:
    _require()
    bits = None if exact else weight_bits()
    return OnnxSession(cached(_graph_name(half, bits), lambda: _converted(half, bits)), threads=threads)


def _converted(half: _Half, bits: int | None) -> bytes:
    require("neural", "converting SigLIP", "onnx", "safetensors")
    from percept.vision.embedding.siglip_graphs import picture_graph, text_graph

    return (picture_graph if half == "picture" else text_graph)(_fetch(WEIGHTS), bits)


def _fetch(file: tuple[str, str], on_bytes: OnBytes | None = None) -> Path:
    try:
        return HubRepository(REPOSITORY, REVISION).fetch(*file, on_bytes)
    except DetectorError as error:
        hint = f"Check the network, and that HF_HOME has room for {DOWNLOAD_MB} MB. Then try again"
        raise DetectorError(error.message, hint=hint) from None


def _unit(rows: NDArray[Any]) -> Vector:
    vector: Vector = rows[0] / np.linalg.norm(rows[0])
    return vector
