"""Who was in view and when, from the facts that are kept and from the digests of those that are not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from percept.memory.camera_facts import MISSING_AFTER
from percept.memory.consolidation.digests import digest_of, digests
from percept.memory.coverage import SLACK, coverage
from percept.memory.facts import Fact, FactSource, key_of
from percept.memory.memory import FactFilter, Memory, json_text
from percept.memory.query.parsing import ParsedSentence
from percept.memory.query.periods import Period
from percept.memory.query.things import ALL, NamedThing, label_of

MOVING = NamedThing("object", ("object",))
"""All that a camera without a detector can say."""


class Visit(Struct, frozen=True):
    """One entity's time in view, or several of which only a digest's count is left."""

    who: str
    label: str
    since: float
    until: float
    """When it was last seen."""
    facts: tuple[Fact, ...]
    open: bool = False
    count: int = 1
    maybe: bool = False
    """It is of the right kind, and which one it was is forgotten."""

    @property
    def camera(self) -> str | None:
        return self.facts[0].camera

    @property
    def forgotten(self) -> bool:
        return self.facts[0].predicate == "digest"

    @property
    def lost(self) -> bool:
        """Its track ended without the camera seeing it go."""
        details = max(self.facts, key=lambda fact: fact.until or fact.since).details
        return "open" in details and details.get("ending") != "left"


class VisitCount(Struct, frozen=True):
    sure: list[Visit]
    unsure: list[Visit]
    """Forgotten ones that may or may not be meant."""

    @property
    def count(self) -> int:
        return sum(visit.count for visit in self.sure)

    @property
    def most(self) -> int:
        return self.count + sum(visit.count for visit in self.unsure)


def visits(reading: ParsedSentence, thing: NamedThing, period: Period | None) -> list[Visit]:
    """Those in view at some time of the period, by when they came."""
    if period and not period.spans:
        return []
    since, until = (period.spans[0][0], period.spans[-1][1]) if period else (None, None)
    within = FactFilter(since, until, reading.camera, reading.zone)
    entities: dict[object, list[Fact]] = {}
    for fact in matching(reading.memory, thing, "predicate = 'visited' AND status = 'standing'", within):
        entity = fact.camera, fact.details.get("run"), fact.subject
        entities.setdefault(entity if fact.source is FactSource.CAMERA else fact.id, []).append(fact)
    found = [*(_joined(reading, facts) for facts in entities.values()), *_folded(reading, thing, within)]
    touching = (visit for visit in found if not period or period.touches(visit.since, visit.until))
    return sorted(touching, key=lambda visit: visit.since)


def tally(found: Sequence[Visit], period: Period | None, event: str) -> VisitCount:
    """Those that `came`, `left` or were `there` in the period."""
    sure, unsure = list[Visit](), list[Visit]()
    for visit in found:
        if event == "left" and visit.open:
            continue
        moment = visit.until if event == "left" else visit.since
        if period is None or (visit.count == 1 and (event == "there" or period.holds(moment))):
            (unsure if visit.maybe else sure).append(visit)
        elif visit.count > 1:
            last = visit.until if event == "left" else min(visit.until, (visit.facts[0].until or 0) - 0.001)
            inside = any(since <= visit.since and last < until for since, until in period.spans)
            (sure if inside and not visit.maybe else unsure).append(visit)
    return VisitCount(sure, unsure)


def matching(memory: Memory, thing: NamedThing, test: str, within: FactFilter) -> list[Fact]:
    """The facts about the thing that pass an SQL test, earliest first."""
    tests = within.tests()
    where = " AND ".join([test, *tests])
    if thing.anything:
        return memory.select(f"WHERE {where} ORDER BY since", *tests.values())
    keys = [*thing.keys, *(key_of(fact.subject) for fact in thing.told)]
    looks = _looks(memory, thing)
    facts = memory.select(
        f"WHERE {where} AND (subject_key IN (SELECT value FROM json_each(?))"
        " OR coalesce(details ->> 'label', rtrim(rtrim(subject_key, '0123456789'), '-'))"
        " IN (SELECT value FROM json_each(?))"
        " OR details ->> 'appearance' IN (SELECT value FROM json_each(?))) ORDER BY since",
        *(
            *tests.values(),
            json_text(keys),
            json_text(thing.labels),
            json_text(keys + [look for _, look in looks]),
        ),
    )
    return [
        fact for fact in facts if _is(thing, fact) or (fact.camera, fact.details.get("appearance")) in looks
    ]


def unseen(memory: Memory, visit: Visit, *, after: bool) -> float | None:
    """The far end of any blind time that touches its last sighting, or its first."""
    if visit.camera is None or visit.facts[0].source is not FactSource.CAMERA:
        return None
    if not after:
        if not coverage(memory.state, visit.since - 2 * SLACK, visit.since, [visit.camera]).blind:
            return None
        before = coverage(memory.state, None, visit.since, [visit.camera])
        return before.blind[-1].since if before.blind else None
    noticed = max(fact.details.get("noticed") or visit.until for fact in visit.facts)
    end = min(max(noticed, visit.until + 2 * SLACK), memory.clock())
    if not (gaps := coverage(memory.state, visit.until, end, [visit.camera]).blind):
        return None
    return coverage(memory.state, gaps[-1].since, memory.clock(), [visit.camera]).blind[0].until


def _is(thing: NamedThing, fact: Fact) -> bool:
    names = key_of(fact.subject), fact.details.get("appearance")
    if _label(fact) in thing.labels or any(name in thing.keys for name in names):
        return True
    return any(
        key_of(told.subject) in names
        and told.camera in (None, fact.camera)
        and told.details.get("run") in (None, fact.details.get("run"))
        for told in thing.told
    )


def _looks(memory: Memory, thing: NamedThing) -> set[tuple[str | None, str]]:
    """A name that a person gave one entity goes for whatever its camera takes to look the same."""
    keys = [*(thing.keys if len(thing.keys) > 1 else ()), *(key_of(fact.subject) for fact in thing.told)]
    rest = "WHERE subject_key IN (SELECT value FROM json_each(?)) AND +predicate = 'visited'"
    return {
        (fact.camera, fact.details["appearance"])
        for fact in memory.select(rest, json_text(keys))
        if fact.details.get("appearance") and _is(thing, fact)
    }


def _label(fact: Fact) -> str:
    return str(fact.details.get("label") or label_of(fact.subject))


def _joined(reading: ParsedSentence, facts: list[Fact]) -> Visit:
    first, until = facts[0], max(fact.until or fact.since for fact in facts)
    unfinished = any("open" in fact.details and "ending" not in fact.details for fact in facts)
    # What a watch left in view when it stopped is there still, until a later watch has had a good look.
    still = unfinished and not any(
        watch.camera == first.camera
        and watch.run != first.details.get("run")
        and watch.origin + watch.t > until + MISSING_AFTER
        for watch in reading.site.watches
    )
    facts.sort(key=lambda fact: fact.zone is not None)
    return Visit(first.subject, _label(first), first.since, until, tuple(facts), still)


def _folded(reading: ParsedSentence, thing: NamedThing, within: FactFilter) -> Iterator[Visit]:
    particular = {label_of(name) for name in (*thing.keys, *(fact.subject for fact in thing.told))}
    # A visit is counted on the day that it began, and may have lasted into the period.
    tests = FactFilter(None, within.until, within.camera).tests()
    rest = "".join(f" AND {test}" for test in ["details -> '$.forgotten.visitors' != '{}'", *tests])
    for fact in digests(reading.memory, rest, *tests.values()):
        gone = digest_of(fact).forgotten
        for label, each in (gone.zones.get(reading.zone, {}) if reading.zone else gone.visitors).items():
            sure = thing is ALL or label in thing.labels
            if sure or label in particular or label == "other" or "look" in particular:
                yield Visit(label, label, each.first, each.last, (fact,), count=each.count, maybe=not sure)
