"""Has the site's language model turn a question into a typed query. The model never writes an answer."""

from __future__ import annotations

import json

from pydantic import ValidationError

from percept.memory.query.names import SiteNames
from percept.memory.query.typed import SiteQuery, SiteRelation, Wanted

MAX_NAMES = 40
MAX_REPLY_TOKENS = 200
INSTRUCTIONS = f"""Turn a question about what cameras saw into one JSON object. Write nothing else.
Fields, all optional:
want: {", ".join(Wanted)}
relation: {", ".join(SiteRelation)}
things: a list of English nouns. one: true for "the car". zone, camera, goal, line: one of the site's names.
direction: in or out, for crossed. period: in English, such as "yesterday afternoon" or "now".
nth: 1 for the first, -1 for the last. at_least, min_seconds, together: numbers.
throughout: true for "all day".
during, before, after: another such object, without want.
If the fields can't say all that the question asks, write null.

Has our car been away today?
{{"want": "whether", "things": ["car"], "one": true, "relation": "absent", "period": "today"}}
Wie viele Leute kamen gestern?
{{"want": "count", "things": ["person"], "relation": "arrived", "period": "yesterday"}}
At what hour did the van clear off on Monday?
{{"want": "when", "things": ["van"], "one": true, "relation": "left", "period": "on Monday"}}
Was the visitor friendly?
null"""


def translate(names: SiteNames, question: str) -> SiteQuery | str | None:
    """Returns the validated query, or why there is none, or None where no judge is configured."""
    from percept.store.previews import Previews

    state, site = names.memory.state, names.site
    if Previews(state).config_path() is None:
        return None
    from percept.memory.site_config import config_of, judge_of  # Slow to load, and only a config needs it.

    if (judge := judge_of(state, config_of(state))) is None:
        return None
    known = {"things": site.labels, "zones": site.zones, "cameras": site.cameras, "lines": site.lines}
    known["goals"] = {goal.plan.name for goal in site.goals}
    listed = "; ".join(
        f"{what}: {', '.join(sorted(each)[:MAX_NAMES])}" for what, each in known.items() if each
    )
    said = judge.complete(f"{INSTRUCTIONS}\n\nThis site has {listed}", question, max_tokens=MAX_REPLY_TOKENS)
    if said.doubt is not None:
        return f"the language model could not be asked: {said.text}"
    return query_in(said.text)


def query_in(reply: str) -> SiteQuery | str:
    """Returns the query in a model's reply, or why it holds none."""
    try:
        fields, _ = json.JSONDecoder().raw_decode(reply[reply.index("{") :])
        if not {"want", "relation"} <= fields.keys():
            return "the language model's query was refused: it lacks want or relation"
        return SiteQuery.model_validate({name: value for name, value in fields.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        field = " ".join(map(str, problem["loc"]))[:60]
        return f"the language model's query was refused: {field} {problem['msg']}"
    except (ValueError, RecursionError):
        return "the language model found no query for it either"
