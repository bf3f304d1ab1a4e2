"""A parser that returns every way in which a grammar covers a sentence, each as a set of features.

Two parts that give one feature different values don't combine. That is what keeps the grammar short, and what
a plain context-free parser can't do. The notation is described at the top of `questions.grammar`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

Features = frozenset[tuple[str, str]]
Match = tuple[int, Features]
"""Where a phrase ends, and what it means."""
Terminal = Callable[[str, int], Iterable[Match]]
"""Matches a terminal such as `<zone>` from a position."""

MAX_STEPS = 300_000
NOTHING: Features = frozenset()
_TOKEN = re.compile(r"\{[^}]*\}|[()|?*]|[^\s(){}|?*]+")


class TooAmbiguousError(Exception):
    """A sentence has more parses than are worth looking at."""


class GrammarNode(NamedTuple):
    """One part of a rule: `words`, `features`, `terminal`, `rule`, `sequence`, `choice` or `repeat`."""

    kind: str
    name: str = ""
    parts: tuple[GrammarNode, ...] = ()
    forms: dict[str, Features] = {}  # noqa: RUF012
    features: Features = NOTHING
    scope: str = ""


class Grammar:
    """The rules of a grammar file. Each is compiled when it is first needed."""

    def __init__(self, text: str, inflect: Callable[[str], dict[str, Features]]) -> None:
        """`inflect` gives the forms that a word of the grammar stands for, each with its features."""
        text = re.sub(r"(?m)#.*$", "", text)
        _, *parts = re.split(r"(?m)^(\w+):", text)
        self._texts, self._inflect = dict(zip(parts[::2], parts[1::2], strict=True)), inflect
        self._rules: dict[str, GrammarNode] = {}

    @property
    def names(self) -> list[str]:
        return list(self._texts)

    def words(self) -> set[str]:
        """Returns every word that a rule spells out."""
        tokens = {token for text in self._texts.values() for token in _TOKEN.findall(text)}
        return {
            form
            for token in tokens
            if token[0].isalnum() and "$" not in token
            for form in self._inflect(token)
        }

    def rule(self, name: str) -> GrammarNode:
        if name not in self._rules:
            self._rules[name] = self._choice(_TOKEN.findall(self._texts[name])[::-1])
        return self._rules[name]

    def _choice(self, tokens: list[str]) -> GrammarNode:
        options: list[list[GrammarNode]] = [[]]
        while tokens and (token := tokens.pop()) != ")":
            items = options[-1]
            if token == "|":
                options.append([])
            elif token == "?":
                items[-1] = GrammarNode("choice", parts=(items[-1], GrammarNode("features")))
            elif token == "*":
                items[-1] = GrammarNode("repeat", parts=(items[-1],))
            else:
                items.append(self._choice(tokens) if token == "(" else self._item(token))
        parts = [
            items[0] if len(items) == 1 else GrammarNode("sequence", parts=tuple(items)) for items in options
        ]
        return parts[0] if len(parts) == 1 else GrammarNode("choice", parts=tuple(parts))

    def _item(self, token: str) -> GrammarNode:
        if token.startswith("{"):
            pairs = (pair.partition("=") for pair in token[1:-1].split())
            return GrammarNode(
                "features", features=frozenset((key, value or "yes") for key, _, value in pairs)
            )
        if token.startswith("<"):
            return GrammarNode("terminal", token[1:-1])
        if "$" in token:
            scope, _, name = token.partition("$")
            return GrammarNode("rule", name, scope=scope)
        return GrammarNode("words", forms=self._inflect(token))


class Chart:
    """The parses of one sentence. What a rule matches from a position is worked out once."""

    def __init__(self, grammar: Grammar, words: Sequence[str], terminal: Terminal) -> None:
        self._grammar, self._words, self._terminal = grammar, words, terminal
        self._known: dict[tuple[str, str, int], set[Match]] = {}
        self._steps = 0

    def parses(self, rule: str) -> list[Features]:
        """Returns the meanings of the parses that cover every word, the simplest first."""
        found = self._match(GrammarNode("rule", rule), 0)
        whole = (features for end, features in found if end == len(self._words))
        return sorted(whole, key=lambda features: (len(features), sorted(features)))

    def _match(self, node: GrammarNode, start: int) -> Iterable[Match]:
        kind = node.kind
        if kind == "words":
            features = node.forms.get(self._words[start]) if start < len(self._words) else None
            return () if features is None else ((start + 1, features),)
        if kind == "features":
            return ((start, node.features),)
        if kind == "choice":
            return {match for part in node.parts for match in self._match(part, start)}
        if kind == "sequence":
            reached = set(self._match(node.parts[0], start))
            for part in node.parts[1:]:
                if not (reached := reached and self._continued(reached, part)):
                    break
            return reached
        if kind == "repeat":
            reached = latest = {(start, NOTHING)}
            while latest := self._continued(latest, node.parts[0]) - reached:
                reached = reached | latest
            return reached
        if (key := (kind, node.name, start)) not in self._known:
            is_rule = kind == "rule"
            self._known[key] = set(
                self._match(self._grammar.rule(node.name), start)
                if is_rule
                else self._terminal(node.name, start)
            )
        if not node.scope:
            return self._known[key]
        return {
            (end, frozenset([(node.scope, "yes"), *((node.scope + name, value) for name, value in features)]))
            for end, features in self._known[key]
        }

    def _continued(self, reached: set[Match], node: GrammarNode) -> set[Match]:
        found, following = set(), dict[int, Iterable[Match]]()
        for position, before in reached:
            if position not in following:
                following[position] = self._match(node, position)
            for end, features in following[position]:
                self._steps += 1
                both = before | features
                if not (before and features) or len(dict(both)) == len(both):
                    found.add((end, both))
        if self._steps > MAX_STEPS:
            raise TooAmbiguousError
        return found
