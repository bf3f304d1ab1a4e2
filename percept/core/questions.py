"""What is sent to a judge beside the picture, and the replies that come back."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from percept.common.geometry import Box
from percept.core.gate import Answer

LONGEST_TEXT = 200
MAX_QUESTIONS = 16
"""In one call. Those beyond are `over_budget`."""


class UnknownReason(StrEnum):
    """Why an answer is unknown."""

    UNSURE = "unsure"
    """The model said that it cannot tell, or found yes and no about as likely."""
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    RATE_LIMITED = "rate_limited"
    SERVER_ERROR = "server_error"
    REJECTED = "rejected"
    """The server did not take the request: a wrong key, model or URL."""
    REFUSED = "refused"
    """The model, or a filter in front of it, declined to answer."""
    UNREADABLE = "unreadable"
    OVER_BUDGET = "over_budget"
    TOO_MANY = "too_many_waiting"
    OVERDUE = "overdue"
    INTERRUPTED = "interrupted"
    """The watch ended, or its goal was changed, before the answer came."""
    NOT_ASKED = "not_asked"
    """In a replay under another config: the trace holds no verdict on it."""


class MarkedEntity(Struct, frozen=True):
    """An entity to draw on the picture, with its box in fractions of that picture."""

    symbol: str
    label: str
    box: Box
    attributes: Mapping[str, object] = {}


class JudgeReply(Struct, frozen=True):
    """The judge's answer to one question."""

    answer: Answer
    confidence: float = 0.0
    doubt: UnknownReason | None = None
    """Set exactly when the answer is unknown."""
    text: str = ""
    """What the model said, or what went wrong. It is for showing, never for acting on."""

    @classmethod
    def unknown(cls, doubt: UnknownReason, text: str = "") -> JudgeReply:
        return cls(Answer.UNKNOWN, 0.0, doubt, one_line(text))


class JudgeReplies(Struct, frozen=True):
    """The result of one call to the judge."""

    replies: tuple[JudgeReply, ...]
    """One for each question, in their order."""
    input_tokens: int = 0
    output_tokens: int = 0


def one_line(text: str, longest: int = LONGEST_TEXT) -> str:
    """Returns the text as one short line, without control characters."""
    line = "".join(filter(str.isprintable, " ".join(text.split())[: longest * 4]))
    return line if len(line) <= longest else f"{line[: longest - 3]}..."
