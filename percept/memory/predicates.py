"""The predicates that facts may have: built-in ones, and new ones, which are on trial until promoted."""

from __future__ import annotations

import re
from enum import StrEnum
from functools import lru_cache

from msgspec import Struct

from percept.common.errors import InputError, suggest
from percept.memory.memory import Memory

DAY = 86400.0
TRIAL = "x/"
"""The prefix of a predicate that is on trial."""
MAX_PREDICATES = 1000
LONGEST_NAME = 64


class PredicateKind(StrEnum):
    """How the values of one subject under one predicate relate to each other."""

    ONE = "one"
    """A subject has one value at a time, so two values compete."""
    MANY = "many"
    EVENT = "event"
    """Something that happened. It stays true, and happening again is another fact."""


class Predicate(Struct, frozen=True):
    """A predicate's name, and how its facts compete and fade."""

    name: str
    kind: PredicateKind = PredicateKind.ONE
    half_life: float | None = 90 * DAY
    """The seconds in which confidence halves. With None, it never fades."""
    uses: int = 0


BUILT_IN = {
    predicate.name: predicate
    for predicate in (
        Predicate("at", PredicateKind.ONE, 2 * DAY),
        Predicate("state", PredicateKind.ONE, DAY),
        Predicate("owner", PredicateKind.ONE, 730 * DAY),
        Predicate("label", PredicateKind.ONE, None),
        Predicate("is", PredicateKind.MANY, 730 * DAY),
        Predicate("has", PredicateKind.MANY, 180 * DAY),
        Predicate("note", PredicateKind.MANY, 90 * DAY),
        Predicate("rule", PredicateKind.ONE, None),
        Predicate("rejects", PredicateKind.MANY, None),
        Predicate("lesson", PredicateKind.MANY, 365 * DAY),
        Predicate("concern", PredicateKind.MANY, None),
        Predicate("visited", PredicateKind.EVENT, None),
        Predicate("left", PredicateKind.EVENT, None),
        Predicate("set_off", PredicateKind.EVENT, None),
        Predicate("digest", PredicateKind.EVENT, None),
        Predicate("witness", PredicateKind.EVENT, None),
    )
}


@lru_cache(256)
def normalise_predicate(typed: str) -> str:
    """Returns a predicate's stored spelling: `Parked in` and `parked-in` are `parked_in`."""
    text = typed.strip().casefold()
    name = re.sub(r"[\s\-]+", "_", text.removeprefix(TRIAL))
    if not re.fullmatch(rf"\w[\w/.:']{{0,{LONGEST_NAME - 1}}}", name):
        hint = f"Use up to {LONGEST_NAME} letters, digits and underscores, as in parked_in"
        raise InputError(f"'{typed[:100]}' can't be a predicate", hint=hint)
    return TRIAL + name if text.startswith(TRIAL) else name


def use_predicate(memory: Memory, typed: str) -> Predicate:
    """Returns the predicate under which a claim is stored, and counts the use. Call it in a transaction."""
    name = normalise_predicate(typed)
    if name in BUILT_IN:
        return BUILT_IN[name]
    trial = TRIAL + name.removeprefix(TRIAL)
    rows = memory.db.execute(
        "UPDATE predicates SET uses = uses + 1"
        " WHERE name = coalesce((SELECT name FROM predicates WHERE name = ?), ?)"
        " RETURNING name, kind, half_life, uses, renamed_to",
        (name, trial),
    ).fetchall()
    for stored, kind, half_life, uses, renamed_to in rows:
        if renamed_to:
            raise InputError(f"'{stored}' was promoted to '{renamed_to}'", hint=f"Write '{renamed_to}'")
        return Predicate(stored, PredicateKind(kind), half_life, uses)
    if memory.rows("SELECT count(*) FROM predicates")[0][0] >= MAX_PREDICATES:
        hint = "Use one of those that 'percept memory predicates' lists"
        raise InputError(f"the memory has {MAX_PREDICATES:,} predicates, which is its limit", hint=hint)
    new = Predicate(trial, uses=1)
    memory.db.execute("INSERT INTO predicates VALUES (?, ?, ?, 1, NULL)", (trial, new.kind, new.half_life))
    return new


def vocabulary(memory: Memory) -> dict[str, Predicate]:
    """Returns all predicates that can be written, by name. The uses of built-in ones are not counted."""
    rows = memory.rows("SELECT name, kind, half_life, uses FROM predicates WHERE renamed_to IS NULL")
    return BUILT_IN | {
        name: Predicate(name, PredicateKind(kind), fade, uses) for name, kind, fade, uses in rows
    }


def promote(
    memory: Memory,
    typed: str,
    to: str | None = None,
    kind: PredicateKind | None = None,
    half_life: float | None = None,
) -> tuple[Predicate, int]:
    """Renames a trial predicate in every fact, past ones too. Returns it, and the number of facts.

    Promoting it to a name that exists merges it into that one.
    """
    old = TRIAL + normalise_predicate(typed).removeprefix(TRIAL)
    name = normalise_predicate(to or old.removeprefix(TRIAL))
    if name.startswith(TRIAL):
        raise InputError(f"a promoted predicate has no '{TRIAL}' in front", hint=f"Write '{name[2:]}'")
    with memory.writing() as db:
        known = vocabulary(memory)
        if old not in known:
            trials = [each for each in known if each.startswith(TRIAL)]
            raise InputError(f"there is no trial predicate '{old}'", hint=suggest(old, trials))
        trial = known[old]
        new = known.get(name) or Predicate(name, kind or trial.kind, half_life or trial.half_life)
        if name in known and (kind or half_life):
            raise InputError(f"'{name}' exists already, and keeps its own kind and half-life")
        if name not in BUILT_IN:
            new = Predicate(name, new.kind, new.half_life, new.uses + trial.uses)
            row = name, new.kind, new.half_life, new.uses
            db.execute("INSERT OR REPLACE INTO predicates VALUES (?, ?, ?, ?, NULL)", row)
        db.execute("UPDATE predicates SET renamed_to = ? WHERE name = ?", (name, old))
        return new, db.execute("UPDATE facts SET predicate = ? WHERE predicate = ?", (name, old)).rowcount
