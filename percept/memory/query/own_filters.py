"""Works out which filters a question overrules by naming a time or a place of its own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from percept.common.errors import InputError
from percept.common.periods import find_period
from percept.memory.language.tokens import plain_text
from percept.memory.memory import NO_FILTER, FactFilter, Memory
from percept.memory.query import english
from percept.memory.query.names import SiteNames
from percept.memory.query.typed import Selection, SiteQuery


def without_what_is_named(memory: Memory, question: str, within: FactFilter) -> FactFilter:
    """Returns the filters that the question's own words leave open."""
    if within == NO_FILTER:
        return within
    names = SiteNames(memory)
    queries = [each for each in english.meanings_of(names, question) if isinstance(each, SiteQuery)]
    timed = any(part.period or part.since or part.until for query in queries for part in _parts(query))
    if timed or (not queries and _has_period(names, question)):
        within = replace(within, since=None, until=None)
    for query in queries:
        placed = query.zone or query.relation in ("passed", "crossed", "inside")
        if placed or _apart(names, query.camera, within.zone):
            within = replace(within, zone=None if _differs(query.zone, within.zone) else within.zone)
        if query.camera or _apart(names, within.camera, query.zone):
            within = replace(within, camera=None if _differs(query.camera, within.camera) else within.camera)
    return within


def _parts(selection: Selection) -> Iterator[Selection]:
    yield selection
    versus = selection.versus if isinstance(selection, SiteQuery) else None
    for other in filter(None, (*selection.conditions.values(), versus)):
        yield from _parts(other)


def _has_period(names: SiteNames, question: str) -> bool:
    with suppress(InputError):
        return find_period(plain_text(question), names.site.now, names.memory.tz)[0] is not None
    return True


def _differs(named: str | None, chosen: str | None) -> bool:
    return (named or "").casefold() != (chosen or "").casefold()


def _apart(names: SiteNames, camera: str | None, zone: str | None) -> bool:
    """Says whether the site has the zone, and the camera does not."""
    having = [
        each for name, cameras in names.site.zones.items() if not _differs(name, zone) for each in cameras
    ]
    return bool(camera and having) and all(_differs(each, camera) for each in having)
