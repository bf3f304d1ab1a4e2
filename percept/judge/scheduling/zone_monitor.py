"""Watches one zone's pixels for the moments at which it is worth asking the judge about it."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import hypot, inf
from typing import Literal

import msgspec
import numpy as np

from percept.common.geometry import Box, area, clamp, overlap
from percept.core.entities.entity import Entity
from percept.core.questions import JudgeReply
from percept.judge.scheduling.crops import ZoneRegion, ZoneThumbnail
from percept.sources.base import Frame

SAME = 0.003
"""Two pictures are the same while less than this share of the zone differs."""
LARGE, DISTURBED = 0.05, 0.1
SETTLES_IN, SMALL_SETTLES_IN = 0.6, 2.0
RESIDUAL_MOTION = 0.25
"""A zone has settled although this share of what is new in it still moves."""
LONGEST_WAIT = 4.0
FIRST_BACKOFF, LONGEST_BACKOFF = 10.0, 80.0
"""The pause before a small or restless change is asked about. It doubles while answers stay the same."""
MAX_VIEWS = 8
_SAMPLE_EVERY, _SAMPLE_WHILE_STILL = 0.19, 0.99


@dataclass(eq=False)
class ZoneView:
    """One appearance of the zone, with the replies that were given about it."""

    thumbnail: ZoneThumbnail
    known: str
    """What the watch knew beside the pixels, such as asserted attributes."""
    t: float
    replies: dict[str, JudgeReply] = field(default_factory=dict)
    """The latest reply for each goal."""
    by_person: set[str] = field(default_factory=set)
    """The goals whose reply is a person's."""


class ZoneMonitor:
    """Tells when a zone has settled into a new view, or has returned to one that it had before."""

    def __init__(self, region: ZoneRegion) -> None:
        self.region, self._occlusion = region, OcclusionCheck(region.box)
        self.views: list[ZoneView] = []
        """The recent views, of which the last is the current one."""
        self._latest: ZoneThumbnail | None = None
        self._anchor: ZoneThumbnail | None = None
        """The thumbnail from when the zone last moved much, against which settling is measured."""
        self._match: ZoneView | None = None
        self._known, self._difference = "", 1.0
        self._sampled_at = self._opened = -inf
        self._quiet_since = self._matched_since = 0.0
        self._differs_since: float | None = None
        self._backoff, self._hidden = 0.0, False
        self._disturbed = False
        """Whether much of the zone has changed since the current view."""
        self._restless = False
        """Whether the current view was taken before the zone settled."""

    def update(
        self, t: float, frame: Frame | None, entities: Sequence[Entity], known: str, still: bool
    ) -> None:
        """Compares the zone with its views. Without a `frame`, the picture is taken to be as it was."""
        self._hidden = self._occlusion.is_hidden(t, entities)
        every = _SAMPLE_WHILE_STILL if still and self._differs_since is None else _SAMPLE_EVERY
        if frame is not None and t - self._sampled_at >= every:
            self._sampled_at, self._latest = t, self.region.thumbnail(frame)
        elif known == self._known:
            return
        self._known = known
        if self._latest is not None:
            self._compare(t, self._latest)

    def reset(self) -> None:
        """Forgets the latest picture, which cannot be trusted. What comes after must settle anew."""
        self._latest = self._anchor = self._match = self._differs_since = None

    def view(self, t: float) -> ZoneView | None:
        """Returns the zone's view, which may be a new one, or None while it is not worth a question."""
        if self._latest is None or self._hidden:
            return None
        if self._match is None:
            return self._open(t, self._latest) if self._is_due(t) else None
        if self._match is not self.views[-1]:
            if t - self._matched_since < SETTLES_IN:
                return None
            self._make_current(self._match)
        return self._match

    def answered(self, *, changed: bool) -> None:
        """Adjusts the backoff to whether a new view was answered otherwise than the one before."""
        self._backoff = 0.0 if changed else min(self._backoff * 2, LONGEST_BACKOFF)
        self._backoff = max(self._backoff, FIRST_BACKOFF)

    def _compare(self, t: float, now: ZoneThumbnail) -> None:
        match, self._difference = None, 1.0
        for view in reversed(self.views):
            if view.known == self._known:
                self._difference = min(self._difference, self.region.change(view.thumbnail, now))
                if self._difference < SAME:
                    match = view
                    break
        if match is not self._match:
            self._match, self._matched_since = match, t
        if self.views and match is self.views[-1]:
            self._differs_since, self._anchor = None, None
            return
        # Someone who has fidgeted for long and then walks off starts the wait anew.
        newly_disturbed = not self._disturbed and self._difference >= DISTURBED
        if self._differs_since is None or newly_disturbed:
            self._differs_since, self._disturbed = t, self._disturbed or newly_disturbed
        allowed_motion = max(RESIDUAL_MOTION * min(self._difference, 0.4), SAME)
        if self._anchor is None or self.region.change(self._anchor, now) > allowed_motion:
            self._anchor, self._quiet_since = now, t

    def _is_due(self, t: float) -> bool:
        quiet, waited_enough = t - self._quiet_since, t - self._opened >= self._backoff
        settled = quiet >= (SETTLES_IN if self._difference >= LARGE else SMALL_SETTLES_IN)
        # Even a small thing that is left after a large disturbance, such as a parcel, skips the backoff.
        if settled and (waited_enough or self._disturbed):
            return True
        overdue = self._differs_since is not None and t - self._differs_since >= LONGEST_WAIT
        return overdue and (waited_enough or (self._disturbed and not self._restless))

    def _open(self, t: float, thumbnail: ZoneThumbnail) -> ZoneView:
        self._match, self._opened = ZoneView(thumbnail, self._known, t), t
        self._restless = t - self._quiet_since < SETTLES_IN
        self._make_current(self._match)
        return self._match

    def _make_current(self, view: ZoneView) -> None:
        if self.views:
            self.views[-1].by_person.clear()
        self.views = [*(other for other in self.views if other is not view), view][-MAX_VIEWS:]
        self._differs_since, self._anchor, self._disturbed = None, None, False


HIDES = 0.2
"""Passers-by hide a zone if they are as large as this share of it."""
PASSES_WITHIN = 10.0
"""Whoever has been in front of the zone for longer is not passing, however they move."""
_SPAN = 0.6
_STRIDE = 0.2
"""Moving by this share of its own width within `_SPAN` seconds is more than swaying."""


class OcclusionCheck:
    """Tells whether a zone is hidden by entities that are only passing in front of it."""

    def __init__(self, zone: Box) -> None:
        self._zone = zone
        self._paths: dict[str, tuple[float, deque[tuple[float, Box]]]] = {}

    def is_hidden(self, t: float, entities: Sequence[Entity]) -> bool:
        """Returns whether the zone is hidden. Call it at every step, since it follows the entities' paths."""
        paths, covered = {}, 0.0
        for entity in entities:
            box = clamp(entity.box)
            if not (entity.seen and overlap(box, self._zone)):
                continue
            came, path = paths[entity.symbol] = self._paths.get(entity.symbol) or (t, deque())
            path.append((t, box))
            while len(path) > 2 and t - path[1][0] >= _SPAN:
                path.popleft()
            if entity.still_since is None and t - came < PASSES_WITHIN and _is_walking(path):
                covered += area(box)
        self._paths = paths
        return covered > HIDES * area(self._zone)


def _is_walking(path: deque[tuple[float, Box]]) -> bool:
    (began, before), (t, now) = path[0], path[-1]
    if t == began:
        return True
    moved = hypot(now[0] + now[2] - before[0] - before[2], now[1] + now[3] - before[1] - before[3]) / 2
    return moved / (t - began) * _SPAN > _STRIDE * (now[2] - now[0])


class _StoredView(msgspec.Struct):
    version: Literal[1]
    images: list[tuple[int, bytes]]
    """The two images of its thumbnail, each with its height."""
    known: str
    t: float
    replies: dict[str, JudgeReply]
    by_person: set[str]


def encode_views(views: Mapping[str, ZoneView]) -> bytes:
    """Encodes each zone's last view, so that a restart neither asks again nor overrules a person."""
    stored = {
        key: _StoredView(
            1,
            [(len(image), image.tobytes()) for image in (view.thumbnail.zone, view.thumbnail.whole)],
            *(view.known, view.t, view.replies, view.by_person),
        )
        for key, view in views.items()
    }
    return msgspec.msgpack.encode(stored)


def decode_views(data: bytes) -> dict[str, ZoneView]:
    """Decodes a checkpoint. One that is empty or damaged gives no views."""
    try:
        stored = msgspec.msgpack.decode(data, type=dict[str, _StoredView])
        return {key: _view(each) for key, each in stored.items()}
    except (ValueError, msgspec.DecodeError):
        return {}


def _view(stored: _StoredView) -> ZoneView:
    zone, whole = (np.frombuffer(data, np.uint8).reshape(height, -1, 3) for height, data in stored.images)
    return ZoneView(ZoneThumbnail(zone, whole), stored.known, stored.t, stored.replies, stored.by_person)
