"""Turns a message into a title and a few lines of text for people."""

from __future__ import annotations

from collections import Counter
from datetime import tzinfo
from typing import Any

import msgspec

from percept.common.times import from_rfc3339, local_datetime
from percept.common.units import counted, duration_in_words
from percept.core.headlines import capitalised, headline_of, remarks_on, spaced
from percept.core.incidents import Incident
from percept.core.inputs import CameraFault
from percept.delivery.messages import Message, MessageType

MAX_LINES = 15
HELD = {
    "rate": "over the rate",
    "quiet_hours": "in quiet hours",
    "snoozed": "while snoozed",
    "disarmed": "while disarmed",
}
_RECOVERIES: dict[str, str] = {
    CameraFault.LOST: "The camera is sending pictures again",
    CameraFault.FROZEN: "The camera's picture is moving again",
    CameraFault.COVERED: "The camera's view is clear again",
    CameraFault.MOVED: "The camera's view has settled",
}


def in_words(message: Message, tz: tzinfo) -> tuple[str, str]:
    """Returns the title and the body, with times in the given time zone."""
    data = message.data
    if message.type is MessageType.TEST:
        return "Percept test", "This channel works."
    if message.type is MessageType.SUMMARY:
        return data["title"], data["text"]
    if message.type is MessageType.DIGEST:
        return _digest(data, tz)
    where = f"{spaced(data['camera'])}, {_when(message.timestamp, tz)}"
    if message.type is MessageType.ENDED:
        return _ending(data), f"{where}\nIt lasted {duration_in_words(round(data['duration']))}"
    incident = msgspec.convert(data, Incident)
    return headline_of(incident), "\n".join([where, *map(capitalised, remarks_on(incident))])


def _when(at: str, tz: tzinfo) -> str:
    moment = local_datetime(from_rfc3339(at), tz)
    return f"{moment:%a} {moment.day} {moment:%b %H:%M:%S}"


def _digest(data: dict[str, Any], tz: tzinfo) -> tuple[str, str]:
    if len(data["incidents"]) > MAX_LINES or data["unlisted"]:
        lines = _counts_by_goal(data)
    else:
        lines = [_digest_line(each, tz) for each in data["incidents"]]
    lines += dict.fromkeys(f"{spaced(each['camera'])}: {_ending(each)}" for each in data["ended"])
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = [f"and {len(lines) - MAX_LINES} more lines; see 'percept incidents'"]
    if not data["count"]:
        return "Percept digest", "\n".join(lines)
    reasons = ", ".join(f"{n} {HELD[why]}" for why, n in data["held"].items())
    return f"{counted(data['count'], 'incident')} held back", "\n".join([reasons, *lines])


def _digest_line(data: dict[str, Any], tz: tzinfo) -> str:
    incident = msgspec.convert(data, Incident)
    remarks = "".join(f" ({remark})" for remark in remarks_on(incident))
    said = f"{spaced(incident.camera)}: {headline_of(incident)}{remarks}"
    return f"{_when(incident.at, tz)}  {said}  {data.get('url', '')}".rstrip()


def _ending(data: dict[str, Any]) -> str:
    return _RECOVERIES.get(data["goal"]) or f"Over: {spaced(data['goal'])}"


def _counts_by_goal(data: dict[str, Any]) -> list[str]:
    counts: Counter[str] = Counter()
    for part in (*data["incidents"], *data["unlisted"]):
        counts[f"{spaced(part['camera'])}: {spaced(part['goal'])}"] += part.get("count", 1)
    return [f"{goal}, {counted(n, 'time')}" for goal, n in counts.most_common()]
