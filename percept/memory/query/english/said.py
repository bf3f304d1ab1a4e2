"""The features that a parse found in a sentence, and the two ways in which they can fail to be a query."""

from __future__ import annotations

import re

SUBJECT = "thing", "noun", "det", "or.", "or.thing", "event", "equipment"
"""The features that say what a clause is about."""
CONDITIONS = "during.", "before.", "after."


class SenselessError(Exception):
    """The words fit the grammar, but don't make a question."""


class UnanswerableError(Exception):
    """The question is understood, and cameras can't answer it. The message says why."""


def require(condition: object) -> None:
    """Rules a parse out unless the condition holds."""
    if not condition:
        raise SenselessError


class Said(dict[str, str]):
    """Features by name. Those of an inner clause have a prefix, such as `during.`."""

    def has(self, *names: str) -> bool:
        """Whether any of these features was found."""
        return any(name in self for name in names)

    def only(self, *names: str) -> Said:
        return Said({name: self[name] for name in names if name in self})

    def scoped(self, prefix: str) -> Said:
        """Returns the features of an inner clause."""
        return Said(
            {k.removeprefix(prefix): v for k, v in self.items() if k.startswith(prefix) and k != prefix}
        )

    def words(self, prefix: str) -> str:
        """Joins the words that were stored one by one, as those of `time` and `looks` are."""
        return " ".join(word for name, word in sorted(self.items()) if re.fullmatch(rf"{prefix}\d+", name))

    def drop(self, *prefixes: str) -> None:
        for name in [name for name in self if name.startswith(prefixes)]:
            del self[name]
