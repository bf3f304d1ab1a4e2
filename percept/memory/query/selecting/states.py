"""Finds what lasts: stays, absences, blind time, and several things at once."""

from __future__ import annotations

import numpy as np

from percept.memory.coverage import SLACK
from percept.memory.query.selecting.search import SHORTEST_ABSENCE, SelectionSearch
from percept.memory.query.sightings import Rows, joined, new_rows, picked
from percept.memory.query.spans import FOREVER, Spans
from percept.memory.query.typed import SiteRelation
from percept.memory.query.windows import TimeWindow


def present(search: SelectionSearch) -> Rows:
    return search.stays()


def absent(search: SelectionSearch) -> Rows:
    """Returns the stretches between stays. One is sure if a part of it was watched and surely empty."""
    timed = search.selection.min_seconds is not None or search.selection.max_seconds is not None
    before = len(search.doubts)
    whole = timed or search.window.moment is not None
    window, search.window = search.window, TimeWindow() if whole else search.window
    search.grounds = stays = search.stays()
    search.window, unable = window, len(search.doubts) > before and not len(search.near)
    known = picked(stays, stays["sure"] & (stays["weight"] == 1))
    others = joined([stays, search.near])
    reach = search.record() if whole or not window.bounded else Spans.of([search.reach])
    reach &= Spans.of([(-FOREVER, search.site.horizon(search.cameras))])
    gaps = (reach - Spans.covered(known["since"], known["until"])).longer_than(SHORTEST_ABSENCE)
    empty = window.sure - Spans.covered(others["since"], others["until"])
    watching = [search.site.watched[name] & reach for name in search.cameras if name in search.site.watched]
    for watched in [each for each in watching if each] or [Spans.of()]:
        empty &= watched
    rows = new_rows(gaps.starts, gaps.ends)
    clear = empty.overlap(rows["since"], rows["until"])
    asked = window.possible.overlap(rows["since"], rows["until"])
    # A stay that is unsure may split the stretch or fill it.
    unsure = picked(stays, ~stays["sure"] | (stays["weight"] > 1))
    doubtful = Spans.covered(unsure["since"], unsure["until"]) & window.possible
    rows["sure"] = (clear > 0) & (clear >= np.minimum(asked / 2, SHORTEST_ABSENCE)) & (not unable)
    if doubtful:
        search.doubts.append("some of what was there then may have been it")
    briefest = (window.possible.ends - window.possible.starts).min(initial=FOREVER)
    return picked(rows, asked >= min(SHORTEST_ABSENCE, briefest / 2))


def blind(search: SelectionSearch) -> Rows:
    spans = Spans.of()
    for camera in (name for name in search.cameras if name in search.site.watched):
        reach = search.site.record_of(camera)
        if search.window.bounded and (len(search.cameras) == 1 or search.site.statuses[camera].live):
            reach |= search.window.possible & Spans.of([(-FOREVER, search.site.horizon([camera]))])
        unseen = reach - search.site.watched[camera]
        spans |= (
            unseen
            if search.window.moment and not len(unseen.longer_than(SLACK))
            else unseen.longer_than(SLACK)
        )
    return new_rows(spans.starts, spans.ends)


def together(search: SelectionSearch, rows: Rows) -> Rows:
    """Returns the stretches in which one camera saw enough of them at once."""
    search.grounds, depth = rows, search.selection.together
    lower = upper = Spans.of()
    groups = [picked(rows, own) for _, own in search.by_camera(rows)]
    for own in [rows] if search.selection.relation is SiteRelation.INSIDE else groups:
        sure = picked(own, own["sure"] & (own["weight"] == 1))
        copies = np.minimum(own["weight"], depth)
        lower |= Spans.covered(sure["since"], sure["until"], depth)
        upper |= Spans.covered(own["since"].repeat(copies), own["until"].repeat(copies), depth)
    doubtful = upper - lower
    unsure = new_rows(doubtful.starts, doubtful.ends)
    unsure["sure"] = False
    return joined([new_rows(lower.starts, lower.ends), unsure])
