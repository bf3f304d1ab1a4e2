"""Answers the Stop hook of Claude Code, and of hosts that speak its protocol."""

from __future__ import annotations

from pathlib import Path

import msgspec

from percept.common.errors import InputError
from percept.memory.guard.stops import review
from percept.store.state import State

TRANSCRIPT_TAIL = 4 * 2**20
"""The bytes of a transcript in which its last message is sought."""


class _StopEvent(msgspec.Struct):
    session_id: str
    last_assistant_message: str | None = None
    transcript_path: str | None = None
    agent_transcript_path: str | None = None


class _ContentBlock(msgspec.Struct):
    type: str
    text: str = ""


class _TranscriptMessage(msgspec.Struct):
    role: str
    content: str | list[_ContentBlock]


class _TranscriptEntry(msgspec.Struct):
    message: _TranscriptMessage


def respond(state: State, sent: str) -> dict[str, str]:
    """Returns the reply to a Stop event. An empty one lets the agent finish."""
    try:
        event = msgspec.json.decode(sent, type=_StopEvent)
    except ValueError as error:
        raise InputError(f"this is not a Stop event: {error}") from None
    draft = event.last_assistant_message
    if draft is None and (transcript := event.agent_transcript_path or event.transcript_path):
        draft = _last_message(Path(transcript).expanduser())
    decision = review(state, draft or "", event.session_id)
    return {} if decision.allowed else {"decision": "block", "reason": decision.instruction}


def _last_message(path: Path) -> str:
    """Returns what the agent wrote since the user, or a tool, last spoke."""
    if not path.is_file():
        raise InputError("there is no such transcript", file=path)
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - TRANSCRIPT_TAIL, 0))
        lines = file.read(TRANSCRIPT_TAIL).splitlines()
    texts: list[str] = []
    for line in reversed(lines):
        try:
            message = msgspec.json.decode(line, type=_TranscriptEntry).message
        except ValueError:
            continue
        if message.role != "assistant":
            break
        content = message.content
        texts += [content] if isinstance(content, str) else [block.text for block in reversed(content)]
    return "\n\n".join(reversed(texts))
