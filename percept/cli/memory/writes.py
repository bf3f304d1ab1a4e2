"""The commands `percept memory assert`, `retract`, `resolve` and `observe`, which change facts."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.memory.shared import ActorOption, DryRunOption, changing
from percept.cli.options import JsonOption, StateOption, read_time
from percept.cli.output import note, say, say_json, state_flag
from percept.common.errors import InputError
from percept.common.units import counted

if TYPE_CHECKING:
    from percept.memory.facts import Fact
    from percept.memory.memory import Memory


def assert_(
    subject: Annotated[str, typer.Argument(help="Such as van, or an entity's symbol such as car-3.")],
    predicate: Annotated[str, typer.Argument(help="Such as at, is or owner. A new one gets x/ in front.")],
    value: Annotated[str, typer.Argument(metavar="OBJECT", help="Such as drive, or ours.")],
    actor: ActorOption = None,
    confidence: Annotated[
        float, typer.Option("--confidence", metavar="C", help="From 0 to 1. Uncited, it is at most 0.7.")
    ] = 0.9,
    cite: Annotated[
        list[str] | None, typer.Option("--cite", metavar="REF", help="An id, or free text. May be repeated.")
    ] = None,
    contradicts: Annotated[
        str | None, typer.Option("--contradicts", metavar="ID", help="The fact that this shows to be wrong.")
    ] = None,
    observed: Annotated[
        bool, typer.Option("--observed", help="You only saw it, so a later sighting may replace it.")
    ] = False,
    also: Annotated[bool, typer.Option("--also", help="It holds beside the subject's other values.")] = False,
    since: Annotated[str | None, typer.Option("--since", metavar="TIME", help="When it became true.")] = None,
    until: Annotated[str | None, typer.Option("--until", metavar="TIME", help="When it stopped.")] = None,
    camera: Annotated[
        str | None, typer.Option("--camera", metavar="NAME", help="Whose entity it is.")
    ] = None,
    zone: Annotated[str | None, typer.Option("--zone", metavar="NAME", help="Where it holds.")] = None,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """State a fact. Said of an entity, it reaches the running watch."""
    from msgspec.structs import asdict

    from percept.memory.entity_assertions import bind_to_entity
    from percept.memory.facts import UNCITED_CAP, Claim, FactSource, actor_or_user
    from percept.memory.writes import write
    from percept.store.history import History
    from percept.store.state import State
    from percept.store.timezone import latest_timezone

    actor = actor_or_user(actor)
    with History(State.at(state)) as history:
        cameras = history.cameras()
    is_camera, tz = (
        any(each.camera.casefold() == actor.casefold() for each in cameras),
        latest_timezone(cameras),
    )
    source = FactSource.CAMERA if is_camera else FactSource.of_actor(actor)
    claim = Claim(
        *(subject, predicate, value, actor, source, confidence, tuple(cite or ())),
        since=read_time(since, tz),
        until=read_time(until, tz),
        camera=camera,
        zone=zone,
        commitment=source is FactSource.PERSON and not observed,
        contradicts=contradicts,
        also=also,
        from_owner=True,
    )
    with changing(state, dry_run) as memory:
        written = write(memory, bind_to_entity(memory, claim))
        fact = memory.get(written.id)
        others = {name: memory.get(name) for name in written.superseded + written.conflicts_with}
        effect_on_goals = _effect_on_goals(memory, fact, state)
    if as_json:
        say_json(asdict(written))
        return
    say(f"{written.status}  {fact.statement}  {fact.id}")
    for other in others.values():
        relation = "replaces" if other.id in written.superseded else "conflicts with"
        say(f"  {relation} {other.statement} ({other.actor})  {other.id}")
    if written.conflicts_with:
        note(f"Both stand until you settle it. See: percept memory beliefs{state_flag(state)}")
    if not cite and confidence > UNCITED_CAP:
        note(f"Without --cite, its confidence is {UNCITED_CAP}")
    if effect_on_goals:
        note(effect_on_goals)


def _effect_on_goals(memory: Memory, fact: Fact, state: Path | None) -> str | None:
    """Return a note on which goals this fact silences, if it is an assertion about an entity."""
    from percept.memory.assertion_lapse import lapse_of_fact
    from percept.memory.entity_assertions import assertion_of, silenced_goals

    assertion, goals = assertion_of(fact), silenced_goals(fact, memory.state)
    if assertion is None or goals is None or assertion.attribute in ("label", "name"):
        return None
    if goals and lapse_of_fact(memory.state, fact):
        return (
            f"{assertion.subject} is no longer tracked, so this silences nothing. "
            f"To know it when it returns: percept claim INCIDENT{state_flag(state)}"
        )
    if goals:
        who = f"Camera {fact.camera}" if fact.camera else "The watch"
        return f"{who} applies this to: {', '.join(goals)}"
    whose = f" of camera {fact.camera}" if fact.camera else ""
    return f"No goal{whose} has 'unless: {assertion.attribute}', so this silences nothing"


def retract(
    fact_id: Annotated[str, typer.Argument(metavar="ID", help="A fact.")],
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take a fact back. It stays in the history, and counts against nobody."""
    from percept.memory.facts import FactStatus
    from percept.memory.memory import close_fact

    with changing(state, dry_run) as memory:
        fact = memory.get(fact_id)
        if fact.status is not FactStatus.STANDING:
            raise InputError(f"'{fact.statement}' no longer stands: it is {fact.status}")
        close_fact(memory, fact.id, FactStatus.RETRACTED)
    if as_json:
        say_json({"id": fact.id, "status": FactStatus.RETRACTED})
    else:
        say(f"retracted  {fact.statement}  {fact.id}")


def resolve(
    conflict: Annotated[str, typer.Argument(help="Its id, from: percept memory beliefs")],
    keep: Annotated[
        str | None, typer.Option("--keep", metavar="ID", help="The fact that is right. The other was wrong.")
    ] = None,
    changed: Annotated[
        bool, typer.Option("--changed", help="With --keep: the world changed, and nobody was wrong.")
    ] = False,
    both: Annotated[bool, typer.Option("--both", help="Both are true.")] = False,
    actor: ActorOption = None,
    dry_run: DryRunOption = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Settle a conflict."""
    from percept.memory.conflicts import PairRelation, open_conflicts, settle
    from percept.memory.facts import actor_or_user

    if both == bool(keep) or (both and changed):
        raise InputError("give either --keep ID or --both")
    relation = (
        PairRelation.COMPATIBLE if both else PairRelation.SUPERSEDES if changed else PairRelation.CONTRADICTS
    )
    with changing(state, dry_run) as memory:
        found = [each for each in open_conflicts(memory, only=conflict) if each.id == conflict]
        if not found:
            hint = f"List them with: percept memory beliefs{state_flag(state)}"
            raise InputError(f"there is no open conflict '{conflict}'", hint=hint)
        settle(memory, found[0], relation, actor_or_user(actor), keep)
        facts = memory.get(found[0].first.id), memory.get(found[0].second.id)
    if as_json:
        say_json({"id": conflict, "settlement": relation, "facts": {f.id: f.status for f in facts}})
        return
    for fact in facts:
        say(f"{fact.status}  {fact.statement}  {fact.id}")


def observe(dry_run: DryRunOption = False, state: StateOption = None, as_json: JsonOption = False) -> None:
    """Take in what the cameras saw. A running watch does this by itself."""
    from percept.memory import camera_facts

    with changing(state, dry_run) as memory:
        done = camera_facts.observe(memory)
    if as_json:
        say_json(done)
    else:
        say(", ".join(f"{counted(n, 'fact')} {effect}" for effect, n in done.items()) or "Nothing is new")


COMMANDS = {"assert": assert_, "retract": retract, "resolve": resolve, "observe": observe}
