"""The things that people have claimed, such as "Sam's car", each with the examples by which it is known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct, field

from percept.appearance.series import SITE, series_of, sighting_numbers, site_series
from percept.appearance.sightings import Sighting, reading, writing
from percept.common.errors import InputError, suggest
from percept.common.limits import LONGEST_NAME, checked
from percept.core.entities.recognition import MAX_CLAIMED, NAME, look_name, parse_look
from percept.core.incidents import Incident
from percept.memory.entity_assertions import assertion_of, bind_to_entity, earlier_names
from percept.memory.examples import sighting_from_crop, sighting_of, subject_pixels, thumbnail
from percept.memory.facts import Claim, Fact, FactSource, FactStatus, WriteResult, actor_or_user, key_of
from percept.memory.memory import Memory, close_fact
from percept.memory.site_config import config_of
from percept.memory.writes import write
from percept.store.history import Filter, History
from percept.store.state import State
from percept.vision.embedding import dino

CONFIDENCE = 0.9
"""Of what a person claims or asserts on a page, which is the same as `memory assert` gives by default."""


class KnownBy(StrEnum):
    """What an example is recognised by."""

    VIEWS = "views"
    COLOUR = "colour"
    """It holds for one camera, and for anything of the same colours."""
    NOTHING = "nothing"
    """Its views were erased or lost, so it silences nothing."""


class ClaimedExample(Struct, frozen=True):
    look: str
    known_by: KnownBy
    attributes: dict[str, str]
    camera: str | None
    label: str | None
    at: float
    incident: str | None
    facts: tuple[str, ...]


class ClaimedThing(Struct):
    name: str | None
    """None for a single example that was given no name."""
    examples: list[ClaimedExample] = field(default_factory=list)


def can_recognise(state: State, incident: Incident) -> bool:
    """Whether a watch would know the incident's subject again by its views, as opposed to its colours."""
    if sighting_of(state, incident):
        return True
    config = config_of(state)
    camera = config.cameras.get(incident.camera) if config else None
    with History(state) as history:
        by_caller = any(
            each.camera == incident.camera and each.detector == "caller" for each in history.cameras()
        )
    is_off = by_caller or (camera is not None and camera.appearance is False)
    return dino.is_installed() and not is_off and subject_pixels(state, incident) is not None


def own_look(state: State, incident: Incident) -> str | None:
    """Returns the name of the subject's own views, if it has any."""
    sighting = sighting_of(state, incident)
    with reading(state) as sightings:
        return look_name(series, sighting.number) if sighting and (series := site_series(sightings)) else None


def example_of(state: State, incident: Incident) -> str:
    """Returns the name of the subject's own views, after making sure that they and a picture are kept.

    Call it outside a transaction on the memory, since it may have to download the model.
    """
    sighting, pixels = sighting_of(state, incident), subject_pixels(state, incident)
    if sighting is None and pixels is not None:
        sighting = sighting_from_crop(state, incident, pixels)
    if sighting is None or sighting.poor:
        hint = "Claim an incident in which it is larger, and has nothing in front of it"
        if sighting and not sighting.ended:
            hint = "It is still in view, so try again in a moment"
        raise InputError(f"{incident.subject} can't be made out well enough to know it again", hint=hint)
    with writing(state) as sightings:
        if sightings.db.execute("SELECT count(*) FROM sightings WHERE kept").fetchone()[0] >= MAX_CLAIMED:
            hint = "Remove some. See: percept claims"
            raise InputError(f"{MAX_CLAIMED:,} examples are claimed, which is the limit", hint=hint)
        sightings.keep([sighting.number])
        if pixels is not None:
            sightings.set_picture(sighting.number, thumbnail(pixels))
        return look_name(series_of(sightings, SITE, lambda: earlier_names(state)), sighting.number)


def check_claim(attribute: str, value: str = "", name: str = "") -> None:
    """Raises `InputError` for words that can't be claimed. Call it before anything is kept for the claim."""
    word = key_of(checked("word", attribute, LONGEST_NAME))
    if word in ("label", NAME) and not value.strip():
        raise InputError(
            f"'{word}' has a meaning of its own", hint="Claim it with another word, such as ours"
        )
    for what, text in ("value", value), ("name", name):
        if text.strip():
            checked(what, text, LONGEST_NAME)


def claim_example(
    memory: Memory, look: str, incident: Incident, attribute: str, value: str = "", name: str = ""
) -> WriteResult:
    """Asserts the attribute of an example. With a name, it joins the other examples of that name."""

    def say(predicate: str, object: str) -> WriteResult:
        claim = Claim(
            *(look, predicate, object, actor_or_user(None), FactSource.PERSON, CONFIDENCE, (incident.id,)),
            camera=incident.camera,
            commitment=True,
        )
        return write(memory, bind_to_entity(memory, claim))

    with memory.writing():
        if name.strip():
            spelt = (
                thing.name for thing in claimed_things(memory) if key_of(thing.name or "") == key_of(name)
            )
            say(NAME, next(filter(None, spelt), name.strip()))
        return say(attribute, value) if value.strip() else say("is", attribute)


def claimed_things(memory: Memory) -> list[ClaimedThing]:
    """Returns them in the order in which they were first claimed."""
    facts: dict[tuple[str, str | None, object], list[Fact]] = {}
    standing = "INDEXED BY commitments WHERE committed_by IS NOT NULL AND status = 'standing' ORDER BY seq"
    for fact in memory.select(standing):
        if (assertion := assertion_of(fact)) and parse_look(assertion.subject):
            facts.setdefault((assertion.subject, fact.camera, fact.details.get("run")), []).append(fact)
    things: dict[object, ClaimedThing] = {}
    with reading(memory.state) as sightings, History(memory.state) as history:
        numbers = sighting_numbers(sightings, [look for look, camera, _ in facts if camera is None])
        stored = sightings.numbered(numbers.values())
        for key, about in facts.items():
            example = _example(history, key[0], about, None if key[1] else stored.get(numbers.get(key[0], 0)))
            name = example.attributes.pop(NAME, None)
            things.setdefault(key_of(name) if name else key, ClaimedThing(name)).examples.append(example)
    return list(things.values())


def _example(history: History, look: str, facts: Sequence[Fact], sighting: Sighting | None) -> ClaimedExample:
    camera = sighting.camera if sighting else facts[0].camera
    cited = (history.incident(each) for fact in facts for each in fact.citations if each.startswith("inc_"))
    incident = next(filter(None, cited), None) or next(
        _incidents_with(history, look, facts[0], sighting), None
    )
    return ClaimedExample(
        look=look,
        known_by=KnownBy.VIEWS if sighting else KnownBy.COLOUR if camera else KnownBy.NOTHING,
        attributes={each.attribute: each.value or "" for each in map(assertion_of, facts) if each},
        camera=camera,
        label=sighting.label if sighting else incident.label if incident else None,
        at=sighting.since if sighting else incident.epoch if incident else facts[0].recorded,
        incident=incident.id if incident else None,
        facts=tuple(fact.id for fact in facts),
    )


def _incidents_with(history: History, look: str, fact: Fact, sighting: Sighting | None) -> Iterator[Incident]:
    """Yields the incidents that a claim which cites none may have been made from, the likeliest first."""
    if sighting:
        yield from history.incidents(
            Filter(sighting.camera, subject=sighting.subject, since=sighting.since - 1)
        )
    elif fact.camera:
        before = list(history.incidents(Filter(fact.camera, until=fact.recorded, last=500)))
        yield from (each for each in reversed(before) if each.appearance == look)


def find_examples(memory: Memory, typed: str) -> list[ClaimedExample]:
    """Returns the examples of a name, or the one with this appearance or fact."""
    things, key = claimed_things(memory), key_of(typed)
    found = [
        example
        for thing in things
        for example in thing.examples
        if key in (key_of(thing.name or ""), example.look, *example.facts) and key
    ]
    if not found:
        names = [thing.name or thing.examples[0].look for thing in things]
        raise InputError(
            f"nothing is claimed as '{typed}'", hint=suggest(typed, names) or "See: percept claims"
        )
    return found


def remove_example(memory: Memory, example: ClaimedExample) -> None:
    """Takes back all that is asserted of it. Its views then expire like any others."""
    with memory.writing():
        for fact in example.facts:
            close_fact(memory, fact, FactStatus.RETRACTED)
    if example.known_by is KnownBy.VIEWS:
        with writing(memory.state) as sightings:
            sightings.keep(sighting_numbers(sightings, [example.look]).values(), kept=False)


def renew_example(memory: Memory, example: ClaimedExample) -> str:
    """Replaces a claim by colour with one by the views of its incident. Returns the new example's name."""
    with History(memory.state) as history:
        incident = history.incident(example.incident or "")
    if example.known_by is not KnownBy.COLOUR:
        raise InputError(f"{example.look} is not known by colour, so there is nothing to renew")
    if incident is None or not can_recognise(memory.state, incident):
        hint = "It takes the extra 'neural' and a stored picture. Remove the claim, and claim the next alert"
        raise InputError(f"{example.look} can't be renewed", hint=hint)
    look = example_of(memory.state, incident)
    with memory.writing():
        for fact in map(memory.get, example.facts):
            claim_example(memory, look, incident, fact.predicate.removeprefix("x/"), fact.object)
        remove_example(memory, example)
    return look


def picture_of(state: State, look: str) -> bytes | None:
    """Returns the picture that was kept with a claimed example."""
    with reading(state) as sightings:
        return next(map(sightings.picture, sighting_numbers(sightings, [look]).values()), None)
