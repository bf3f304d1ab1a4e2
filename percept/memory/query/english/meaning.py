"""Turns the features of one parse into typed queries: several where English leaves a choice, or none."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product

from pydantic import ValidationError

from percept.common.periods import MINUTE, NEAR
from percept.common.times import rfc3339
from percept.memory.query.english.clauses import Clause, Fields
from percept.memory.query.english.relations import selections_of
from percept.memory.query.english.said import CONDITIONS, SUBJECT, Said, SenselessError, require
from percept.memory.query.names import SiteNames
from percept.memory.query.times import read_period
from percept.memory.query.typed import SiteQuery, SiteRelation

_ABOUT_THE_SITE = "where", "summary", "trust", "owner", "about", "rules"


def queries_of(names: SiteNames, said: Said, *, has_period: bool) -> list[SiteQuery]:
    """Returns each query that a parse may mean. `has_period` says that an option gives the time."""
    try:
        return [SiteQuery(**fields) for fields in _readings(names, said, has_period)]
    except (SenselessError, ValidationError):
        return []


def _readings(names: SiteNames, said: Said, has_period: bool) -> Iterator[Fields]:
    # To "it didn't leave, did it?" a yes could mean either.
    require(not (said.has("tag") and said.has("not", "none")))
    if said["want"] in _ABOUT_THE_SITE:
        yield from _about_the_site(names, said)
        return
    if said.has("and."):
        # "Were the cat and the dog there at once" is "was the cat there while the dog was".
        require(said.has("together") and not said.has("during.", "number"))
        other = said.scoped("and.") | said.only("zone", "camera") | {"": "yes", "elided": "yes"}
        said.update({f"during.{name}": value for name, value in other.items()})
    if said.get("pronoun") == "yes" and said.has("after.thing"):
        del said["pronoun"]
        said.update(said.scoped("after.").only(*SUBJECT))
    if said.get("sense") in ("present", "absent", "empty") and said.has("before.", "by_then"):
        yield from _before_as_a_moment(names, said, has_period)
        if said.has("by_then", "back"):
            return
    main = Clause(names, said, "duration" if said.has("timed") else said["want"])
    conditions, versus = _conditions(main), _other_side(main)
    for fields, *others in product(selections_of(main), *conditions.values()):
        fields = fields | dict(zip(conditions, others, strict=True))
        if versus is None:
            yield from _wanted(main, fields, has_period)
            continue
        require(not main.flipped)
        measure = "duration" if said.has("timed") else "time" if said.has("clock") else "count"
        for side in selections_of(versus):
            yield fields | {"want": f"compare_{measure}", "versus": side, "expect": said.get("expect")}


def _before_as_a_moment(names: SiteNames, said: Said, has_period: bool) -> Iterator[Fields]:
    """Reads "was it home by the time the van came", or "before" it, as how things stood when the van came."""
    if said["want"] == "whether" and said.has("by_then", "back", "home") and not said.has("during."):
        moved = Said({name.replace("before.", "during."): value for name, value in said.items()})
        moved.drop("by_then")
        yield from _readings(names, moved, has_period)


def _about_the_site(names: SiteNames, said: Said) -> Iterator[Fields]:
    require(not said.has("than.", "seconds", "number", "together", "throughout", "not", "and.", "or."))
    want, words = said["want"], " ".join(said.only("words", "more.words").values()) or None
    clause = Clause(names, said, want)
    require(want != "about" or words or not clause.people)
    now = want == "where" and said.get("tense") == "present" and not clause.period
    fields: Fields = {**said.only("zone", "camera"), "want": want, "things": clause.things, "words": words}
    fields |= {"period": "now" if now else clause.period or None, "looks_like": said.words("looks") or None}
    conditions = _conditions(clause)
    require(not conditions or want in ("summary", "where"))
    for others in product(*conditions.values()):
        yield fields | dict(zip(conditions, others, strict=True))


def _conditions(main: Clause) -> dict[str, list[Fields]]:
    """Returns the selections of the clauses after `while`, `before` and `after`. Both sides share a day."""
    found, state = {}, main.said.get("sense") in ("present", "absent")
    for name in (each[:-1] for each in main.said.only(*CONDITIONS)):
        said = main.said.scoped(f"{name}.")
        require(not said.has(*CONDITIONS, "than.", "expect", "none", "and.", "throughout"))
        require(not said.has("not") or (name == "during" and said.get("sense") in ("present", "watching")))
        if name == "during" and said.has("elided") and not said.has("event"):
            said["sense"] = "present"
        clause = Clause(main.names, said, "condition", main)
        if name == "after" and main.said.has("since"):
            said.setdefault("nth", "-1")
            parked = main.one and main.vehicles and state and not main.said.has("ever", "seen")
            main.throughout |= parked and main.want == "whether"
        elif not main.period and name != "during":
            main.period = clause.day or ""
        elif clause.period and main.day and not clause.day:
            clause.period += f" {main.day}"
        require(not (main.said.has("until") and main.want == "whether" and state))
        found[name] = selections_of(clause)
        require(not said.has("number") and not clause.flipped)
    return found


def _other_side(main: Clause) -> Clause | None:
    """Returns the clause after `than`, which takes from the main one whatever it leaves out."""
    said = main.said
    compares = said["want"] == "difference" or (said.has("expect") and not said["want"].startswith("by_"))
    require(compares == said.has("than."))
    if not compares:
        return None
    require(said["want"] in ("whether", "difference") and not said.has(*CONDITIONS, "not", "number"))
    own, kept = said.scoped("than."), Said(said)
    own.drop("tense")
    require(own)
    kept.drop("than.", "time0")
    kept.drop(
        *(SUBJECT if own.has("thing", "event") else ()), *(("goal", "sense") if own.has("event") else ())
    )
    main.want = "duration" if said.has("timed") else "count"
    other = Clause(main.names, Said(kept | own), main.want)
    if not (main.period and other.period):
        require(any(not name.startswith("time0") for name in own))
        main.period = other.period = main.period or other.period
    elif bool(main.day) != bool(other.day):
        lacking = other if main.day else main
        if not re.search("week|month|last night|(?<!mid)day", lacking.period):
            lacking.period += f" {main.day or other.day}"
    return other


def _wanted(main: Clause, fields: Fields, has_period: bool) -> Iterator[Fields]:
    """Adds what is wanted of the selection, once every feature that would change it is accounted for."""
    said, want = main.said, main.said["want"]
    unit = said.get("unit", "times" if said.has("event") or main.one else "things")
    require(not said.has("stray_for") or want in ("duration", "longest"))
    require(not said.has("by") or want == "count")
    require(not said.has("only") or said.has("number", "seconds"))
    if want == "whether":
        yield from _whether(main, fields | {"unit": unit})
        return
    require(not (said.has("not", "none", "number") or main.flipped))
    require(
        not main.throughout
        or (want == "count" and not main.one and not SiteRelation(fields["relation"]).lasts)
    )
    if want in ("count", "which"):
        require(not said.has("usually", "average"))
        at_once = said.has("together") and "together" not in fields
        yield fields | {"want": "peak" if at_once else said.get("by", want), "unit": unit}
    elif want in ("when", "ago", "delay"):
        require(not said.has("average") and (want == "when" or not said.has("usually")))
        last_seen = (
            (said.has("seen") or main.vehicles) and fields["relation"] == "present" and fields["nth"] == -1
        )
        ending = want == "when" and (last_seen or said.has("ending"))
        yield fields | {"want": "usual_time" if said.has("usually") else "until" if ending else want}
    elif want in ("by_hour", "by_day", "peak"):
        yield fields | {"want": want, "expect": said.get("expect")}
    else:
        yield _how_long(main, fields, has_period)


def _how_long(main: Clause, fields: Fields, has_period: bool) -> Fields:
    said, want = main.said, main.said["want"]
    require(not said.has("whole_stay") or fields["relation"] == "left")
    if want == "duration" and said.has("usually", "average"):
        want = "median" if said.has("usually") else "average"
    if want == "duration" and said.has("stay_time"):
        return fields | {"want": "when"}
    end = fields.get("before")
    if end and main.one and end["things"] == fields["things"] and fields["relation"] == "present":
        # "How long was it there before it left" is about that whole stay, wherever the day began.
        require(end["relation"] == "left")
        whole = {"before": None, "relation": "left", "period": end["period"] or fields["period"]}
        return fields | whole | {"want": want, "nth": fields["nth"] or -1}
    if (
        said.get("tense") == "perfect"
        and main.one
        and not (fields["period"] or said.has("total", "ever", *CONDITIONS))
    ):
        # "How long has it been away" is about the present absence, if there is one.
        fields = fields | (
            {"period": "now"} if want == "duration" and SiteRelation(fields["relation"]).lasts else {}
        )
    narrowed = fields["period"] or has_period or said.has("total", *CONDITIONS)
    latest = want == "duration" and not narrowed and said.get("noun") != "many"
    return fields | {"want": want, "nth": fields["nth"] or -latest}


def _whether(main: Clause, fields: Fields) -> Iterator[Fields]:
    said = main.said
    require(not said.has("usually", "average") and not (said.has("not") and said.has("none")))
    require(not said.has("total") or said.has("number", "seconds", "tense"))
    # "Did anyone not come?" asks for an exception, and is not the opposite of "did anyone come?".
    counts_things = said.has("number") and said.get("unit") != "times"
    require(not (said.has("not") and (said.get("pronoun") == "any" or said.has("some") or counts_things)))
    lasts = SiteRelation(fields["relation"]).lasts
    require(not said.has("always") or (lasts and not main.has_clock))
    # "Was it ever there all day?" asks about single days, and "not there for an hour" has two meanings.
    require(not (lasts and main.throughout and said.has("any_day")))
    not_there = main.one and said.has("not") and said.get("sense") == "present" and not said.has("ever")
    require(not (not_there and said.has("seconds")))
    require(not fields["nth"] or said.has("tense", "form", "bare_state"))  # "Last visitor" asks when.
    # "Did the van come first?" compares it with something that is not named.
    require(not said.has("adverb") or main.has_clock or said.has("seen"))
    negated = said.has("not", "none") is not main.flipped
    if said.has("number"):
        n = int(said["number"])
        bounds = {"least": (n, None), "above": (n + 1, None), "most": (None, n), "below": (None, n - 1)}
        bound = "exactly" if said.has("only") else said.get("bound", "exactly")
        fields["at_least"], fields["at_most"] = bounds.get(bound, (n, n))
    throughout = main.throughout and not said.has("none")
    if throughout and not lasts:
        # "Did anyone come all day?" only stresses the period.
        require(negated or not main.one)
        throughout = False
    fields |= {"want": "whether", "throughout": throughout, "negated": negated}
    if said.has("seconds") and said.has("total"):
        yield fields | {"in_total": True}
        return
    yield fields
    if said.get("length") == "about" and not main.one:
        yield fields | {"max_seconds": None}
    if lasts:
        yield from _other_readings_of_a_state(main, fields)


def _other_readings_of_a_state(main: Clause, fields: Fields) -> Iterator[Fields]:
    said, period, throughout = main.said, fields["period"] or "", fields["throughout"]
    if throughout and (said.has("not") or not main.one) and fields["relation"] == "present":
        yield fields | {"throughout": False}
    # "Was it home for ten hours on Monday?" may mean one stay, or all of that day's together.
    one_stay = fields["nth"] or throughout or said.has("number", "ever") or period in ("", "now")
    if main.one and said.has("seconds") and not (one_stay or main.is_moment):
        yield fields | {"in_total": True}
    # "Was it out until five?" need not mean from midnight on, but only just before five.
    site, open_start = main.site, not re.search(r"\b(?:from|between|since)\b", period)
    until = main.has_clock and open_start and re.search(r"\b(?:until|till)\b", period)
    if until and (span := read_period(period, site.now, site.memory.tz)):
        since, end = (rfc3339(span.spans[-1][1] - early) for early in (NEAR + MINUTE, NEAR))
        yield fields | {"period": None, "since": since, "until": end, "throughout": False}
