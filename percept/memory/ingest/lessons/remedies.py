"""Suggests a setting that would have removed some false alarms, and kept every incident marked useful."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo
from typing import Any, NamedTuple

from msgspec import Struct

from percept.common.geometry import Box, area, clamp, overlap
from percept.common.times import local_datetime, timezone_of
from percept.common.units import format_duration
from percept.config import Config
from percept.core.ignore import IgnoredAreas
from percept.core.inputs import MOTION_LABEL
from percept.core.labels import expand_groups
from percept.core.plan import When
from percept.memory.ingest.lessons.alarms import Alarm
from percept.memory.marks import Mark

LARGEST_IGNORED = 0.15
MOST_IGNORED = 3
MARGIN = 0.02
HIGHEST_SCORE, LARGEST_SIZE, LONGEST_HOLD = 0.8, 0.2, 10.0
"""Beyond these, a threshold is suggested only where a useful incident shows that real ones pass it."""
LEAST_FOR_HOURS, MOST_HOURS = 3, 4


class SuggestedSetting(Struct, frozen=True):
    """A change to the config, and what else it would have removed."""

    key: str
    """Its place in the config, such as `goals.visitor.min_score`."""
    value: Any
    unmarked: int
    """How many incidents that nobody marked it would have removed too."""

    def __str__(self) -> str:
        value = self.value if isinstance(self.value, str) else json.dumps(self.value, ensure_ascii=False)
        return f"add {value} to {self.key}" if self.key.endswith(".ignore") else f"set {self.key} to {value}"


class _CandidateSetting(NamedTuple):
    """A setting that might be suggested, with a test of which incidents it removes."""

    setting: str
    value: Any
    removes: Callable[[Alarm], bool | None]
    """Says whether the setting would have removed an incident, or None if too little is known of it."""


def suggest_setting(
    spots: Sequence[Sequence[Alarm]], alarms: Sequence[Alarm], camera: str, config: Config | None
) -> SuggestedSetting | None:
    """Returns the setting that removes these false alarms and the fewest unmarked incidents.

    `alarms` are all of the camera's.
    """
    false = [alarm for spot in spots for alarm in spot]
    goal = false[0].goal
    own = [alarm for alarm in alarms if alarm.goal == goal]
    useful = [alarm for alarm in own if alarm.mark is Mark.USEFUL]
    settings = config.goals.get(goal) if config else None
    options = list(_ignoring(spots))
    options += _labels(false, useful, settings.label if settings else ())
    if settings and settings.when in (When.ENTERS, When.DWELLS):
        for seconds in _threshold(false, useful, lambda alarm: alarm.duration, 1.0, LONGEST_HOLD):
            if seconds.value > (settings.hold or 0):
                options.append(_CandidateSetting("for", format_duration(seconds.value), seconds.removes))
    for name, measure, step, most in (
        ("min_size", _size, 0.01, LARGEST_SIZE),
        ("min_score", _score, 0.05, HIGHEST_SCORE),
    ):
        found = _threshold(false, useful, measure, step, most)
        options += (each._replace(setting=name) for each in found if each.value < 1)
    if settings and config and not settings.schedule:
        options += _hours(false, timezone_of(config.timezone))
    suggestions = []
    for setting, value, removes in options:
        key, touched = (f"cameras.{camera}", alarms) if setting == "ignore" else (f"goals.{goal}", own)
        if all(removes(alarm) is False for alarm in touched if alarm.mark is Mark.USEFUL):
            lost = sum(bool(removes(alarm)) for alarm in touched if alarm.mark is None)
            suggestions.append(SuggestedSetting(f"{key}.{setting}", value, lost))
    return min(suggestions, key=lambda each: each.unmarked, default=None)


def _size(alarm: Alarm) -> float | None:
    box = alarm.box and clamp(alarm.box)
    return None if box is None else max(box[2] - box[0], box[3] - box[1])


def _score(alarm: Alarm) -> float | None:
    return alarm.score


def _ignoring(spots: Sequence[Sequence[Alarm]]) -> Iterator[_CandidateSetting]:
    """Yields ignored areas that cover the spots, if they are few and small."""
    hulls: list[Box] = []
    for spot in spots:
        if not (boxes := [alarm.box for alarm in spot if alarm.box]):
            return
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        left, top = round(min(lefts) - MARGIN, 2), round(min(tops) - MARGIN, 2)
        hulls.append(clamp((left, top, round(max(rights) + MARGIN, 2), round(max(bottoms) + MARGIN, 2))))

    polygons = [((x1, y1), (x2, y1), (x2, y2), (x1, y2)) for x1, y1, x2, y2 in hulls]

    def removes(alarm: Alarm) -> bool:
        if (box := alarm.box) is None:
            return False
        mostly_masked = any(overlap(hull, box) > area(box) / 2 for hull in hulls)
        return mostly_masked or IgnoredAreas(polygons).hides(box, motion=alarm.label == MOTION_LABEL)

    if len(hulls) <= MOST_IGNORED and sum(map(area, hulls)) <= LARGEST_IGNORED:
        corners = [list(map(list, polygon)) for polygon in polygons]
        yield _CandidateSetting("ignore", corners, removes)


def _labels(
    false: Sequence[Alarm], useful: Sequence[Alarm], allowed: Sequence[str]
) -> Iterator[_CandidateSetting]:
    wrong = {alarm.label for alarm in false if alarm.label}
    right = {alarm.label for alarm in useful if alarm.label}
    # A group with a wrong member gives way to those of its members that were useful.
    names = {name for name in allowed if wrong.isdisjoint(expand_groups([name]))}
    kept = sorted(names | (right - expand_groups(names) - wrong))
    covered = expand_groups(kept)
    # One false alarm is too little reason to ignore everything with its label.
    if wrong and kept and len(false) >= 3:
        yield _CandidateSetting(
            "label", kept, lambda alarm: None if alarm.label is None else alarm.label not in covered
        )


def _threshold(
    false: Sequence[Alarm],
    useful: Sequence[Alarm],
    measure: Callable[[Alarm], float | None],
    step: float,
    most: float,
) -> Iterator[_CandidateSetting]:
    """Yields the first round value that lies clearly above every false alarm's."""
    if values := [value for alarm in false if (value := measure(alarm)) is not None]:
        least = round((math.floor(max(values) / step + 0.25) + 1) * step, 2)
        if useful or least <= most:
            yield _CandidateSetting(
                "", least, lambda alarm: None if (own := measure(alarm)) is None else own < least
            )


def _hours(false: Sequence[Alarm], tz: tzinfo) -> Iterator[_CandidateSetting]:
    """Yields a schedule, if the alarms come back at the same hours on several days, as with low sun."""
    moments = [local_datetime(alarm.epoch, tz) for alarm in false]
    hours = {moment.hour for moment in moments}
    length, start = min((max((hour - first) % 24 for hour in hours) + 1, first) for first in hours)
    if len({moment.date() for moment in moments}) >= LEAST_FOR_HOURS and length <= MOST_HOURS:
        yield _CandidateSetting(
            "schedule",
            f"{(start + length) % 24:02}:00-{start or 24:02}:00",
            lambda alarm: (local_datetime(alarm.epoch, tz).hour - start) % 24 < length,
        )
