"""Marks say whether people found an incident useful. A mark outlives its incident, to serve as a label."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from contextlib import closing, nullcontext, suppress
from enum import StrEnum
from typing import Any

import msgspec

from percept.common.errors import InputError
from percept.common.geometry import Box
from percept.core.gate import Answer
from percept.core.incidents import Incident
from percept.memory.memory import Memory, json_text
from percept.store.database import StoreError, explained, open_for_reading
from percept.store.history import History
from percept.store.questions import Question, Questions
from percept.store.state import State

MAX_MARKS = 100_000


class Mark(StrEnum):
    """What a person thought of an incident."""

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
    """A new mark was refused at the limit. People made the old ones, so none is dropped to make room."""


class Marks:
    """Reads and writes the marks of a state.

    It holds no connection and never writes the watch's database, so it is safe while a watch runs.
    """

    def __init__(self, state: State, *, limit: int = MAX_MARKS) -> None:
        self._state, self._database, self._limit = state, state.database, limit

    def put(self, incident: Incident, mark: Mark | None, within: Memory | None = None) -> None:
        """Sets or changes the incident's mark, or takes it back with None.

        `within` is an open memory to write through, which may be in a transaction.
        """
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
        """Returns the marks of those of the incidents that have one."""
        rows = self._rows("id, mark", "WHERE id IN (SELECT value FROM json_each(?))", json_text(list(ids)))
        return {id: Mark(mark) for id, mark in rows}

    def all(self) -> list[MarkedIncident]:
        """Returns every mark, oldest incident first."""
        rows = self._rows("id, mark, camera, goal, t, at, box", "ORDER BY at, id")
        return [
            MarkedIncident(id, Mark(mark), camera, goal, t, at, msgspec.json.decode(box, type=Box | None))
            for id, mark, camera, goal, t, at, box in rows
        ]

    def claims(self) -> list[tuple[str, str, str, str | None, str, float]]:
        """Returns the id, camera, goal, judge, mark and confidence of each marked incident."""
        return self._rows("id, camera, goal, judge, mark, confidence", "ORDER BY id")

    def tallies(self) -> list[tuple[str, str, str | None, str, float, int]]:
        """Counts the marked incidents by camera, goal, judge, mark and confidence."""
        return self._rows("camera, goal, judge, mark, confidence, count(*)", "GROUP BY 1, 2, 3, 4, 5")

    def origins(self) -> dict[tuple[str, str], float]:
        """Returns when each recording began, by camera and run. That tells which one a mark is about."""
        with explained(self._database), closing(open_for_reading(self._database)) as db:
            rows = db.execute("SELECT camera, run, origin FROM runs")
            return {(camera, run): origin for camera, run, origin in rows}

    def _rows(self, columns: str, rest: str, *values: object) -> list[Any]:
        if not self._state.memory.exists():
            return []
        with Memory(self._state, create=False) as memory:
            return memory.rows(f"SELECT {columns} FROM marks {rest}", *values)

    def _judge_of(self, incident: Incident) -> str | None:
        """Returns the judge that had a say in an incident, if any.

        An incident does not name its judge, so this takes the one that the watch's config names.
        """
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


def answer_question(state: State, question_id: str, answer: Answer) -> Question:
    """Stores a person's answer to one of the watch's questions.

    A no to a confirmation marks its incident as a false alarm, and a yes takes that mark back.
    """
    question = Questions(state).answer(question_id, answer)
    if question.incident is None:
        return question
    with History(state) as history:
        incident = history.incident(question.incident)
    marks = Marks(state)
    if incident and answer is Answer.NO:
        marks.put(incident, Mark.FALSE_ALARM)
    elif incident and marks.of([incident.id]).get(incident.id) is Mark.FALSE_ALARM:
        marks.put(incident, None)
    return question
