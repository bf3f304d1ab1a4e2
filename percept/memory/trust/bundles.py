"""A bundle is a claim with its evidence. It can raise an incident when belief in the claim changes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from percept.common.errors import InputError, suggest
from percept.common.ids import derive_id
from percept.common.limits import LONGEST_NAME, checked
from percept.common.times import rfc3339
from percept.core.gate import Answer, Verdict
from percept.core.incidents import Incident
from percept.core.plan import BELIEF_CHANGED
from percept.memory.citations import CitedItem, handles_in, look_up
from percept.memory.facts import Fact, FactLink, FactStatus
from percept.memory.memory import Memory, json_text
from percept.memory.trust.confidence import Trust
from percept.store.history import History

MAX_BUNDLES = 500
MAX_EVIDENCE = 64
MAX_UNANNOUNCED = 1000
"""While this many incidents wait to be announced, no bundle is evaluated, so that none is dropped."""
_ROUNDING = 1e-9


class Bundle(Struct, frozen=True):
    """A row of the table `bundles`."""

    name: str
    fact: str
    created: float
    floor: float | None
    """It raises an incident when the claim's worth falls below this."""
    moves: float | None
    """It raises an incident when the claim's worth is this far from `baseline`."""
    baseline: float
    below: bool
    """The floor has tripped, and the worth has not recovered since."""
    trips: int


class BundleReport(Struct, frozen=True):
    """A bundle with its claim, and the present status of each piece of its evidence."""

    bundle: Bundle
    fact: Fact
    effective: float
    evidence: list[tuple[FactLink, CitedItem]]

    def to_json(self) -> dict[str, Any]:
        bundle = self.bundle
        evidence = [
            {"ref": each.ref, "role": role, "status": each.status, "detail": each.detail}
            for role, each in self.evidence
        ]
        document = {"name": bundle.name, "fact": self.fact.to_json(), "effective": round(self.effective, 4)}
        watch = {"floor": bundle.floor, "moves": bundle.moves, "below": bool(bundle.below)}
        return document | watch | {"trips": bundle.trips, "evidence": evidence}


def put(
    memory: Memory,
    name: str,
    fact_id: str | None = None,
    *,
    supports: Sequence[str] = (),
    challenges: Sequence[str] = (),
    floor: float | None = None,
    moves: float | None = None,
) -> None:
    """Makes a bundle, or add to one. Its watch starts from what the claim is worth with this evidence."""
    name = checked("bundle's name", name, LONGEST_NAME)
    for what, value in ("floor", floor), ("move", moves):
        if value is not None and not 0 < value <= 1:
            raise InputError(f"a {what} lies above 0 and up to 1, and {value:g} does not")
    if both := sorted({ref.strip() for ref in supports} & {ref.strip() for ref in challenges}):
        raise InputError(f"{both[0]} can't both support and challenge the claim")
    with memory.writing() as db:
        old = _get(memory, name) if fact_id is None else _get_or_create(memory, name, memory.get(fact_id))
        for role, refs in (FactLink.SUPPORTS, supports), (FactLink.CHALLENGES, challenges):
            for ref in refs:
                _add(memory, old, role, ref.strip())
        worth = _worth(Trust(memory), memory.get(old.fact))
        if floor not in (None, old.floor):
            row = floor, _is_below(worth, floor), name
            db.execute("UPDATE bundles SET floor = ?, below = ? WHERE name = ?", row)
        if moves not in (None, old.moves):
            db.execute("UPDATE bundles SET moves = ?, baseline = ? WHERE name = ?", (moves, worth, name))


def remove(memory: Memory, name: str) -> None:
    """Deletes a bundle and its watch. Its claim and its evidence stay."""
    with memory.writing() as db:
        db.execute("DELETE FROM bundles WHERE name = ?", (_get(memory, name).name,))


def show(memory: Memory, name: str | None = None) -> list[BundleReport]:
    """Returns the report of the named bundle, or of all."""
    trust, reports = Trust(memory), []
    for bundle in _select(memory, "1") if name is None else [_get(memory, name)]:
        fact = memory.get(bundle.fact)
        reports.append(BundleReport(bundle, fact, trust.effective(fact), _evidence(memory, bundle)))
    return reports


def pending_trips(memory: Memory) -> list[Incident]:
    """Evaluates the watches, and returns an incident for each one that has newly tripped, oldest first."""
    # The write lock is taken only where something changed, and the change is worked out again under it.
    if any(_changes(memory)):
        with memory.writing() as db:
            for bundle, incident in list(_changes(memory)):
                row = bundle.baseline, bundle.below, bundle.trips, bundle.name
                db.execute("UPDATE bundles SET baseline = ?, below = ?, trips = ? WHERE name = ?", row)
                if incident:
                    trip = incident.id, incident.epoch, json_text(incident)
                    db.execute("INSERT OR IGNORE INTO unannounced_trips VALUES (?, ?, ?)", trip)
    rows = memory.rows("SELECT incident FROM unannounced_trips ORDER BY at, id")
    return [msgspec.json.decode(body, type=Incident) for (body,) in rows]


def mark_announced(memory: Memory, incident_ids: Iterable[str]) -> None:
    """Takes these incidents off the pending list, once they are stored and queued for delivery."""
    if ids := [(name,) for name in incident_ids]:
        with memory.writing() as db:
            db.executemany("DELETE FROM unannounced_trips WHERE id = ?", ids)


def _changes(memory: Memory) -> Iterator[tuple[Bundle, Incident | None]]:
    """Yields each bundle whose watch has a new state, with an incident if it tripped."""
    trust, room = Trust(memory), "(SELECT count(*) FROM unannounced_trips) < ?"
    for bundle in _select(memory, f"coalesce(floor, moves) IS NOT NULL AND {room}", MAX_UNANNOUNCED):
        if (fact := memory.find(bundle.fact)) is None:
            continue
        worth = _worth(trust, fact)
        below, edges = _is_below(worth, bundle.floor), []
        if below and not bundle.below:
            edges.append(f"fell to {worth:.2f}, below its floor of {bundle.floor:g}")
        if bundle.moves and abs(worth - bundle.baseline) >= bundle.moves - _ROUNDING:
            way = "rose" if worth > bundle.baseline else "fell"
            edges.append(f"{way} from {bundle.baseline:.2f} to {worth:.2f}")
        if edges:
            after = msgspec.structs.replace(bundle, baseline=worth, below=below, trips=bundle.trips + 1)
            yield after, _incident(memory, after, fact, edges[0], trust.now)
        elif below != bundle.below:
            yield msgspec.structs.replace(bundle, below=below), None


def _worth(trust: Trust, fact: Fact) -> float:
    """Returns how far the claim is believed to hold now, which is 0 if it was superseded or has ended."""
    return trust.effective(fact) if fact.status is FactStatus.STANDING else 0.0


def _is_below(worth: float, floor: float | None) -> bool:
    return floor is not None and worth < floor - _ROUNDING


def _incident(memory: Memory, bundle: Bundle, fact: Fact, change: str, now: float) -> Incident:
    """Builds the `belief_changed` incident for a bundle's latest trip."""
    why = "" if fact.status is FactStatus.STANDING else f": it is {fact.status}"
    reason = f"{bundle.name}: belief in '{fact.statement[:LONGEST_NAME]}' {change}{why}"
    handles = [handle for _, item in _evidence(memory, bundle) for handle in item.handles]
    with History(memory.state) as history:
        origins = [each.origin for each in history.cameras() if each.live and each.camera == fact.camera]
    edge = BELIEF_CHANGED, bundle.name, bundle.fact, bundle.created, bundle.trips
    return Incident(
        id=derive_id("inc", *edge),
        camera=fact.camera or "memory",
        goal=BELIEF_CHANGED,
        subject=fact.subject,
        label=None,
        t=round(now - origins[0], 3) if origins else 0.0,
        at=rfc3339(now),
        box=None,
        episode=derive_id("ep", *edge),
        verdict=Verdict(Answer.YES, 1.0, reason),
        evidence=tuple(dict.fromkeys([*handles, *handles_in(fact.citations)]))[:MAX_EVIDENCE],
        headline=reason,
    )


def _select(memory: Memory, test: str, *values: object) -> list[Bundle]:
    return [Bundle(*row) for row in memory.rows(f"SELECT * FROM bundles WHERE {test} ORDER BY name", *values)]


def _get(memory: Memory, name: str) -> Bundle:
    for bundle in _select(memory, "name = ?", checked("bundle's name", name, LONGEST_NAME)):
        return bundle
    near = suggest(name, [bundle.name for bundle in _select(memory, "1")])
    raise InputError(f"there is no bundle '{name}'", hint=near or "Give a fact's id to make it")


def _get_or_create(memory: Memory, name: str, fact: Fact) -> Bundle:
    row = name, fact.id, memory.clock()
    memory.db.execute("INSERT OR IGNORE INTO bundles VALUES (?, ?, ?, NULL, NULL, 0, 0, 0)", row)
    if memory.rows("SELECT count(*) FROM bundles")[0][0] > MAX_BUNDLES:
        raise InputError(f"the memory has {MAX_BUNDLES} bundles, which is its limit", hint="Remove one")
    if (bundle := _get(memory, name)).fact != fact.id:
        raise InputError(f"the bundle '{name}' is about {bundle.fact}", hint="Remove it, or use another name")
    return bundle


def _add(memory: Memory, bundle: Bundle, role: FactLink, ref: str) -> None:
    if ref == bundle.fact:
        raise InputError("a claim is no evidence for or against itself")
    if ref.startswith("fact_"):
        memory.get(ref)
    memory.db.execute(
        "INSERT INTO bundle_evidence VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET role = excluded.role, weight = max(weight, excluded.weight)",
        (bundle.name, ref, role, look_up(memory, ref).weight),
    )
    if memory.rows("SELECT count(*) FROM bundle_evidence WHERE bundle = ?", bundle.name)[0][0] > MAX_EVIDENCE:
        raise InputError(f"a bundle holds at most {MAX_EVIDENCE} pieces of evidence")


def _evidence(memory: Memory, bundle: Bundle) -> list[tuple[FactLink, CitedItem]]:
    query = "SELECT role, ref FROM bundle_evidence WHERE bundle = ? ORDER BY role DESC, ref"
    return [(FactLink(role), look_up(memory, ref)) for role, ref in memory.rows(query, bundle.name)]
