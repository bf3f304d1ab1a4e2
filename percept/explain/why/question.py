"""From what a user typed to a camera, a goal and a span of time."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from percept.common.errors import InputError, suggest
from percept.config.fields import find_name
from percept.core.inputs import CameraFault
from percept.explain.why.from_trace import MOMENT_MARGIN
from percept.runtime.runs import UNIX_TIME
from percept.store.history import History
from percept.times import parse_time
from percept.trace import TraceChunk

_SECONDS = r"\d{1,11}(?:[.,]\d+)?"
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
_DATE = r"\d{4}-?\d\d-?\d\d"
_WHOLE_MINUTE = re.compile(rf"{_DATE}[T ]\d\d:?\d\d\s*(?:Z|[+-][\d:]+)?", re.IGNORECASE)
_EXAMPLES = "Write it as 14:02, as '2026-03-01 14:02:30', as 10m for ago, or for a recording as 83.5 or 1:23"


@dataclass
class WatchedCamera:
    """A camera, as of its latest run."""

    run: str
    origin: float
    t: float
    live: bool
    goals: dict[str, None] = field(default_factory=dict)
    """Every goal that it has had."""

    @property
    def recorded(self) -> bool:
        """Its clock counts from the start of a recording, rather than telling the time of day."""
        return not self.live and self.t < UNIX_TIME


@dataclass(frozen=True)
class AskedRange:
    since: float
    until: float
    run: str | None = None
    """The recording on whose clock it was given."""


def watched_in_state(history: History) -> dict[str, WatchedCamera]:
    cameras = {c.camera: WatchedCamera(c.run, c.origin, c.t, c.live) for c in history.cameras()}
    for row in history.funnel().rows():
        if row.camera in cameras:
            cameras[row.camera].goals[row.goal] = None
    return cameras


def watched_in_trace(chunks: Iterable[TraceChunk]) -> dict[str, WatchedCamera]:
    cameras: dict[str, WatchedCamera] = {}
    for chunk in chunks:
        goals = cameras[chunk.camera].goals if chunk.camera in cameras else {}
        goals.update(dict.fromkeys(chunk.goals))
        t = chunk.inputs[-1].t if chunk.inputs else 0.0
        cameras[chunk.camera] = WatchedCamera(chunk.run, chunk.origin, t, chunk.sight.live, goals)
    return cameras


def choose(cameras: Mapping[str, WatchedCamera], camera: str | None, goal: str | None) -> tuple[str, str]:
    """Either may be left out where only one fits."""
    fitting = [name for name, each in cameras.items() if goal and find_name(goal, each.goals)]
    camera = _one("camera", camera, fitting if fitting and camera is None else cameras)
    goals = [name for name in cameras[camera].goals if goal or name not in list(CameraFault)]
    return camera, _one("goal", goal, goals)


def _one(kind: str, typed: str | None, names: Collection[str]) -> str:
    if typed is None and len(names) == 1:
        return next(iter(names))
    if typed is None:
        problem = f"name the {kind}, since there are several" if names else f"no {kind} has been watched"
        raise InputError(problem, hint=suggest("", names))
    if (name := find_name(typed.strip(), names)) is None:
        raise InputError(f"there is no {kind} '{typed}'", hint=suggest(typed, names))
    return name


def asked_range(typed: str, camera: WatchedCamera, now: float) -> AskedRange:
    """A minute is all of it, and anything finer is a moment. A time of day is the latest up to `now`."""
    text = typed.strip()
    if re.fullmatch(_SECONDS, text):
        return _on_source_clock(float(text.replace(",", ".")), camera)
    if clock := _CLOCK.fullmatch(text):
        parts = [int(part) for part in clock.group(1, 2, 3) if part]
        fraction = float((clock[4] or "0").replace(",", "."))
        if camera.recorded and not clock[5]:
            return _on_source_clock(sum(n * 60**i for i, n in enumerate(reversed(parts))) + fraction, camera)
        if parts[0] > (12 if clock[5] else 23) or (clock[4] and not clock[3]):
            raise InputError(f"'{typed}' is not a time of day", hint=_EXAMPLES)
        if clock[5]:
            parts[0] = parts[0] % 12 + 12 * (clock[5].casefold() == "p")
        return _around(_latest(parts, now) + fraction, whole_minute=not clock[3])
    if re.fullmatch(_DATE, text):
        raise InputError(f"'{typed}' is a whole day", hint=f"Add the time, as in '{text} 14:02'")
    try:
        return _around(parse_time(text), whole_minute=bool(_WHOLE_MINUTE.fullmatch(text)))
    except InputError:
        raise InputError(f"'{typed}' is not a time", hint=_EXAMPLES) from None


def _on_source_clock(t: float, camera: WatchedCamera) -> AskedRange:
    return AskedRange(
        camera.origin + t - MOMENT_MARGIN,
        camera.origin + t + MOMENT_MARGIN,
        camera.run if camera.recorded else None,
    )


def _around(epoch: float, *, whole_minute: bool) -> AskedRange:
    return (
        AskedRange(epoch, epoch + 59.999)
        if whole_minute
        else AskedRange(epoch - MOMENT_MARGIN, epoch + MOMENT_MARGIN)
    )


def _latest(parts: list[int], now: float) -> float:
    hour, minute, second = [*parts, 0][:3]
    moment = datetime.fromtimestamp(now).replace(hour=hour, minute=minute, second=second, microsecond=0)
    return (moment if moment.timestamp() <= now else moment - timedelta(days=1)).timestamp()
