"""Turns false alarms into lessons, each with its evidence and a setting that would have stopped it."""

from percept.memory.ingest.lessons.learning import learn, mark_and_learn, standing_lessons

__all__ = ["learn", "mark_and_learn", "standing_lessons"]
