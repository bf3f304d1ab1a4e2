"""A sentence taken apart into its time, its place, its thing and the words that are left."""

from __future__ import annotations

import re
from collections.abc import Set

from msgspec import Struct
from msgspec.structs import replace

from percept.common.errors import InputError, suggest
from percept.memory.coverage import Coverage, coverage
from percept.memory.facts import Fact
from percept.memory.language.tokens import BEING, COMING, DENYING, FILLING, LEAVING, plain_text
from percept.memory.language.words import NUMBERS
from percept.memory.memory import NO_FILTER, FactFilter, Memory, json_text
from percept.memory.query.periods import Period, find_period
from percept.memory.query.things import NamedThing, SiteNames
from percept.times import local

GOOD_COVERAGE = 0.9
"""The share of a time that must have been watched before "nothing was seen" becomes "nothing came"."""
FRESH = 120.0
"""The seconds for which a camera's last look speaks for the present."""
_AWAY = re.compile(
    r"\b(?:while|when|whilst) (?:(?:we|i|they|you) (?:were|was|are|am|have been)|(\w+) was) "
    r"(?:out|away|gone|not (?:at )?home|on holiday|on vacation|at work|(asleep|sleeping))\b"
    r"|\bwhile (?:nobody was (?:at )?home|the house was empty|away|out)\b|\bin (?:our|my) absence\b"
    r"|\bsince (?:we|i) (?:left|went out)\b"
)
_OUT = ["out", "away", "not home", "not at home", "on holiday", "on vacation", "at work", "empty"]
_KNOWN = FILLING | COMING | LEAVING | BEING | DENYING


class ParsedSentence(Struct, frozen=True):
    site: SiteNames
    text: str
    """Plain, and without the words of time and place."""
    words: tuple[str, ...]
    """Without the thing's name too."""
    thing: NamedThing | None
    qualities: tuple[str, ...]
    """Words such as `red` before the thing's name, which no detector reports."""
    period: Period | None
    camera: str | None
    zone: str | None
    absences: tuple[Fact, ...] = ()
    """What gave "while we were out" its times."""

    @property
    def memory(self) -> Memory:
        return self.site.memory

    @property
    def where(self) -> str:
        return f" in {self.zone}" if self.zone else f" on camera {self.camera}" if self.camera else ""

    @property
    def scope(self) -> str:
        return self.where + (f" {self.period.words}" if self.period else "")

    @property
    def within(self) -> FactFilter:
        spans = self.period.spans if self.period else ()
        since, until = (spans[0][0], spans[-1][1]) if spans else (None, None)
        return FactFilter(since, until, self.camera, self.zone)

    def says(self, pattern: str) -> bool:
        return re.search(rf"\b(?:{pattern})\b", " ".join(self.words)) is not None

    def strange(self, also: Set[str] = frozenset()) -> list[str]:
        """The words that say more than who came and went."""
        return [word for word in self.words if word not in _KNOWN and word not in also]

    def lately(self) -> ParsedSentence:
        """The same, about the present."""
        now = self.memory.clock()
        return replace(self, period=Period(((now - FRESH, now),), "just now"))

    def coverage(self) -> Coverage:
        """Of its time up to now, and of its place."""
        now = self.memory.clock()
        if not self.period:
            return self.covered(None, now)
        spans = [(since, min(until, now)) for since, until in self.period.spans if since < now]
        parts = [self.covered(*span) for span in spans or [(now, now)]]
        if len(parts) == 1:
            return parts[0]
        whole = sum(part.until - part.since for part in parts)
        shares = {
            name: round(sum(part.cameras[name] * (part.until - part.since) for part in parts) / whole, 6)
            for name in parts[0].cameras
        }
        blind = tuple(gap for part in parts for gap in part.blind)
        watched = round(sum(shares.values()) / max(len(shares), 1), 6)
        return Coverage(parts[0].since, parts[-1].until, watched, shares, blind)

    def covered(self, since: float | None, until: float) -> Coverage:
        return coverage(self.memory.state, since, until, [self.camera] if self.camera else (), self.zone)


class TimesNeededError(Exception):
    """The sentence names a time that the memory was never told."""


def parse_sentence(site: SiteNames, sentence: str, within: FactFilter = NO_FILTER) -> ParsedSentence:
    """What `within` sets goes before what the sentence says."""
    text, now = plain_text(sentence), site.memory.clock()
    away = _AWAY.search(text)
    period, text = find_period(_AWAY.sub(" ", text), now)
    if period is None and text.endswith(" yet"):
        period, _ = find_period("today", now)
    absences: list[Fact] = []
    if within.since is not None or within.until is not None:
        period = _given(within, now)
    elif away:
        period, absences = _absence(site.memory, away, period)
    camera, text = site.place_in(text, site.cameras, r" cam(?:era)?")
    zone, text = site.place_in(text, site.zones) if not _is_verb(text) else (None, text)
    if not camera:
        camera, text = site.place_in(text, site.cameras - {"camera"})
    camera, zone = (
        _known("camera", within.camera, site.cameras) or camera,
        (_known("zone", within.zone, site.zones) or zone),
    )
    words = text.split()
    thing, start, end = site.thing_in(words)
    if thing and thing.labels and words[end : end + 1] == ["or"]:
        other, _, length = site.thing_in(words[end + 1 : end + 3])
        if other and other.labels:
            labels, told = thing.labels + other.labels, thing.told + other.told
            caveat = f"{thing.caveat} {other.caveat}".strip()
            name, vague = f"{thing.name} or {other.name}", thing.vague or other.vague
            thing, end = NamedThing(name, labels, told=told, caveat=caveat, vague=vague), end + 1 + length
    first = start
    while thing and start - first < 2 and first and _is_quality(words[first - 1]):
        first -= 1
    # Without an article before them, they may as well be a verb: "who stole cars".
    if not first or words[first - 1] not in ("a", "an", "the", "any", "many", "no", "our", "that"):
        first = start
    rest, qualities = (*words[:first], *words[end:]), tuple(words[first:start])
    reading = ParsedSentence(
        site, " ".join(words), rest, thing, qualities, period, camera, zone, tuple(absences)
    )
    return replace(reading, period=period.exactly()) if period and _is_about_a_state(reading) else reading


def _is_about_a_state(reading: ParsedSentence) -> bool:
    """As against an event, whose time people give roughly."""
    if (COMING | LEAVING).intersection(reading.words) or reading.says("first|last|moved?"):
        return False
    states = {"empty", "clear", "blind", "offline", "down", "working", "watching"}
    return reading.says("was|were|is|are|see") and not [
        w for w in reading.strange(states) if not _is_count(w)
    ]


def _is_count(word: str) -> bool:
    return word.isdigit() or word in NUMBERS or word in ("least", "more", "fewer", "less", "than", "only")


def _is_verb(text: str) -> bool:
    return re.search(r"(?<!the )(?<!our )\bdrive (?:off|away|by|past)\b", text) is not None


def _is_quality(word: str) -> bool:
    return word.isalpha() and word not in _KNOWN


def _known(what: str, name: str | None, names: set[str]) -> str | None:
    if name is None:
        return None
    if found := next((each for each in names if each.casefold() == name.casefold()), None):
        return found
    raise InputError(f"there is no {what} '{name}'", hint=suggest(name, sorted(names)))


def _given(within: FactFilter, now: float) -> Period:
    since, until = within.since or 0.0, now + 1 if within.until is None else within.until
    if within.until is not None and until <= since:
        raise InputError("--until is not later than --since")
    edges = ("from", within.since), ("up to", within.until)
    return Period(((since, until),), " ".join(f"{lead} {local(at)}" for lead, at in edges if at is not None))


def _absence(memory: Memory, said: re.Match[str], period: Period | None) -> tuple[Period, list[Fact]]:
    """Those in the period, and else the latest."""
    facts = memory.select(
        "WHERE object_key IN (SELECT value FROM json_each(?1)) AND source != 'camera' AND since <= ?2"
        " AND status NOT IN ('contradicted', 'retracted')"
        " AND subject_key IN (SELECT value FROM json_each(?3)) ORDER BY since",
        json_text(["asleep", "sleeping"] if said[2] else _OUT),
        memory.clock(),
        json_text(_who(memory, said[1])),
    )
    spans: list[tuple[float, float]] = []
    used = []
    for fact in facts if period else facts[-1:]:
        since = max(fact.since, spans[-1][1]) if spans else fact.since
        until = fact.until or memory.clock() + 1
        inside = period.cut(since, until).spans if period else ((since, until),)
        spans += inside
        used += [fact] if inside else []
    if not spans:
        state = "asleep" if said[2] else "out"
        raise TimesNeededError(
            f"The memory wasn't told which times '{said[0]}' means. Give --since and --until, or tell it:"
            f" percept memory assert {said[1] or 'we'} state {state} --since TIME --until TIME"
        )
    return Period(tuple(spans), said[0].replace(" i ", " I ") + (f" {period.words}" if period else "")), used


def _who(memory: Memory, name: str | None) -> list[str]:
    names = ["we", "i", "us", "me", "family", "household", "house", "home", "everyone", "everybody", "owner"]
    return [key for each in ([name] if name else names) for key in memory.keys_of(each)]
