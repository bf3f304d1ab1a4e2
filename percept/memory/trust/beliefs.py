"""The worklist of `percept memory beliefs`: conflicts, stale and doubtful facts, and what to do next."""

from __future__ import annotations

import heapq
import shlex
from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from msgspec import Struct, to_builtins

from percept.common.times import rfc3339
from percept.memory.conflicts import Conflict, PairRelation, open_conflicts
from percept.memory.facts import Fact
from percept.memory.memory import Memory, json_text
from percept.memory.predicates import DAY, TRIAL, PredicateKind
from percept.memory.trust.calibration import ActorScore, calibration
from percept.memory.trust.confidence import INFLUENCED_FACTS, FactorKind, Trust, days

LISTED = 20
MOST_RANKED_CONFLICTS = 5000
FADED = 0.5
LOW_TRUST = 0.5
DISUSED, COMMITMENT_DISUSED = 90 * DAY, 365 * DAY
PROMOTABLE_USES = 10
_ACTIONS_OF_A_KIND = 3
_PAGE = 2000


class ConflictSeverity(StrEnum):
    """How urgently a conflict needs a person."""

    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class FactProblem(StrEnum):
    """Why a standing fact needs a review."""

    CONFLICT = "conflict"
    LOW_TRUST = "low_trust"
    FADED = "faded"
    DISUSED = "disused"


_URGENCY = {
    FactProblem.CONFLICT: 4.0,
    FactProblem.LOW_TRUST: 1.0,
    FactProblem.FADED: 1.0,
    FactProblem.DISUSED: 0.25,
}


class ProblemFact(Struct, frozen=True):
    """A fact that needs a review, with its problems. The field names are those of the JSON."""

    id: str
    troubles: tuple[FactProblem, ...]
    effective: float
    priority: float


class ReviewTarget(Struct, frozen=True):
    """A fact on the worklist, with its problems in words."""

    fact: Fact
    found: ProblemFact
    reason: str

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = to_builtins(self.found)
        return self.fact.to_json() | document | {"reason": self.reason}


class RankedConflict(Struct, frozen=True):
    """An open conflict, with its severity and the effective confidence of both facts."""

    conflict: Conflict
    severity: ConflictSeverity
    effective: tuple[float, float]

    def to_json(self) -> dict[str, Any]:
        conflict = self.conflict
        return {
            "id": conflict.id,
            "severity": self.severity,
            "raised": rfc3339(conflict.raised),
            "first": conflict.first.to_json() | {"effective": round(self.effective[0], 4)},
            "second": conflict.second.to_json() | {"effective": round(self.effective[1], 4)},
            "ruling": to_builtins(conflict.ruling),
        }


class NextAction(Struct, frozen=True):
    """A command to copy, and the case in which to run it."""

    command: str
    reason: str


class Beliefs(Struct, frozen=True):
    """The worklist. Each of its lists has the worst first."""

    conflicts: list[RankedConflict]
    stale: list[ReviewTarget]
    low_trust: list[ReviewTarget]
    calibration: list[ActorScore]
    targets: list[ReviewTarget]
    next_actions: list[NextAction]
    totals: dict[str, int]
    """How long each list would be without its limit."""

    def to_json(self) -> dict[str, Any]:
        lists = {name: [each.to_json() for each in getattr(self, name)] for name in self.totals}
        return lists | {"next_actions": to_builtins(self.next_actions), "totals": self.totals}


def beliefs(memory: Memory, *, limit: int = LISTED) -> Beliefs:
    """Builds the worklist, with at most `limit` items in each list."""
    trust = Trust(memory)
    found = problem_facts(memory, trust)
    stale = [each for each in found if {FactProblem.FADED, FactProblem.DISUSED} & set(each.troubles)]
    low = sorted(
        (each for each in found if FactProblem.LOW_TRUST in each.troubles), key=lambda t: t.effective
    )
    scores = sorted(calibration(memory), key=lambda score: (score.checked.discount, -score.overall.claims))
    conflicts = heapq.nsmallest(
        limit, _ranked_conflicts(memory, trust), key=lambda d: list(ConflictSeverity).index(d.severity)
    )

    def listed(some: list[ProblemFact]) -> list[ReviewTarget]:
        facts = ((memory.find(each.id), each) for each in some[:limit])
        return [ReviewTarget(fact, each, _reason(fact, each, trust)) for fact, each in facts if fact]

    totals = {"conflicts": count_conflicts(memory), "stale": len(stale), "low_trust": len(low)}
    totals |= {"calibration": len(scores), "targets": len(found)}
    doubted = listed([each for each in found if FactProblem.CONFLICT not in each.troubles])
    actions = [
        NextAction(shlex.join(["percept", "memory", verb, *_arguments(memory, words)]), reason)
        for (verb, *words), reason in _actions(conflicts, doubted, trust)
    ]
    return Beliefs(conflicts, listed(stale), listed(low), scores[:limit], listed(found), actions, totals)


def count_conflicts(memory: Memory) -> int:
    return int(memory.rows("SELECT count(*) FROM conflicts WHERE settled IS NULL")[0][0])


def problem_facts(memory: Memory, trust: Trust) -> list[ProblemFact]:
    """Returns every standing fact that needs a review, the most urgent first."""
    pairs = memory.rows("SELECT first, second FROM conflicts WHERE settled IS NULL")
    disputed = {name for pair in pairs for name in pair}
    bundled = {name for (name,) in memory.rows("SELECT fact FROM bundles")}
    events = {name for name, predicate in trust.predicates.items() if predicate.kind is PredicateKind.EVENT}
    found = []
    for fact in _examinable(memory, events):
        effective, fading, lasts = trust.effective(fact), trust.fading(fact), fact.predicate not in events
        tests = (
            fact.id in disputed,
            effective < LOW_TRUST * fading,
            # A rule says what should be, so no new look could settle it for longer than a half-life.
            lasts and fading < FADED and not fact.from_rule,
            lasts and trust.now - fact.used > (COMMITMENT_DISUSED if fact.committed_by else DISUSED),
        )
        if any(tests):
            troubles = tuple(problem for problem, holds in zip(FactProblem, tests, strict=True) if holds)
            importance = 2 if fact.committed_by or fact.id in bundled else 1
            priority = importance * (2 - effective) * sum(_URGENCY[problem] for problem in troubles)
            found.append(ProblemFact(fact.id, troubles, round(effective, 4), round(priority, 3)))
    return sorted(found, key=lambda each: (-each.priority, each.id))


def _examinable(memory: Memory, events: set[str]) -> Iterator[Fact]:
    """Yields the standing facts that a person could check.

    An event that a camera saw can't be checked again, so it is left out unless something supports or opposes
    it.
    """
    sighting = "source = 'camera' AND predicate IN (SELECT value FROM json_each(?1))"
    standing, names = "WHERE status = 'standing' AND source != 'derived'", json_text(sorted(events))
    yield from memory.select(f"{standing} AND {sighting} AND id IN ({INFLUENCED_FACTS})", names)
    wanted = [seq for (seq,) in memory.rows(f"SELECT seq FROM facts {standing} AND NOT ({sighting})", names)]
    for start in range(0, len(wanted), _PAGE):
        page = json_text(wanted[start : start + _PAGE])
        yield from memory.select("WHERE seq IN (SELECT value FROM json_each(?))", page)


def _ranked_conflicts(memory: Memory, trust: Trust) -> Iterator[RankedConflict]:
    for conflict in open_conflicts(memory, limit=MOST_RANKED_CONFLICTS):
        effective = trust.effective(conflict.first), trust.effective(conflict.second)
        ruled = conflict.ruling.relation if conflict.ruling else None
        if conflict.first.committed_by or conflict.second.committed_by or ruled is PairRelation.CONTRADICTS:
            severity = ConflictSeverity.HIGH
        else:
            severity = ConflictSeverity.LOW if ruled or min(effective) < 0.3 else ConflictSeverity.MEDIUM
        yield RankedConflict(conflict, severity, effective)


def _reason(fact: Fact, found: ProblemFact, trust: Trust) -> str:
    """Says in words what a fact's problems are."""
    factors = {factor.name: factor for factor in trust.explain(fact).factors}
    weakest = min((f for f in factors.values() if f.name is not FactorKind.FADING), key=lambda f: f.value)
    why = {
        FactorKind.CLAIMED: f"claimed at only {fact.confidence:g}",
        FactorKind.ACTOR: weakest.reason,
    }.get(weakest.name, f"opposed by {weakest.reason}")
    words = {
        FactProblem.CONFLICT: "in an open conflict",
        FactProblem.LOW_TRUST: why,
        FactProblem.FADED: factors[FactorKind.FADING].reason,
        FactProblem.DISUSED: f"unused for {days(trust.now - fact.used)}",
    }
    return "; ".join(words[problem] for problem in found.troubles)


def _actions(
    conflicts: list[RankedConflict], doubted: list[ReviewTarget], trust: Trust
) -> Iterator[tuple[list[str], str]]:
    """Yields the words of each suggested command, with the case in which to run it."""
    for conflict in (ranked.conflict for ranked in conflicts[:_ACTIONS_OF_A_KIND]):
        for fact in conflict.first, conflict.second:
            yield ["resolve", conflict.id, "--keep", fact.id], f"if only '{fact.statement}' is right"
        yield ["resolve", conflict.id, "--both"], "if both are right"
    if sum(ranked.conflict.ruling is None for ranked in conflicts) > 1:
        yield ["judge"], "to have the open conflicts classed"
    for fact in (target.fact for target in doubted[:_ACTIONS_OF_A_KIND]):
        options = [] if fact.committed_by else ["--observed"]
        options += [f"--camera={fact.camera}"] if fact.camera else []
        claim = ["--", fact.subject, fact.predicate, fact.object]
        if fact.until is None:
            yield (
                ["assert", "--cite", "checked again", "--also", *options, *claim],
                f"if '{fact.statement}' holds",
            )
        yield ["retract", fact.id], f"if '{fact.statement}' does not hold"
    trials = [p for p in trust.predicates.values() if p.name.startswith(TRIAL) and p.uses >= PROMOTABLE_USES]
    for predicate in heapq.nlargest(_ACTIONS_OF_A_KIND, trials, key=lambda each: each.uses):
        yield ["promote", predicate.name], f"it has been used {predicate.uses:,} times"


def _arguments(memory: Memory, words: list[str]) -> list[str]:
    """Adds `--state` to the arguments where the command would not find this memory without it."""
    state = [] if memory.state == memory.state.at(None) else ["--state", str(memory.state.folder)]
    return [*state, *words] if "--" in words else [*words, *state]
