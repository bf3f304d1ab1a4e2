"""The state of one selection's evaluation, and the stays from which every relation starts."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from percept.core.labels import is_living
from percept.memory.camera_facts import MISSING_AFTER
from percept.memory.language.stems import plural, several
from percept.memory.query.names import NamedThing, SiteNames
from percept.memory.query.selecting.stays import UNNAMED, StayFinder
from percept.memory.query.sightings import Rows, joined, picked
from percept.memory.query.spans import FOREVER, Spans, depths_of
from percept.memory.query.typed import Selection, SiteRelation
from percept.memory.query.windows import TimeWindow

SHORTEST_ABSENCE = 10.0
"""A shorter gap between two stays is the tracker's, and no absence."""


class SelectionSearch:
    """Collects doubts, and the rows that they are about, while a selection's rows are found."""

    def __init__(self, names: SiteNames, selection: Selection, window: TimeWindow) -> None:
        self.names, self.site, self.selection, self.window = names, names.site, selection, window
        things = [names.thing(name) for name in selection.things]
        self.things = [] if any(thing.anything for thing in things) else things
        self.finder = StayFinder(self.site, self.things, selection.camera, selection.zone)
        self.cameras = self.finder.cameras
        self.doubts: list[str] = []
        self.near = self.grounds = joined([])

    @property
    def reach(self) -> tuple[float, float]:
        """The time from which to read stays. It takes in any blind time at the period's ends."""
        since, until = self.window.near.bounds
        for gaps in map(self.site.gaps, self.cameras):
            touched = [gap for gap in gaps if gap[0] <= since <= gap[1] or gap[0] <= until <= gap[1]]
            since, until = min([since, *(a for a, _ in touched)]), max([until, *(b for _, b in touched)])
        return since - 2 * MISSING_AFTER, until + MISSING_AFTER

    def record(self) -> Spans:
        return Spans.of(span for camera in self.cameras for span in self.site.record_of(camera))

    def stays(self, *, from_the_start: bool = False, entities: bool = False) -> Rows:
        """Returns the things' stays, and notes what speaks against there being no others."""
        since, until = self.reach
        entities = entities or self.selection.zone is not None
        rows = self.finder.stays(-FOREVER if from_the_start else since, until, entities=entities)
        self.doubt_the_detectors()
        if self.selection.one and _most_at_once(self.finder, picked(rows, rows["until"] >= since)) > 1:
            name = self.things[0].name if self.things else "thing"
            self.finder.notes.append(
                f"several {plural(name)} were there at once, and this goes by any of them"
            )
            if self.selection.relation in (SiteRelation.ABSENT, SiteRelation.RETURNED):
                rows["sure"] = False
        return rows

    def doubt_the_detectors(self) -> None:
        finder, site = self.finder, self.site
        labels = (
            finder.labels | finder.perhaps | {fact.details.get("label", "") for fact in finder.named.values()}
        )
        still = self.selection.relation.lasts and not (labels and any(map(is_living, labels)))
        what = " or ".join(thing.name for thing in self.things)
        if self.things and not (finder.named or any(each.labels or each.perhaps for each in self.things)):
            self.doubts.append(f"no camera is known to have seen {what} at any time")
            return
        for camera in (name for name in self.cameras if site.watched.get(name)):
            if site.goes_by_motion(camera):
                if still and self.things and not finder.named:
                    self.doubts.append(f"camera {camera} goes by motion, and misses what never moves")
            elif self.things and not site.can_name(camera, labels):
                self.doubts.append(f"camera {camera} has never reported any {what}, and may be unable to")
        if self.things and UNNAMED not in labels:
            unnamed = StayFinder(site, [NamedThing(UNNAMED, (UNNAMED,))], finder.camera, finder.zone)
            rows = unnamed.stays(*self.reach)
            rows = picked(rows, self.window.possible.touches(rows["since"], rows["until"]))
            if len(rows):
                count = several(int(rows["weight"].sum()), "time")
                self.doubts.append(f"something was there {count} that no detector named")
                self.near = joined([self.near, rows])

    def by_camera(self, rows: Rows) -> list[tuple[str, NDArray[np.intp]]]:
        return [
            (camera, np.flatnonzero(self.finder.has(rows, lambda kind: kind.camera == camera)))  # noqa: B023
            for camera in self.cameras
        ]


def _most_at_once(finder: StayFinder, rows: Rows) -> int:
    rows = picked(rows, rows["weight"] == 1)
    cameras = (finder.has(rows, lambda kind: kind.camera == camera) for camera in finder.cameras)  # noqa: B023
    # A moment's overlap is one thing that the tracker took for two.
    depths = (depths_of(rows["since"][own] + SHORTEST_ABSENCE, rows["until"][own])[1] for own in cameras)
    return max((int(each.max(initial=0)) for each in depths), default=0)
