"""Reads English by a grammar that must account for every word.

`chart` parses by the rules in `questions.grammar`, `terminals` matches the site's names, times and numbers,
and `meaning` turns each parse into typed queries, with `clauses` and `relations` for its parts.
"""

from percept.memory.query.english.reading import about_a_thing, meanings_of, nearest_questions, unknown_words

__all__ = ["about_a_thing", "meanings_of", "nearest_questions", "unknown_words"]
