"""Writes log lines to stderr, for people or as JSON."""

from __future__ import annotations

import json
import logging
from contextlib import suppress

from percept.cli.output import write_note


class _StderrHandler(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def handle(self, record: logging.LogRecord) -> bool:
        """Ignores a failure to write. Whoever must know of one calls `emit` instead."""
        with suppress(OSError):
            super().handle(record)
        return True

    def emit(self, record: logging.LogRecord) -> None:
        level, message = record.levelname.lower(), record.getMessage()
        if self._as_json:
            from percept.common.times import rfc3339

            write_note(json.dumps({"at": rfc3339(record.created), "level": level, "message": message}))
        else:
            write_note(message if record.levelno <= logging.INFO else f"{level}: {message}")


def show_logs(*, as_json: bool = False) -> None:
    """Sends Percept's log to stderr, from the level INFO up."""
    logger = logging.getLogger("percept")
    logger.handlers, logger.propagate = [_StderrHandler(as_json)], False
    logger.setLevel(logging.INFO)
