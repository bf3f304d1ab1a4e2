"""Puts a query into words: its reading, and the phrases from which answers are built."""

from __future__ import annotations

from percept.common.units import format_duration
from percept.memory.language.stems import plural, several
from percept.memory.query.names import NamedThing, SiteNames
from percept.memory.query.times import TimesNeededError
from percept.memory.query.typed import Selection, SiteQuery, SiteRelation, Wanted
from percept.memory.query.windows import window_of

_VERBS = {
    SiteRelation.PRESENT: "was there",
    SiteRelation.ABSENT: "was not there",
    SiteRelation.INSIDE: "was inside",
    SiteRelation.BLIND: "was blind",
    SiteRelation.ARRIVED: "came",
    SiteRelation.LEFT: "left",
    SiteRelation.RETURNED: "came back",
    SiteRelation.MOVED: "came or left",
    SiteRelation.PASSED: "passed by",
    SiteRelation.PUT_DOWN: "was put down",
    SiteRelation.CROSSED: "crossed",
    SiteRelation.FIRED: "went off",
}
_WANTED = {
    Wanted.WHICH: "a list of when",
    Wanted.PEAK: "the greatest number at once, when",
    Wanted.UNTIL: "until when",
    Wanted.AGO: "how long ago",
    Wanted.DELAY: "how soon",
    Wanted.USUAL_TIME: "at what time of day",
    Wanted.DURATION: "how long",
    Wanted.LONGEST: "the longest time that",
    Wanted.SHORTEST: "the shortest time that",
    Wanted.AVERAGE: "how long on average",
    Wanted.MEDIAN: "how long typically",
    Wanted.BY_HOUR: "for each hour, how often",
    Wanted.BY_DAY: "for each day, how often",
    Wanted.COUNT: "how often",
    Wanted.COMPARE_COUNT: "how often",
    Wanted.COMPARE_DURATION: "how long",
    Wanted.COMPARE_TIME: "at what time of day",
}


def subject_of(selection: Selection, things: list[NamedThing], *, negative: bool = False) -> str:
    """Returns words such as `the car`, `a person`, `nobody` or `the loiterer alarm`."""
    article = "no" if negative else "the" if selection.one else "a"
    if selection.relation is SiteRelation.BLIND:
        return f"camera {selection.camera}" if selection.camera else f"{article} camera"
    if selection.relation is SiteRelation.FIRED:
        cause = f" for {subject_of(Selection(), things)}" if things else ""
        return _with_article(article, f"{selection.goal or ''} alarm{cause}".strip())
    if selection.together > 1:
        many = " or ".join(plural(thing.name) for thing in things) or "things"
        return f"{'no ' * negative}{selection.together} {many} at once"
    if not things:
        return "nothing" if negative else "something"
    if negative and [thing.name for thing in things] == ["person"] and not selection.looks_like:
        return "nobody"
    names = (each.name if each.proper else _with_article(article, each.name) for each in things)
    return " or ".join(names) + (f" ({selection.looks_like})" if selection.looks_like else "")


def verb_of(selection: Selection, count: int = 1) -> str:
    """Returns the verb with its place, such as `came to porch` or `were in drive`."""
    relation, zone = selection.relation, selection.zone
    verb = _VERBS[relation]
    if relation is SiteRelation.CROSSED:
        line, way = selection.line, selection.direction
        inward = {"in": "came in", "out": "went out"}.get(way or "")
        verb = inward + f" through {line}" * bool(line) if inward else f"crossed {line or 'a line'}"
        verb += f" going {way}" if way and not inward else ""
    elif zone:
        lead = {"arrived": " to", "returned": " to", "left": "", "moved": ""}.get(relation, " in")
        verb = f"{verb.removesuffix(' there')}{lead} {zone}"
    if selection.camera and relation is not SiteRelation.BLIND:
        verb += f" on camera {selection.camera}"
    many = count != 1 or selection.together > 1
    if selection.period == "now":
        return verb.replace("was", "are" if many else "is", 1)
    return verb.replace("was", "were", 1) if many else verb


def negative_clause(selection: Selection, things: list[NamedThing], *, at_a_moment: bool = False) -> str:
    """Returns a clause such as `nobody came`, `no van is there` or `cup-3 never left`."""
    verb = verb_of(selection)
    if selection.relation is SiteRelation.ABSENT:
        if selection.min_seconds is not None or selection.max_seconds is not None:
            return f"there was no time in which {positive_clause(selection, things)}"
        return f"{subject_of(selection, things)} {verb.replace(' not', '', 1)}" + " all the time" * (
            not at_a_moment
        )
    if any(thing.proper for thing in things):
        head, _, rest = verb.partition(" ")
        verb = f"{head} not {rest}" if head in ("was", "is") else f"never {verb}"
        return f"{subject_of(selection, things)} {verb}"
    if selection.relation is SiteRelation.BLIND:
        return f"no camera {verb}" if at_a_moment else "there was no blind time"
    return f"{subject_of(selection, things, negative=True)} {verb}"


def positive_clause(selection: Selection, things: list[NamedThing]) -> str:
    """Returns a clause such as `the car came`. An absence of any reads `nobody was in porch`."""
    if selection.relation is SiteRelation.ABSENT and not (selection.one or any(t.proper for t in things)):
        return negative_clause(selection.but(relation=SiteRelation.PRESENT), things)
    return f"{subject_of(selection, things)} {verb_of(selection)}"


def scope_of(names: SiteNames, selection: Selection, period: str | None = None) -> str:
    """Returns the selection's conditions and time, with a leading blank, or nothing."""
    least, most = (
        None if each is None else format_duration(each)
        for each in (selection.min_seconds, selection.max_seconds)
    )
    parts = [f"for {least} to {most}" if least and most else least and f"for {least} or more"]
    parts.append(f"for {most} or less" if most and not least else None)
    if period is None:
        try:
            period = window_of(names.site, selection).words
        except TimesNeededError:
            period = selection.period
    parts.append(period)
    for name, other in selection.conditions.items():
        parts.append(f"{'while' if name == 'during' else name} {_described(names, other)}")
    return "".join(f" {part}" for part in parts if part)


def _described(names: SiteNames, selection: Selection) -> str:
    things = [thing for thing in map(names.thing, selection.things) if not thing.anything]
    nth = {0: "", 1: " (the first time)", -1: " (the last time)"}.get(selection.nth)
    if nth is None:
        nth = f" (number {abs(selection.nth)}{' from the end' * (selection.nth < 0)})"
    return positive_clause(selection, things) + scope_of(names, selection) + nth


def reading_of(names: SiteNames, query: SiteQuery) -> str:
    """Says how a question was taken, so that the one who asked can tell if it was taken wrongly."""
    want, what = query.want, " or ".join(query.things)
    things = [thing for thing in map(names.thing, query.things) if not thing.anything]
    place = "".join(
        f" {lead} {name}" for lead, name in (("in", query.zone), ("on camera", query.camera)) if name
    )
    scope = place + scope_of(names, query)
    verb = "is" if query.period == "now" else "was"
    plain = {
        Wanted.WHERE: f"where {subject_of(query.but(one=True), things)} {verb}{scope}",
        Wanted.SUMMARY: f"what came and which alarms went off{scope}",
        Wanted.TRUST: f"how far the cameras can be trusted{scope}",
        Wanted.OWNER: f"who owns {what}, by what people said",
        Wanted.RULES: f"the rules about {query.words}" if query.words else "all rules",
        Wanted.ABOUT: f"what people said of {what}" + (f": {query.words}" if query.words else "") + scope,
    }
    if want in plain:
        return plain[want]
    text = _described(names, query)
    if query.versus:
        more, fewer = {
            Wanted.COMPARE_TIME: ("later", "earlier"),
            Wanted.COMPARE_DURATION: ("longer", "shorter"),
        }.get(want, ("more", "less"))
        test = {None: "against", "equal": "the same as", "more": f"{more} than", "fewer": f"{fewer} than"}[
            query.expect
        ]
        return f"{_WANTED[want]} {text}: {test} {_WANTED[want]} {_described(names, query.versus)}"
    if want is Wanted.COUNT and query.unit != "times" and query.relation not in ("fired", "blind", "absent"):
        kinds = " or ".join(plural(names.thing(name).name) for name in query.things) or "things"
        different = "different " * (query.unit == "individuals")
        return f"how many {different}{kinds} {verb_of(query, 2)}{scope_of(names, query)}"
    if want is not Wanted.WHETHER:
        return f"{_WANTED.get(want, want)} {text}"
    unit = "time" if query.unit == "times" else "match"
    if query.at_least is not None and query.at_least == query.at_most:
        text += f", exactly {several(query.at_least, unit)}"
    else:
        ends = ("at least", query.at_least), ("at most", query.at_most)
        text += "".join(f", {lead} {several(number, unit)}" for lead, number in ends if number is not None)
    how = ", all the time" if query.throughout else ", in total" * query.in_total
    return f"whether {'it is untrue that ' * query.negated}{text}{how}"


def _with_article(article: str, noun: str) -> str:
    return f"{'an' if article == 'a' and noun[0] in 'aeiou' else article} {noun}"
