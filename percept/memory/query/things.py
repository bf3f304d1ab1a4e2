"""What a sentence is about: a kind of thing, an entity by any of its names, or what someone owns."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from percept.memory.facts import SYMBOL, Fact, key_of
from percept.memory.language.tokens import ANYTHING, FILLING, KINDS, LABELS, STAND_INS, plain_text
from percept.memory.language.words import plural, singulars
from percept.memory.memory import Memory, json_text
from percept.store.history import History

LONGEST_NAME = 6
"""In words."""


class NamedThing(Struct, frozen=True):
    name: str
    """As an answer calls it: `van`, `cup-3`."""
    labels: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """Subjects and appearances that are it, on any camera."""
    told: tuple[Fact, ...] = ()
    """Facts that pick out entities, such as `car-3 is ours`. Each holds on its own camera and run."""
    caveat: str = ""
    anything: bool = False
    proper: bool = False
    """The name takes no article."""
    vague: bool = False
    """It takes in more than was asked about, so a sighting proves nothing."""

    @property
    def the(self) -> str:
        return "something" if self.anything else self.name if self.proper else f"the {self.name}"


ALL = NamedThing("thing", anything=True)


class SiteNames:
    """The names that one memory knows."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        with History(memory.state) as history:
            self.watches = history.cameras()

    @cached_property
    def _seen(self) -> list[tuple[str | None, str | None, str | None]]:
        query = "SELECT DISTINCT camera, zone, details ->> 'label' FROM facts WHERE predicate = 'visited'"
        return self.memory.rows(query)

    @cached_property
    def cameras(self) -> set[str]:
        return {each.camera for each in self.watches} | {camera for camera, _, _ in self._seen if camera}

    @cached_property
    def zones(self) -> set[str]:
        return {zone for each in self.watches for zone in each.zones} | {z for _, z, _ in self._seen if z}

    @cached_property
    def labels(self) -> set[str]:
        return {label for _, _, label in self._seen if label}

    def place_in(self, text: str, names: set[str], suffix: str = "") -> tuple[str | None, str]:
        """The longest of these names in the text, by an alias too, and the rest of the text."""
        spellings = {key: name for name in names for key in self.memory.keys_of(name)}
        for key in sorted(spellings, key=lambda key: (-len(key), key)):
            spelt = "[ _-]?".join(map(re.escape, re.split("[ _-]", plain_text(key))))
            spelt = re.sub("^drive(way)?$", "drive(?:way)?", spelt)
            if spelt and (found := re.search(rf"(?<![\w-]){spelt}{suffix}(?![\w-])", text)):
                return spellings[key], f"{text[: found.start()]} {text[found.end() :]}"
        return None, text

    def subject_keys(self, name: str) -> list[str]:
        """The keys of a name that has facts or aliases, else none."""
        for spelling in dict.fromkeys((name, name.replace(" ", "-"), name.replace(" ", "_"))):
            keys = self.memory.keys_of(spelling)
            if len(keys) > 1 or self.memory.rows("SELECT 1 FROM facts WHERE subject_key = ? LIMIT 1", *keys):
                return keys
        return []

    def thing_in(self, words: Sequence[str]) -> tuple[NamedThing | None, int, int]:
        """The first thing named, and the words that name it, from one up to another."""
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
        if name in ANYTHING:
            return ALL
        keys = self.subject_keys(name)
        if len(keys) < 2 and (kind := self._kind(name)):
            return kind
        if not keys and not re.fullmatch(r"[^\W\d]+-\d+", name):
            return None
        proper = bool(SYMBOL.fullmatch(name.replace(" ", "-")))
        return NamedThing(
            name.replace(" ", "-") if proper else name, keys=tuple(keys or [name]), proper=proper
        )

    def _kind(self, name: str) -> NamedThing | None:
        for word in singulars(name):
            told = tuple(self._told("label", [word]))
            if word in self.labels or word in KINDS or word in LABELS - set(STAND_INS):
                labels = KINDS.get(word, ())
                name = "person" if labels == ("person",) else word
                return NamedThing(name, (word, *labels), (word,), told)
            if word in STAND_INS:
                options = STAND_INS[word]
                label = next((each for each in options if each in self.labels), options[0])
                if told and label != options[0]:
                    return NamedThing(word, (word,), (word,), told)
                caveat = f"The detector has no label '{word}', so this goes by {plural(label)}."
                if word not in ("van", "minivan"):
                    return NamedThing(label, (word, label), (word,), told, caveat, vague=True)
                return NamedThing(word, (word, label), (word,), told, caveat)
            query = "SELECT 1 FROM facts WHERE subject_key BETWEEN ?1 || '-0' AND ?1 || '-:' LIMIT 1"
            if told or self.memory.rows(query, word):
                return NamedThing(word, (word,), (word,), told)
        return None

    def _owned(self, kind: NamedThing, owner: str) -> NamedThing:
        ours = owner in ("our", "my", "family")
        facts = self._told("is", ["ours"]) if ours else self._told("owner", self.memory.keys_of(owner))
        told = tuple(
            fact
            for fact in facts
            if label_of(fact.subject) in (*kind.labels, "look")
            or any(fact.subject == other.subject for other in kind.told)
        )
        name = f"our {kind.name}" if ours else f"{owner}'s {kind.name}"
        if told:
            return NamedThing(name, told=told, proper=True)
        caveat = f"Nobody has said which is {name}, so this goes by any {kind.name}."
        return replace(kind, caveat=caveat, vague=True)

    def _told(self, predicate: str, values: Sequence[str]) -> list[Fact]:
        rest = (
            "WHERE object_key IN (SELECT value FROM json_each(?)) AND +predicate = ? AND status = 'standing'"
        )
        return self.memory.select(rest, json_text(values), predicate)


def label_of(subject: str) -> str:
    """`cup-3` is a cup."""
    found = SYMBOL.fullmatch(key_of(subject))
    return found[1].replace("_", " ") if found else key_of(subject)


def _phrases(words: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Earliest first, and then longest first."""
    for start in range(len(words)):
        for end in range(min(start + LONGEST_NAME, len(words)), start, -1):
            if not FILLING.issuperset(words[start:end]) and words[start] != "the":
                yield start, end, " ".join(words[start:end]).removesuffix("'s")
