"""From the ids that a read returned to the episodes behind them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from evidence.handles import episode_prefix, siblings
from percept.common.errors import PerceptError
from percept.store.history import History
from percept.store.state import State


def episodes_behind(state: State, ids: Sequence[str]) -> list[str]:
    """Of episodes, incidents and handles, each once. What can't be looked up is left out."""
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
    with suppress(PerceptError), state.read_evidence() as store, History(state) as history:
        return bool(store.of_episode(episode) or history.episode(episode))
    return False
