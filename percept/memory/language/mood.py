"""Whether words state something, rather than ask, plan, guess or deny it."""

from __future__ import annotations

import re

_UNSURE = re.compile(
    r"\?|^(?:is|are|was|were|did|does|do|has|have|who|what|why|where|how)\b|'ll\b|\bwon't"
    r"|\b(?:will|shall|should(?:n't)?|would|could|might|may|maybe|perhaps|probably|possibly|apparently|seems?"
    r"|think|thought|guess|believe|suppose|supposed|supposedly|reckon|hope|hopefully|wonder|unsure|not sure"
    r"|doubt|if|unless|whether|going to|gonna|plans? to|planning|tomorrow|next (?:week|month|year|\w+day)"
    r"|later|soon|due|expected|let's|consider|suggests?|suggested|proposed?|wants? to|allegedly|likely)\b",
    re.IGNORECASE,
)
_ORDER = re.compile(
    r"\b(?:please|must|needs? to|ha(?:ve|s) to|make sure|ensure|check|remember to)\b", re.IGNORECASE
)
_DENIAL = re.compile(r"\b(?:not|no|never|nobody|nothing|none|neither|nor|cannot)\b|n't\b", re.IGNORECASE)
_BYGONE = re.compile(
    r"\b(?:used to|formerly|previously|originally|in the past|ago|last (?:year|month))\b", re.IGNORECASE
)


def is_unsure(text: str) -> bool:
    return _UNSURE.search(text) is not None


def is_denial(text: str) -> bool:
    return _DENIAL.search(text) is not None


def is_bygone(text: str) -> bool:
    return _BYGONE.search(text) is not None


def is_report(text: str) -> bool:
    """No question, plan, hedge, order or reminiscence."""
    return not (is_unsure(text) or is_bygone(text) or _ORDER.search(text))
