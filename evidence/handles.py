"""Handles, which name evidence without giving away pixels or paths."""

from __future__ import annotations

import re
from hashlib import sha256
from typing import NewType

EvidenceHandle = NewType("EvidenceHandle", str)

_HANDLE = re.compile(r"ev_[0-9a-f]{32}")
_KIND = re.compile(r"[a-z0-9_]{1,32}")
_PREFIX_LENGTH = len("ev_") + 24


def handle_for(episode: str, kind: str) -> EvidenceHandle:
    """Returns the handle of one kind of evidence of an episode, whether or not it is stored."""
    if not _KIND.fullmatch(kind):
        raise ValueError(f"a kind of evidence is 1 to 32 of a-z, 0-9 and _, not {kind!r}")
    return EvidenceHandle(episode_prefix(episode) + _digest(kind)[:8])


def is_handle(text: object) -> bool:
    return isinstance(text, str) and _HANDLE.fullmatch(text) is not None


def episode_prefix(episode: str) -> str:
    """Returns what all handles of an episode start with, which keeps them together in the index."""
    return f"ev_{_digest(episode)}"[:_PREFIX_LENGTH]


def siblings(handle: str) -> tuple[str, str]:
    """Returns the bounds between which lie the handles of the same episode as this handle or prefix."""
    prefix = handle[:_PREFIX_LENGTH]
    return prefix, prefix + "g"


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()
