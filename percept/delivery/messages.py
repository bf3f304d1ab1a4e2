"""The messages, whose body is `{"type", "timestamp", "data"}` on every channel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from percept.common.ids import derive_id
from percept.common.times import from_rfc3339, rfc3339

if TYPE_CHECKING:
    from percept.core.incidents import Incident
    from percept.store.history import StoredEpisode


class MessageType(StrEnum):
    FIRED = "incident.fired"
    ENDED = "episode.ended"
    DIGEST = "digest"
    SUMMARY = "summary"
    TEST = "test"


class Message(msgspec.Struct, frozen=True):
    """One notification."""

    id: str
    """The same on every retry."""
    type: MessageType
    timestamp: str
    data: dict[str, Any]

    @classmethod
    def read(cls, message_id: str, body: bytes) -> Message:
        """Returns the message whose `body` this is."""
        return msgspec.convert(msgspec.json.decode(body) | {"id": message_id}, cls)

    def body(self, **more: object) -> bytes:
        """Returns the JSON to send, with any further keys."""
        return msgspec.json.encode({"type": self.type, "timestamp": self.timestamp, "data": self.data} | more)

    @property
    def epoch(self) -> float:
        return from_rfc3339(self.timestamp)


def is_health(goal: str) -> bool:
    """Returns whether the name is that of a camera fault, such as `camera_lost`."""
    from percept.config.goal import HEALTH_GOALS

    return goal in HEALTH_GOALS


def message_of(event: Incident | StoredEpisode) -> Message:
    from percept.core.incidents import Incident

    if isinstance(event, Incident):
        return Message(event.id, MessageType.FIRED, event.at, event.to_json())
    ended = rfc3339(from_rfc3339(event.at) + event.duration)
    return Message(derive_id("end", event.id), MessageType.ENDED, ended, msgspec.to_builtins(event))


def digest_of(
    incidents: Sequence[dict[str, Any]],
    ended: Sequence[dict[str, Any]],
    unlisted: Sequence[dict[str, Any]],
    timestamp: str,
) -> Message:
    """Makes a digest of held parts, each of which says in `held` why. Its id is derived from theirs."""
    reasons: Counter[str] = Counter()
    for part in (*incidents, *unlisted):
        reasons[part["held"]] += part.get("count", 1)
    digest_id = derive_id("dig", [part["id"] for part in (*incidents, *ended, *unlisted)])
    parts = {"incidents": list(incidents), "ended": list(ended), "unlisted": list(unlisted)}
    summary = {"id": digest_id, "count": reasons.total(), "held": dict(reasons)}
    return Message(digest_id, MessageType.DIGEST, timestamp, summary | parts)


def by_camera(message: Message) -> dict[str, Message]:
    """Returns the message under its camera's name. A digest is split into one for each camera."""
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


def with_links(message: Message, public_url: str | None) -> Message:
    """Adds links to the visualizer. That is done on sending, so that a new address applies at once."""
    if public_url is None or message.type is MessageType.TEST:
        return message
    if message.type is MessageType.SUMMARY:
        # In UTC the times need no percent-encoding, which Apprise would encode a second time.
        period = "&".join(f"{end}={rfc3339(from_rfc3339(message.data[end]))}" for end in ("since", "until"))
        return replace(message, data=message.data | {"url": f"{public_url}/#/counts?{period}"})
    feed, data = f"{public_url}/#/incidents", message.data

    def with_url(part: dict[str, Any], key: str) -> dict[str, Any]:
        return part | {"url": f"{feed}/{part[key]}"} if part.get(key) else part

    if message.type is MessageType.DIGEST:
        incidents = [with_url(part, "id") for part in data["incidents"]]
        ended = [with_url(part, "incident") for part in data["ended"]]
        return replace(message, data=data | {"url": feed, "incidents": incidents, "ended": ended})
    return replace(message, data=with_url(data, "id" if message.type is MessageType.FIRED else "incident"))
