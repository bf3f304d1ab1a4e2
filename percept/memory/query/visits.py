"""Finds who was in view and when, in the facts that are kept and the digests of those that are not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from percept.common.periods import TimePeriod
from percept.memory.camera_facts import MISSING_AFTER
from percept.memory.consolidation.digests import digest_of, digests
from percept.memory.coverage import SLACK, coverage
from percept.memory.facts import Fact, FactSource, key_of
from percept.memory.memory import FactFilter, Memory, json_text
from percept.memory.query.parsing import EVERYTHING, NamedThing, ParsedSentence, label_of
from percept.store.history import BlindInterval

UNIDENTIFIED = NamedThing("object", ("object",))
"""The label that a camera without a detector gives to everything."""


class Visit(Struct, frozen=True):
    """One entity's time in view, or several of which only a digest's count is left."""

    who: str
    label: str
    since: float
    until: float
    """When it was last seen."""
    facts: tuple[Fact, ...]
    open: bool = False
    """Whether it has not ended, as far as is known."""
    count: int = 1
    uncertain: bool = False
    """Whether it may have been another entity of the same kind, since the name was forgotten."""

    @property
    def camera(self) -> str | None:
        return self.facts[0].camera

    @property
    def forgotten(self) -> bool:
        """Whether only a digest's count is left of it."""
        return self.facts[0].predicate == "digest"

    @property
    def lost(self) -> bool:
        """Whether its track ended without the camera seeing it go."""
        details = max(self.facts, key=lambda fact: fact.until or fact.since).details
        return "open" in details and details.get("ending") != "left"


class VisitCount(Struct, frozen=True):
    """The visits that a question is about."""

    sure: list[Visit]
    unsure: list[Visit]
    """Forgotten visits that may or may not count."""

    @property
    def count(self) -> int:
        return sum(visit.count for visit in self.sure)

    @property
    def most(self) -> int:
        """The count if every unsure visit counts too."""
        return self.count + sum(visit.count for visit in self.unsure)


def visits(parsed: ParsedSentence, thing: NamedThing, period: TimePeriod | None) -> list[Visit]:
    """Returns the thing's visits that overlap the period, in order of arrival."""
    if period and not period.spans:
        return []
    since, until = (period.spans[0][0], period.spans[-1][1]) if period else (None, None)
    within = FactFilter(since, until, parsed.camera, parsed.zone)
    entities: dict[object, list[Fact]] = {}
    for fact in matching_facts(parsed.memory, thing, "predicate = 'visited' AND status = 'standing'", within):
        entity = fact.camera, fact.details.get("run"), fact.subject
        entities.setdefault(entity if fact.source is FactSource.CAMERA else fact.id, []).append(fact)
    found = [
        *(_visit_from(parsed, facts) for facts in entities.values()),
        *_from_digests(parsed, thing, within),
    ]
    touching = (visit for visit in found if not period or period.touches(visit.since, visit.until))
    return sorted(touching, key=lambda visit: visit.since)


def count_visits(found: Sequence[Visit], period: TimePeriod | None, event: str) -> VisitCount:
    """Picks the visits that `came`, `left` or were `there` in the period, as `event` says."""
    sure, unsure = list[Visit](), list[Visit]()
    for visit in found:
        if event == "left" and visit.open:
            continue
        moment = visit.until if event == "left" else visit.since
        if period is None or (visit.count == 1 and (event == "there" or period.holds(moment))):
            (unsure if visit.uncertain else sure).append(visit)
        elif visit.count > 1:
            last = visit.until if event == "left" else min(visit.until, (visit.facts[0].until or 0) - 0.001)
            inside = any(since <= visit.since and last < until for since, until in period.spans)
            (sure if inside and not visit.uncertain else unsure).append(visit)
    return VisitCount(sure, unsure)


def matching_facts(memory: Memory, thing: NamedThing, test: str, within: FactFilter) -> list[Fact]:
    """Returns the facts about the thing that pass an SQL test, earliest first."""
    tests = within.tests()
    where = " AND ".join([test, *tests])
    if thing.anything:
        return memory.select(f"WHERE {where} ORDER BY since", *tests.values())
    keys = [*thing.keys, *(key_of(fact.subject) for fact in thing.identified_by)]
    appearances = _appearances(memory, thing)
    facts = memory.select(
        f"WHERE {where} AND (subject_key IN (SELECT value FROM json_each(?))"
        " OR coalesce(details ->> 'label', rtrim(rtrim(subject_key, '0123456789'), '-'))"
        " IN (SELECT value FROM json_each(?))"
        " OR details ->> 'appearance' IN (SELECT value FROM json_each(?))) ORDER BY since",
        *(
            *tests.values(),
            json_text(keys),
            json_text(thing.labels),
            json_text(keys + [appearance for _, appearance in appearances]),
        ),
    )
    return [
        fact
        for fact in facts
        if _is_about(thing, fact) or (fact.camera, fact.details.get("appearance")) in appearances
    ]


def adjoining_blind_time(memory: Memory, visit: Visit, *, after: bool) -> float | None:
    """Returns the far end of any blind time just after the visit's last sighting, or before its first."""
    if visit.camera is None or visit.facts[0].source is not FactSource.CAMERA:
        return None
    cameras, now = [visit.camera], memory.clock()

    def gaps(since: float | None, until: float) -> Sequence[BlindInterval]:
        return coverage(memory.state, since, until, cameras, tz=memory.tz).blind

    if not after:
        before = gaps(visit.since - 2 * SLACK, visit.since) and gaps(None, visit.since)
        return before[-1].since if before else None
    noticed = max(fact.details.get("noticed") or visit.until for fact in visit.facts)
    following = gaps(visit.until, min(max(noticed, visit.until + 2 * SLACK), now))
    return gaps(following[-1].since, now)[0].until if following else None


def _is_about(thing: NamedThing, fact: Fact) -> bool:
    names = key_of(fact.subject), fact.details.get("appearance")
    if _label(fact) in thing.labels or any(name in thing.keys for name in names):
        return True
    return any(
        key_of(naming.subject) in names
        and naming.camera in (None, fact.camera)
        and naming.details.get("run") in (None, fact.details.get("run"))
        for naming in thing.identified_by
    )


def _appearances(memory: Memory, thing: NamedThing) -> set[tuple[str | None, str]]:
    """Returns the cameras and appearances of the thing's named entities.

    A name that a person gave to one entity also covers whatever has its appearance on that camera.
    """
    keys = [
        *(thing.keys if len(thing.keys) > 1 else ()),
        *(key_of(fact.subject) for fact in thing.identified_by),
    ]
    rest = "WHERE subject_key IN (SELECT value FROM json_each(?)) AND +predicate = 'visited'"
    return {
        (fact.camera, fact.details["appearance"])
        for fact in memory.select(rest, json_text(keys))
        if fact.details.get("appearance") and _is_about(thing, fact)
    }


def _label(fact: Fact) -> str:
    return str(fact.details.get("label") or label_of(fact.subject))


def _visit_from(parsed: ParsedSentence, facts: list[Fact]) -> Visit:
    """Joins one entity's facts, for the whole picture and for each zone, into a visit."""
    first, until = facts[0], max(fact.until or fact.since for fact in facts)
    unfinished = any("open" in fact.details and "ending" not in fact.details for fact in facts)
    # What was in view when a watch stopped is still there, until a later watch has run for long enough.
    still_there = unfinished and not any(
        status.camera == first.camera
        and status.run != first.details.get("run")
        and status.origin + status.t > until + MISSING_AFTER
        for status in parsed.site.statuses
    )
    facts.sort(key=lambda fact: fact.zone is not None)
    return Visit(first.subject, _label(first), first.since, until, tuple(facts), still_there)


def _from_digests(parsed: ParsedSentence, thing: NamedThing, within: FactFilter) -> Iterator[Visit]:
    """Yields the forgotten visits that digests have counted, by day and label."""
    particular = {label_of(name) for name in (*thing.keys, *(fact.subject for fact in thing.identified_by))}
    # A visit is counted on the day that it began, and may have lasted into the period.
    tests = FactFilter(None, within.until, within.camera).tests()
    rest = "".join(f" AND {test}" for test in ["details -> '$.forgotten.visitors' != '{}'", *tests])
    for fact in digests(parsed.memory, rest, *tests.values()):
        gone = digest_of(fact).forgotten
        for label, each in (gone.zones.get(parsed.zone, {}) if parsed.zone else gone.visitors).items():
            sure = thing is EVERYTHING or label in thing.labels
            # An appearance is named like `look-3`, and so may have any label.
            if sure or label in particular or label == "other" or "look" in particular:
                yield Visit(
                    label, label, each.first, each.last, (fact,), count=each.count, uncertain=not sure
                )
