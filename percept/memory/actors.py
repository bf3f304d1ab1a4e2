"""Whose word it is when nobody is named."""

from __future__ import annotations

import getpass
from contextlib import suppress


def actor_or_user(actor: str | None) -> str:
    """Return the given actor, or else the logged-in user as a person."""
    if actor is not None:
        return actor
    with suppress(OSError, KeyError):
        return f"person:{getpass.getuser()}"
    return "person"
