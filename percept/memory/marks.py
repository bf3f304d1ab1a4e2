"""What people thought of their incidents. A mark outlives its incident, so it can serve as a label."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from contextlib import closing, nullcontext, suppress
from enum import StrEnum
from typing import Any

import msgspec

from percept.common.errors import InputError
from percept.common.geometry import Box
from percept.core.incidents import Incident
from percept.memory.memory import Memory, json_text
from percept.store.database import StoreError, explained, open_for_reading
from percept.store.state import State

MAX_MARKS = 100_000


class Mark(StrEnum):
    USEFUL = "useful"
    FALSE_ALARM = "false_alarm"


class MarkedIncident(msgspec.Struct, frozen=True):
    """A mark, with as much of its incident as a label needs."""

    id: str
    mark: Mark
    camera: str
    goal: str
    t: float
    at: str
    box: Box | None


class MarksFullError(StoreError):
    """A new mark was refused: people made the old ones, so none is dropped for it."""


class Marks:
    """Holds no connection and never writes the watch's database, so it is safe while a watch runs."""

    def __init__(self, state: State, *, limit: int = MAX_MARKS) -> None:
        self._state, self._database, self._limit = state, state.database, limit

    def put(self, incident: Incident, mark: Mark | None, within: Memory | None = None) -> None:
        """Sets or changes the incident's mark. None takes it back. `within` may be in a transaction."""
        judge = self._judge_of(incident) if mark else None
        with nullcontext(within) if within else Memory(self._state) as memory, memory.writing() as db:
            db.execute("DELETE FROM marks WHERE id = ?", (incident.id,))
            if mark is None:
                return
            self._require_room(db)
            box = json_text(incident.box)
            row = incident.id, Mark(mark).value, incident.camera, incident.goal, incident.t, incident.at, box
            claim = incident.verdict.confidence, judge
            db.execute("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, *claim))

    def of(self, ids: Iterable[str]) -> dict[str, Mark]:
        """The marks of those incidents that have one."""
        rows = self._rows("id, mark", "WHERE id IN (SELECT value FROM json_each(?))", json_text(list(ids)))
        return {id: Mark(mark) for id, mark in rows}

    def all(self) -> list[MarkedIncident]:
        """Every mark, oldest incident first."""
        rows = self._rows("id, mark, camera, goal, t, at, box", "ORDER BY at, id")
        return [
            MarkedIncident(id, Mark(mark), camera, goal, t, at, msgspec.json.decode(box, type=Box | None))
            for id, mark, camera, goal, t, at, box in rows
        ]

    def claims(self) -> list[tuple[str, str, str, str | None, str, float]]:
        """The id, camera, goal, judge, mark and confidence of each marked incident."""
        return self._rows("id, camera, goal, judge, mark, confidence", "ORDER BY id")

    def tallies(self) -> list[tuple[str, str, str | None, str, float, int]]:
        """How many incidents there are of each camera, goal, judge, mark and confidence."""
        return self._rows("camera, goal, judge, mark, confidence, count(*)", "GROUP BY 1, 2, 3, 4, 5")

    def origins(self) -> dict[tuple[str, str], float]:
        """When each recording began, by camera and run. That tells which one a mark is about."""
        with explained(self._database), closing(open_for_reading(self._database)) as db:
            rows = db.execute("SELECT camera, run, origin FROM runs")
            return {(camera, run): origin for camera, run, origin in rows}

    def _rows(self, columns: str, rest: str, *values: object) -> list[Any]:
        if not self._state.memory.exists():
            return []
        with Memory(self._state, create=False) as memory:
            return memory.rows(f"SELECT {columns} FROM marks {rest}", *values)

    def _judge_of(self, incident: Incident) -> str | None:
        """An incident does not name its judge, so this takes the one that the watch's config names."""
        from percept.config import load_config
        from percept.store.previews import Previews

        confirmed = incident.verdict.reason.endswith(", confirmed")
        with suppress(InputError):
            path = Previews(self._state).config_path()
            if path and (config := load_config(path)).judge:
                goal = config.goals.get(incident.goal)
                return f"judge:{config.judge.model}" if confirmed or (goal and goal.question) else None
        return "judge" if confirmed else None

    def _require_room(self, db: sqlite3.Connection) -> None:
        if db.execute("SELECT count(*) FROM marks").fetchone()[0] >= self._limit:
            raise MarksFullError(
                f"{self._limit:,} incidents are marked, which is the most that is kept",
                file=self._state.memory,
                hint="take back a mark that you no longer need",
            )
