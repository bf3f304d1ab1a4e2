"""Reads a question as it was typed, and answers it from a trace or a state."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo

from msgspec.structs import replace

from percept.common.errors import InputError, suggest
from percept.common.periods import MINUTE, parse_offset, parse_typed_time
from percept.common.times import UNIX_TIME, format_offset, format_time
from percept.config.fields import find_name
from percept.core.inputs import CameraFault
from percept.core.records import Fired
from percept.explain.why.explanation import Explanation, WhyReason
from percept.explain.why.from_state import explain_stored_incident, explain_stored_range
from percept.explain.why.from_trace import MOMENT_MARGIN, explain_incident, explain_range
from percept.store.history import History
from percept.store.state import State
from percept.store.timezone import state_timezone
from percept.trace import Trace, TraceChunk
from percept.trace.timezone import trace_timezone

_SECONDS = r"\d{1,11}(?:[.,]\d+)?"
_EXAMPLES = "Write it as 14:02, as '2026-03-01 14:02:30', as 10m for ago, or for a recording as 83.5 or 1:23"


@dataclass
class WatchedCamera:
    """A camera that a trace or a state knows, as of its latest run."""

    run: str
    origin: float
    t: float
    live: bool
    goals: dict[str, None] = field(default_factory=dict)
    """Every goal that it has had, in order."""

    @property
    def recorded(self) -> bool:
        """Whether its clock counts from the start of a recording, rather than telling the time of day."""
        return not self.live and self.t < UNIX_TIME

    @property
    def last_watched(self) -> float:
        """The wall-clock time of its latest frame."""
        return self.origin + self.t


@dataclass(frozen=True)
class AskedRange:
    """The wall-clock time that a question is about."""

    since: float
    until: float
    run: str | None = None
    """The recording on whose clock it was given."""


def watched_cameras(source: Trace | State) -> dict[str, WatchedCamera]:
    """Returns the cameras that can be asked about, by name."""
    if isinstance(source, Trace):
        cameras, place = _cameras_in_trace(source.chunks()), source.path
    else:
        with History(source) as history:
            cameras, place = _cameras_in_state(history), source.folder
    if not cameras:
        raise InputError("nothing has been watched here", file=place, hint="Check --state or --trace")
    return cameras


def explain_typed_incident(source: Trace | State, typed: str) -> Explanation:
    """Explains an incident named by its id, or by an evidence handle, which is all that listings show."""
    name = typed.strip().casefold()
    if isinstance(source, Trace):
        for record in (record for chunk in source.chunks() for record in chunk.records):
            if isinstance(record, Fired) and name in (record.incident.id, *record.incident.evidence):
                return explain_incident(source.chunks(), record.incident, trace_timezone(source))
        hint = "'percept replay' lists them"
        raise InputError(f"it holds no incident '{name}'", file=source.path, hint=hint)
    with History(source) as history, source.read_evidence() as evidence:
        episode = history.episode(evidence.episode_of(name) or "")
        incident = history.incident((episode and episode.incident) or name)
    if incident is None:
        hint = "'percept incidents' lists them"
        raise InputError(f"there is no incident '{name}'", file=source.folder, hint=hint)
    return explain_stored_incident(source, incident)


def explain_typed_time(
    source: Trace | State,
    cameras: Mapping[str, WatchedCamera],
    camera: str | None,
    goal: str | None,
    at: str,
    now: float,
) -> Explanation:
    """Explains what a goal did at a time. The camera and the goal may be None where only one fits."""
    camera, goal = _camera_and_goal(cameras, camera, goal)
    watched = cameras[camera]
    if isinstance(source, Trace):
        tz = trace_timezone(source)
        asked = asked_range(at, watched, now, tz, trace_end=watched.last_watched)
        chunks = (chunk for chunk in source.chunks() if asked.run in (None, chunk.run))
        explanation = explain_range(chunks, camera, goal, asked.since, asked.until, tz)
    else:
        tz = state_timezone(source)
        asked = asked_range(at, watched, now, tz)
        if not watched.recorded and asked.since > max(now, watched.last_watched):
            raise InputError(f"'{at}' is in the future")
        explanation = explain_stored_range(source, camera, goal, asked.since, asked.until, asked.run)
    if explanation.reason is WhyReason.NO_TRACE:
        return replace(explanation, details=(*explanation.details, _how_far_watched(watched, tz)))
    return explanation


def asked_range(
    typed: str, camera: WatchedCamera, now: float, tz: tzinfo, *, trace_end: float | None = None
) -> AskedRange:
    """Reads a time as a whole minute if it names one, and otherwise as a moment with a margin.

    A number is on the source's clock, and so is `1:23` for a recording. A time of day is the latest such up
    to `trace_end`, or without that up to `now`.
    """
    text = typed.strip()
    t = parse_offset(text) if camera.recorded else None
    if re.fullmatch(_SECONDS, text):
        t = float(text.replace(",", "."))
    if t is not None:
        run = camera.run if camera.recorded else None
        return AskedRange(camera.origin + t - MOMENT_MARGIN, camera.origin + t + MOMENT_MARGIN, run)
    time = parse_typed_time(typed, now, tz, _EXAMPLES)
    if trace_end is not None and not time.dated:
        time = parse_typed_time(typed, trace_end, tz)
    # As in `--since`, the words `today` and `yesterday` name the day's start.
    if time.length > MINUTE and text.casefold() not in ("today", "yesterday"):
        what = "a whole day" if 23 <= time.length / 3600 <= 25 else "longer than a minute"
        raise InputError(f"'{typed}' is {what}", hint=f"Add the time, as in '{text} 14:02'")
    if time.length == MINUTE:
        return AskedRange(time.epoch, time.epoch + MINUTE - 0.001)
    return AskedRange(time.epoch - MOMENT_MARGIN, time.epoch + MOMENT_MARGIN)


def _cameras_in_state(history: History) -> dict[str, WatchedCamera]:
    cameras = {
        each.camera: WatchedCamera(each.run, each.origin, each.t, each.live) for each in history.cameras()
    }
    for row in history.funnel().rows():
        if row.camera in cameras:
            cameras[row.camera].goals[row.goal] = None
    return cameras


def _cameras_in_trace(chunks: Iterable[TraceChunk]) -> dict[str, WatchedCamera]:
    cameras: dict[str, WatchedCamera] = {}
    for chunk in chunks:
        goals = cameras[chunk.camera].goals if chunk.camera in cameras else {}
        goals.update(dict.fromkeys(chunk.goals))
        t = chunk.inputs[-1].t if chunk.inputs else 0.0
        cameras[chunk.camera] = WatchedCamera(chunk.run, chunk.origin, t, chunk.source_info.live, goals)
    return cameras


def _camera_and_goal(
    cameras: Mapping[str, WatchedCamera], camera: str | None, goal: str | None
) -> tuple[str, str]:
    with_goal = [name for name, each in cameras.items() if goal and find_name(goal, each.goals)]
    camera = _named_or_only("camera", camera, with_goal if with_goal and camera is None else cameras)
    goals = [name for name in cameras[camera].goals if goal or name not in list(CameraFault)]
    return camera, _named_or_only("goal", goal, goals)


def _named_or_only(kind: str, typed: str | None, names: Collection[str]) -> str:
    if typed is None and len(names) == 1:
        return next(iter(names))
    if typed is None:
        problem = f"name the {kind}, since there are several" if names else f"no {kind} has been watched"
        raise InputError(problem, hint=suggest("", names))
    if (name := find_name(typed.strip(), names)) is None:
        raise InputError(f"there is no {kind} '{typed}'", hint=suggest(typed, names))
    return name


def _how_far_watched(camera: WatchedCamera, tz: tzinfo) -> str:
    if camera.recorded:
        dated, end = format_time(camera.origin, tz), format_offset(camera.t)
        return f"The camera's latest recording is dated {dated}, and was watched up to {end}."
    return f"The camera was last watched at {format_time(camera.last_watched, tz)}."
