"""Pairs incidents with their marks, and groups false alarms by their spot in the picture."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from percept.common.geometry import Box, Line, Point, area, bounds, foot, iou
from percept.common.times import from_rfc3339
from percept.config import CameraConfig
from percept.core.incidents import Incident
from percept.core.inputs import MOTION_LABEL
from percept.core.zone import Zone
from percept.memory.facts import key_of
from percept.memory.marks import Mark, MarkedIncident
from percept.store.history import Filter, History

MOST_COMPARED = 2000
"""A suggestion is tried on this many of a camera's newest incidents, and of its marks of each kind."""
NEAR = 0.08


class Alarm(Struct, frozen=True):
    """An incident with its mark, if any. If only the mark is left, it has no label, score or duration."""

    id: str
    goal: str
    mark: Mark | None
    epoch: float
    box: Box | None
    label: str | None = None
    score: float | None = None
    duration: float | None = None
    cause: str | None = None


def alarms_of(
    history: History, camera: str, marks: Sequence[MarkedIncident], causes: dict[str, str]
) -> list[Alarm]:
    """Returns the camera's marked incidents, oldest first, and then its recent unmarked ones."""
    recent = {each.id: each for each in history.incidents(Filter(camera=camera, last=MOST_COMPARED))}
    episodes = history.episodes(Filter(camera=camera, last=10 * MOST_COMPARED))
    durations = {episode.id: episode.duration for episode in episodes if episode.ending}

    def of_incident(incident: Incident, mark: Mark | None) -> Alarm:
        return Alarm(
            *(incident.id, incident.goal, mark, incident.epoch, incident.box, incident.label),
            score=incident.verdict.confidence if incident.box else None,
            duration=durations.get(incident.episode),
            cause=causes.get(incident.id),
        )

    alarms = []
    for kind in Mark:
        for marked in [each for each in marks if each.mark is kind][-MOST_COMPARED:]:
            if incident := recent.pop(marked.id, None) or history.incident(marked.id):
                alarms.append(of_incident(incident, kind))
            else:
                epoch = from_rfc3339(marked.at)
                alarms.append(
                    Alarm(marked.id, marked.goal, kind, epoch, marked.box, cause=causes.get(marked.id))
                )
    return alarms + [of_incident(incident, None) for incident in recent.values()]


def spots(alarms: Sequence[Alarm]) -> list[list[Alarm]]:
    """Groups alarms by their place in the picture and by the cause that a person gave.

    Each spot is measured from its first alarm, so that it can't creep across the picture.
    """
    found: list[list[Alarm]] = []
    cause_of_spot: dict[int, str] = {}
    for alarm in alarms:
        cause = key_of(alarm.cause or "")
        fitting = (
            index
            for index, spot in enumerate(found)
            if _together(spot[0].box, alarm.box) and (not cause or cause_of_spot.get(index, cause) == cause)
        )
        if (index := next(fitting, len(found))) == len(found):
            found.append([])
        found[index].append(alarm)
        if cause:
            cause_of_spot[index] = cause
    return found


def _together(one: Box | None, other: Box | None) -> bool:
    if one is None or other is None:
        return one is other
    return iou(one, other) >= 0.3 or math.dist(foot(one), foot(other)) <= NEAR


def zone_of(spot: Sequence[Alarm], camera: CameraConfig | None) -> str | None:
    """Returns the smallest zone that holds the spot."""
    if camera is None or (box := spot[0].box) is None:
        return None
    holding = [name for name, polygon in camera.zones.items() if Zone(polygon).holds(box)]
    return min(holding, key=lambda name: area(bounds(camera.zones[name])), default=None)


def describe_cause(spot: Sequence[Alarm], camera: CameraConfig | None) -> str:
    """Says what set the alarms off: in a person's words if there are any, else by its label and place."""
    if cause := next((alarm.cause for alarm in spot if alarm.cause), None):
        return cause
    thing = "something"
    for label, _ in Counter(each.label for each in spot if each.label).most_common(1):
        if label != MOTION_LABEL:
            thing = f"something taken for {'an' if label[0] in 'aeiou' else 'a'} {label}"
    if (box := spot[0].box) is None:
        return f"{thing} harmless"
    x, y = foot(box)
    lines = {name: _distance((x, y), line) for name, line in (camera.lines if camera else {}).items()}
    if lines and lines[nearest := min(lines, key=lines.__getitem__)] <= NEAR:
        return f"{thing} by the {nearest}"
    if zone := zone_of(spot, camera):
        return f"{thing} in the {zone}"
    down, across = ("top", "", "bottom")[min(int(y * 3), 2)], ("left", "", "right")[min(int(x * 3), 2)]
    return f"{thing} at the {f'{down} {across}'.strip() or 'centre'} of the picture"


def _distance(point: Point, line: Line) -> float:
    (ax, ay), (bx, by) = line
    along = ((point[0] - ax) * (bx - ax) + (point[1] - ay) * (by - ay)) / (math.dist(*line) ** 2 or 1)
    along = min(max(along, 0.0), 1.0)
    return math.dist(point, (ax + along * (bx - ax), ay + along * (by - ay)))
