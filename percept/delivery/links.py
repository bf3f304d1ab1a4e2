"""Links from a message to the visualizer. They are added on sending, so a new address applies at once."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from percept.delivery.messages import Message, MessageType


def linked(message: Message, public_url: str | None) -> Message:
    if public_url is None or message.type is MessageType.TEST:
        return message
    feed, data = f"{public_url}/#/incidents", message.data

    def with_url(part: dict[str, Any], key: str) -> dict[str, Any]:
        return part | {"url": f"{feed}/{part[key]}"} if part.get(key) else part

    if message.type is MessageType.DIGEST:
        incidents = [with_url(part, "id") for part in data["incidents"]]
        ended = [with_url(part, "incident") for part in data["ended"]]
        return replace(message, data=data | {"url": feed, "incidents": incidents, "ended": ended})
    return replace(message, data=with_url(data, "id" if message.type is MessageType.FIRED else "incident"))
