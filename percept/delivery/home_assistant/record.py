"""Keeps, across restarts, what was last heard from Home Assistant and what it may have missed."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from percept.common.files import write_atomically
from percept.delivery.messages import Message

log = logging.getLogger("percept.delivery")

MAX_SENT = 100
MAX_REMOVED = 500
WILL_DELAY = 120.0
"""The most seconds from when Home Assistant stops listening until the broker publishes its last will."""


class HomeAssistantRecord(msgspec.Struct):
    """Home Assistant acknowledges nothing, so what was sent is kept until it must have arrived."""

    offline: bool = False
    """Its last will was heard, and no birth message since."""
    unsure_since: float | None = None
    """When the watch first connected anew after that will. It may have missed the birth message."""
    sent: list[tuple[float, Message]] = []
    removed: dict[str, str] = {}
    """The discovery payloads of the entities that were withdrawn, by topic."""

    def was_listening(self, now: float) -> None:
        self.sent = [(at, message) for at, message in self.sent if at > now - WILL_DELAY]


class RecordFile:
    """The record, in a file. While that can't be written, it is kept in memory."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock, self._has_warned = path, threading.Lock(), False
        self.record = HomeAssistantRecord()
        try:
            self.record = msgspec.json.decode(path.read_bytes(), type=HomeAssistantRecord)
        except FileNotFoundError:
            pass
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):
            log.warning("%s cannot be read, so what Home Assistant may have missed is not sent again", path)

    @contextmanager
    def editing(self) -> Iterator[HomeAssistantRecord]:
        with self._lock:
            record, before = self.record, msgspec.json.encode(self.record)
            yield record
            record.sent = record.sent[-MAX_SENT:]
            record.removed = dict(list(record.removed.items())[-MAX_REMOVED:])
            if (content := msgspec.json.encode(record)) != before:
                self._write(content)

    def _write(self, content: bytes) -> None:
        try:
            self._path.parent.mkdir(exist_ok=True)
            write_atomically(self._path, content, private=True)
        except OSError as error:
            if not self._has_warned:
                log.warning("%s cannot be written: %s", self._path, error.strerror)
            self._has_warned = True
