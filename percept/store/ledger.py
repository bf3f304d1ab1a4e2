"""Writing the watch's records. Only the one writer holds a Ledger."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec

from percept.episodes import EpisodeEnded, EpisodeOpened
from percept.funnel import Funnel
from percept.incidents import Incident
from percept.records import BlindSpell, Fired, Record, Refused
from percept.store.database import explained, open_for_writing


class Batch(msgspec.Struct, frozen=True):
    """A stretch of one camera's records. It is committed whole or not at all."""

    camera: str
    run: str
    source: str
    origin: float
    """The wall-clock time at which `t` was 0."""
    goals: tuple[str, ...]
    """The goals for which its frames count."""
    records: list[Record]
    progress: dict[str, int] = {}


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path, self._db = path, open_for_writing(path)

    def origin_of(self, run: str, camera: str) -> float | None:
        with explained(self._path):
            query = "SELECT origin FROM runs WHERE run = ? AND camera = ?"
            row = self._db.execute(query, (run, camera)).fetchone()
        return row[0] if row else None

    def progress_of(self, key: str) -> int:
        with explained(self._path):
            row = self._db.execute("SELECT frames FROM progress WHERE key = ?", (key,)).fetchone()
        return row[0] if row else 0

    def commit(self, batches: Sequence[Batch]) -> list[Incident]:
        """Returns the incidents that are new."""
        funnel = Funnel()
        new: list[Incident] = []
        with explained(self._path), self._db:
            for batch in batches:
                fresh = [record for record in batch.records if self._write(batch, record)]
                funnel.count(batch.camera, batch.goals, batch.origin, fresh)
                new += [record.incident for record in fresh if isinstance(record, Fired)]
                self._note_progress(batch)
            self._db.executemany(
                "INSERT INTO funnel VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n",
                [(*cell, number) for cell, number in funnel.cells()],
            )
        return new

    def close(self) -> None:
        self._db.close()

    def _note_progress(self, batch: Batch) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?)",
            (batch.run, batch.camera, batch.source, batch.origin),
        )
        self._db.executemany("INSERT OR REPLACE INTO progress VALUES (?, ?)", batch.progress.items())

    def _write(self, batch: Batch, record: Record) -> bool:
        """False for an incident that is on record already."""
        match record:
            case Fired():
                return self._write_incident(record.incident)
            case EpisodeOpened(episode=episode) | EpisodeEnded(episode=episode):
                self._db.execute(
                    "INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)"
                    " ON CONFLICT DO UPDATE SET duration = excluded.duration, ending = excluded.ending",
                    (
                        *(episode.id, batch.camera, episode.condition, episode.subject, episode.value),
                        *(episode.began, batch.origin + episode.began, episode.duration, episode.ending),
                    ),
                )
            case Refused():
                self._db.execute(
                    "UPDATE episodes SET refusal = ? WHERE id = ?", (record.reason, record.episode)
                )
            case BlindSpell():
                span = batch.origin + record.since, batch.origin + record.t
                self._db.execute("INSERT INTO blind VALUES (?, ?, ?, ?)", (batch.camera, *span, record.cause))
        return True

    def _write_incident(self, incident: Incident) -> bool:
        written = self._db.execute(
            "INSERT OR IGNORE INTO incidents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(incident.id, incident.camera, incident.goal, incident.subject, incident.label),
                *(incident.epoch, msgspec.json.encode(incident)),
            ),
        )
        self._db.execute(
            "UPDATE episodes SET incident = ?, duration = max(duration, ? - t) WHERE id = ?",
            (incident.id, incident.t, incident.episode),
        )
        return written.rowcount == 1
