"""Tells whether a sentence of a note reports how things are.

When in doubt it says no, since a report becomes a stored fact. `assertions` errs the other way, since a
missed statement would pass the guard unchecked.
"""

from __future__ import annotations

import re

from percept.memory.language.tokens import fold, word_parts
from percept.memory.language.words import NEGATIONS

_UNSURE = re.compile(
    r"\?|^(?:is|are|was|were|did|does|do|has|have|who|what|why|where|how)\b|'ll\b|\bwon't"
    r"|\b(?:will|shall|should(?:n't)?|would|could|might|may|maybe|perhaps|probably|possibly|apparently|seems?"
    r"|think|thought|guess|believe|suppose|supposed|supposedly|reckon|hope|hopefully|wonder|unsure|not sure"
    r"|doubt|if|unless|whether|going to|gonna|plans? to|planning|tomorrow|next (?:week|month|year|\w+day)"
    r"|later|soon|due|expected|let's|consider|suggests?|suggested|proposed?|wants? to|allegedly|likely)\b"
)
_ORDER = re.compile(r"\b(?:please|must|needs? to|ha(?:ve|s) to|make sure|ensure|check|remember to)\b")
_HISTORY = re.compile(r"\b(?:used to|formerly|previously|originally|in the past|ago|last (?:year|month))\b")


def is_unsure(text: str) -> bool:
    """Returns whether the text asks, plans, guesses or supposes."""
    return _UNSURE.search(fold(text)) is not None


def is_negated(text: str) -> bool:
    """Returns whether the text contains a negation."""
    return not NEGATIONS.isdisjoint(word_parts(text))


def is_history(text: str) -> bool:
    """Returns whether the text tells of how things used to be."""
    return _HISTORY.search(fold(text)) is not None


def is_report(text: str) -> bool:
    """Returns whether the text is no question, plan, guess, order or account of the past."""
    return not (is_unsure(text) or is_history(text) or _ORDER.search(fold(text)))
