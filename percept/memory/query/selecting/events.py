"""Finds arrivals and departures, each with the earliest and the latest time that it can have had."""

from __future__ import annotations

import numpy as np

from percept.core.labels import is_living
from percept.core.plan import When
from percept.memory.coverage import SLACK
from percept.memory.query.selecting.search import SelectionSearch
from percept.memory.query.selecting.stays import UNNAMED
from percept.memory.query.sightings import Rows, SightingKind, joined, picked
from percept.memory.query.site import is_portable
from percept.memory.query.spans import FOREVER, INSTANT, Spans

_HALF_DAY = 43200.0
_BRIEF = 60.0
"""What is in a recording's first frame and gone this soon was passing, and so counts as having come then."""


def arrived(search: SelectionSearch, stays: Rows | None = None) -> Rows:
    """What was first seen just after blind time came at some time within that."""
    rows = search.stays() if stays is None else stays
    summed = rows["weight"] > 1
    rows["first"], rows["last"] = rows["since"], np.where(summed, rows["noticed"], rows["since"])
    lively = search.finder.has(rows, lambda kind: is_living(kind.label) or kind.label == UNNAMED)
    lively |= (rows["seconds"] < _BRIEF) & ~search.finder.has(rows, lambda kind: kind.unfinished)
    unfinished = rows["until"][search.finder.has(rows, lambda kind: kind.unfinished)]
    for camera, own in search.by_camera(rows):
        if not (watched := search.site.watched.get(camera)):
            continue
        gaps = search.site.gaps(camera)
        starts, ends = np.r_[-FOREVER, gaps.starts], np.r_[watched.bounds[0], gaps.ends]
        gap = np.searchsorted(ends, rows["since"][own] + INSTANT, "right") - 1
        just_after = (gap >= 0) & (rows["since"][own] - ends[gap] <= SLACK) & ~summed[own]
        just_after &= ~(
            lively[own]
            & ((gap == 0) | (not search.site.statuses[camera].live and ends[gap] - starts[gap] > _HALF_DAY))
        )
        own, gap = own[just_after], gap[just_after]
        rows["first"][own], rows["last"][own] = starts[gap], ends[gap] - INSTANT
        # What was in view when the last watch ended may be this very thing.
        stayed = Spans.covered(unfinished - SLACK, unfinished + SLACK).touches(starts[gap], starts[gap])
        rows["sure"][own[stayed]] = False
    return rows


def left(search: SelectionSearch) -> Rows:
    """What was last seen just before blind time left at some time within that."""
    rows = search.stays()
    summed = rows["weight"] > 1
    rows["first"], rows["last"] = np.where(summed, rows["since"], rows["until"]), rows["until"]
    unfinished = search.finder.has(rows, lambda kind: kind.unfinished)
    over = ~unfinished
    for camera, own in search.by_camera(rows):
        gaps = search.site.gaps(camera)
        missed = np.maximum(rows["noticed"][own], rows["until"][own] + 2 * SLACK)
        gap = np.searchsorted(gaps.starts, missed, "right") - 1
        ends = np.r_[gaps.ends, -FOREVER][gap]
        just_before = (ends > rows["until"][own]) & ~summed[own]
        own = own[just_before]
        rows["last"][own], over[own] = ends[just_before], True
        rows["sure"][own] &= ~unfinished[own]
    told = search.finder.stays(*search.reach, predicate="left")
    told["last"] = told["first"]
    reported = search.finder.has(rows, lambda kind: not kind.by_camera) & (rows["seconds"] == 0)
    return joined([picked(rows, over & ~reported), told])


def returned(search: SelectionSearch) -> Rows:
    """An arrival after another stay has ended. Only of "the car" is it sure to be the same one."""
    rows = arrived(search, search.stays(from_the_start=True))
    again = rows["weight"] > 1
    for label in {kind.label for kind in search.site.sightings.kinds}:
        own = search.finder.has(rows, lambda kind: kind.label == label)  # noqa: B023
        again |= own & (rows["since"] > rows["until"][own].min(initial=FOREVER))
    rows["sure"] &= rows["weight"] == 1
    if not search.selection.one or search.finder.labels & {"person", UNNAMED}:
        rows["sure"] = False
        if again.any():
            search.finder.notes.append("the cameras can't tell for sure whether it was the same one")
    return picked(rows, again)


def moved(search: SelectionSearch) -> Rows:
    rows = search.stays()
    lively = picked(rows, search.finder.has(rows, lambda kind: is_living(kind.label)))
    search.near = joined(
        [search.near, picked(lively, search.window.possible.touches(lively["since"], lively["until"]))]
    )
    came = arrived(search)
    return joined([picked(came, came["first"] > -FOREVER), left(search)])


def passed(search: SelectionSearch) -> Rows:
    rows = arrived(search, search.stays(entities=True))
    lines = {(goal.camera, goal.plan.name) for goal in search.site.crossings(None, None, None)}

    def is_visit(kind: SightingKind) -> bool:
        crossed = kind.predicate == "set_off" and (kind.camera, kind.object) in lines
        return crossed or (kind.predicate == "visited" and kind.zone is not None)

    visitors = search.finder.matching(is_visit, rows["since"].min(initial=FOREVER), FOREVER, True)
    rows["sure"] &= search.finder.has(rows, lambda kind: kind.key)
    return picked(rows, ~np.isin(rows["entity"], visitors["entity"]))


def put_down(search: SelectionSearch) -> Rows:
    """Something portable came to stand. What no detector named counts if it set off `left_behind`."""
    stays = search.stays(entities=True)
    stays = picked(stays, search.finder.has(stays, lambda kind: is_portable(kind.label)))
    rows = search.finder.stays(search.reach[0], FOREVER, entities=True, predicate="at")
    rows = picked(rows, np.isin(rows["entity"], stays["entity"]))
    goals = {
        (each.camera, each.plan.name) for each in search.site.goals if each.plan.when is When.LEFT_BEHIND
    }
    alarms = search.finder.matching(
        lambda kind: (kind.camera, kind.object) in goals, search.reach[0], FOREVER, True
    )
    alarmed = np.isin(stays["entity"], alarms["entity"]) & ~np.isin(stays["entity"], rows["entity"])
    forgotten = picked(stays, search.finder.has(stays, lambda kind: not kind.key))
    forgotten["sure"] = False
    rows = joined([rows, picked(stays, alarmed), forgotten])
    unnamed = search.finder.has(rows, lambda kind: kind.label == UNNAMED)
    rows["sure"] &= ~unnamed | np.isin(rows["entity"], alarms["entity"])
    if not search.things:
        watched_for = {camera for camera, _ in goals}
        for camera in set(search.cameras) - watched_for:
            search.doubts.append(f"camera {camera} has no left_behind goal, and may miss a small thing")
    return arrived(search, rows)
