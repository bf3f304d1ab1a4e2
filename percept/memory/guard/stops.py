"""Runs the guard for hosts that start a process for each draft, with its counts in a file in the state."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

import msgspec
from filelock import FileLock

from percept.common.errors import InputError
from percept.common.files import write_atomically
from percept.memory.guard.recall import GuardDecision, RecallGuard
from percept.memory.memory import Memory
from percept.memory.search.read_log import last_read
from percept.store.state import State

FORMAT = 1
MAX_CONVERSATIONS = 1000
LOCK_TIMEOUT = 5.0
_log = logging.getLogger(__name__)


class _StopCountsHeader(msgspec.Struct):
    format: int


class _StopCounts(_StopCountsHeader):
    stops: dict[str, int] = {}
    """The count for each hash of a conversation's id, with the one stopped longest ago first."""
    forgotten: int = 0
    """How many conversations were dropped to stay within `MAX_CONVERSATIONS`."""


def review(
    state: State, draft: str, conversation: str | None, clock: Callable[[], float] = time.time
) -> GuardDecision:
    """Decides on a draft by the memory's read log. Without a `conversation`, a stop is not counted.

    A stop that can't be counted is an error, since it could otherwise repeat for ever.
    """
    with Memory(state, create=False) as memory:
        guard = RecallGuard(clock, last_read(memory))
    decision = guard.review(draft)
    if decision.allowed:
        return decision
    # Without a memory no read is logged, and the agent could never comply.
    Memory(state).close()
    if conversation is None:
        return decision
    path = state.folder / "guard.json"
    key = sha256(conversation.encode(errors="backslashreplace")).hexdigest()[:32]
    try:
        with FileLock(path.with_suffix(".lock"), timeout=LOCK_TIMEOUT):
            counts = _load(path)
            guard.stops = counts.stops.pop(key, 0)
            decision = guard.decide(decision.assertions)
            counts.stops[key] = guard.stops
            _save(path, counts)
    except OSError as error:
        raise InputError(f"cannot keep the guard's count: {error.strerror or error}", file=path) from None
    return decision


def _load(path: Path) -> _StopCounts:
    try:
        saved = path.read_bytes()
        if msgspec.json.decode(saved, type=_StopCountsHeader).format > FORMAT:
            raise InputError("a newer Percept wrote this", file=path, hint="Upgrade, or delete the file")
        return msgspec.json.decode(saved, type=_StopCounts)
    except FileNotFoundError:
        pass
    except ValueError:
        _log.warning("%s is damaged, so the guard counts afresh", path)
    return _StopCounts(FORMAT)


def _save(path: Path, counts: _StopCounts) -> None:
    for key in list(counts.stops)[:-MAX_CONVERSATIONS]:
        del counts.stops[key]
        counts.forgotten += 1
    write_atomically(path, msgspec.json.encode(counts), durable=False, sole_writer=True)
