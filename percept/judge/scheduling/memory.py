"""Each zone's last judged view, kept so that a restart neither pays again nor overrules a person."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import msgspec
import numpy as np

from percept.core.questions import JudgeReply
from percept.judge.scheduling.likeness import ZoneThumbnail
from percept.judge.scheduling.zone_monitor import ZoneView


class _StoredView(msgspec.Struct):
    version: Literal[1]
    images: list[tuple[int, bytes]]
    """Each with its height."""
    known: str
    t: float
    replies: dict[str, JudgeReply]
    by_person: set[str]


def encode_views(views: Mapping[str, ZoneView]) -> bytes:
    kept = {
        key: _StoredView(
            1,
            [(len(image), image.tobytes()) for image in (view.thumbnail.zone, view.thumbnail.whole)],
            *(view.known, view.t, view.replies, view.by_person),
        )
        for key, view in views.items()
    }
    return msgspec.msgpack.encode(kept)


def decode_views(data: bytes) -> dict[str, ZoneView]:
    try:
        kept = msgspec.msgpack.decode(data, type=dict[str, _StoredView])
        return {key: _view(each) for key, each in kept.items()}
    except (ValueError, msgspec.DecodeError):
        return {}


def _view(kept: _StoredView) -> ZoneView:
    zone, whole = (np.frombuffer(data, np.uint8).reshape(height, -1, 3) for height, data in kept.images)
    return ZoneView(ZoneThumbnail(zone, whole), kept.known, kept.t, kept.replies, kept.by_person)
