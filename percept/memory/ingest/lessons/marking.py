"""Marking one incident, and learning from it at once."""

from __future__ import annotations

from percept.common.errors import InputError
from percept.common.limits import LONGEST_NAME, checked
from percept.config import Config
from percept.memory.facts import Fact
from percept.memory.ingest.lessons.learning import learn, standing_lessons
from percept.memory.marks import Mark, MarkedIncident, Marks
from percept.memory.memory import Memory
from percept.store.history import History


def mark_and_learn(
    memory: Memory,
    config: Config | None,
    incident_id: str,
    mark: Mark | None,
    cause: str | None = None,
    *,
    dry_run: bool = False,
) -> list[Fact]:
    """Returns the lessons that cite the incident, or that it changed. None takes the mark back."""
    with History(memory.state) as history:
        incident = history.incident(incident_id)
    if incident is None:
        hint = "'percept incidents' lists them"
        raise InputError(f"there is no incident '{incident_id}'", file=memory.state.folder, hint=hint)
    stored = Marks(memory.state)
    marks = [each for each in stored.all() if each.id != incident.id]
    if mark:
        marks.append(
            MarkedIncident(
                incident.id, mark, incident.camera, incident.goal, incident.t, incident.at, incident.box
            )
        )
    with memory.writing(dry_run=dry_run) as db:
        if cause is not None:
            words = checked("cause", " ".join(cause.split()).rstrip("."), LONGEST_NAME)
            db.execute("INSERT OR REPLACE INTO causes VALUES (?, ?)", (incident.id, words))
        elif mark is not Mark.FALSE_ALARM:
            db.execute("DELETE FROM causes WHERE incident = ?", (incident.id,))
        changed = {
            each.id for each in learn(memory, config, sorted(marks, key=lambda each: (each.at, each.id)))
        }
        stored.put(incident, mark, memory)
        return [
            fact for fact in standing_lessons(memory) if fact.id in changed or incident.id in fact.citations
        ]
