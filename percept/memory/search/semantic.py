"""Search by meaning. A fact gets its vector in the first such search after it was written."""

from __future__ import annotations

import heapq
import logging
import re
from collections.abc import Iterator
from hashlib import sha256

import numpy as np

from percept.memory.facts import Fact
from percept.memory.memory import FactFilter, Memory
from percept.memory.predicates import TRIAL
from percept.memory.search.encoder import encoder
from percept.store.database import StoreError

LEAST_LIKENESS = 0.25
"""The cosine below which a fact is taken to be about something else."""
MOST_ENCODED = 5000
"""New wordings in one search. The next search takes the rest."""
BATCH = 1000
_STORED = "<f2"
_NUMBER = re.compile(r"(?<=[^\W\d])-\d+$")
_log = logging.getLogger(__name__)


def by_meaning(memory: Memory, text: str, within: FactFilter, limit: int) -> list[tuple[Fact, float]]:
    """Each with the cosine between its wording and the text."""
    wanted = encoder().encode(text)
    if not text.strip():
        return []
    try:
        _encode_new(memory)
    except StoreError as error:
        _log.warning("the newest facts are searched by words alone: %s", error.message)
    tests, found = within.tests(), list[tuple[Fact, float]]()
    for likeness, vector in _nearest(memory, wanted, within, limit):
        facts = memory.select(
            f"JOIN fact_vectors USING (seq) WHERE {' AND '.join(['vector = ?', *tests])}"
            " ORDER BY status != 'standing', since DESC LIMIT ?",
            *(vector, *tests.values(), limit),
        )
        found += [(fact, min(likeness, 1.0)) for fact in facts]
        if len(found) >= 2 * limit:
            break
    return found


def wording(subject: str, predicate: str, value: str, note: str) -> str:
    """A symbol's number means nothing, and without it most of what cameras see is worded alike."""
    words = _NUMBER.sub("", subject), predicate.removeprefix(TRIAL), _NUMBER.sub("", value)
    text = " ".join(words).replace("_", " ")
    return text if note in text else f"{text}. {note}"


def _nearest(memory: Memory, wanted: np.ndarray, within: FactFilter, limit: int) -> list[tuple[float, int]]:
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
            yield from (pair for pair in zip(cosines.tolist(), ids, strict=True) if pair[0] >= LEAST_LIKENESS)
            after = ids[-1]

    return heapq.nlargest(2 * limit, alike())


def _encode_new(memory: Memory) -> None:
    """Newest first, and outside any transaction, so that a watch never waits for the model."""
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
