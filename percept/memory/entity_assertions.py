"""Turns what people say of an entity, such as `car-3 is ours`, into assertions for the watch.

Only a person's commitment becomes an assertion, so an agent's claim can't silence an alarm.
"""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from percept.appearance.marked import MarkedByCamera
from percept.appearance.series import sighting_numbers
from percept.appearance.sightings import reading
from percept.common.errors import InputError
from percept.core.entities.recognition import parse_look
from percept.core.inputs import Assertion
from percept.memory.facts import Claim, Fact, FactStatus, key_of
from percept.memory.memory import Memory
from percept.memory.predicates import BUILT_IN, TRIAL
from percept.store.history import History

MAX_ASSERTIONS = 5000
"""How many of the newest assertions a watch is given when it starts. Its checkpoint holds older ones."""
_NO_ATTRIBUTES = BUILT_IN.keys() - {"is", "owner", "label", "state", "has"}

AssertionsByRun = dict[tuple[str, str], tuple[Assertion, ...]]
"""Assertions by camera and run."""
WHOLE_SITE = "", ""
"""In place of a camera and a run, for the appearances of the site's gallery."""


class EntityAssertions(Struct, frozen=True):
    """What people have said of entities: at any time, and since the watch began."""

    all_time: AssertionsByRun = {}
    since_start: AssertionsByRun = {}
    marked: MarkedByCamera = {}
    """The things that are marked as false alarms."""

    def of(self, camera: str, run: str, *, resumed: bool) -> tuple[Assertion, ...]:
        """Returns a run's assertions. A recording starts afresh, and of its own gets those made meanwhile."""
        own = (self.all_time if resumed else self.since_start).get((camera, run), ())
        return *self.all_time.get(WHOLE_SITE, ()), *own


def bind_to_entity(memory: Memory, claim: Claim) -> Claim:
    """Binds a claim about a symbol such as `car-3` or `look-2` to the site, or to a camera and run."""
    symbol = memory.keys_of(claim.subject)[0]
    if parse_look(symbol):
        with reading(memory.state) as sightings:
            if sightings.numbered(sighting_numbers(sightings, [symbol]).values()):
                return replace(claim, camera=None, details=claim.details | {"symbol": symbol})
    with History(memory.state) as history:
        runs = history.stays.runs_with(symbol)
    if claim.camera:
        runs = {camera: run for camera, run in runs.items() if camera.casefold() == claim.camera.casefold()}
    if len(runs) > 1:
        raise InputError(
            f"several cameras have a {symbol}: {', '.join(sorted(runs))}", hint="Name one with --camera"
        )
    for camera, run in runs.items():
        return replace(claim, camera=camera, details=claim.details | {"run": run, "symbol": symbol})
    return claim


def assertion_of(fact: Fact) -> Assertion | None:
    """Returns the assertion that a fact stands for, if any.

    `car-3 is ours` sets the attribute `ours`, and `car-3 owner sam` sets `owner` to `sam`.
    """
    symbol, floor = fact.details.get("symbol"), fact.details.get("floor")
    if not (symbol and fact.committed_by) or fact.predicate in _NO_ATTRIBUTES:
        return None
    name, value = fact.predicate.removeprefix(TRIAL), fact.object
    if name == "is":
        name, value = key_of(value), "yes"
    return Assertion(0.0, symbol, name, value if fact.status is FactStatus.STANDING else None, floor)


def claimed_names(memory: Memory) -> list[str]:
    """Returns every symbol about which a person has ever asserted something."""
    query = "SELECT DISTINCT details ->> 'symbol' FROM facts WHERE committed_by IS NOT NULL"
    return [name for (name,) in memory.rows(query) if isinstance(name, str)]


def stored_assertions(memory: Memory, changed_since: float = 0.0) -> AssertionsByRun:
    """Returns the latest assertion on each attribute.

    Withdrawn ones are included, without a value, for a watch that was down when they were withdrawn.
    """
    facts = memory.select(
        "INDEXED BY commitments WHERE committed_by IS NOT NULL AND json_extract(details, '$.symbol') NOTNULL"
        " AND max(affirmed, recorded, coalesce(closed, 0)) >= ?"
        " ORDER BY status = 'standing' DESC, recorded DESC LIMIT ?",
        *(changed_since, MAX_ASSERTIONS),
    )
    latest: dict[tuple[str, str], dict[tuple[str, str], Assertion]] = {}
    for fact in facts:
        if assertion := assertion_of(fact):
            run = latest.setdefault(
                (fact.camera, fact.details.get("run", "")) if fact.camera else WHOLE_SITE, {}
            )
            run.setdefault((assertion.subject, assertion.attribute), assertion)
    return {run: tuple(assertion.values()) for run, assertion in latest.items()}
