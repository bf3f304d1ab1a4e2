"""Refuses a state of which any database was written by a newer Percept."""

from __future__ import annotations

from contextlib import suppress

from percept.appearance import sightings
from percept.memory import schema as memory_schema
from percept.store import schema, site
from percept.store.database import StoreError, refuse_newer
from percept.store.modes import ModeFile
from percept.store.state import State


def refuse_newer_state(state: State) -> None:
    """Raises `InputError` if one was. A database that can't be read is left to whoever uses it."""
    for path, migrations in (
        (state.database, schema.MIGRATIONS),
        (state.site, site.MIGRATIONS),
        (state.appearances, sightings.MIGRATIONS),
        (state.memory, memory_schema.MIGRATIONS),
    ):
        with suppress(StoreError):
            refuse_newer(path, migrations)
    with suppress(StoreError):
        ModeFile(state).read()
    state.read_evidence().close()
