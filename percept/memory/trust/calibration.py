"""Scores how well each actor's confidence matched the outcome, as Brier scores over claims and marks."""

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
"""The right claims that every actor is credited with, so that one mistake does not ruin a score."""
LEAST_DISCOUNT = 0.25

_SUMS = "count(*), sum(wrong), sum(confidence), sum((confidence + wrong - 1) * (confidence + wrong - 1))"
_CHECKED = (
    "id IN (SELECT target FROM ties WHERE kind = 'contradicts'"
    " UNION ALL SELECT fact FROM reviewed UNION ALL SELECT fact FROM endorsements)"
)


class ClaimTotals(Struct, frozen=True):
    """Sums over a set of claims, from which its Brier score and its discount follow."""

    claims: int = 0
    wrong: int = 0
    confidence: float = 0.0
    """The sum of the confidences. `error` is the sum of the squared errors."""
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
        """The number of claims that held, divided by the number that their confidence promised."""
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
    """One actor's totals: of all its claims, of the checked ones, and of its marked incidents."""

    actor: str
    overall: ClaimTotals
    checked: ClaimTotals
    marked: ClaimTotals
    """A subset of `checked`, which is a subset of `overall`."""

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
    """Returns every actor's score, by name.

    `checked_only` leaves out unreviewed claims, and so reads few facts however many there are.
    """
    overall, checked, marked = (defaultdict[str, ClaimTotals](ClaimTotals) for _ in range(3))
    marks = Marks(memory.state)
    own, wanted = (f"checked AND {_CHECKED}", "checked") if checked_only else ("1", "1")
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
    """Returns the claims behind an actor's score, the costliest first. Forgotten claims are left out."""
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
        if actor in _responsible_actors(camera, goal, judge):
            words = f"{goal} on {camera}, marked {mark.replace('_', ' ')}"
            found.append(ScoredClaim(name, words, confidence, int(mark == Mark.USEFUL), True))
    return sorted(found, key=lambda claim: (-claim.error, claim.id))


def _marked(marks: Marks) -> Iterator[tuple[str, int, float, int]]:
    for camera, goal, judge, mark, confidence, count in marks.tallies():
        for actor in _responsible_actors(camera, goal, judge):
            yield actor, int(mark == Mark.USEFUL), confidence, count


def _responsible_actors(camera: str, goal: str, judge: str | None) -> list[str]:
    """Returns the actors for whom a marked incident counts."""
    if goal == BELIEF_CHANGED:
        return []
    return [f"camera:{camera}", f"goal:{goal}", *([judge] if judge else [])]
