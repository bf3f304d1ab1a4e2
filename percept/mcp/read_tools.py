"""The tools that read the memory. Agents are shown each tool's docstring, and its name and arguments."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from percept.common.periods import parse_time
from percept.common.times import rfc3339
from percept.mcp.shared import (
    AsOf,
    Camera,
    Entity,
    Limit,
    Name,
    Predicate,
    Result,
    Since,
    Text,
    Until,
    Zone,
    compact_fact,
    facts_result,
    period,
    within_budget,
)
from percept.mcp.watch_tools import covered, with_coverage
from percept.memory.conflicts import open_conflicts
from percept.memory.memory import FactFilter, Memory
from percept.memory.predicates import normalise_predicate
from percept.memory.query import AnswerKind, SiteQuery, answer, answer_query, checking
from percept.memory.search import coaching
from percept.memory.search.read_log import Caller, log_read, with_filters
from percept.memory.search.search import search
from percept.memory.trust.confidence import Trust
from percept.store.state import State

_SHORT_ANSWER = (
    *("finding", "answer", "text", "reading", "count", "seconds", "between"),
    *("exact", "table", "matches", "conflicts"),
)


@dataclass(frozen=True)
class ReadTools:
    """Each public method is one tool."""

    state: State

    def recall(
        self,
        question: Annotated[Text, Field(description="Such as 'when did the van leave?'")],
        limit: Limit = 5,
    ) -> Result:
        """Start here. Answers a plain question about the site, with the facts that the answer rests on and
        how much of that time the cameras watched. Check `reading`, and pass the coverage on whenever nothing
        was seen. If `finding` is `searched` or the reading is wrong, call query."""
        with Memory(self.state) as memory:
            found = answer(memory, question)
            # Search hits come best first, and the facts of an answer oldest first.
            facts = found.facts[:limit] if found.finding is AnswerKind.SEARCHED else found.facts[-limit:]
            result = found.to_json() | facts_result(memory, question, facts, limit)
        result["more"] |= len(found.facts) > limit
        result["moments"] = {
            fact["id"]: at for fact in result["facts"] if (at := result["moments"].get(fact["id"]))
        }
        return result | with_coverage(found.coverage) if found.coverage else result

    def query(self, query: SiteQuery, limit: Limit = 5) -> Result:
        """Answers an exact question about what the cameras saw, without English. `finding` is found, none
        (which has grounds) or unknown, and `exact` is false where there may have been more. The ids that it
        cites go to the tools why and evidence."""
        with Memory(self.state) as memory:
            found = answer_query(memory, query)
            facts = found.facts[-limit:]
            log_read(memory, Caller.AGENT, query.model_dump_json(), facts)
        document = found.to_json()
        cites = [
            {
                "fact": fact.id,
                "at": rfc3339(found.moments.get(fact.id, fact.since)),
                "ids": fact.citations[:3],
            }
            for fact in facts
        ]
        result = {name: document[name] for name in _SHORT_ANSWER if document.get(name) not in (None, [], {})}
        watched = {"watched": found.coverage.watched} if found.coverage else {}
        return result | watched | {"cites": cites, "more": len(found.facts) + found.uncited > len(facts)}

    def search(
        self,
        text: Annotated[Text, Field(description="Plain words. There are no operators.")],
        since: Since = None,
        until: Until = None,
        camera: Camera = None,
        zone: Zone = None,
        meaning: Annotated[bool, Field(description="Match by meaning too, where that is installed.")] = False,
        limit: Limit = 20,
    ) -> Result:
        """Finds present and past facts by their words, best first. An empty result carries the cameras'
        coverage of that time: it means "not recorded", and no more than the coverage allows."""
        with Memory(self.state) as memory:
            within = FactFilter(*period(memory, since, until), camera, zone)
            hits = search(memory, text, within=within, meaning=meaning, limit=limit + 1)
            query = with_filters(text, since=since, until=until, camera=camera, zone=zone)
            result = facts_result(
                memory, query, [hit.fact for hit in hits], limit, [hit.score for hit in hits]
            )
            return result if hits else result | covered(memory, within)

    def facts(
        self,
        subject: Annotated[Name | None, Field(description="A name or alias. Default: every subject.")] = None,
        predicate: Predicate = None,
        as_of: AsOf = None,
        camera: Camera = None,
        zone: Zone = None,
        limit: Limit = 20,
    ) -> Result:
        """What holds now, or held at a time, newest first. `effective` is a fact's confidence after fading
        and trust, and `committed_by` marks a person's word."""
        with Memory(self.state) as memory:
            found = memory.facts(
                subject,
                predicate and normalise_predicate(predicate),
                as_of=None if as_of is None else parse_time(as_of, memory.clock(), memory.tz),
                within=FactFilter(camera=camera, zone=zone),
                limit=limit + 1,
            )
            query = with_filters(subject or "", predicate=predicate, as_of=as_of, camera=camera, zone=zone)
            return facts_result(memory, query, found[::-1], limit)

    def history(
        self,
        subject: Entity,
        predicate: Predicate = None,
        since: Since = None,
        until: Until = None,
        limit: Limit = 20,
    ) -> Result:
        """Everything held of one subject over time, newest first, with what was superseded, ended,
        contradicted or retracted: see each fact's `status`."""
        with Memory(self.state) as memory:
            within = FactFilter(*period(memory, since, until))
            name = predicate and normalise_predicate(predicate)
            found = memory.facts(subject, name, past=True, within=within, limit=limit + 1)
            query = with_filters(subject, predicate=predicate, since=since, until=until)
            return facts_result(memory, query, found[::-1], limit)

    def neighbours(
        self,
        name: Entity,
        depth: Annotated[int, Field(ge=1, le=3, description="How many steps to follow.")] = 1,
        past: Annotated[bool, Field(description="Also facts that no longer stand.")] = False,
        limit: Limit = 20,
    ) -> Result:
        """The facts that name something as subject or object, nearest first: who came to a place, or what
        a person owns."""
        with Memory(self.state) as memory:
            return facts_result(
                memory, name, memory.neighbours(name, depth=depth, past=past, limit=limit + 1), limit
            )

    def conflicts(self, limit: Limit = 20) -> Result:
        """Pairs of facts that disagree and are not settled, newest first. Show both sides to a person, who
        settles it. Never choose one silently."""
        with Memory(self.state) as memory:
            trust, found = Trust(memory), open_conflicts(memory, limit=limit + 1)
            pairs = [
                {
                    "id": pair.id,
                    "raised": rfc3339(pair.raised),
                    "first": compact_fact(trust, pair.first),
                    "second": compact_fact(trust, pair.second),
                    "ruling": pair.ruling and f"{pair.ruling.relation}: {pair.ruling.reason}",
                }
                for pair in found
            ]
            kept = within_budget(pairs, limit)
            facts = [fact for pair in found[: len(kept)] for fact in (pair.first, pair.second)]
            log_read(memory, Caller.AGENT, "conflicts", facts)
            return {"conflicts": kept, "more": len(found) > len(kept)}

    def coach(
        self,
        intent: Annotated[Text, Field(description="What you are about to do, such as 'mute the gate'.")],
        limit: Limit = 10,
    ) -> Result:
        """The house rules, rejected options and lessons from false alarms that bear on what you are about
        to do or advise. Call it first."""
        with Memory(self.state) as memory:
            return facts_result(memory, intent, coaching.coach(memory, intent), limit)

    def check(self, text: Annotated[Text, Field(description="The draft that you mean to send.")]) -> Result:
        """Says of each claim in a draft whether the memory supports it, contradicts it or does not know.
        Correct what is contradicted, and don't present what is unknown as fact."""
        with Memory(self.state) as memory:
            found = checking.check(memory, text)
            claims = within_budget([claim.to_json() for claim in found], len(found))
            facts = [fact for claim in found[: len(claims)] for fact in claim.facts]
            log_read(memory, Caller.AGENT, text, facts)
            return {"claims": claims, "more": len(found) > len(claims)}
