"""Looks up what facts, reads and bundles cite: episodes, incidents, evidence handles and other facts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import closing, suppress

from msgspec import Struct

from evidence import Failure
from evidence.handles import episode_prefix, siblings
from percept.common.errors import InputError, PerceptError
from percept.memory.memory import Memory
from percept.store.database import explained, open_for_reading
from percept.store.history import History
from percept.store.state import State

MISSING = "missing"
UNSCORED = 0.5
"""The weight of an episode or a handle, which has no confidence of its own."""


class CitedItem(Struct, frozen=True):
    """A piece of a bundle's evidence, as it stands now."""

    ref: str
    status: str
    """A fact's own status, `available`, `missing`, or the evidence store's failure."""
    detail: str
    weight: float = 0.0
    handles: tuple[str, ...] = ()


def episodes_behind(state: State, ids: Sequence[str]) -> list[str]:
    """Returns the episodes that these episode ids, incident ids and handles belong to, each once.

    An id that can't be looked up is left out.
    """
    found = {name: name for name in ids if name.startswith("ep_")}
    if incidents := [name for name in ids if name.startswith("inc_")]:
        with suppress(PerceptError), History(state) as history:
            found |= {each.id: each.episode for each in map(history.incident, incidents) if each}
    known = set(map(episode_prefix, found.values()))
    if handles := [name for name in ids if name.startswith("ev_") and siblings(name)[0] not in known]:
        with suppress(PerceptError), state.read_evidence() as store:
            found |= {handle: store.episode_of(handle) or "" for handle in handles}
    return list(dict.fromkeys(filter(None, map(found.get, ids))))


def is_known(state: State, episode: str) -> bool:
    """Returns whether the history or the evidence store has this episode."""
    with suppress(PerceptError), state.read_evidence() as store, History(state) as history:
        return bool(store.of_episode(episode) or history.episode(episode))
    return False


def look_up(memory: Memory, ref: str) -> CitedItem:
    """Returns what an id or a handle refers to. One that is unknown has the status `missing`."""
    if not re.fullmatch(r"(fact|ep|inc|ev)_\w{1,64}", ref, re.ASCII):
        hint = "Give the id of a fact (fact_…), an episode (ep_…) or an incident (inc_…), or a handle (ev_…)"
        raise InputError(f"'{ref[:100]}' can't be evidence", hint=hint)
    finder = {"fact": _fact, "ep": _episode, "inc": _incident, "ev": _handle}[ref.partition("_")[0]]
    return finder(memory, ref) or CitedItem(ref, MISSING, "never stored here, or forgotten")


def handles_in(citations: tuple[str, ...]) -> tuple[str, ...]:
    """Returns those of the citations that are evidence handles."""
    return tuple(ref for ref in citations if re.fullmatch(r"ev_[0-9a-f]{32}", ref))


def _fact(memory: Memory, ref: str) -> CitedItem | None:
    if (fact := memory.find(ref)) is None:
        return None
    return CitedItem(ref, fact.status, fact.statement, 0.0, handles_in(fact.citations))


def _incident(memory: Memory, ref: str) -> CitedItem | None:
    with History(memory.state) as history:
        if (incident := history.incident(ref)) is None:
            return None
    words = f"{incident.goal} on {incident.camera}: {incident.verdict.reason}"
    return CitedItem(ref, "available", words, incident.verdict.confidence, incident.evidence)


def _episode(memory: Memory, ref: str) -> CitedItem | None:
    path = memory.state.database
    with explained(path), closing(open_for_reading(path)) as db:
        row = db.execute("SELECT goal, camera FROM episodes WHERE id = ?", (ref,)).fetchone()
    if row is None:
        return None
    with memory.state.read_evidence() as store:
        return CitedItem(ref, "available", " on ".join(row), UNSCORED, tuple(store.of_episode(ref).values()))


def _handle(memory: Memory, ref: str) -> CitedItem:
    with memory.state.read_evidence() as store:
        found = store.get(ref)
    if isinstance(found, Failure):
        return CitedItem(ref, found.failure, found.detail, 0.0, (ref,))
    return CitedItem(ref, "available", found.media_type, UNSCORED, (ref,))
