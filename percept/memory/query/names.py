"""Finds the things that words name: kinds of thing, entities by any of their names, and people's property."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from percept.common.errors import InputError, suggest
from percept.core.entities.recognition import NAME
from percept.core.plan import When
from percept.memory.facts import SYMBOL, Fact, key_of
from percept.memory.language.stems import plural, singulars
from percept.memory.language.words import (
    ANY_THING,
    DETECTOR_LABELS,
    LABELS_FOR_WORD,
    NEAREST_LABELS,
    STOP_WORDS,
)
from percept.memory.memory import NO_FILTER, FactFilter, Memory, json_text
from percept.memory.predicates import TRIAL
from percept.memory.query.site import WatchedSite, is_portable

LONGEST_NAME = 6
"""The most words that a thing's name may have."""
MAX_FACTS = 500
"""How many of a thing's latest facts are compared with a sentence."""
_OURS = "our", "my", "family"
_AMONG = "IN (SELECT value FROM json_each(?))"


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
    perhaps: tuple[str, ...] = ()
    """Labels that it may have been given, so that a sighting of one neither proves nor rules it out."""

    @property
    def the(self) -> str:
        """The name with its article."""
        return "something" if self.anything else self.name if self.proper else f"the {self.name}"


EVERYTHING = NamedThing("thing", anything=True)


class SiteNames:
    """Looks names up among a site's labels, subjects and aliases."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.site = memory, WatchedSite(memory)
        self.labels = self.site.labels
        self._known: dict[str, NamedThing | None] = {}

    def thing(self, name: str) -> NamedThing:
        """Returns what a whole name stands for, or raises InputError."""
        if found := self.lookup(name):
            return found
        raise InputError(f"no thing called '{name}' is known", hint=suggest(name, sorted(self.labels)))

    def lookup(self, name: str) -> NamedThing | None:
        """Returns what a whole name such as `vans`, `car-3` or `sam's car` stands for, if anything."""
        name = key_of(name)
        if name not in self._known:
            owner, _, rest = name.partition(" ")
            found = self._claimed(name) or self._named(name)
            owned = not found and rest and (owner in _OURS or owner.endswith("'s")) and self._named(rest)
            self._known[name] = self._owned(owned, owner.removesuffix("'s")) if owned else found
        return self._known[name]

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
            if thing := self.lookup(name):
                return thing, start, end
        return None, 0, 0

    def _claimed(self, name: str) -> NamedThing | None:
        """Returns the thing whose examples were claimed under this name."""
        facts = self._facts_with(NAME, [name]) + self._facts_with(TRIAL + NAME, [name])
        if not facts:
            return None
        kind = self._kind_called(name.split()[-1])
        perhaps = kind.labels if kind else tuple(sorted(self.labels))
        return NamedThing(facts[0].object, (), (name,), tuple(facts), proper=True, perhaps=perhaps)

    def _named(self, name: str) -> NamedThing | None:
        if name in ANY_THING:
            return EVERYTHING
        if name in ("item", "items"):
            return NamedThing(
                "item", tuple(sorted(filter(is_portable, self.labels - {"object"}))) or ("item",)
            )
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
            if word in ("parcel", "package") and self.labels.isdisjoint(LABELS_FOR_WORD[word]):
                return self._parcel(word, identified_by)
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
                    caveat = f"The detector has no label '{word}', so any {label} may be one."
                    return NamedThing(word, (word,), (word,), identified_by, caveat, perhaps=(label,))
                return NamedThing(word, (word, label), (word,), identified_by, caveat)
            query = "SELECT 1 FROM facts WHERE subject_key BETWEEN ?1 || '-0' AND ?1 || '-:' LIMIT 1"
            if identified_by or self.memory.rows(query, word):
                return NamedThing(word, (word,), (word,), identified_by)
        return None

    def _parcel(self, word: str, identified_by: tuple[Fact, ...]) -> NamedThing:
        """Where no camera has the label, a parcel is what the site's goal of that name watches for."""
        for goal in self.site.goals:
            if goal.plan.when is When.LEFT_BEHIND and re.search("parcel|package|deliver", goal.plan.name):
                labels = tuple(filter(goal.plan.accepts_label, sorted(filter(is_portable, self.labels))))
                if goal.plan.labels and labels:
                    caveat = f"The goal '{goal.plan.name}' takes a {labels[0]} for a {word}."
                    return NamedThing(word, labels, (word,), identified_by, caveat)
        return NamedThing(word, LABELS_FOR_WORD[word], (word,), identified_by, perhaps=LABELS_FOR_WORD["bag"])

    def _owned(self, kind: NamedThing, owner: str) -> NamedThing:
        """Narrows a kind to the entities that belong to an owner, where a fact says which those are."""
        ours = owner in _OURS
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
            return NamedThing(name, identified_by=identified_by, proper=True, perhaps=kind.labels)
        if ours or not kind.labels:
            caveat = f"Nobody has said which is {name}, so this goes by any {kind.name}."
            return replace(kind, caveat=caveat) if kind.labels else kind
        caveat = f"Nobody has said which is {name}, so any {kind.name} may be it."
        return NamedThing(name, caveat=caveat, proper=True, perhaps=kind.labels + kind.perhaps)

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
            if not STOP_WORDS.issuperset(words[start:end]) and words[start] != "the":
                yield start, end, " ".join(words[start:end]).removesuffix("'s")


def matching_facts(
    memory: Memory, thing: NamedThing, test: str, within: FactFilter = NO_FILTER
) -> list[Fact]:
    """Returns the latest facts that have the thing as their subject and pass an SQL test, earliest first."""
    tests = within.tests()
    keys = [*thing.keys, *thing.labels, *(key_of(fact.subject) for fact in thing.identified_by)]
    subjects = [(f"subject_key {_AMONG}", [json_text(keys)])]
    subjects += [("subject_key BETWEEN ? AND ?", [f"{label}-0", f"{label}-:"]) for label in thing.labels]
    facts = {
        fact.id: fact
        for subject, values in subjects
        for fact in memory.select(
            f"WHERE seq IN (SELECT seq FROM facts INDEXED BY facts_by_subject"
            f" WHERE {' AND '.join([subject, test, *tests])} ORDER BY since DESC LIMIT {MAX_FACTS})",
            *(*values, *tests.values()),
        )
    }
    return sorted((fact for fact in facts.values() if is_about(thing, fact)), key=lambda fact: fact.since)


def is_about(thing: NamedThing, fact: Fact) -> bool:
    """Whether the fact's subject is the thing. What was said of a symbol holds on its own camera and run."""
    subject = key_of(fact.subject)
    if subject in thing.keys or (fact.details.get("label") or label_of(subject)) in thing.labels:
        return True
    return any(
        key_of(naming.subject) == subject
        and naming.camera in (None, fact.camera)
        and naming.details.get("run") in (None, fact.details.get("run"))
        for naming in thing.identified_by
    )
