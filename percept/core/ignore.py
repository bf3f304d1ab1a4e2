"""Applies a camera's `ignore` and `objects` to what any source or detector reports."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from percept.common.geometry import Box, Polygon, clamp
from percept.core.inputs import MOTION_LABEL, Observation
from percept.core.plan import CameraPlan
from percept.core.zone import Zone


class IgnoredAreas:
    """The parts of a picture that are not watched."""

    def __init__(self, polygons: Iterable[Polygon]) -> None:
        self._zones = [Zone(polygon) for polygon in polygons]

    def hides(self, box: Box, *, motion: bool = False) -> bool:
        """Whether a thing stands in an ignored area, or with `motion`, whether all of a blob lies in one.

        Motion is masked pixel by pixel, so a blob that ends at an area's border is the watched part of it.
        """
        if not motion:
            return any(zone.holds(box) for zone in self._zones)
        x1, y1, x2, y2 = clamp(box)
        points = [(x, y) for x in (x1, (x1 + x2) / 2, x2) for y in (y1, (y1 + y2) / 2, y2)]
        return any(all(map(zone.covers, points)) for zone in self._zones)


class ObservationFilter:
    """Removes what a camera's config rules out. Traces keep it, so a replay may rule otherwise."""

    def __init__(self, plan: CameraPlan) -> None:
        self._plan, self.ignored = plan, IgnoredAreas(plan.ignore)

    def apply(self, observation: Observation) -> Observation:
        if not (self._plan.ignore or self._plan.objects):
            return observation
        found, blobs, hides = observation.detections, observation.blobs, self.ignored.hides
        # Only a given `objects` applies here. The default is for models that Percept runs itself.
        if self._plan.objects and found:
            allowed = self._plan.allowed_labels({each.label for each in found}) | {MOTION_LABEL}
            found = tuple(each for each in found if each.label in allowed)
        return replace(
            observation,
            detections=tuple(each for each in found if not hides(each.box, motion=observation.from_motion)),
            blobs=blobs and tuple(each for each in blobs if not hides(each.box, motion=True)),
            uncovered=tuple(box for box in observation.uncovered if not hides(box, motion=True)),
            unexplained=tuple(box for box in observation.unexplained if not hides(box, motion=True)),
        )
