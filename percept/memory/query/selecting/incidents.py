"""Finds what goals raised: alarms, crossings, and who is inside by the crossings at a door."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from percept.common.dates import DAY
from percept.common.times import local_datetime, midnight_of
from percept.memory.language.stems import plural
from percept.memory.query.selecting.search import SelectionSearch
from percept.memory.query.sightings import Rows, SightingKind, joined, picked
from percept.memory.query.site import SiteGoal
from percept.memory.query.spans import INSTANT


def fired(search: SelectionSearch) -> Rows:
    selection = search.selection
    tallies = {(goal.camera, goal.plan.name) for goal in search.site.goals if goal.tally}
    zones = {(goal.camera, goal.plan.name): goal.plan.zone for goal in search.site.goals}

    def is_wanted(kind: SightingKind) -> bool:
        key = kind.camera or "", kind.object
        named = kind.object == selection.goal if selection.goal else not kind.tally and key not in tallies
        return named and selection.zone in (None, kind.zone or zones.get(key))

    if selection.goal:
        own = [goal.camera for goal in search.site.goals if goal.plan.name == selection.goal]
        search.cameras = [camera for camera in search.cameras if camera in own] or search.cameras
    rows = _incidents(search, is_wanted)
    marked = picked(rows, search.finder.has(rows, lambda kind: kind.wrong))
    if wrong := int(search.window.possible.touches(marked["first"], marked["last"]).sum()):
        search.finder.notes.append(f"{wrong:,} of them proved false")
    return rows


def crossed(search: SelectionSearch, way: str | None = None) -> Rows:
    selection = search.selection
    way = way or selection.direction
    goals = search.site.crossings(selection.camera, selection.line, way)
    labels = search.finder.labels | search.finder.perhaps
    goals = [goal for goal in goals if not labels or any(map(goal.plan.accepts_label, labels))]
    if not goals:
        what = " or ".join(plural(thing.name) for thing in search.things) or "what is"
        hint = ": name a crosses goal 'in' or 'out'" if way in ("in", "out") else ""
        search.doubts.append(f"no goal counts {what} {f'going {way}' if way else 'crossing'}{hint}")
    elif (
        not way
        and len({goal.plan.direction for goal in goals} - {None}) == 1
        and all(goal.plan.direction for goal in goals)
    ):
        search.doubts.append(f"only crossings going {goals[0].plan.direction} are counted")
    search.cameras = sorted({goal.camera for goal in goals}) or search.cameras
    site = search.site
    if search.things and any(
        site.goes_by_motion(name) or not site.can_name(name, labels) for name in search.cameras
    ):
        search.doubt_the_detectors()
    chosen = _without_repeats(goals)
    only = bool(goals) and all(goal.plan.labels and labels >= set(goal.plan.labels) for goal in goals)
    return _incidents(search, lambda kind: (kind.camera, kind.object) in chosen, all_count=only)


def _without_repeats(goals: list[SiteGoal]) -> set[tuple[str | None, str]]:
    """Of goals that count the same crossings, keeps the one for both directions, or for more labels."""
    kept: list[SiteGoal] = []
    for goal in sorted(goals, key=lambda goal: (bool(goal.plan.direction), -(len(goal.plan.labels) or 99))):
        labels = set(goal.plan.labels)
        if not any(
            (other.camera, other.plan.line) == (goal.camera, goal.plan.line)
            and other.plan.direction in (None, goal.plan.direction)
            and (not other.plan.labels or (labels and labels <= set(other.plan.labels)))
            for other in kept
        ):
            kept.append(goal)
    return {(goal.camera, goal.plan.name) for goal in kept}


def inside(search: SelectionSearch) -> Rows:
    """Pairs each way out with the earliest way in of its day, which gives how many were inside."""
    window, selection = search.window, search.selection
    search.window = window.whole_days(search.site)
    came, went = crossed(search, "in"), crossed(search, "out")
    search.window = window
    if (came["weight"] > 1).any() or (went["weight"] > 1).any():
        search.doubts.append("the detail of the crossings was forgotten")
    if search.doubts:
        return joined([])
    came, exits, parts = picked(came, np.argsort(came["since"])), np.sort(went["since"]), []
    while len(came):
        day = midnight_of(local_datetime(came["since"][0], search.site.memory.tz), search.site.memory.tz)
        end = (day + DAY).timestamp()
        count = int(np.searchsorted(came["since"], end))
        own_exits = exits[np.searchsorted(exits, day.timestamp()) : np.searchsorted(exits, end)]
        parts += _stays_inside(search, came[:count].copy(), own_exits.tolist(), end)
        came = came[count:]
    rows = joined(parts)
    rows["first"], rows["last"], rows["seconds"] = rows["since"], rows["until"], rows["until"] - rows["since"]
    search.finder.notes.append("that goes by the counts in and out since midnight")
    if selection.min_seconds is not None or selection.max_seconds is not None:
        search.doubts.append("the counts don't say who stayed how long")
        rows["sure"] = False
    return rows


def _stays_inside(search: SelectionSearch, came: Rows, exits: list[float], midnight: float) -> list[Rows]:
    """Returns one day's stays. Who was never counted out may have been missed, so its evening is in doubt."""
    entries, ends = came["since"].tolist(), list[float]()
    for at in exits:
        if len(ends) < len(entries) and entries[len(ends)] <= at:
            ends.append(at)
    horizon = search.site.horizon(search.cameras)
    last = horizon if midnight > horizon else max(entries[-1:] + exits[-1:])
    came["until"] = ends + [last] * (len(came) - len(ends))
    evening = came[len(ends) if midnight <= horizon else len(came) :].copy()
    evening["since"], evening["until"], evening["sure"] = last, midnight - INSTANT, False
    return [came, evening]


def _incidents(
    search: SelectionSearch, is_wanted: Callable[[SightingKind], bool], *, all_count: bool = False
) -> Rows:
    def is_here(kind: SightingKind) -> bool:
        here = kind.predicate == "set_off" and search.selection.camera in (None, kind.camera)
        return here and is_wanted(kind)

    forgotten = search.finder.forgotten(lambda gone: gone.incidents, "set_off")
    forgotten["sure"] |= all_count
    rows = search.finder.matching(is_here, *search.reach)
    rows["last"] = rows["first"]
    return joined([rows, picked(forgotten, search.finder.has(forgotten, is_here))])
