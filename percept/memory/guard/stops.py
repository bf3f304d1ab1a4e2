"""The guard for hosts that start a process for each draft: its counts live in a file in the state."""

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
    """By a hash of the conversation's id, with the one stopped longest ago first."""
    forgotten: int = 0
    """Conversations that fell out at the bound."""


def review(
    state: State, draft: str, conversation: str | None, clock: Callable[[], float] = time.time
) -> GuardDecision:
    """A stop that can't be counted is an error, or it could repeat for ever. No conversation, no count."""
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
            tally = _load(path)
            guard.stops = tally.stops.pop(key, 0)
            decision = guard.decide(decision.assertions)
            tally.stops[key] = guard.stops
            _save(path, tally)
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


def _save(path: Path, tally: _StopCounts) -> None:
    for key in list(tally.stops)[:-MAX_CONVERSATIONS]:
        del tally.stops[key]
        tally.forgotten += 1
    write_atomically(path, msgspec.json.encode(tally), durable=False, sole_writer=True)
