"""Decides which kind of question was asked, and has it answered.

A question with a word that no kind of question accounts for gets search hits, and never a guess.
"""

from __future__ import annotations

import re

from msgspec.structs import replace

from percept.common.limits import checked
from percept.memory.conflicts import open_conflicts
from percept.memory.facts import FactSource
from percept.memory.language.tokens import plain_text
from percept.memory.language.words import ARRIVING, LEAVING, STAYING
from percept.memory.memory import NO_FILTER, FactFilter, Memory
from percept.memory.query import fact_answers, place_answers, visit_answers, watch_answers
from percept.memory.query.answers import (
    MAX_CITED,
    AnswerKind,
    QueryAnswer,
    quoted,
    sentences,
    unique,
)
from percept.memory.query.parsing import (
    EVERYTHING,
    ParsedSentence,
    SiteNames,
    TimesNeededError,
    parse_sentence,
)

LONGEST_QUESTION = 1000
_RULES = "rules?|polic(?:y|ies)|allowed|permitted"
_TRUST = "trust|trusted|trustworthy|(?:un)?reliable|rely|accurate|dependable|calibrated"
_BLIND = "blind|outages?|offline|coverage|downtime|uptime|unwatched"
_WORKING = (
    "down|working|work|watching|watch|watched|recording|running|online|broken|covered|gaps?|miss|missed"
)
_ALARMS = "alarms?|alerts?|incidents?|notifications?|warnings?"
_HAPPENING = (
    "happen|happened|happening|going on|went on|summary|summari[sz]e|recap|what is new|did (?:i|we) miss"
)


def answer(memory: Memory, question: str, within: FactFilter = NO_FILTER) -> QueryAnswer:
    """Answers a question. A time or place in `within` overrides its own. The caller logs the read."""
    question = checked("question", question, LONGEST_QUESTION)
    try:
        parsed = parse_sentence(SiteNames(memory), question, within)
    except TimesNeededError as needed:
        return QueryAnswer(AnswerKind.UNKNOWN, str(needed))
    found = _dispatch(parsed, plain_text(question))
    if found is None:
        found = fact_answers.search_hits(memory, question, within)
        if unknown := _unknown_name(parsed):
            hits = "the facts listed are only search hits" if found.facts else None
            found = QueryAnswer(AnswerKind.UNKNOWN, sentences(unknown, hits), found.facts)
        return _with_conflicts(memory, found)
    return _with_conflicts(memory, _with_caveats(parsed, found))


def _dispatch(parsed: ParsedSentence, question: str) -> QueryAnswer | None:
    """Tries each kind of question in turn. Returns None if the question is of no known kind."""
    thing, says = parsed.thing, parsed.says
    of_camera = parsed.camera or says("cameras?|cam|watch")
    if says(_RULES) or (thing and thing.name in ("rule", "rules")):
        return fact_answers.rules_on_topic(parsed, question)
    if says(_TRUST) or (of_camera and says("how (?:good|well)|any good")):
        return watch_answers.trust(parsed) if thing is None else None
    if says(_BLIND) or (thing is None and says(_WORKING) and (of_camera or says("watch\\w*|gaps?"))):
        return watch_answers.blind_time(parsed)
    if says(_ALARMS) or says("set off|triggered"):
        names = {
            word
            for goal in watch_answers.goals(parsed)
            for word in plain_text(goal).replace("_", " ").split()
        }
        names |= {*map(plain_text, watch_answers.goals(parsed)), *watch_answers.ALARM_WORDS}
        unexplained = [
            word for word in parsed.unexplained(names) if not replace(parsed, words=(word,)).says(_ALARMS)
        ]
        return None if unexplained else watch_answers.alarms(replace(parsed, text=question))
    if thing and says("whose|owns?|owner|belongs?|ours"):
        return fact_answers.owner(parsed, thing)
    if says(_HAPPENING):
        allowed = {"going", "new", "miss", "give", "happen", "happened", "happening", "summary", "recap"}
        return (
            None
            if parsed.unexplained(allowed | {"summarise", "summarize"})
            else watch_answers.summary(parsed)
        )
    asks_for_record = parsed.unexplained() or says("about|know|who (?:is|was)(?: the)?$")
    if (
        asks_for_record
        and thing
        and not thing.anything
        and (about := fact_answers.description(parsed, thing))
    ):
        return about
    if unknown := _who_did_it(parsed):
        return unknown
    if thing and says("when|what time") and says("(?:was|were|got|get)(?: the| our)? (?:taken|removed)"):
        words = tuple("left" if word in ("taken", "removed") else word for word in parsed.words)
        parsed = replace(parsed, words=words)
    return None if parsed.unexplained() else _dispatch_about_visits(parsed)


def _dispatch_about_visits(parsed: ParsedSentence) -> QueryAnswer | None:
    """Picks the answer to a question whose every word is about visits."""
    says = parsed.says
    if parsed.thing is None:
        if not says("who|what|visits?|arrivals?") or says("what (?:time|day) is"):
            return None
        person = parsed.site.thing_in(["person"])[0] if says("who") else EVERYTHING
        parsed = replace(parsed, thing=person)
    if says("not|never") and says("when|where|who|which|how"):
        return None
    if says("where"):
        return place_answers.where(parsed)
    gone = says("been (?:gone|away|out)")
    if says("how long ago|how long since|how long has it been") or (gone and says("how long")):
        words = (*parsed.words, "ago", *(["left"] if gone else []))
        return visit_answers.when(replace(parsed, words=words))
    if says("how long|how much time"):
        return visit_answers.how_long(parsed)
    if says("most(?! recent)|come and go|came and went|come and leave|arrive and leave"):
        return None if says("most") else visit_answers.whether_visited(replace(parsed, words=("came",)))
    if says("when|what time|what days?|which days?") and says("usually|normally|typically"):
        return visit_answers.usually(parsed)
    if says("when|what time|what day|which day") or (says("first|last|latest") and not says("many")):
        return visit_answers.when(parsed)
    present = says("is|are|still|now") or (says("has|have") and says("left|gone"))
    timeless = not parsed.period or (says("is|are") and parsed.period.holds(parsed.memory.clock()))
    if present and timeless and not says("was|were|did|often|times|been|came"):
        return place_answers.still_there(parsed)
    if says("who|what") and not says("many|often|ever|all|total|altogether"):
        return visit_answers.who_came(parsed)
    return visit_answers.whether_visited(parsed)


def _with_caveats(parsed: ParsedSentence, found: QueryAnswer) -> QueryAnswer:
    """Adds notes on how "while we were out", the thing's name and its adjectives were interpreted."""
    clock = parsed.clock
    notes = [
        f"by {quoted(fact)}, that is {clock.span(fact.since, fact.until or clock.now)}"
        for fact in parsed.absences[-3:]
    ]
    if parsed.thing and any(fact.source in (FactSource.CAMERA, FactSource.DERIVED) for fact in found.facts):
        notes.append(parsed.thing.caveat)
    if parsed.adjectives and found.facts:
        notes.append(f"the cameras don't report '{' '.join(parsed.adjectives)}', so that was left out")
    return replace(found, text=sentences(found.text, *notes), facts=unique(found.facts + parsed.absences))


def _with_conflicts(memory: Memory, found: QueryAnswer) -> QueryAnswer:
    """Keeps the latest of the answer's facts, and mentions the open conflicts that they are in."""
    facts = found.facts[-MAX_CITED:]
    conflicts = {each.id: each for fact in facts for each in open_conflicts(memory, only=fact.id)}
    notes = [
        f"in dispute ({each.id}): {quoted(each.first)}, against {quoted(each.second)}"
        for each in list(conflicts.values())[:3]
    ]
    text, uncited = sentences(found.text, *notes), len(found.facts) - len(facts)
    return replace(found, text=text, facts=facts, conflicts=tuple(conflicts), uncited=uncited)


def _who_did_it(parsed: ParsedSentence) -> QueryAnswer | None:
    """Declines a question such as `who left the backpack`, which the backpack's visits don't answer."""
    thing = parsed.thing
    if not parsed.says("who|whom") or thing is None or thing.anything or thing.name == "person":
        return None
    why = f"nothing on record says who, and the cameras don't tie a person to {thing.the}"
    return QueryAnswer(AnswerKind.UNKNOWN, sentences(f"that isn't known: {why}"))


def _unknown_name(parsed: ParsedSentence) -> str | None:
    """Returns a sentence that says so, if all that is unknown in a question about visits is one name."""
    words = parsed.unexplained()
    moving = (ARRIVING | LEAVING | STAYING).intersection(parsed.words) or parsed.says("was|were|is|are")
    if not (0 < len(words) <= 2 and moving) or parsed.site.thing_in(words)[0]:
        return None
    name = " ".join(words)
    spelt = re.escape(name)
    if (parsed.thing or parsed.says("who")) and parsed.says(f"(?:to|at|in|into|on) (?:the|our) {spelt}"):
        zones = ", ".join(sorted(parsed.site.zones))
        return sentences(f"no zone or camera called '{name}' is known", zones and f"the zones are: {zones}")
    if parsed.thing is None and parsed.says(f"(?:did|has|was|is|does) {spelt}"):
        return sentences(f"no person or thing called '{name}' is known", "cameras don't report names")
    return None
