"""Derives ids from content, so that the same run always gives the same ones."""

from __future__ import annotations

from hashlib import sha256

import msgspec


def derive_id(prefix: str, *parts: object) -> str:
    """Returns the prefix and a hash of the parts' JSON."""
    return f"{prefix}_{sha256(msgspec.json.encode(parts)).hexdigest()[:24]}"
