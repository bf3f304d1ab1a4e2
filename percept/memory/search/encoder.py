"""Sentences as vectors, by all-MiniLM-L6-v2 on ONNX Runtime."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from percept.common.errors import PerceptError
from percept.common.extras import require
from percept.vision.detectors.hub import HubRepository
from percept.vision.detectors.model import DetectorError
from percept.vision.detectors.onnx_session import OnnxSession

REPOSITORY, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
GRAPH = "onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"
TOKENIZER = "tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"


class SentenceEncoder:
    """Several threads may call it at once."""

    def __init__(self) -> None:
        require("meaning", "search by meaning", "huggingface_hub", "onnxruntime", "tokenizers")
        from tokenizers import Tokenizer

        repository = HubRepository(REPOSITORY, REVISION)
        try:
            graph, vocabulary = repository.fetch(*GRAPH), repository.fetch(*TOKENIZER)
        except DetectorError as error:
            raise PerceptError(error.message, hint="Try again, or search by words alone") from None
        tokenizer = Tokenizer.from_file(str(vocabulary))
        # From version 1 on, a tokenizer is compiled before use.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self._session = OnnxSession(graph)

    def encode(self, text: str) -> NDArray[np.float32]:
        """Of length 1, from the first 128 tokens."""
        tokens = self._tokenizer.encode(text.encode(errors="replace").decode())  # type: ignore[union-attr]
        ids = np.array([tokens.ids[: sum(tokens.attention_mask)]], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: NDArray[np.float32] = self._session.run(feed)["last_hidden_state"][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


@cache
def encoder() -> SentenceEncoder:
    """Downloads the model, the first time on a machine."""
    return SentenceEncoder()
