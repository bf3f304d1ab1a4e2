"""Which kind of question it is. One with a word that no kind explains is searched for, never guessed at."""

from __future__ import annotations

from msgspec.structs import replace

from percept.common.limits import checked
from percept.memory.conflicts import open_conflicts
from percept.memory.facts import FactSource
from percept.memory.language.tokens import plain_text
from percept.memory.memory import NO_FILTER, FactFilter, Memory
from percept.memory.query import fact_answers, unknowns, visit_answers, watch_answers, whereabouts
from percept.memory.query.answers import MOST_CITED, AnswerKind, QueryAnswer, sentences, span, unique
from percept.memory.query.parsing import ParsedSentence, TimesNeededError, parse_sentence
from percept.memory.query.statements import quoted
from percept.memory.query.things import ALL, SiteNames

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
    """What `within` sets goes before the question's own time and place. The caller logs the read."""
    question = checked("question", question, LONGEST_QUESTION)
    try:
        reading = parse_sentence(SiteNames(memory), question, within)
    except TimesNeededError as needed:
        return QueryAnswer(AnswerKind.UNKNOWN, str(needed))
    found = _answered(reading, plain_text(question))
    if found is None:
        found = fact_answers.searched(memory, question, within)
        if unknown := unknowns.unknown_name(reading):
            hits = "the facts listed are only search hits" if found.facts else None
            found = QueryAnswer(AnswerKind.UNKNOWN, sentences(unknown, hits), found.facts)
        return _finished(memory, found)
    now, notes = memory.clock(), []
    if reading.absences:
        notes += [
            f"by {quoted(fact)}, that is {span(fact.since, fact.until or now, now)}"
            for fact in reading.absences[-3:]
        ]
    if reading.thing and any(fact.source in (FactSource.CAMERA, FactSource.DERIVED) for fact in found.facts):
        notes.append(reading.thing.caveat)
    if reading.qualities and found.facts:
        notes.append(f"the cameras don't report '{' '.join(reading.qualities)}', so that was left out")
    found = replace(found, text=sentences(found.text, *notes), facts=unique(found.facts + reading.absences))
    return _finished(memory, found)


def _answered(reading: ParsedSentence, question: str) -> QueryAnswer | None:
    thing, says = reading.thing, reading.says
    of_camera = reading.camera or says("cameras?|cam|watch")
    if says(_RULES) or (thing and thing.name in ("rule", "rules")):
        return fact_answers.rule(reading, question)
    if says(_TRUST) or (of_camera and says("how (?:good|well)|any good")):
        return watch_answers.trust(reading) if thing is None else None
    if says(_BLIND) or (thing is None and says(_WORKING) and (of_camera or says("watch\\w*|gaps?"))):
        return watch_answers.blind(reading)
    if says(_ALARMS) or says("set off|triggered"):
        names = {
            word
            for goal in watch_answers.goals(reading)
            for word in plain_text(goal).replace("_", " ").split()
        }
        names |= {*map(plain_text, watch_answers.goals(reading)), *watch_answers.RAISING}
        odd = [word for word in reading.strange(names) if not replace(reading, words=(word,)).says(_ALARMS)]
        return None if odd else watch_answers.alarms(replace(reading, text=question))
    if thing and says("whose|owns?|owner|belongs?|ours"):
        return fact_answers.owner(reading, thing)
    if says(_HAPPENING):
        allowed = {"going", "new", "miss", "give", "happen", "happened", "happening", "summary", "recap"}
        return (
            None if reading.strange(allowed | {"summarise", "summarize"}) else watch_answers.happened(reading)
        )
    asks_for_record = reading.strange() or says("about|know|who (?:is|was)(?: the)?$")
    if asks_for_record and thing and not thing.anything and (about := fact_answers.about(reading, thing)):
        return about
    if unknown := unknowns.who_did_it(reading):
        return unknown
    if thing and says("when|what time") and says("(?:was|were|got|get)(?: the| our)? (?:taken|removed)"):
        words = tuple("left" if word in ("taken", "removed") else word for word in reading.words)
        reading = replace(reading, words=words)
    return None if reading.strange() else _about_visits(reading)


def _about_visits(reading: ParsedSentence) -> QueryAnswer | None:
    says = reading.says
    if reading.thing is None:
        if not says("who|what|visits?|arrivals?") or says("what (?:time|day) is"):
            return None
        person = reading.site.thing_in(["person"])[0] if says("who") else ALL
        reading = replace(reading, thing=person)
    if says("not|never") and says("when|where|who|which|how"):
        return None
    if says("where"):
        return whereabouts.where(reading)
    gone = says("been (?:gone|away|out)")
    if says("how long ago|how long since|how long has it been") or (gone and says("how long")):
        words = (*reading.words, "ago", *(["left"] if gone else []))
        return visit_answers.when(replace(reading, words=words))
    if says("how long|how much time"):
        return visit_answers.how_long(reading)
    if says("most(?! recent)|come and go|came and went|come and leave|arrive and leave"):
        return None if says("most") else visit_answers.whether(replace(reading, words=("came",)))
    if says("when|what time|what days?|which days?") and says("usually|normally|typically"):
        return visit_answers.usually(reading)
    if says("when|what time|what day|which day") or (says("first|last|latest") and not says("many")):
        return visit_answers.when(reading)
    present = says("is|are|still|now") or (says("has|have") and says("left|gone"))
    timeless = not reading.period or (says("is|are") and reading.period.holds(reading.memory.clock()))
    if present and timeless and not says("was|were|did|often|times|been|came"):
        return whereabouts.still(reading)
    if says("who|what") and not says("many|often|ever|all|total|altogether"):
        return visit_answers.who_came(reading)
    return visit_answers.whether(reading)


def _finished(memory: Memory, found: QueryAnswer) -> QueryAnswer:
    """With the latest of its facts, and the disputes that they are in."""
    facts = found.facts[-MOST_CITED:]
    disputes = {each.id: each for fact in facts for each in open_conflicts(memory, only=fact.id)}
    notes = [
        f"in dispute ({each.id}): {quoted(each.first)}, against {quoted(each.second)}"
        for each in list(disputes.values())[:3]
    ]
    text, uncited = sentences(found.text, *notes), len(found.facts) - len(facts)
    return replace(found, text=text, facts=facts, conflicts=tuple(disputes), uncited=uncited)
