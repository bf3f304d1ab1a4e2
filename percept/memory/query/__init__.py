"""Answers everyday questions from the facts, with no language model.

`questions` is the way in. It has `parsing` take the sentence apart, picks one of the `*_answers` modules, and
returns the `QueryAnswer` of `answers`. `checking` uses the same parts to check the claims in a text.
"""

from percept.memory.query.answers import AnswerKind, QueryAnswer
from percept.memory.query.questions import answer

__all__ = ["AnswerKind", "QueryAnswer", "answer"]
