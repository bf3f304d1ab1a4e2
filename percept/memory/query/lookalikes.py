"""Suggests which sightings fit a description, or look like one another. A match is never an answer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from percept.common.errors import PerceptError
from percept.memory.facts import Fact
from percept.memory.query.answers import MAX_LISTED, LikelyMatch
from percept.memory.query.names import SiteNames
from percept.memory.query.selecting.occurrences import Occurrences
from percept.memory.query.typed import SiteRelation

MAX_COMPARED = 200
"""How many of the latest sightings are compared."""
WAIT = 10.0
"""The most seconds that are spent on indexing their pictures."""


def likely_matches(names: SiteNames, found: Occurrences) -> tuple[tuple[LikelyMatch, ...], str | None]:
    """Returns the matches among a selection's unsure rows, and a sentence on them."""
    sightings, selection = names.site.sightings, found.selection
    again = selection.relation is SiteRelation.RETURNED
    if not (len(found.unsure) and (selection.looks_like or found.alike or again)):
        return (), None
    facts = sightings.facts(found.unsure[-MAX_COMPARED:])
    if selection.looks_like:
        what = found.things[0].name if found.things else "thing"
        is_phrase = " " in selection.looks_like and selection.looks_like.split()[0].endswith(
            ("ing", "in", "with")
        )
        description = f"a {what} {selection.looks_like}" if is_phrase else f"a {selection.looks_like} {what}"
        return _by_description(names, description, list(facts.values()))
    alike = set(found.alike)
    if again and not alike:
        looks = {look for fact in facts.values() if (look := fact.details.get("appearance"))}
        kinds = [kind for kind in sightings.kinds if kind.predicate == "visited" and not kind.zone]
        seen = Counter(look for look in looks for _ in sightings.with_appearance(kinds, [look]))
        alike = {seq for seq, fact in facts.items() if seen[fact.details.get("appearance")] > 1}
    matches = tuple(
        LikelyMatch(fact.id, fact.subject, "appearance", _cited(fact, "ev_"))
        for seq, fact in facts.items()
        if seq in alike
    )[-MAX_LISTED:]
    like = "an earlier one" if again else "it"
    return matches, f"by appearance, these look like {like}: {_subjects(matches)}" if matches else None


def _by_description(
    names: SiteNames, description: str, facts: Sequence[Fact]
) -> tuple[tuple[LikelyMatch, ...], str]:
    by_incident = {incident: fact for fact in facts if (incident := _cited(fact, "inc_"))}
    if not by_incident:
        return (), "none of them raised an incident, so there is no picture to search"
    from percept.vision.embedding import siglip

    try:
        if not siglip.is_downloaded():
            return (), f'to search their pictures, which downloads a model once: percept find "{description}"'
        from percept.find import search

        found = search.likely_matches(
            names.memory.state, description, by_incident, limit=MAX_LISTED, wait=WAIT
        )
    except PerceptError as error:
        return (), f"their pictures can't be searched: {error}"
    matches = tuple(
        LikelyMatch(fact.id, fact.subject, "description", match.picture, match.score)
        for match in found.matches
        for fact in [by_incident[match.incident.id]]
    )
    said = (
        f"likely matches: {_subjects(matches)}." if matches else "no picture fits well, which proves nothing."
    )
    return matches, " ".join([said, *found.caveats()])


def _cited(fact: Fact, prefix: str) -> str | None:
    return next((each for each in fact.citations if each.startswith(prefix)), None)


def _subjects(matches: Sequence[LikelyMatch]) -> str:
    return ", ".join(match.subject + (f" ({match.picture})" if match.picture else "") for match in matches)
