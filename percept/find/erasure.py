"""Removes vectors from the index once their incident or evidence is gone, or their subject is forgotten."""

from __future__ import annotations

import logging
from collections.abc import Collection
from typing import TYPE_CHECKING

from evidence import EvidenceError, EvidenceReader
from percept.common.errors import InputError, PerceptError
from percept.common.files import write_atomically
from percept.find.index import Space, VectorIndex, delete_index, index_path, is_index_damage, open_index
from percept.store.database import StoreError
from percept.store.numbered import NumberedHistory
from percept.store.state import State

if TYPE_CHECKING:
    from pathlib import Path

log = logging.getLogger(__name__)

_AT_ONCE = 2000
"""Entries in one transaction, which searches wait for."""


def drop_lost(state: State) -> None:
    """Brings the index in line with the incidents and evidence that are left. It makes no index."""
    if not index_path(state).exists():
        return
    with NumberedHistory(state) as history, state.read_evidence() as evidence:
        try:
            with open_index(state) as index:
                for space in Space:
                    after: int | None = 0
                    while after is not None:
                        with index.writing():
                            after = _drop_some(state, index, space, after, history, evidence)
        except (StoreError, InputError) as error:
            # Single vectors can't be taken out of an index that is damaged, or has a newer format.
            if error.file != index_path(state) or (
                isinstance(error, StoreError) and not is_index_damage(state, error)
            ):
                raise
            log.warning("%s can't be read, and is deleted. The next search makes it again", error.file)
            delete_index(state)


def forget_subjects(state: State, names: Collection[str]) -> int:
    """Takes the incidents of these entities or appearances out of all searches, and returns how many.

    Their pictures may stay, so they are listed apart from the index, which could be made again.
    """
    wanted, before = {name.casefold() for name in names}, forgotten_incidents(state)
    kept, added = set(), set()
    with NumberedHistory(state) as history:
        for incident in history.incidents():
            if incident.id in before:
                kept.add(incident.id)
            elif wanted & {name.casefold() for name in (incident.subject, incident.appearance) if name}:
                added.add(incident.id)
    if added:
        state.search.mkdir(mode=0o700, exist_ok=True)
        write_atomically(
            _forgotten_path(state), "".join(f"{each}\n" for each in sorted(kept | added)).encode()
        )
    drop_lost(state)
    return len(added)


def forgotten_incidents(state: State) -> frozenset[str]:
    try:
        return frozenset(_forgotten_path(state).read_bytes().decode(errors="replace").split())
    except FileNotFoundError:
        return frozenset()


def searchable(state: State, evidence: EvidenceReader, needs: dict[str, str]) -> set[str]:
    """Returns those incidents that may have a vector. `needs` gives the handles of each one's id."""
    try:
        stored = evidence.stored([handle for handles in needs.values() for handle in handles.split()])
    except EvidenceError as error:
        raise PerceptError(str(error)) from None
    whole = {name for name, handles in needs.items() if stored.issuperset(handles.split())}
    return whole - forgotten_incidents(state)


def _forgotten_path(state: State) -> Path:
    return state.search / "forgotten.txt"


def _drop_some(
    state: State,
    index: VectorIndex,
    space: Space,
    after: int,
    history: NumberedHistory,
    evidence: EvidenceReader,
) -> int | None:
    """Checks the next entries, and returns the last one's `seq` if there may be more."""
    entries = index.entries_after(space, after, _AT_ONCE)
    ids = history.ids_of([entry.seq for entry in entries])
    allowed = searchable(state, evidence, {entry.id: entry.needs for entry in entries})
    stale, lost = [], []
    for entry in entries:
        # Watching a recording again brings its evicted pictures back.
        if ids.get(entry.seq) != entry.id or (entry.block is None and entry.id in allowed):
            stale.append(entry)
        elif entry.block is not None and entry.id not in allowed:
            lost.append(entry)
    index.remove_vectors(space, lost)
    index.remove_entries(space, stale)
    return entries[-1].seq if len(entries) == _AT_ONCE else None
