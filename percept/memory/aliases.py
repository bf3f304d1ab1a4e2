"""Aliases are other names for an entity. A read or a write under any of them finds the same facts."""

from __future__ import annotations

from percept.common.errors import InputError
from percept.common.limits import LONGEST_NAME, MAX_ALIASES, checked
from percept.memory.facts import key_of
from percept.memory.memory import Memory


def add_alias(memory: Memory, alias: str, entity: str, actor: str) -> str:
    """Adds an alias, or moves it if it is in use. Returns the entity's name, as `entity` may be an alias."""
    alias, entity = checked("alias", alias, LONGEST_NAME), checked("entity", entity, LONGEST_NAME)
    with memory.writing() as db:
        for (own,) in memory.rows("SELECT entity FROM aliases WHERE key = ?", key_of(entity)):
            entity = own
        key, entity_key = key_of(alias), key_of(entity)
        if key == entity_key:
            raise InputError(f"'{alias}' is the entity's own name")
        db.execute(
            "UPDATE aliases SET entity = ?, entity_key = ? WHERE entity_key = ?", (entity, entity_key, key)
        )
        row = key, alias, entity, entity_key, actor, memory.clock()
        db.execute("INSERT OR REPLACE INTO aliases VALUES (?, ?, ?, ?, ?, ?)", row)
        if memory.rows("SELECT count(*) FROM aliases")[0][0] > MAX_ALIASES:
            hint = "Remove one with: percept memory alias NAME --remove"
            raise InputError(f"the memory has {MAX_ALIASES:,} aliases, which is its limit", hint=hint)
    return entity


def remove_alias(memory: Memory, alias: str) -> None:
    with memory.writing() as db:
        if not db.execute("DELETE FROM aliases WHERE key = ?", (key_of(alias),)).rowcount:
            raise InputError(f"there is no alias '{alias}'", hint="List them with: percept memory alias")


def aliases(memory: Memory) -> dict[str, list[str]]:
    """Returns the aliases of each entity that has any."""
    found: dict[str, list[str]] = {}
    for entity, alias in memory.rows("SELECT entity, alias FROM aliases ORDER BY entity_key, key"):
        found.setdefault(entity, []).append(alias)
    return found
