"""False alarms as lessons, each with its evidence and a setting that would have stopped it."""

from percept.memory.ingest.lessons.learning import learn, standing_lessons
from percept.memory.ingest.lessons.marking import mark_and_learn

__all__ = ["learn", "mark_and_learn", "standing_lessons"]
