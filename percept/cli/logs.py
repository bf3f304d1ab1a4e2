"""Log lines on stderr, for people or as JSON."""

from __future__ import annotations

import json
import logging
from datetime import UTC, datetime

from percept.cli.output import note


class _StderrHandler(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        level, message = record.levelname.lower(), record.getMessage()
        if self._as_json:
            at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            note(json.dumps({"at": at.replace("+00:00", "Z"), "level": level, "message": message}))
        else:
            note(message if record.levelno <= logging.INFO else f"{level}: {message}")


def show_logs(*, as_json: bool = False) -> None:
    logger = logging.getLogger("percept")
    logger.handlers, logger.propagate = [_StderrHandler(as_json)], False
    logger.setLevel(logging.INFO)
