"""Decides which visit a sighting belongs to, by looks, by time and by the cameras' usual order."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from percept.appearance.metric import odds
from percept.appearance.sightings import Sighting, Sightings

LONGEST_GAP = 600.0
"""Seconds out of every camera's view after which a visit is over."""
SAME_VISIT = 0.7
"""The confidence from which a sighting joins a visit."""
_USUAL_GAP, _SHORTEST_GAP = 30.0, 10.0
_GOES_ON = 0.7
"""The share of visitors whom some camera sees again."""
_MOST_ODDS = 4.0
"""The most that time and order may say by themselves, so that looks always have to agree."""
_MOST_TIMES = 100


class Route(NamedTuple):
    """How often one camera saw whom another had seen, and how many seconds later."""

    times: float = 0.0
    gap: float = _USUAL_GAP


class VisitLink(NamedTuple):
    other: Sighting
    confidence: float


def best_visit(
    sightings: Sightings,
    own: Sighting,
    recent: Sequence[Sighting],
    scores: Mapping[int, float],
    beside: Collection[int],
) -> VisitLink | None:
    """Returns the sighting whose visit this one continues, if any.

    `scores` says how alike others look. Those `beside` it were in view with it, and so are someone else.
    """
    near = [each for each in recent if _gap(own, each) <= LONGEST_GAP]
    taken = {each.visit for each in near if each.number in beside or _overlaps_on_one_camera(own, each)}
    arrivals = 1 + sum(each.camera == own.camera for each in near)
    routes, best = _routes(sightings), dict[str, tuple[float, Sighting]]()
    for other in near:
        if other.visit not in taken and other.number in scores:
            timing = min(_density(routes, own, other) * LONGEST_GAP / arrivals, _MOST_ODDS)
            if (chance := timing * odds(scores[other.number])) > best.get(other.visit, (0.0,))[0]:
                best[other.visit] = chance, other
    if not best:
        return None
    chance, other = max(best.values(), key=lambda pair: pair[0])
    confidence = round(chance / (1 + sum(each for each, _ in best.values())), 2)
    return VisitLink(other, confidence) if confidence >= SAME_VISIT else None


def learn_route(sightings: Sightings, own: Sighting) -> None:
    """Counts the step from the visit's previous sighting to this one."""
    condition = "visit = ? AND since < ? ORDER BY since DESC LIMIT 1"
    if (before := next(sightings.where(condition, own.visit, own.since), None)) is None:
        return
    route = _routes(sightings).get((before.camera, own.camera), Route())
    times = min(route.times + 1, _MOST_TIMES)
    gap = route.gap + (_gap(own, before) - route.gap) / (times + 1)
    sightings.db.execute(
        "INSERT OR REPLACE INTO routes VALUES (?, ?, ?, ?)", (before.camera, own.camera, times, gap)
    )


def _routes(sightings: Sightings) -> dict[tuple[str, str], Route]:
    rows = sightings.db.execute("SELECT origin, destination, times, gap FROM routes")
    return {(origin, destination): Route(*rest) for origin, destination, *rest in rows}


def _gap(one: Sighting, other: Sighting) -> float:
    return max(one.since - other.until, other.since - one.until, 0.0)


def _overlaps_on_one_camera(one: Sighting, other: Sighting) -> bool:
    return one.camera == other.camera and min(one.until, other.until) > max(one.since, other.since)


def _density(routes: Mapping[tuple[str, str], Route], one: Sighting, other: Sighting) -> float:
    """Returns the chance, for each second, that the later sighting would follow the earlier one as it did.

    Recordings of several cameras are read at their own speeds, so either may be the earlier.
    """
    first, second = sorted((one, other), key=lambda each: each.since)
    route = routes.get((first.camera, second.camera), Route())
    leaving = sum(each.times for (origin, _), each in routes.items() if origin == first.camera)
    usual = max(route.gap, _SHORTEST_GAP)
    timely = 0.9 * math.exp(-_gap(one, other) / usual) / usual + 0.1 / LONGEST_GAP
    return _GOES_ON * (route.times + 1) / (leaving + 3) * timely
