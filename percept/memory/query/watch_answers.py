"""Answers about the watch itself: its accuracy, and a period as a whole."""

from __future__ import annotations

from collections import Counter

from msgspec.structs import replace

from percept.memory.consolidation.digests import digests
from percept.memory.language.stems import several
from percept.memory.memory import FactFilter, Memory
from percept.memory.query.answers import AnswerKind, QueryAnswer, SiteClock, sentences, unique
from percept.memory.query.count_answers import how_many
from percept.memory.query.names import SiteNames
from percept.memory.query.site import spelt_as
from percept.memory.query.typed import SiteQuery, SiteRelation, Wanted
from percept.memory.query.windows import window_of
from percept.memory.trust.calibration import calibration


def summary(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers what happened, with the alarms and the visits. At a door that counts, those are its entries."""
    listing = query.but(want=Wanted.WHICH, relation=SiteRelation.ARRIVED)
    doors = {goal.camera for goal in names.site.crossings(query.camera, None, "in") if goal.tally}
    if doors and not query.zone and doors.issuperset(names.site.cameras_for(query.camera, None)):
        came = how_many(names, listing.but(relation=SiteRelation.CROSSED, direction="in"))
    else:
        came = how_many(names, listing)
    raised = how_many(names, listing.but(relation=SiteRelation.FIRED))
    if not (came.facts or raised.facts):
        return came
    return replace(
        came,
        finding=AnswerKind.FOUND if AnswerKind.FOUND in (came.finding, raised.finding) else came.finding,
        text=f"{came.text.removesuffix(sentences(str(came.coverage)))}{raised.text}",
        facts=unique(came.facts + raised.facts),
        moments=came.moments | raised.moments,
        uncited=came.uncited + raised.uncited,
    )


def trust(names: SiteNames, query: SiteQuery) -> QueryAnswer:
    """Answers how far each camera can be trusted, from its coverage and its checked claims."""
    site, window = names.site, window_of(names.site, query)
    named = spelt_as("camera", query.camera, site.cameras)
    spans = window.possible if window.bounded else None
    coverage = site.coverage(site.cameras_for(named, spelt_as("zone", query.zone, site.zones)), spans)
    if not coverage.cameras:
        text = sentences("that isn't known: no camera has watched into this state")
        return QueryAnswer(AnswerKind.UNKNOWN, text, coverage=coverage)
    lines = []
    for camera in coverage.cameras:
        own = site.coverage([camera], spans)
        causes = Counter(gap.cause for gap in own.blind)
        why = f" ({', '.join(f'{cause} x{n}' for cause, n in causes.most_common())})" if causes else ""
        since = window.words or f"since {SiteClock(names.memory).at(own.since)}"
        lines += [f"camera {camera}, {since}: {own}{why}", _accuracy_words(names.memory, camera)]
        if site.goes_by_motion(camera):
            lines.append("it goes by motion, so it can't tell people from things")
    tests = FactFilter(*window.possible.bounds, named).tests()
    cited = digests(names.memory, "".join(f" AND {test}" for test in tests), *tests.values())
    return QueryAnswer(AnswerKind.FOUND, sentences(*lines), tuple(cited[-7:]), coverage)


def _accuracy_words(memory: Memory, camera: str) -> str:
    score = next((each for each in calibration(memory) if each.actor == f"camera:{camera}"), None)
    if score is None or not score.checked.claims:
        return "none of its claims has been checked, so how often it is right isn't known"
    checked, false_alarms = score.checked, score.marked.wrong
    return sentences(
        f"{checked.wrong:,} of {several(checked.claims, 'checked claim')} failed, Brier {checked.brier}",
        f"{false_alarms:,} of {several(score.marked.claims, 'marked alarm')} proved false"
        if score.marked.claims
        else None,
        f"its word counts for {checked.discount:.0%} of what it claims" if checked.discount < 0.995 else None,
        f"{score.overall.claims - checked.claims:,} more were never checked",
    )
