"""Answers questions from the facts, or says that it can't tell.

Every question becomes a `SiteQuery` of `typed`: by the grammar in `english`, by a language model in
`translation`, or directly from an agent. `evaluation` answers it, and `checking` asks claims the same way.
"""

from percept.memory.query.answers import AnswerKind, QueryAnswer
from percept.memory.query.questions import answer, answer_query
from percept.memory.query.typed import SiteQuery

__all__ = ["AnswerKind", "QueryAnswer", "SiteQuery", "answer", "answer_query"]
