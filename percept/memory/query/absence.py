"""What "nothing was seen" is worth."""

from __future__ import annotations

from percept.memory.language.words import several
from percept.memory.memory import NO_FILTER
from percept.memory.query.answers import AnswerKind, QueryAnswer, sentences
from percept.memory.query.parsing import GOOD_COVERAGE, ParsedSentence
from percept.memory.query.things import NamedThing
from percept.memory.query.visits import MOVING, VisitCount, matching, visits
from percept.store.history import History

_PEEK = 200


def nothing(
    reading: ParsedSentence, thing: NamedThing, verb: str, counted: VisitCount | None = None
) -> QueryAnswer:
    """`verb` is such as `came`. It is a no only where the cameras would have seen otherwise."""
    seen, scope = reading.coverage(), reading.scope

    def unknown(why: str) -> QueryAnswer:
        return QueryAnswer(
            AnswerKind.UNKNOWN, sentences(f"that isn't known: {why}", str(seen)), coverage=seen
        )

    if counted and counted.unsure:
        why = f"the detail was forgotten, and the digests leave up to {several(counted.most, 'visit')} open"
        cited = tuple(visit.facts[0] for visit in counted.unsure)
        return QueryAnswer(AnswerKind.UNKNOWN, unknown(why + scope).text, cited, seen)
    if not seen.watched:
        text = sentences(f"that isn't known: no camera watched{scope or ' yet'}")
        return QueryAnswer(AnswerKind.UNKNOWN, text, coverage=seen)
    if not thing.anything and (moved := visits(reading, MOVING, reading.period)):
        count = several(sum(visit.count for visit in moved), "time")
        why = f"something moved {count}{scope}, and a camera that goes by motion can't tell what"
        return QueryAnswer(
            AnswerKind.UNKNOWN, unknown(why).text, tuple(visit.facts[0] for visit in moved), seen
        )
    if not (thing.anything or thing.labels or _was_ever_seen(reading, thing)):
        return unknown(f"no camera is known to have seen {thing.the} at any time")
    if is_behind(reading):
        return unknown("the memory has yet to take in some of what the watch saw (percept memory observe)")
    if seen.watched < GOOD_COVERAGE:
        return unknown(f"{denial(thing, 'was seen')}{scope}, but much went unwatched")
    return QueryAnswer(
        AnswerKind.NONE, sentences(denial(thing, verb) + scope, str(seen)), coverage=seen, count=0
    )


def denial(thing: NamedThing, verb: str) -> str:
    if thing.anything or thing.name == "person":
        return f"{'nothing' if thing.anything else 'nobody'} {verb}"
    if thing.labels:
        return f"no {thing.name} {verb}"
    denied = {"came": "did not come", "left": "did not leave"}.get(verb) or verb.replace(" ", " not ", 1)
    return f"{thing.the} {denied}"


def _was_ever_seen(reading: ParsedSentence, thing: NamedThing) -> bool:
    return bool(matching(reading.memory, thing, "predicate = 'visited' AND source = 'camera'", NO_FILTER))


def is_behind(reading: ParsedSentence) -> bool:
    """Whether the watch holds stays or incidents, from before the period's end, that are no facts yet."""
    with History(reading.memory.state) as history:
        identity, _ = history.newest()
        of, stay, incident = reading.memory.bookmark("observed") or (identity, 0, 0)
        stay, incident = (stay, incident) if of == identity else (0, 0)
        times = [each.since for each in history.stays.after(stay, _PEEK).values()]
        times += [each.epoch for each, _ in history.incidents_after(incident, _PEEK).values()]
    return any(moment < (reading.within.until or float("inf")) for moment in times)
