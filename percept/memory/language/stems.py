"""The words that carry a text's meaning, in a form that its other tenses and numbers share."""

from __future__ import annotations

import re

from anyascii import anyascii

from percept.memory.language.words import stem

_EMPTY = """a about after again all also always an and any are as at be because been before being both but by
can could do does each every for from get go going had has have he her here his how i if in into is it its
just let ll may me must my no not now of on once only option or our per please s shall she should so some
still t than that the their them then there these they this those to up us use used using usually want was we
were what when where which while who will with would you your"""
_IGNORED = frozenset(_EMPTY.split())
_FORMS = {"kept": "keep", "left": "leave", "hung": "hang", "held": "hold", "took": "take", "shut": "close"}


def _term(word: str) -> str:
    return (word.lstrip("0") or "0") if word.isdecimal() else stem(_FORMS.get(word, word))


def terms(text: str) -> set[str]:
    words = re.findall(r"[a-z0-9]+", anyascii(text).casefold())
    return {_term(word) for word in words if word not in _IGNORED}
