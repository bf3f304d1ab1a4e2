"""Measures how much of a period the cameras watched, which is what an answer of "nothing" is worth."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import Any

from msgspec import Struct

from percept.common.errors import suggest
from percept.common.times import local_datetime, rfc3339
from percept.common.units import format_duration
from percept.core.sparse import watched_share
from percept.store.history import BlindInterval, CameraStatus, History
from percept.store.state import State
from percept.store.timezone import latest_timezone

SLACK = 3.0
"""Seconds that a running watch may not have stored yet. A shorter gap is counted, and is not named."""
MOST_NAMED = 3
"""The number of blind periods that the text names."""


class Coverage(Struct, frozen=True):
    """The share of a period that the cameras watched, and when they were blind."""

    since: float
    until: float
    watched: float
    """The share of the time, averaged over the cameras, less dropped frames and gaps between rare ones."""
    cameras: dict[str, float]
    blind: tuple[BlindInterval, ...]
    """The blind periods, oldest first. The cause is `not_watching` where no watch ran."""
    tz: tzinfo
    """The time zone in which the text gives times."""
    apart: float | None = None
    """The mean seconds between frames, if a camera's are so rare that a visitor can pass unseen."""
    unknown: str | None = None
    """A message, if no camera has the name or the zone that was asked for."""

    def __str__(self) -> str:
        if self.unknown:
            return self.unknown
        if not self.watched:
            return "no camera watched at that time"
        # Rounded down, so that 100% means all of it.
        text = f"watched {int(self.watched * 100 + 1e-6) or 'under 1'}% of that time"
        longest = sorted(self.blind, key=lambda gap: gap.since - gap.until)[:MOST_NAMED]
        gaps = ", ".join(self._describe_gap(gap) for gap in self.blind if gap in longest)
        more = len(self.blind) - len(longest)
        text += f", with frames {format_duration(round(self.apart))} apart" if self.apart else ""
        return text + (f"; blind {gaps}" if gaps else "") + (f" and {more} shorter" if more else "")

    def to_json(self) -> dict[str, Any]:
        blind = [
            {
                "camera": gap.camera,
                "since": rfc3339(gap.since),
                "until": rfc3339(gap.until),
                "cause": gap.cause,
            }
            for gap in self.blind
        ]
        span = {"since": rfc3339(self.since), "until": rfc3339(self.until)}
        return span | {"watched": self.watched, "cameras": self.cameras, "blind": blind, "text": str(self)}

    def _describe_gap(self, gap: BlindInterval) -> str:
        first, start, end, last = (
            local_datetime(at, self.tz) for at in (self.since, gap.since, gap.until, self.until - 1)
        )
        clock = "%H:%M" if gap.until - gap.since >= 60 else "%H:%M:%S"
        opening = start.strftime(clock if first.date() == last.date() else f"%d %b {clock}")
        closing = end.strftime(clock if start.date() == end.date() else f"%d %b {clock}")
        return f"{opening}\N{EN DASH}{closing}" + (f" ({gap.camera})" if len(self.cameras) > 1 else "")


def coverage(
    state: State,
    since: float | None,
    until: float,
    cameras: Sequence[str] = (),
    zone: str | None = None,
    *,
    tz: tzinfo | None = None,
) -> Coverage:
    """Measures the coverage of these cameras, else of those that have the zone, else of all.

    Without `since`, the period starts at the first frame that was watched. `tz` is the state's by default.
    """
    with History(state) as history:
        known, wanted = history.cameras(), {name.casefold() for name in cameras}
        names = [each.camera for each in known if each.camera.casefold() in wanted]
        if not cameras:
            zoned = [each for each in known if zone and zone.casefold() in map(str.casefold, each.zones)]
            names = [each.camera for each in zoned or known]
        unknown = _unknown_name(known, cameras, zone)
        spans = {name: history.watched(name, since, until) for name in names}
        if since is None:
            since = min((each[0][0] for each in spans.values() if each), default=until)
        causes, frames = history.blind(since, until), frame_shares(history, names, since, until)
    shares, blind = {}, []
    for name in names:
        gaps = list(_gaps(spans[name], since, until))
        unseen = sum(end - start for start, end in gaps)
        share = (1 - unseen / (until - since)) * frames[name][0] if until > since else 0.0
        shares[name] = round(max(share, 0.0), 6)
        blind += [
            BlindInterval(name, start, end, cause_of(causes, name, start, end))
            for start, end in gaps
            if end - start > SLACK
        ]
    watched = round(sum(shares.values()) / len(shares), 6) if shares else 0.0
    blind.sort(key=lambda gap: gap.since)
    sparse = max(filter(None, (apart for _, apart in frames.values())), default=None)
    return Coverage(
        since, until, watched, shares, tuple(blind), tz or latest_timezone(known), sparse, unknown
    )


def _unknown_name(known: Sequence[CameraStatus], cameras: Sequence[str], zone: str | None) -> str | None:
    names, zones = [each.camera for each in known], [name for each in known for name in each.zones]
    for kind, asked, among in ("camera", cameras, names), ("zone", [zone] if zone else [], zones):
        for name in asked if known else ():
            if name.casefold() not in map(str.casefold, among):
                return f"no {kind} '{name}' is watched. {suggest(name, among) or ''}".rstrip(". ")
    return None


def _gaps(spans: Sequence[tuple[float, float]], since: float, until: float) -> Iterator[tuple[float, float]]:
    reached = since
    for start, end in spans:
        if start > reached:
            yield reached, start
        reached = max(reached, end)
    if until - reached > (SLACK if spans else 0):
        yield reached, until


def cause_of(intervals: Sequence[BlindInterval], camera: str, since: float, until: float) -> str:
    """Returns the cause of most of a camera's blind period."""
    overlaps = [(min(s.until, until) - max(s.since, since), s.cause) for s in intervals if s.camera == camera]
    longest, cause = max(overlaps, default=(0.0, ""))
    return cause if longest > 0 else "not_watching"


def frame_shares(
    history: History, cameras: Iterable[str], since: float, until: float
) -> dict[str, tuple[float, float | None]]:
    """Returns the share of each camera's watching that its frames cover, and their interval if rare."""
    kept, intervals = (
        _kept_shares(history, since, until),
        {name: history.sparse_interval(name, since, until) for name in cameras},
    )
    return {name: (kept.get(name, 1.0) * watched_share(apart), apart) for name, apart in intervals.items()}


def _kept_shares(history: History, since: float, until: float) -> dict[str, float]:
    """Returns the share of each camera's frames that was not dropped.

    Frozen and covered frames are left out, since they count as blind time.
    """
    shares: dict[str, tuple[int, float]] = {}
    for row in history.funnel(since, until).rows():
        blinded = row.dropped.get("frozen", 0) + row.dropped.get("covered", 0)
        if (frames := row.seen - blinded) > shares.get(row.camera, (0,))[0]:
            shares[row.camera] = frames, 1 - (sum(row.dropped.values()) - blinded) / frames
    return {camera: share for camera, (_, share) in shares.items()}
