"""Tells people when an episode's surprise is high. `percept.memory.novelty` works the surprise out."""

from __future__ import annotations

UNUSUAL = 1.0
"""The surprise from which an episode is called unusual."""
REMARK = "unusual for this camera"


def remark(surprise: object) -> str | None:
    """Return a remark if the surprise is high. A fact's details or a queued message may hold no number."""
    return REMARK if isinstance(surprise, int | float) and surprise >= UNUSUAL else None


def remark_field(surprise: object) -> dict[str, str]:
    """Return the remark as a field to add to a JSON document, or no field."""
    return {"unusual": REMARK} if remark(surprise) else {}
