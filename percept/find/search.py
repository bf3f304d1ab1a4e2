"""Runs a search: it updates the index, ranks what is in it, and checks the best against the state."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from evidence import EvidenceReader, Failure
from percept.common.errors import InputError, suggest
from percept.core.incidents import Incident
from percept.find.erasure import drop_lost, forgotten_incidents, searchable
from percept.find.index import (
    IndexDamageError,
    Numbers,
    Vector,
    VectorGroup,
    VectorIndex,
    open_index,
    rebuilding,
)
from percept.find.indexing import Embedder, Indexer, compared_handle, needed_handles
from percept.find.queries import (
    DEFAULT_LIMIT,
    FindQuery,
    OnProgress,
    Scope,
    Suggestion,
    Suggestions,
    unreported,
)
from percept.store.numbered import NumberedHistory
from percept.store.state import State

_CHECKED_AT_ONCE = 1000


class _Search(Embedder, Protocol):
    """One query, in its space."""

    example: int | None
    """The `seq` of the incident that is the example, which is no match."""

    def prepare(self, index: VectorIndex, evidence: EvidenceReader) -> None:
        """Embeds the query."""

    def is_poor(self, incident: Incident, score: float) -> bool:
        """Returns whether unrelated pictures often score as much."""

    def scores(self, index: VectorIndex, group: VectorGroup) -> Iterator[tuple[Numbers, Vector]]:
        """Yields incidents of the group with their scores."""


def find(
    state: State, query: FindQuery, *, wait: float = math.inf, on_progress: OnProgress = unreported
) -> Suggestions:
    """Returns the best matches. It first indexes what the index lacks, for up to `wait` seconds."""
    until = time.monotonic() + wait

    def job() -> Suggestions:
        with _opened(state, query, on_progress) as opened:
            if opened is None:
                return Suggestions()
            indexer, search, scope = opened
            indexer.update(_indexed_for(query, scope), on_progress, lambda: time.monotonic() >= until)
            if indexer.index.groups(search.space):
                search.prepare(indexer.index, indexer.evidence)
            return _ranked(indexer, search, scope, query.limit)

    return rebuilding(state, job)


def likely_matches(
    state: State,
    description: str,
    among: Collection[str],
    *,
    limit: int = DEFAULT_LIMIT,
    wait: float = math.inf,
) -> Suggestions:
    """Returns those of the incidents, given by id, that fit the description better than poorly.

    Only these incidents are indexed. An empty result is no proof of absence, and a match is no fact. The
    first use downloads the model, unless `siglip.is_downloaded()`.
    """
    found = find(state, FindQuery(description, scope=Scope(among=among), limit=limit), wait=wait)
    return replace(found, matches=tuple(match for match in found.matches if not match.poor))


def update_index(state: State, query: FindQuery, on_progress: OnProgress, stop: Callable[[], bool]) -> None:
    """Does the slow part of the search, so that `find` then has nothing to wait for."""

    def job() -> None:
        with _opened(state, query, on_progress) as opened:
            if opened is not None:
                indexer, search, scope = opened
                # A description comes first, so that matches can be shown while the pictures are indexed.
                if query.like is None:
                    search.prepare(indexer.index, indexer.evidence)
                indexer.update(_indexed_for(query, scope), on_progress, stop)

    rebuilding(state, job)


@contextmanager
def _opened(
    state: State, query: FindQuery, on_progress: OnProgress
) -> Iterator[tuple[Indexer, _Search, Scope] | None]:
    """Checks the query. It yields None, and makes no index, for a state without incidents."""
    if (query.description is None) == (query.like is None):
        raise InputError("give either a description, or an incident or image that it should look like")
    if query.limit < 1:
        raise InputError("the limit must be 1 or more")
    with NumberedHistory(state) as history, state.read_evidence() as evidence:
        search = _search_for(state, query, history, evidence, on_progress)
        scope = replace(query.scope, camera=_camera_named(query.scope.camera, history))
        if not history.newest()[1][1]:
            drop_lost(state)
            yield None
            return
        with open_index(state) as index:
            indexer = Indexer(state, history, evidence, index, search)
            indexer.check()
            yield indexer, search, scope


def _search_for(
    state: State,
    query: FindQuery,
    history: NumberedHistory,
    evidence: EvidenceReader,
    on_progress: OnProgress,
) -> _Search:
    if query.like is None:
        from percept.find.descriptions import DescriptionSearch

        return DescriptionSearch(state, query.description or "", on_progress)
    from percept.find.looks import LikeImage, LikeIncident

    like = query.like
    if not isinstance(like, str):
        from percept.find.examples import read_example

        return LikeImage(state, read_example(like), on_progress)
    for seq, incident in history.numbered(history.numbers(among=[like])).items():
        if incident.id in forgotten_incidents(state):
            raise InputError(f"the subject of {like} was forgotten on request")
        for handle in needed_handles(incident).split():
            if isinstance(found := evidence.get(handle), Failure):
                raise InputError(f"{like} has no picture to compare ({found.failure}: {found.detail})")
        return LikeIncident(state, incident, seq, on_progress)
    raise InputError(f"there is no incident '{like}'", hint="'percept incidents --json' lists them")


def example_named(text: str) -> str | Path:
    """Tells an incident's id from the path of an image."""
    name = text.strip().casefold()
    is_id = name.startswith("inc_") and name.isascii() and name[4:].isalnum()
    return name if is_id else Path(text).expanduser()


def _camera_named(name: str | None, history: NumberedHistory) -> str | None:
    """Refuses an unknown camera, since an empty result would suggest that it saw nothing of the kind."""
    known = [each.camera for each in history.cameras()]
    if name is None or name in known:
        return name
    known += history.incident_cameras()
    if same := [each for each in known if each.casefold() == name.casefold()]:
        return name if name in same else same[0]
    raise InputError(f"there is no camera '{name}'", hint=suggest(name, known))


def _indexed_for(query: FindQuery, scope: Scope) -> Scope:
    """Scores of looks depend on each camera's mean, so all is indexed for them, whatever the filters."""
    return scope if query.like is None else Scope()


def _ranked(indexer: Indexer, search: _Search, scope: Scope, limit: int) -> Suggestions:
    index, parts = indexer.index, [(np.zeros(0, np.int64), np.zeros(0, np.float32))]
    with index.reading():
        for group in index.groups(search.space):
            if scope.camera in (None, group.camera):
                parts += search.scores(index, group)
        without, missing = index.without_vector(search.space), indexer.missing(scope)
    seqs, scores = (np.concatenate(each) for each in zip(*parts, strict=True))
    if not np.isfinite(scores).all():
        raise IndexDamageError("a score is not a number")
    kept = seqs != search.example
    if scope != Scope(scope.camera) or (scope.camera is not None and len(without)):
        selected = indexer.selected(scope)
        kept, without = kept & np.isin(seqs, selected), without[np.isin(without, selected)]
    matches, lost = _best(indexer, search, seqs[kept], scores[kept], limit)
    if lost:
        drop_lost(indexer.state)
    return Suggestions(tuple(matches), int(kept.sum()) - lost, len(without) + lost, len(missing))


def _best(
    indexer: Indexer, search: _Search, seqs: Numbers, scores: Vector, limit: int
) -> tuple[list[Suggestion], int]:
    """Returns the best whose incident and picture are still stored, and how many better ones were not."""
    # Of equal scores, the newer incident comes first.
    order = np.argsort(-(np.rint(scores * 10_000).astype(np.int64) << 40) - seqs)
    matches: list[Suggestion] = []
    lost, size = 0, min(limit, _CHECKED_AT_ONCE)
    while len(order) and len(matches) < limit:
        some, order, size = order[:size], order[size:], _CHECKED_AT_ONCE
        numbers = seqs[some].tolist()
        entries = {entry.seq: entry for entry in indexer.index.entries(search.space, numbers)}
        allowed = searchable(indexer.state, indexer.evidence, {e.id: e.needs for e in entries.values()})
        incidents = indexer.history.numbered(numbers)
        for seq, score in zip(numbers, np.round(scores[some].astype(float), 4).tolist(), strict=True):
            incident, entry = incidents.get(seq), entries.get(seq)
            if not (incident and entry and incident.id == entry.id and incident.id in allowed):
                lost += 1
            elif len(matches) < limit:
                matches.append(
                    Suggestion(incident, score, search.is_poor(incident, score), compared_handle(incident))
                )
    return matches, lost
