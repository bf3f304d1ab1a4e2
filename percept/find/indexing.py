"""Adds to the index the incidents that it lacks, newest first. It can stop at any time, and loses little."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from evidence import EvidenceReader, handle_for
from percept.capture.storage import EvidenceKind
from percept.core.incidents import Incident
from percept.find.erasure import drop_lost, searchable
from percept.find.index import IndexEntry, Numbers, Space, Vector, VectorGroup, VectorIndex
from percept.find.queries import FindProgress, FindStage, OnProgress, Scope
from percept.store.history import Filter
from percept.store.numbered import NumberedHistory
from percept.store.state import State

_SAVE_EVERY = 3.0
_READ_AT_ONCE = 256
_LOOK_AGAIN = 0.5
"""Seconds between looks at how far another process has come."""


class IncidentVector(NamedTuple):
    """What a model makes of one incident. Without a vector, its picture could not be read."""

    vector: Vector | None
    kind: str = ""
    revisit: float | None = None
    """When to make it again, if more of the subject may be seen yet."""


class Embedder(Protocol):
    """Makes the vectors of one space."""

    space: Space
    recipe: str
    """Changes whenever old vectors can't be compared with new ones."""

    def vectors(
        self, incidents: Sequence[Incident], evidence: EvidenceReader
    ) -> Iterator[IncidentVector]: ...


def compared_handle(incident: Incident) -> str:
    """Returns the handle of the subject's crop, or of the picture where the goal is about a place."""
    return handle_for(incident.episode, EvidenceKind.PICTURE if incident.box is None else EvidenceKind.CROP)


def needed_handles(incident: Incident) -> str:
    """Erasing either the picture or the crop takes an incident out of searches."""
    return " ".join(
        dict.fromkeys((handle_for(incident.episode, EvidenceKind.PICTURE), compared_handle(incident)))
    )


@dataclass(frozen=True)
class Indexer:
    """Keeps one space of the index up with a state's incidents."""

    state: State
    history: NumberedHistory
    evidence: EvidenceReader
    index: VectorIndex
    embedder: Embedder

    def check(self) -> None:
        """Drops vectors of another recipe, and those of a `watch.db` that has since been replaced."""
        self.index.use_recipe(self.embedder.space, self.embedder.recipe)
        last = self.index.last_entry(self.embedder.space)
        if last and self.history.ids_of([last.seq]).get(last.seq) != last.id:
            drop_lost(self.state)

    def selected(self, scope: Scope, after: int = 0) -> Numbers:
        wanted = Filter(scope.camera, since=scope.since, until=scope.until)
        return np.array(self.history.numbers(wanted, after, scope.among), np.int64)

    def missing(self, scope: Scope) -> Numbers:
        """Returns the incidents in the scope that have no entry, newest first."""
        space = self.embedder.space
        after = self.index.complete_to(space)
        wanted = self.selected(scope, after)
        return np.sort(wanted[~np.isin(wanted, self.index.entered_after(space, after))])[::-1]

    def update(self, scope: Scope, on_progress: OnProgress, stop: Callable[[], bool]) -> None:
        """Indexes what the scope lacks, until `stop`. If another process is at it, this waits its turn."""
        from filelock import FileLock, Timeout

        space, total = self.embedder.space, len(self.missing(scope))
        if not total and not len(self.index.due(space, time.time())):
            return
        lock = FileLock(self.state.search / f"{space}.lock")
        while not stop():
            try:
                lock.acquire(timeout=_LOOK_AGAIN)
            except Timeout:
                if not (left := len(self.missing(scope))):
                    return
                on_progress(FindProgress(FindStage.WAITING, max(total - left, 0), total))
                continue
            try:
                seqs = [*self.index.due(space, time.time()).tolist(), *self.missing(scope).tolist()]
                self.add(seqs, on_progress, stop)
                self._note_complete()
            finally:
                lock.release()
            return

    def add(self, seqs: Sequence[int], on_progress: OnProgress, stop: Callable[[], bool]) -> None:
        with self._saving() as save:
            for done, made in enumerate(self._made(iter(seqs)), 1):
                save(made)
                on_progress(FindProgress(FindStage.INDEXING, done, len(seqs)))
                if stop():
                    return

    def _made(self, seqs: Iterator[int]) -> Iterator[tuple[IndexEntry, VectorGroup, Vector | None]]:
        while some := list(islice(seqs, _READ_AT_ONCE)):
            found = self.history.numbered(some)
            needs = {incident.id: needed_handles(incident) for incident in found.values()}
            allowed = searchable(self.state, self.evidence, needs)
            vectors = self.embedder.vectors([i for i in found.values() if i.id in allowed], self.evidence)
            for seq, incident in found.items():
                made = next(vectors) if incident.id in allowed else IncidentVector(None)
                entry = IndexEntry(seq, incident.id, needs[incident.id], revisit=made.revisit)
                yield entry, VectorGroup(incident.camera, made.kind), made.vector

    @contextmanager
    def _saving(self) -> Iterator[Callable[[tuple[IndexEntry, VectorGroup, Vector | None]], None]]:
        """Yields a function that takes what was made. It is stored every few seconds, and at any end."""
        waiting: list[tuple[IndexEntry, VectorGroup, Vector | None]] = []
        saved = time.monotonic()

        def flush() -> None:
            nonlocal saved
            made, waiting[:], saved = waiting[:], [], time.monotonic()
            with self.index.writing():
                # Whoever erases takes the same lock afterwards, so no vector outlives its picture.
                allowed = searchable(self.state, self.evidence, {e.id: e.needs for e, _, _ in made})
                checked = [(e, group, vector if e.id in allowed else None) for e, group, vector in made]
                self.index.put(self.embedder.space, checked)

        def save(made: tuple[IndexEntry, VectorGroup, Vector | None]) -> None:
            waiting.append(made)
            if time.monotonic() - saved >= _SAVE_EVERY or len(waiting) >= 8 * _READ_AT_ONCE:
                flush()

        try:
            yield save
        finally:
            if waiting:
                flush()

    def _note_complete(self) -> None:
        space = self.embedder.space
        with self.index.writing():
            last, missing = self.index.last_entry(space), self.missing(Scope())
            newest = last.seq if last else 0
            self.index.set_complete_to(space, min(newest, int(missing[-1]) - 1) if len(missing) else newest)
