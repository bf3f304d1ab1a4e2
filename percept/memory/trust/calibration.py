"""How well each actor's confidence matched what turned out: Brier scores, from claims and marks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from percept.core.plan import BELIEF_CHANGED
from percept.memory.marks import Mark, Marks
from percept.memory.memory import Memory

PRIOR = 5.0
"""The sound claims that everyone is credited with, so that one slip does not ruin an actor."""
LEAST_DISCOUNT = 0.25

_SUMS = "count(*), sum(wrong), sum(confidence), sum((confidence + wrong - 1) * (confidence + wrong - 1))"
_LOOKED_AT = (
    "id IN (SELECT target FROM ties WHERE kind = 'contradicts'"
    " UNION ALL SELECT fact FROM reviewed UNION ALL SELECT fact FROM endorsements)"
)


class ClaimTotals(Struct, frozen=True):
    claims: int = 0
    wrong: int = 0
    confidence: float = 0.0
    """Summed, as is the squared `error`."""
    error: float = 0.0

    def __add__(self, other: ClaimTotals) -> ClaimTotals:
        return ClaimTotals(
            *(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True))
        )

    @property
    def brier(self) -> float | None:
        return round(self.error / self.claims, 3) if self.claims else None

    @property
    def discount(self) -> float:
        """The claims that held, over those that its own confidence promised would."""
        return min(max((self.claims - self.wrong + PRIOR) / (self.confidence + PRIOR), LEAST_DISCOUNT), 1.0)

    def to_json(self) -> dict[str, Any]:
        mean = round(self.confidence / self.claims, 3) if self.claims else None
        return {
            "claims": self.claims,
            "contradicted": self.wrong,
            "mean_confidence": mean,
            "brier": self.brier,
        }


class ActorScore(Struct, frozen=True):
    actor: str
    overall: ClaimTotals
    checked: ClaimTotals
    marked: ClaimTotals
    """Part of `checked`, as that is part of `overall`."""

    def to_json(self) -> dict[str, Any]:
        return {
            "actor": self.actor,
            **self.overall.to_json(),
            "checked": self.checked.to_json(),
            "marks": {"useful": self.marked.claims - self.marked.wrong, "false_alarm": self.marked.wrong},
            "discount": round(self.checked.discount, 3),
        }


class ScoredClaim(Struct, frozen=True):
    """One claim's part in a score."""

    id: str
    statement: str
    confidence: float
    outcome: int
    checked: bool

    @property
    def error(self) -> float:
        return (self.confidence - self.outcome) ** 2


def calibration(memory: Memory, *, checked_only: bool = False) -> list[ActorScore]:
    """By name. `checked_only` leaves out the unreviewed, and so reads few facts however many there are."""
    overall, checked, marked = (defaultdict[str, ClaimTotals](ClaimTotals) for _ in range(3))
    marks = Marks(memory.state)
    own, wanted = (f"checked AND {_LOOKED_AT}", "checked") if checked_only else ("1", "1")
    rows = memory.rows(
        f"SELECT actor, incident, checked, {_SUMS} FROM own_claims WHERE {own} GROUP BY 1, 2, 3"
        f" UNION ALL SELECT actor, '', checked, {_SUMS} FROM echoed_claims WHERE {wanted} GROUP BY 1, 3"
        f" UNION ALL SELECT * FROM forgotten_claims WHERE {wanted}"
    )
    incidents = [row[1] for row in rows if row[1]]
    replaced = marks.of(incidents) if incidents else {}
    for actor, incident, was_checked, *sums in rows:
        if incident not in replaced:
            for tallies in (overall, checked) if was_checked else (overall,):
                tallies[actor] += ClaimTotals(*sums)
    for actor, outcome, confidence, count in _marked(marks):
        tally = ClaimTotals(
            count, count * (1 - outcome), count * confidence, count * (confidence - outcome) ** 2
        )
        for tallies in overall, checked, marked:
            tallies[actor] += tally
    return [ActorScore(actor, overall[actor], checked[actor], marked[actor]) for actor in sorted(overall)]


def scored_claims(memory: Memory, actor: str) -> list[ScoredClaim]:
    """What an actor's score is made of, the costliest first. Forgotten claims are not among them."""
    marks = Marks(memory.state)
    rows = memory.rows(
        "SELECT id, subject || ' ' || predicate || ' ' || object, claim.confidence, wrong, checked, incident"
        " FROM (SELECT * FROM own_claims WHERE actor = ?1"
        " UNION ALL SELECT * FROM echoed_claims WHERE actor = ?1) AS claim JOIN facts USING (id)",
        actor,
    )
    replaced = marks.of(row[-1] for row in rows if row[-1])
    found = [
        ScoredClaim(name, statement, confidence, 1 - wrong, bool(checked))
        for name, statement, confidence, wrong, checked, incident in rows
        if incident not in replaced
    ]
    for name, camera, goal, judge, mark, confidence in marks.claims():
        if actor in _answerable(camera, goal, judge):
            words = f"{goal} on {camera}, marked {mark.replace('_', ' ')}"
            found.append(ScoredClaim(name, words, confidence, int(mark == Mark.USEFUL), True))
    return sorted(found, key=lambda claim: (-claim.error, claim.id))


def _marked(marks: Marks) -> Iterator[tuple[str, int, float, int]]:
    for camera, goal, judge, mark, confidence, count in marks.tallies():
        for actor in _answerable(camera, goal, judge):
            yield actor, int(mark == Mark.USEFUL), confidence, count


def _answerable(camera: str, goal: str, judge: str | None) -> list[str]:
    if goal == BELIEF_CHANGED:
        return []
    return [f"camera:{camera}", f"goal:{goal}", *([judge] if judge else [])]
