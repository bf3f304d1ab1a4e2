"""The commands `percept memory beliefs`, `calibration` and `explain`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.memory.shared import opened
from percept.cli.options import JsonOption, LimitOption, StateOption
from percept.cli.output import note, say, say_json, say_table
from percept.common.errors import InputError, suggest
from percept.common.units import counted

if TYPE_CHECKING:
    from percept.memory.trust.calibration import ActorScore, ScoredClaim


def calibration(
    actor: Annotated[str | None, typer.Argument(help="Only this actor, camera, goal or judge.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show the claims behind each score.")] = False,
    limit: LimitOption = 20,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score how well each actor's confidence matched the outcome."""
    from msgspec import to_builtins

    from percept.memory.trust import calibration as scoring

    with opened(state) as memory:
        scores = scoring.calibration(memory)
        if actor is not None:
            scores = _of_actor(scores, actor)
        parts = {score.actor: scoring.scored_claims(memory, score.actor) for score in scores if explain}
    if as_json:
        rows = [score.to_json() for score in scores]
        for row in rows if explain else ():
            row["explanation"] = [to_builtins(c) | {"error": c.error} for c in parts[row["actor"]][:limit]]
        say_json({"calibration": rows})
    elif scores:
        say_scores(scores)
        note("A Brier score of 0 is perfect, and 0.25 is what always saying 0.5 earns")
        for score in scores if explain else ():
            _say_parts(score, parts[score.actor], limit)
    else:
        note(f"Nobody has claimed anything in {memory.state.folder}")


def explain(
    fact: Annotated[str, typer.Argument(metavar="ID", help="A fact's id.")],
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the factors that make up a fact's effective confidence."""
    from percept.memory.trust.confidence import Trust

    with opened(state) as memory:
        found = Trust(memory).explain(memory.get(fact))
    if as_json:
        say_json(found.to_json())
        return
    say(found.fact.statement)
    rows = [(factor.name.value, f"{factor.value:.3f}", factor.reason) for factor in found.factors]
    say_table(("factor", "value", "why"), [*rows, ("effective", f"{found.effective:.3f}", "their product")])


def beliefs(limit: LimitOption = 20, state: StateOption = None, as_json: JsonOption = False) -> None:
    """List conflicts, stale and doubtful facts, and what to do next."""
    from percept.memory.trust import beliefs as worklist

    with opened(state) as memory:
        found = worklist.beliefs(memory, limit=limit or worklist.LISTED)
    if as_json:
        say_json(found.to_json())
        return
    totals = found.totals
    say(
        f"{counted(totals['conflicts'], 'open conflict')}, {counted(totals['stale'], 'stale fact')},"
        f" {totals['low_trust']:,} of low trust"
    )
    if found.conflicts:
        _heading("Conflicts", len(found.conflicts), totals["conflicts"])
    for ranked in found.conflicts:
        conflict = ranked.conflict
        say(f"{conflict.id}  {ranked.severity}")
        for fact, worth in zip((conflict.first, conflict.second), ranked.effective, strict=True):
            say(f"  {worth:.2f}  {_line(fact.statement)}  ({fact.actor}, {fact.id})")
        if ruling := conflict.ruling:
            say(f"  {ruling.judge}: {ruling.relation}, at {ruling.confidence:.2f}: {_line(ruling.reason)}")
    if found.targets:
        _heading("To check again", len(found.targets), totals["targets"])
        rows = [
            (_line(t.fact.statement), f"{t.found.effective:.2f}", t.fact.id, t.reason) for t in found.targets
        ]
        say_table(("fact", "trust", "id", "why"), rows)
    if found.calibration:
        _heading("Calibration", len(found.calibration), totals["calibration"])
        say_scores(found.calibration)
    if found.next_actions:
        say("\nNext")
    for action in found.next_actions:
        say(f"# {_line(action.reason)}\n{action.command}")


def say_scores(scores: list[ActorScore]) -> None:
    """Print the actors' calibration as a table."""
    rows = [
        (
            *(score.actor, score.overall.claims, score.overall.wrong),
            *(f"{score.overall.confidence / score.overall.claims:.2f}", f"{score.overall.brier:.3f}"),
            *(score.checked.claims, f"{score.checked.brier:.3f}" if score.checked.claims else "-"),
            f"{score.checked.discount:.2f}",
        )
        for score in scores
    ]
    say_table(
        ("actor", "claims", "wrong", "confidence", "brier", "checked", "checked brier", "discount"), rows
    )


def _of_actor(scores: list[ActorScore], typed: str) -> list[ActorScore]:
    """Return the scores of the typed actor, whose prefix may be left out: `yard` finds `camera:yard`."""
    name = typed.strip().casefold()
    found = [score for score in scores if score.actor == typed] or [
        score
        for score in scores
        if name in (score.actor.casefold(), score.actor.casefold().partition(":")[2])
    ]
    if not found:
        raise InputError(f"'{typed}' has made no claims", hint=suggest(typed, [s.actor for s in scores]))
    return found


def _say_parts(score: ActorScore, claims: list[ScoredClaim], limit: int | None) -> None:
    """Print the claims behind one actor's score."""
    total, shown = score.overall, claims[:limit]
    claimed = counted(total.claims, "claim")
    say(f"\n{score.actor}: {total.error:.4f} of squared error / {claimed} = {total.brier}")
    rows = [
        (
            f"{c.confidence:.2f}",
            c.outcome,
            f"{c.error:.4f}",
            "yes" if c.checked else "no",
            _line(c.statement),
            c.id,
        )
        for c in shown
    ]
    say_table(("confidence", "outcome", "error", "checked", "claim", "id"), rows)
    if more := total.claims - len(shown):
        rest = max(total.error - sum(claim.error for claim in shown), 0.0)
        say(f"and {rest:.4f} from {more:,} more, of which {total.claims - len(claims):,} are forgotten")


def _heading(title: str, shown: int, total: int) -> None:
    say(f"\n{title}" + (f" (the first {shown:,} of {total:,})" if shown < total else ""))


def _line(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= 100 else f"{words[:99]}…"


COMMANDS = {"beliefs": beliefs, "calibration": calibration, "explain": explain}
