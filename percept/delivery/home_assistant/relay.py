"""Puts the incidents that an MQTT channel has published into Home Assistant's own queue in the outbox."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from percept.delivery import outbox
from percept.delivery.messages import Message, MessageType
from percept.delivery.outbox import STORAGE_ERRORS, OutboxStorage


@dataclass(frozen=True)
class Relay:
    """Adds rows for the channel of this name."""

    name: str
    storage: OutboxStorage
    now: Callable[[], float]

    def pass_on(self, message: Message) -> None:
        """Queues the message if it is an incident, or else each incident that it lists."""
        listed = message.data["incidents"] if message.type is MessageType.DIGEST else ()
        incidents = [Message(data["id"], MessageType.FIRED, data["at"], data) for data in listed]

        def add(db: Connection) -> None:
            for incident in incidents or [message]:
                outbox.add(db, self.name, incident, self.now())

        if incidents or message.type is MessageType.FIRED:
            self._write(add)

    def put_back(self, incidents: Sequence[Message]) -> None:
        """Queues incidents again, ahead of all that wait."""

        def add(db: Connection) -> None:
            for incident in reversed(incidents):
                outbox.add(db, self.name, incident, self.now())
                first = "UPDATE outbox SET seq = (SELECT min(seq) - 1 FROM outbox)"
                db.execute(f"{first} WHERE channel = ? AND id = ?", (self.name, incident.id))

        if incidents:
            self._write(add)

    def _write(self, add: Callable[[Connection], None]) -> None:
        try:
            with self.storage.database.transaction() as db:
                add(db)
                outbox.trim(db, self.name, self.now())
        except STORAGE_ERRORS:
            with self.storage.fallback() as db:
                add(db)
                outbox.trim(db, self.name, self.now())
