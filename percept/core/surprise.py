"""How surprise is put to people."""

from __future__ import annotations

from percept.memory.novelty import UNUSUAL

REMARK = "unusual for this camera"


def remark(surprise: object) -> str | None:
    """Takes anything, since a fact's details and a queued message may hold no number."""
    return REMARK if isinstance(surprise, int | float) and surprise >= UNUSUAL else None


def remark_field(surprise: object) -> dict[str, str]:
    """To add to a JSON document."""
    return {"unusual": REMARK} if remark(surprise) else {}
