"""Turns a message into a title and a few lines of text for people."""

from __future__ import annotations

from collections import Counter
from datetime import tzinfo
from typing import Any

from percept.common.times import from_rfc3339, local_datetime
from percept.common.units import format_duration
from percept.core.incidents import surprise_remark
from percept.delivery.messages import Message, MessageType, is_health

MAX_LINES = 15
_HELD = {
    "rate": "over the rate",
    "quiet_hours": "in quiet hours",
    "snoozed": "while snoozed",
    "disarmed": "while disarmed",
}


def in_words(message: Message, tz: tzinfo) -> tuple[str, str]:
    """Returns the title and the body, with times in the given time zone."""
    title, body = _text(message, tz)
    return title, "\n".join(filter(None, (body, message.data.get("url"))))


def _text(message: Message, tz: tzinfo) -> tuple[str, str]:
    def when(at: str) -> str:
        moment = local_datetime(from_rfc3339(at), tz)
        return f"{moment:%a} {moment.day} {moment:%b %H:%M:%S}"

    data = message.data
    if message.type is MessageType.FIRED:
        what = f"{data['subject']}: " if data["subject"] else ""
        return _headline(data), f"{what}{data['verdict']['reason']}{_surprise_note(data)}\n{when(data['at'])}"
    if message.type is MessageType.ENDED:
        return _ending(data), f"It lasted {format_duration(data['duration'])}\n{when(message.timestamp)}"
    if message.type is MessageType.TEST:
        return "Percept test", "This channel works."
    lines = [
        f"{when(each['at'])}  {_headline(each)}{_surprise_note(each)}  {each.get('url', '')}".rstrip()
        for each in data["incidents"]
    ]
    if len(lines) > MAX_LINES or data["unlisted"]:
        lines = _counts_by_goal(data)
    lines += dict.fromkeys(_ending(each) for each in data["ended"])
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = [f"and {len(lines) - MAX_LINES} more lines; see 'percept incidents'"]
    count, reasons = data["count"], ", ".join(f"{n} {_HELD[why]}" for why, n in data["held"].items())
    if not count:
        return "Percept digest", "\n".join(lines)
    return f"{count} incident{'s' * (count != 1)} held back", "\n".join([reasons, *lines])


def _headline(data: dict[str, Any]) -> str:
    goal = data["goal"].replace("_", " ")
    label = f" ({data['label']})" if data.get("label") not in (None, "object", goal) else ""
    return f"{data['camera']}: {goal}{label}"


def _surprise_note(data: dict[str, Any]) -> str:
    words = surprise_remark(data.get("surprise"))
    return f" ({words})" if words else ""


def _ending(data: dict[str, Any]) -> str:
    if is_health(data["goal"]):
        return f"{data['camera']}: camera no longer {data['goal'].removeprefix('camera_')}"
    return f"{_headline(data)} ended"


def _counts_by_goal(data: dict[str, Any]) -> list[str]:
    counts: Counter[str] = Counter()
    for part in (*data["incidents"], *data["unlisted"]):
        counts[_headline(part | {"label": None})] += part.get("count", 1)
    return [f"{headline}, {n} time{'s' * (n != 1)}" for headline, n in counts.most_common()]
