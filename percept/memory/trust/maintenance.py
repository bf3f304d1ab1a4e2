"""Reports the memory's health. On request it signs the report, and raises a concern for each problem fact."""

from __future__ import annotations

from collections import Counter
from typing import Any

from msgspec import Struct

from percept.memory.facts import Claim, Fact, FactSource, FactStatus, key_of
from percept.memory.memory import Memory, close_fact
from percept.memory.trust.beliefs import FactProblem, ProblemFact, count_conflicts, problem_facts
from percept.memory.trust.calibration import calibration
from percept.memory.trust.confidence import Trust
from percept.memory.trust.witnesses import ACTOR, write_witness
from percept.memory.writes import write

MAX_CONCERNS = 2000
MOST_ACTORS = 100


class ConcernCounts(Struct, frozen=True):
    """What a pass did to the `concern` facts."""

    raised: int
    closed: int
    open: int
    over_limit: int
    """The number of problem facts that get no concern until others close."""


class MaintenanceResult(Struct, frozen=True):
    """The health report, and what was stored with it."""

    report: dict[str, Any]
    summary: str
    concerns: ConcernCounts
    """Where there is no witness, these are the changes that `derive` would make."""
    witness: Fact | None

    def to_json(self) -> dict[str, Any]:
        return self.report | {"witness": self.witness.to_json() if self.witness else None}


def maintain(memory: Memory, *, derive: bool, dry_run: bool = False) -> MaintenanceResult:
    """Builds the report, and with `derive` store its witness and concerns.

    The slow reading comes first, so that other writers wait only for the writing.
    """
    found = problem_facts(memory, Trust(memory))
    troubles = Counter(problem for each in found for problem in each.troubles)
    scores = sorted(calibration(memory), key=lambda score: -score.overall.claims)
    counts = dict(memory.rows("SELECT status, count(*) FROM facts WHERE source != 'derived' GROUP BY 1"))
    conflicts = count_conflicts(memory)
    report = {
        "facts": {status.value: counts.get(status, 0) for status in FactStatus},
        "conflicts": conflicts,
        "troubled": len(found),
        "troubles": {problem.value: troubles[problem] for problem in FactProblem},
        "actors": len(scores),
        "calibration": [score.to_json() for score in scores[:MOST_ACTORS]],
    }
    summary = (
        f"{counts.get(FactStatus.STANDING, 0):,} standing, {len(found):,} troubled, {conflicts:,} to resolve"
    )
    with memory.writing(dry_run=dry_run or not derive):
        concerns = _update_concerns(memory, found)
        report["concerns"] = {name: getattr(concerns, name) for name in concerns.__struct_fields__}
        witness = write_witness(memory, report, summary, dry_run=dry_run) if derive else None
    return MaintenanceResult(report, summary, concerns, witness)


def _update_concerns(memory: Memory, found: list[ProblemFact]) -> ConcernCounts:
    """Raise, update and close concerns, so that there is one for each problem fact.

    A concern's subject is that fact's id. Retracting a concern dismisses it while the problems stay the same.
    """
    ours = "WHERE predicate = 'concern' AND actor = ? AND status = ?"
    standing = {concern.subject: concern for concern in memory.select(ours, ACTOR, FactStatus.STANDING)}
    dismissed = set(memory.rows(f"SELECT subject, object FROM facts {ours}", ACTOR, FactStatus.RETRACTED))
    wanted = {each.id: ", ".join(each.troubles) for each in found}
    over = [concern for name, concern in standing.items() if name not in wanted]
    for concern in over:
        close_fact(memory, concern.id, FactStatus.ENDED)
    for name, concern in standing.items():
        if (words := wanted.get(name, concern.object)) != concern.object:
            row = words, key_of(words), memory.clock(), concern.id
            memory.db.execute("UPDATE facts SET object = ?, object_key = ?, affirmed = ? WHERE id = ?", row)
    new = [pair for pair in wanted.items() if pair[0] not in standing and pair not in dismissed]
    kept = len(standing) - len(over)
    raised = new[: max(MAX_CONCERNS - kept, 0)]
    for name, words in raised:
        write(memory, Claim(name, "concern", words, ACTOR, FactSource.DERIVED, citations=(name,)))
    return ConcernCounts(len(raised), len(over), kept + len(raised), len(new) - len(raised))
