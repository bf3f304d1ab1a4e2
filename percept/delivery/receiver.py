"""The receiving end of a webhook, which checks signatures and lets each message through once."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from standardwebhooks import WebhookVerificationError

from evidence import sqlite
from percept.delivery.channels.webhook import signers

MAX_REMEMBERED = 100_000


class Receiver:
    """Verifies and deduplicates webhooks. A `file` keeps seen ids across restarts. Threads may share one."""

    def __init__(self, secret: str | None, file: str | PathLike[str] | None = None) -> None:
        if secret is not None and not secret.strip():
            raise ValueError("the secret is empty; pass None to accept unsigned webhooks")
        self._verifier = None if secret is None else signers(secret.strip())[0]
        self._lock = threading.Lock()
        self._db = sqlite.connect(Path(file) if file and file != ":memory:" else None)
        self._db.execute("CREATE TABLE IF NOT EXISTS seen (id TEXT PRIMARY KEY)")

    def handle(self, body: bytes, headers: Mapping[str, str], act: Callable[[dict[str, Any]], object]) -> int:
        """Calls `act` if the message is genuine and new, and returns the HTTP status to answer with.

        If `act` raises, the message doesn't count as seen, so its retry gets through.
        """
        lowered = {name.lower(): value for name, value in headers.items()}
        try:
            if self._verifier:
                self._verifier.verify(body, lowered)
            message_id, message = lowered["webhook-id"], json.loads(body)
        except WebhookVerificationError:
            return 401
        except (KeyError, ValueError):
            return 400
        with self._lock, sqlite.transaction(self._db):
            added = self._db.execute("INSERT OR IGNORE INTO seen VALUES (?)", (message_id,))
            if added.rowcount:
                self._db.execute("DELETE FROM seen WHERE rowid <= ? - ?", (added.lastrowid, MAX_REMEMBERED))
                act(message)
        return 204

    def close(self) -> None:
        self._db.close()
