"""Takes a sentence apart into its time, its place, the thing that it is about, and the other words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence, Set
from datetime import tzinfo
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from percept.common.errors import InputError, suggest
from percept.common.periods import TimePeriod, find_period
from percept.common.times import format_time
from percept.memory.coverage import Coverage, coverage
from percept.memory.facts import SYMBOL, Fact, key_of
from percept.memory.language.stems import plural, singulars
from percept.memory.language.tokens import plain_text
from percept.memory.language.words import (
    ANY_THING,
    ARRIVING,
    DETECTOR_LABELS,
    FILLERS,
    LABELS_FOR_WORD,
    LEAVING,
    NEAREST_LABELS,
    NEGATIONS,
    NUMBERS,
    STAYING,
    word_set,
)
from percept.memory.memory import NO_FILTER, FactFilter, Memory, json_text
from percept.memory.query.answers import SiteClock
from percept.store.history import History

LONGEST_NAME = 6
"""The most words that a thing's name may have."""
QUESTION_FILLERS = FILLERS | word_set("""
    can could would will you we i me us they them their these those on by up into onto from for with near
    round over past back or some all ever yet again right please tell know show what when where how many much
    often long time times last first latest earliest recently most recent lately ago exactly far total
    altogether number count list if whether our my house property place site camera cameras view day drive
    drove driven else out about once twice then today days since usually normally typically average frequently
    hey hi ok thanks
""")
"""The words of a question that the answers handle or can ignore.

They are not the stop words: a question with `while` or `but` asks for more than any answer here gives.
"""


class NamedThing(Struct, frozen=True):
    """What a sentence is about: a kind of thing, an entity by any of its names, or someone's property."""

    name: str
    """What an answer calls it, such as `van` or `cup-3`."""
    labels: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """The subjects and appearances that stand for it, on any camera."""
    identified_by: tuple[Fact, ...] = ()
    """Facts that pick out entities, such as `car-3 is ours`. Each holds on its own camera and run."""
    caveat: str = ""
    """What an answer must add about how the name was taken."""
    anything: bool = False
    """Whether every label counts, as for `anything`."""
    proper: bool = False
    """Whether the name takes no article."""
    too_broad: bool = False
    """Whether it covers more than was asked about, so that a sighting proves nothing."""

    @property
    def the(self) -> str:
        """The name with its article."""
        return "something" if self.anything else self.name if self.proper else f"the {self.name}"


EVERYTHING = NamedThing("thing", anything=True)


class SiteNames:
    """Finds the site's cameras, zones, labels and subjects in a sentence."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        with History(memory.state) as history:
            self.statuses = history.cameras()

    @cached_property
    def _visited(self) -> list[tuple[str | None, str | None, str | None]]:
        query = "SELECT DISTINCT camera, zone, details ->> 'label' FROM facts WHERE predicate = 'visited'"
        return self.memory.rows(query)

    @cached_property
    def cameras(self) -> set[str]:
        return {each.camera for each in self.statuses} | {camera for camera, _, _ in self._visited if camera}

    @cached_property
    def zones(self) -> set[str]:
        return {zone for each in self.statuses for zone in each.zones} | {z for _, z, _ in self._visited if z}

    @cached_property
    def labels(self) -> set[str]:
        return {label for _, _, label in self._visited if label}

    def place_in(self, text: str, names: set[str], suffix: str = "") -> tuple[str | None, str]:
        """Returns the longest of the names that the text has, also by an alias, and the text without it."""
        spellings = {key: name for name in names for key in self.memory.keys_of(name)}
        for key in sorted(spellings, key=lambda key: (-len(key), key)):
            spelt = "[ _-]?".join(map(re.escape, re.split("[ _-]", plain_text(key))))
            spelt = re.sub("^drive(way)?$", "drive(?:way)?", spelt)
            if spelt and (found := re.search(rf"(?<![\w-]){spelt}{suffix}(?![\w-])", text)):
                return spellings[key], f"{text[: found.start()]} {text[found.end() :]}"
        return None, text

    def subject_keys(self, name: str) -> list[str]:
        """Returns the keys of a name, or none if it has no facts and no aliases."""
        for spelling in dict.fromkeys((name, name.replace(" ", "-"), name.replace(" ", "_"))):
            keys = self.memory.keys_of(spelling)
            if len(keys) > 1 or self.memory.rows("SELECT 1 FROM facts WHERE subject_key = ? LIMIT 1", *keys):
                return keys
        return []

    def thing_in(self, words: Sequence[str]) -> tuple[NamedThing | None, int, int]:
        """Returns the first thing named, and the indices at which its name starts and ends."""
        for start, end, name in _phrases(words):
            thing = self._named(name)
            if thing is None:
                continue
            if words[end - 1].endswith("'s") and (owned := self.thing_in(words[end : end + 2]))[0]:
                return self._owned(owned[0], name), start, end + owned[2]
            owner = words[start - 1] if start else ""
            if thing.labels and (owner in ("our", "my", "family") or owner.endswith("'s")):
                return self._owned(thing, owner.removesuffix("'s")), start - 1, end
            return thing, start, end
        return None, 0, 0

    def _named(self, name: str) -> NamedThing | None:
        if name in ANY_THING:
            return EVERYTHING
        keys = self.subject_keys(name)
        if len(keys) < 2 and (kind := self._kind_called(name)):
            return kind
        if not keys and not re.fullmatch(r"[^\W\d]+-\d+", name):
            return None
        proper = bool(SYMBOL.fullmatch(name.replace(" ", "-")))
        return NamedThing(
            name.replace(" ", "-") if proper else name, keys=tuple(keys or [name]), proper=proper
        )

    def _kind_called(self, name: str) -> NamedThing | None:
        """Returns the kind of thing that a noun or its plural stands for, if any."""
        for word in singulars(name):
            identified_by = tuple(self._facts_with("label", [word]))
            if (
                word in self.labels
                or word in LABELS_FOR_WORD
                or word in DETECTOR_LABELS - set(NEAREST_LABELS)
            ):
                labels = LABELS_FOR_WORD.get(word, ())
                name = "person" if labels == ("person",) else word
                return NamedThing(name, (word, *labels), (word,), identified_by)
            if word in NEAREST_LABELS:
                options = NEAREST_LABELS[word]
                label = next((each for each in options if each in self.labels), options[0])
                if identified_by and label != options[0]:
                    return NamedThing(word, (word,), (word,), identified_by)
                caveat = f"The detector has no label '{word}', so this goes by {plural(label)}."
                if word not in ("van", "minivan"):
                    return NamedThing(label, (word, label), (word,), identified_by, caveat, too_broad=True)
                return NamedThing(word, (word, label), (word,), identified_by, caveat)
            query = "SELECT 1 FROM facts WHERE subject_key BETWEEN ?1 || '-0' AND ?1 || '-:' LIMIT 1"
            if identified_by or self.memory.rows(query, word):
                return NamedThing(word, (word,), (word,), identified_by)
        return None

    def _owned(self, kind: NamedThing, owner: str) -> NamedThing:
        """Narrows a kind to the entities that belong to an owner, where a fact says which those are."""
        ours = owner in ("our", "my", "family")
        facts = (
            self._facts_with("is", ["ours"])
            if ours
            else self._facts_with("owner", self.memory.keys_of(owner))
        )
        # An appearance is named like `look-3`, which says nothing of its label.
        identified_by = tuple(
            fact
            for fact in facts
            if label_of(fact.subject) in (*kind.labels, "look")
            or any(fact.subject == other.subject for other in kind.identified_by)
        )
        name = f"our {kind.name}" if ours else f"{owner}'s {kind.name}"
        if identified_by:
            return NamedThing(name, identified_by=identified_by, proper=True)
        caveat = f"Nobody has said which is {name}, so this goes by any {kind.name}."
        return replace(kind, caveat=caveat, too_broad=True)

    def _facts_with(self, predicate: str, values: Sequence[str]) -> list[Fact]:
        rest = (
            "WHERE object_key IN (SELECT value FROM json_each(?)) AND +predicate = ? AND status = 'standing'"
        )
        return self.memory.select(rest, json_text(values), predicate)


def label_of(subject: str) -> str:
    """Returns the label in a subject's name: `cup` for `cup-3`."""
    found = SYMBOL.fullmatch(key_of(subject))
    return found[1].replace("_", " ") if found else key_of(subject)


def _phrases(words: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Yields each run of words that may be a name, the earliest first and then the longest first."""
    for start in range(len(words)):
        for end in range(min(start + LONGEST_NAME, len(words)), start, -1):
            if not QUESTION_FILLERS.issuperset(words[start:end]) and words[start] != "the":
                yield start, end, " ".join(words[start:end]).removesuffix("'s")


GOOD_COVERAGE = 0.9
"""The share of a time that must have been watched before "nothing was seen" becomes "nothing came"."""
CURRENT_FOR = 120.0
"""The seconds for which a camera's last observation counts as the present."""
_AWAY = re.compile(
    r"\b(?:while|when|whilst) (?:(?:we|i|they|you) (?:were|was|are|am|have been)|(\w+) was) "
    r"(?:out|away|gone|not (?:at )?home|on holiday|on vacation|at work|(asleep|sleeping))\b"
    r"|\bwhile (?:nobody was (?:at )?home|the house was empty|away|out)\b|\bin (?:our|my) absence\b"
    r"|\bsince (?:we|i) (?:left|went out)\b"
)
_OUT_STATES = ["out", "away", "not home", "not at home", "on holiday", "on vacation", "at work", "empty"]
_VISIT_WORDS = QUESTION_FILLERS | ARRIVING | LEAVING | STAYING | (NEGATIONS - {"neither", "nor"})
"""Every word of a sentence that is only about visits. One with `nor` makes two claims, so it is not."""


class ParsedSentence(Struct, frozen=True):
    """A question or a claim, taken apart."""

    site: SiteNames
    text: str
    """The plain text, without the words of time and place."""
    words: tuple[str, ...]
    """The words of `text`, without the thing's name and its adjectives."""
    thing: NamedThing | None
    adjectives: tuple[str, ...]
    """Words such as `red` before the thing's name, which no detector reports."""
    period: TimePeriod | None
    camera: str | None
    zone: str | None
    absences: tuple[Fact, ...] = ()
    """The facts that gave "while we were out" its times."""

    @property
    def memory(self) -> Memory:
        return self.site.memory

    @property
    def clock(self) -> SiteClock:
        return SiteClock(self.memory)

    @property
    def where(self) -> str:
        """The place in an answer's words, with a leading blank, or nothing."""
        return f" in {self.zone}" if self.zone else f" on camera {self.camera}" if self.camera else ""

    @property
    def scope(self) -> str:
        """The place and the period in an answer's words, with a leading blank, or nothing."""
        return self.where + (f" {self.period.words}" if self.period else "")

    @property
    def within(self) -> FactFilter:
        spans = self.period.spans if self.period else ()
        since, until = (spans[0][0], spans[-1][1]) if spans else (None, None)
        return FactFilter(since, until, self.camera, self.zone)

    def says(self, pattern: str) -> bool:
        """Returns whether a pattern matches whole words among `words`."""
        return re.search(rf"\b(?:{pattern})\b", " ".join(self.words)) is not None

    def unexplained(self, also: Set[str] = frozenset()) -> list[str]:
        """Returns the words that say more than who came and went, apart from those in `also`."""
        return [word for word in self.words if word not in _VISIT_WORDS and word not in also]

    def at_present(self) -> ParsedSentence:
        """Returns the same sentence with the present as its period."""
        now = self.memory.clock()
        return replace(self, period=TimePeriod(((now - CURRENT_FOR, now),), "just now"))

    def coverage(self) -> Coverage:
        """Returns how well its place was watched during its period, up to now."""
        now = self.memory.clock()
        if not self.period:
            return self.coverage_between(None, now)
        spans = [(since, min(until, now)) for since, until in self.period.spans if since < now]
        parts = [self.coverage_between(*span) for span in spans or [(now, now)]]
        if len(parts) == 1:
            return parts[0]
        whole = sum(part.until - part.since for part in parts)
        shares = {
            name: round(sum(part.cameras[name] * (part.until - part.since) for part in parts) / whole, 6)
            for name in parts[0].cameras
        }
        blind = tuple(gap for part in parts for gap in part.blind)
        watched = round(sum(shares.values()) / max(len(shares), 1), 6)
        return Coverage(parts[0].since, parts[-1].until, watched, shares, blind, tz=self.memory.tz)

    def coverage_between(self, since: float | None, until: float) -> Coverage:
        cameras = [self.camera] if self.camera else []
        return coverage(self.memory.state, since, until, cameras, self.zone, tz=self.memory.tz)


class TimesNeededError(Exception):
    """The sentence names a time that the memory was never told."""


def parse_sentence(site: SiteNames, sentence: str, within: FactFilter = NO_FILTER) -> ParsedSentence:
    """Parses a sentence. A time or place that `within` sets overrides the sentence's own."""
    text, now, tz = plain_text(sentence), site.memory.clock(), site.memory.tz
    away = _AWAY.search(text)
    period, text = find_period(_AWAY.sub(" ", text), now, tz)
    if period is None and text.endswith(" yet"):
        period, _ = find_period("today", now, tz)
    absences: list[Fact] = []
    if within.since is not None or within.until is not None:
        period = _given_period(within, now, tz)
    elif away:
        period, absences = _absence_period(site.memory, away, period)
    camera, zone, text = _take_place(site, text, within)
    words = text.split()
    thing, adjectives, rest = _take_thing(site, words)
    parsed = ParsedSentence(
        site, " ".join(words), rest, thing, adjectives, period, camera, zone, tuple(absences)
    )
    return replace(parsed, period=period.exactly()) if period and _is_about_a_state(parsed) else parsed


def _take_place(site: SiteNames, text: str, within: FactFilter) -> tuple[str | None, str | None, str]:
    """Returns the camera and the zone, and the text without them."""
    camera, text = site.place_in(text, site.cameras, r" cam(?:era)?")
    zone, text = site.place_in(text, site.zones) if not _is_drive_a_verb(text) else (None, text)
    if not camera:
        camera, text = site.place_in(text, site.cameras - {"camera"})
    camera = _given_place("camera", within.camera, site.cameras) or camera
    return camera, _given_place("zone", within.zone, site.zones) or zone, text


def _take_thing(
    site: SiteNames, words: list[str]
) -> tuple[NamedThing | None, tuple[str, ...], tuple[str, ...]]:
    """Returns the thing, its adjectives, and the other words. `cats or dogs` is one thing."""
    thing, start, end = site.thing_in(words)
    if thing and thing.labels and words[end : end + 1] == ["or"]:
        other, _, length = site.thing_in(words[end + 1 : end + 3])
        if other and other.labels:
            end += 1 + length
            thing = NamedThing(
                f"{thing.name} or {other.name}",
                thing.labels + other.labels,
                identified_by=thing.identified_by + other.identified_by,
                caveat=f"{thing.caveat} {other.caveat}".strip(),
                too_broad=thing.too_broad or other.too_broad,
            )
    first = start
    while thing and start - first < 2 and first and _may_be_adjective(words[first - 1]):
        first -= 1
    # Without an article before them, the words may as well be a verb: "who stole cars".
    if not first or words[first - 1] not in ("a", "an", "the", "any", "many", "no", "our", "that"):
        first = start
    return thing, tuple(words[first:start]), (*words[:first], *words[end:])


def _is_about_a_state(parsed: ParsedSentence) -> bool:
    """Returns whether it is about how things stood, and not an event, whose time people give roughly."""
    if (ARRIVING | LEAVING).intersection(parsed.words) or parsed.says("first|last|moved?"):
        return False
    states = {"empty", "clear", "blind", "offline", "down", "working", "watching"}
    return parsed.says("was|were|is|are|see") and not [
        w for w in parsed.unexplained(states) if not _is_count(w)
    ]


def _is_count(word: str) -> bool:
    return word.isdigit() or word in NUMBERS or word in ("least", "more", "fewer", "less", "than", "only")


def _is_drive_a_verb(text: str) -> bool:
    """Returns whether `drive` is a verb here, and so not a zone's name."""
    return re.search(r"(?<!the )(?<!our )\bdrive (?:off|away|by|past)\b", text) is not None


def _may_be_adjective(word: str) -> bool:
    return word.isalpha() and word not in _VISIT_WORDS


def _given_place(what: str, name: str | None, names: set[str]) -> str | None:
    if name is None:
        return None
    if found := next((each for each in names if each.casefold() == name.casefold()), None):
        return found
    raise InputError(f"there is no {what} '{name}'", hint=suggest(name, sorted(names)))


def _given_period(within: FactFilter, now: float, tz: tzinfo) -> TimePeriod:
    since, until = within.since or 0.0, now + 1 if within.until is None else within.until
    if within.until is not None and until <= since:
        raise InputError("--until is not later than --since")
    edges = ("from", within.since), ("up to", within.until)
    return TimePeriod(
        ((since, until),), " ".join(f"{lead} {format_time(at, tz)}" for lead, at in edges if at is not None)
    )


def _absence_period(
    memory: Memory, said: re.Match[str], period: TimePeriod | None
) -> tuple[TimePeriod, list[Fact]]:
    """Returns the absences within the period, or the latest if there is no period, and their facts."""
    facts = memory.select(
        "WHERE object_key IN (SELECT value FROM json_each(?1)) AND source != 'camera' AND since <= ?2"
        " AND status NOT IN ('contradicted', 'retracted')"
        " AND subject_key IN (SELECT value FROM json_each(?3)) ORDER BY since",
        json_text(["asleep", "sleeping"] if said[2] else _OUT_STATES),
        memory.clock(),
        json_text(_keys_of_absentee(memory, said[1])),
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
    return TimePeriod(
        tuple(spans), said[0].replace(" i ", " I ") + (f" {period.words}" if period else "")
    ), used


def _keys_of_absentee(memory: Memory, name: str | None) -> list[str]:
    names = ["we", "i", "us", "me", "family", "household", "house", "home", "everyone", "everybody", "owner"]
    return [key for each in ([name] if name else names) for key in memory.keys_of(each)]
