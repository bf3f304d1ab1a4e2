"""The messages: `{"type", "timestamp", "data"}`, the same on every channel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import msgspec

from percept.common.ids import derive_id
from percept.times import rfc3339

if TYPE_CHECKING:
    from percept.core.incidents import Incident
    from percept.store.history import StoredEpisode


class MessageType(StrEnum):
    FIRED = "incident.fired"
    ENDED = "episode.ended"
    DIGEST = "digest"
    TEST = "test"


class Message(msgspec.Struct, frozen=True):
    id: str
    """The same on every retry."""
    type: MessageType
    timestamp: str
    data: dict[str, Any]

    @classmethod
    def read(cls, message_id: str, body: bytes) -> Message:
        return msgspec.convert(msgspec.json.decode(body) | {"id": message_id}, cls)

    def body(self, **more: object) -> bytes:
        return msgspec.json.encode({"type": self.type, "timestamp": self.timestamp, "data": self.data} | more)

    @property
    def epoch(self) -> float:
        return datetime.fromisoformat(self.timestamp).timestamp()


def is_health(goal: str) -> bool:
    from percept.config.goal import HEALTH_GOALS

    return goal in HEALTH_GOALS


def message_of(event: Incident | StoredEpisode) -> Message:
    from percept.core.incidents import Incident

    if isinstance(event, Incident):
        return Message(event.id, MessageType.FIRED, event.at, event.to_json())
    ended = rfc3339(datetime.fromisoformat(event.at).timestamp() + event.duration)
    return Message(derive_id("end", event.id), MessageType.ENDED, ended, msgspec.to_builtins(event))


def digest_of(
    incidents: Sequence[dict[str, Any]],
    ended: Sequence[dict[str, Any]],
    unlisted: Sequence[dict[str, Any]],
    timestamp: str,
) -> Message:
    """Each part says in `held` why it waited. The id follows from the parts."""
    reasons: Counter[str] = Counter()
    for part in (*incidents, *unlisted):
        reasons[part["held"]] += part.get("count", 1)
    digest_id = derive_id("dig", [part["id"] for part in (*incidents, *ended, *unlisted)])
    parts = {"incidents": list(incidents), "ended": list(ended), "unlisted": list(unlisted)}
    summary = {"id": digest_id, "count": reasons.total(), "held": dict(reasons)}
    return Message(digest_id, MessageType.DIGEST, timestamp, summary | parts)


def by_camera(message: Message) -> dict[str, Message]:
    """A digest becomes one for each camera in it."""
    if message.type is not MessageType.DIGEST:
        return {message.data["camera"]: message}
    lists = [message.data[key] for key in ("incidents", "ended", "unlisted")]
    split = {}
    for camera in dict.fromkeys(part["camera"] for parts in lists for part in parts):
        incidents, ended, unlisted = ([part for part in parts if part["camera"] == camera] for parts in lists)
        split[camera] = digest_of(incidents, ended, unlisted, message.timestamp)
        if "url" in message.data:
            split[camera].data["url"] = message.data["url"]
    return split
