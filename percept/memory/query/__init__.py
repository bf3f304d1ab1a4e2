"""Everyday questions, answered from the facts with no language model."""

from percept.memory.query.answers import AnswerKind, QueryAnswer
from percept.memory.query.questions import answer

__all__ = ["AnswerKind", "QueryAnswer", "answer"]
