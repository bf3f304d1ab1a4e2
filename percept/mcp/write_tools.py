"""The tools that write to the memory. Agents are shown each tool's docstring, and its name and arguments."""

import re
from collections.abc import Sequence
from contextlib import closing
from typing import Annotated, Literal

import msgspec
from pydantic import Field

from evidence import Failure, FailureKind
from percept.common.errors import InputError
from percept.common.limits import LONGEST_NAME, MAX_CITATIONS, checked
from percept.mcp.shared import (
    MOST_RESULTS,
    Entity,
    Name,
    Result,
    Since,
    Text,
    Until,
    compact_fact,
    period,
    within_budget,
)
from percept.memory.facts import Claim, FactSource
from percept.memory.memory import Memory
from percept.memory.predicates import normalise_predicate
from percept.memory.search.outcomes import WorkOutcome, record_outcome
from percept.memory.trust.confidence import Trust
from percept.memory.writes import write
from percept.store.history import History
from percept.store.state import State

RESERVED = frozenset({"rule", "rejects", "lesson", "concern", "set_off", "digest", "witness"})
"""Agents may not use these predicates, since readers take them to come from a person or from Percept."""
CLOCK_SLACK = 60.0
_ID = re.compile(r"\b(?:ep|inc|ev|fact)_\w+", re.I)


class WriteTools:
    """Each public method is one tool, and writes as the agent's own actor."""

    def __init__(self, state: State, actor: str) -> None:
        name = checked("actor", actor.strip().removeprefix("agent:"), LONGEST_NAME - len("agent:"))
        if ":" in name:
            raise InputError(f"an agent can't write as '{actor}'", hint="Give a plain name, such as claude")
        self._state, self._actor = state, f"agent:{name}"

    def assert_(
        self,
        subject: Entity,
        predicate: Annotated[Name, Field(description="Prefer at, state, owner, is, has, label or note.")],
        object: Annotated[Text, Field(description="The value, such as 'shed'.")],
        confidence: Annotated[float, Field(ge=0, le=1, description="You are scored on it.")] = 0.7,
        citations: Annotated[
            tuple[Text, ...],
            Field(max_length=MAX_CITATIONS, description="Ids from results, or the words that it rests on."),
        ] = (),
        since: Since = None,
        until: Until = None,
        camera: Annotated[Name | None, Field(description="The camera that named the subject.")] = None,
        contradicts: Annotated[Name | None, Field(description="The id of a fact that was wrong.")] = None,
        dry_run: Annotated[bool, Field(description="Say what would happen, and store nothing.")] = False,
    ) -> Result:
        """Stores a claim as your own, with a confidence of at most 0.8, or 0.7 if it cites nothing. The
        status is created, reinforced, superseded or flagged. Flagged means that it disagrees with the facts
        in `conflicts_with`: show both sides to a person. It never replaces a person's word."""
        if normalise_predicate(predicate).removeprefix("x/") in RESERVED:
            raise InputError(f"an agent can't write '{predicate}' facts", hint="Use the predicate note")
        with Memory(self._state) as memory:
            start, end = period(memory, since, until)
            claim = Claim(
                *(subject, predicate, object, self._actor, FactSource.AGENT, confidence, citations),
                since=start,
                until=end,
                camera=camera,
                contradicts=contradicts,
            )
            if start is not None and start > memory.clock() + CLOCK_SLACK:
                raise InputError(f"since ({since}) is in the future", hint="Store a plan as a note")
            _must_exist(memory, citations)
            with memory.writing(dry_run=dry_run):
                written = write(memory, claim)
                trust = Trust(memory)
                rivals = [compact_fact(trust, memory.get(name)) for name in written.conflicts_with]
        fields = {"actor": self._actor, "conflicts_with": rivals, "dry_run": dry_run}
        return dict(msgspec.to_builtins(written)) | fields

    def outcome(
        self,
        outcome: Literal["accepted", "rejected"],
        note: Annotated[Text | None, Field(description="If rejected: what was wrong.")] = None,
    ) -> Result:
        """Records whether the user accepted the work that rested on the last hour's reads. Accepted keeps
        those facts from being forgotten, and raises no confidence. Rejected starts a lesson."""
        with Memory(self._state) as memory:
            recorded = record_outcome(memory, WorkOutcome(outcome), self._actor, note or "")
            trust = Trust(memory)
            facts = within_budget(
                [compact_fact(trust, fact) for fact in recorded.facts[:MOST_RESULTS]], MOST_RESULTS
            )
        fields = {"outcome": outcome, "reads": recorded.reads, "lesson": recorded.lesson}
        return fields | {"facts": facts, "more": len(recorded.facts) > len(facts)}


def _must_exist(memory: Memory, citations: Sequence[str]) -> None:
    """Refuse a citation of an id that the state does not hold, since a citation lifts the confidence cap."""
    names = {name for citation in citations for name in _ID.findall(citation)}
    unknown = {name for name in names if not memory.find(name)}
    with History(memory.state) as history, closing(memory.state.read_evidence()) as store:
        unknown = {name for name in unknown if not (history.incident(name) or history.episode(name))}
        for name in [name for name in unknown if name.startswith("ev_")]:
            found = store.get(name, pixels=False)
            if not isinstance(found, Failure) or found.failure is not FailureKind.UNAVAILABLE:
                unknown.remove(name)
    if unknown:
        hint = "Cite ids exactly as a tool returned them"
        raise InputError(f"nothing here has the id {', '.join(sorted(unknown))}", hint=hint)
