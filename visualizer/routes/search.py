"""Routes for searching the memory by words or by a question, and for the details of a found fact."""

from __future__ import annotations

import re
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from percept.common.limits import LONGEST_TEXT
from percept.common.times import rfc3339
from percept.memory.coverage import coverage
from percept.memory.memory import FactFilter
from percept.memory.query import AnswerKind, QueryAnswer, answer
from percept.memory.query.own_filters import without_what_is_named
from percept.memory.search.read_log import Caller, log_lookup, log_read, with_filters
from percept.memory.search.search import search
from percept.memory.trust.confidence import Trust
from visualizer.artifacts import drawing_of
from visualizer.memory_queries import describe_facts, read_memory
from visualizer.web import QueryFilter, Viewed, json_response

router = APIRouter(prefix="/memory")

MAX_HITS = 30
_QUESTION = re.compile(
    r"(who|what|when|where|which|why|how|did|does|do|is|are|was|were|has|have|had|whose|can"
    r"|should|any\w*)\b\S* ."
    r"|.*\?$",
    re.IGNORECASE,
)


@router.get("/search")
def get_search(
    viewed: Viewed,
    filters: QueryFilter,
    q: Annotated[str, Query(min_length=1, max_length=LONGEST_TEXT)],
    zone: str = "",
    since: str = "",
    until: str = "",
    meaning: bool = False,
) -> Response:
    within = chosen = FactFilter(filters.since, filters.until, filters.camera, zone or None)
    with read_memory(viewed) as memory:
        asked = None
        if _QUESTION.match(q.strip()):
            # A page's filters outlast the question that they were chosen for.
            within = without_what_is_named(memory, q, chosen)
            asked = answer(memory, q, within)
        unused = [name for name, value in asdict(chosen).items() if value != getattr(within, name)]
        # An answer that only searched the question's words ignores the filters, so it is left out.
        understood = asked if asked and asked.finding is not AnswerKind.SEARCHED else None
        supporting = list(understood.facts[-MAX_HITS:]) if understood else []
        found = search(memory, q, within=within, meaning=meaning, limit=MAX_HITS + 1)
        hits = [hit.fact for hit in found[:MAX_HITS] if hit.fact not in supporting]
        scores = [] if supporting else [hit.score for hit in found[:MAX_HITS]]
        typed = {"since": since, "until": until, "camera": filters.camera, "zone": zone}
        query = with_filters(q, **{name: text for name, text in typed.items() if name not in unused})
        log_read(memory, Caller.VISUALIZER, query, supporting + hits, scores)
        covered = understood.coverage if understood else None
        if covered is None and not supporting and (understood or not hits):
            end = min(within.until or memory.clock(), memory.clock())
            cameras = [within.camera] if within.camera else []
            covered = coverage(viewed.state, within.since, end, cameras, within.zone)
        return json_response(
            {
                "answer": understood
                and {
                    "text": understood.text,
                    "reading": understood.reading,
                    "facts": _with_moments(
                        understood, describe_facts(viewed, memory, supporting, pictures=True)
                    ),
                },
                "not_understood": asked is not understood,
                "unused_filters": unused,
                "suggestions": asked.suggestions if asked else (),
                "hits": describe_facts(viewed, memory, hits, pictures=True),
                "more": len(found) > MAX_HITS,
                "coverage": covered and covered.to_json(),
            }
        )


def _with_moments(found: QueryAnswer, facts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Adds to each fact the moment that the answer is about, and whether it is a likely match."""
    likely = {match.fact for match in found.matches}
    for fact in facts:
        moment = found.moments.get(fact["id"])
        fact |= {"moment": moment and rfc3339(moment), "likely": fact["id"] in likely}
    return sorted(facts, key=lambda fact: not fact["likely"])


@router.get("/facts/{fact_id}")
def get_fact(viewed: Viewed, fact_id: str) -> Response:
    with read_memory(viewed) as memory:
        fact = memory.get(fact_id)
        (document,) = describe_facts(viewed, memory, [fact])
        return json_response(document | Trust(memory).explain(fact).to_json())


@router.get("/pictures/{handle}")
def get_cited_picture(viewed: Viewed, handle: str) -> Response:
    """Returns what a cited handle holds, or why it holds nothing."""
    found = viewed.evidence.get(handle)
    log_lookup(viewed.state, Caller.VISUALIZER, handle)
    return json_response({**found.to_json(), "drawing": drawing_of(found)})
