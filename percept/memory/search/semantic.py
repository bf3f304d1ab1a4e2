"""Searches by meaning, with sentence vectors from all-MiniLM-L6-v2 on ONNX Runtime.

A fact gets its vector in the first such search after it was written.
"""

from __future__ import annotations

import heapq
import logging
import re
from collections.abc import Iterator
from functools import cache
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from percept.common.errors import PerceptError
from percept.common.extras import require
from percept.memory.facts import Fact
from percept.memory.memory import FactFilter, Memory
from percept.memory.predicates import TRIAL
from percept.store.database import StoreError
from percept.vision.networks.errors import DetectorError
from percept.vision.networks.hub import HubRepository
from percept.vision.networks.onnx_session import OnnxSession

REPOSITORY, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
GRAPH = "onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"
TOKENIZER = "tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"
LEAST_SIMILARITY = 0.25
"""The cosine below which a fact is taken to be about something else."""
MOST_ENCODED = 5000
"""The most new wordings that one search encodes. The next search takes the rest."""
BATCH = 1000
_STORED = "<f2"
_NUMBER = re.compile(r"(?<=[^\W\d])-\d+$")
_log = logging.getLogger(__name__)


class SentenceEncoder:
    """The loaded model and its tokenizer. Several threads may call it at once."""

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
        """Returns a vector of length 1 for the text's first 128 tokens."""
        tokens = self._tokenizer.encode(text.encode(errors="replace").decode())  # type: ignore[union-attr]
        ids = np.array([tokens.ids[: sum(tokens.attention_mask)]], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: NDArray[np.float32] = self._session.run(feed)["last_hidden_state"][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


@cache
def encoder() -> SentenceEncoder:
    """Returns the process's one encoder. The first call on a machine downloads the model."""
    return SentenceEncoder()


def by_meaning(memory: Memory, text: str, within: FactFilter, limit: int) -> list[tuple[Fact, float]]:
    """Returns the facts nearest to the text, each with the cosine between its wording and the text."""
    wanted = encoder().encode(text)
    if not text.strip():
        return []
    try:
        _encode_new(memory)
    except StoreError as error:
        _log.warning("the newest facts are searched by words alone: %s", error.message)
    tests, found = within.tests(), list[tuple[Fact, float]]()
    for similarity, vector in _nearest(memory, wanted, within, limit):
        facts = memory.select(
            f"JOIN fact_vectors USING (seq) WHERE {' AND '.join(['vector = ?', *tests])}"
            " ORDER BY status != 'standing', since DESC LIMIT ?",
            *(vector, *tests.values(), limit),
        )
        found += [(fact, min(similarity, 1.0)) for fact in facts]
        if len(found) >= 2 * limit:
            break
    return found


def wording(subject: str, predicate: str, value: str, note: str) -> str:
    """Returns the text that is encoded for a fact.

    A symbol's number means nothing, and without it most of what cameras see shares a wording and a vector.
    """
    words = _NUMBER.sub("", subject), predicate.removeprefix(TRIAL), _NUMBER.sub("", value)
    text = " ".join(words).replace("_", " ")
    return text if note in text else f"{text}. {note}"


def _nearest(memory: Memory, wanted: np.ndarray, within: FactFilter, limit: int) -> list[tuple[float, int]]:
    """Returns the cosine and id of the nearest vectors that a fact within the filter has."""
    tests = within.tests()
    passes = " AND ".join(["fact_vectors.vector = vectors.id", *tests])

    def alike() -> Iterator[tuple[float, int]]:
        after = 0
        while rows := memory.rows(
            "SELECT id, vector FROM vectors WHERE id > ? AND EXISTS"
            f" (SELECT 1 FROM fact_vectors CROSS JOIN facts USING (seq) WHERE {passes}) ORDER BY id LIMIT ?",
            *(after, *tests.values(), BATCH),
        ):
            ids, vectors = zip(*rows, strict=True)
            cosines = np.frombuffer(b"".join(vectors), _STORED).reshape(len(ids), -1) @ wanted
            yield from (
                pair for pair in zip(cosines.tolist(), ids, strict=True) if pair[0] >= LEAST_SIMILARITY
            )
            after = ids[-1]

    return heapq.nlargest(2 * limit, alike())


def _encode_new(memory: Memory) -> None:
    """Encodes the facts that have no vector, newest first.

    The model runs outside any transaction, so that a watch never waits for it.
    """
    before, encoded = 2**62, 0
    while rows := memory.rows(
        "SELECT seq, id, subject, predicate, object, note FROM facts WHERE seq < ?"
        " AND NOT EXISTS (SELECT 1 FROM fact_vectors WHERE seq = facts.seq) ORDER BY seq DESC LIMIT ?",
        *(before, BATCH),
    ):
        if encoded >= MOST_ENCODED:
            _log.warning("older facts have no vector yet, and are searched by words alone: search again")
            return
        texts = {row[1]: wording(*row[2:]) for row in rows}
        digests = {text: sha256(text.encode()).hexdigest() for text in set(texts.values())}
        new = [
            (digest, encoder().encode(text).astype(_STORED).tobytes())
            for text, digest in digests.items()
            if not memory.rows("SELECT 1 FROM vectors WHERE digest = ?", digest)
        ]
        with memory.writing() as db:
            db.executemany("INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?)", new)
            db.executemany(
                "INSERT OR IGNORE INTO fact_vectors"
                " SELECT seq, vectors.id FROM facts, vectors WHERE facts.id = ? AND digest = ?",
                [(name, digests[text]) for name, text in texts.items()],
            )
            # A fact may have been forgotten meanwhile.
            db.executemany(
                "DELETE FROM vectors WHERE digest = ?"
                " AND NOT EXISTS (SELECT 1 FROM fact_vectors WHERE vector = vectors.id)",
                [(digest,) for digest, _ in new],
            )
        before, encoded = rows[-1][0], encoded + len(new)
