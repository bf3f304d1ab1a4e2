"""Whether the memory opens, and whether it waits for a person."""

from __future__ import annotations

from percept.common.errors import PerceptError
from percept.doctor.findings import Finding, Level, Topic, failed
from percept.memory.memory import Memory
from percept.store.state import State


def check_memory(state: State) -> list[Finding]:
    if not state.memory.exists():
        return []
    try:
        with Memory(state, create=False) as memory:
            ((facts, conflicts),) = memory.rows(
                "SELECT (SELECT count(*) FROM facts), count(*) FROM conflicts WHERE settled IS NULL"
            )
    except PerceptError as error:
        advice = "Restore it from a backup, or move it away: the watch then rebuilds what the cameras saw"
        return [failed(Topic.MEMORY, None, error, advice)]
    message, details = (
        f"facts: {facts:,}, open conflicts: {conflicts:,}",
        {"facts": facts, "conflicts": conflicts},
    )
    if conflicts:
        return [Finding(Level.WARNING, Topic.MEMORY, None, message, "See: percept memory beliefs", details)]
    return [Finding(Level.OK, Topic.MEMORY, None, message, details=details)]
