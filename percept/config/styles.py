"""Writes new values in the style of the file that they go into."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from percept.config.forms import Form
from percept.config.source_map import Member, SourceMap, TextSpan

_NUMBER_OR_FLAG = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?|true|false")
# Percept reads most of these as text, but people and other YAML tools would not.
_RESERVED = re.compile(r"null|true|false|yes|no|on|off|y|n|\.inf|\.nan", re.IGNORECASE)
_PLAIN_START = re.compile(r"[^\W\d]|[/$]|[.~]+/|[0-9]+(\.[0-9]+)? ?[acdfghkmnpstwCGKMT]")
_ENDS_PLAIN = re.compile(r": | #|[: ]$")
_ENDS_PLAIN_IN_FLOW = re.compile(r"[][{},:?]")


@dataclass(frozen=True)
class Alias:
    """A reference to an anchor. As a key, it stands for `<<` and that reference."""

    anchor: str


@dataclass(frozen=True)
class Style:
    """How a file is written. Text of several lines starts at column 0, and the caller indents it."""

    step: str = "  "
    is_json: bool = False
    spreads_braces: bool = False
    holds_unicode: bool = True

    @classmethod
    def of(cls, source: SourceMap, *, named_json: bool) -> Style:
        root = source.root
        if root is None or not root.members:
            return cls("  ", named_json, named_json, source.holds_unicode)
        first = root.members[0].start
        is_json = root.flow and source.text[first] == '"'
        step = next(filter(None, _steps(source, root)), "  ")
        return cls(step, is_json, root.flow and source.starts_line(first), source.holds_unicode)

    def scalar(self, text: str | None, *, in_flow: bool, quote: str = "") -> str:
        """Returns a single value. `quote` is the mark that the value had before, if any."""
        if text is None:
            return "null"
        if not quote and _NUMBER_OR_FLAG.fullmatch(text):
            return text
        return self._text(text, in_flow, quote)

    def key(self, name: str | Alias) -> str:
        return "<<" if isinstance(name, Alias) else self._text(name, True, "")

    def _text(self, text: str, in_flow: bool, quote: str) -> str:
        if not self.is_json and quote != '"' and self._can_show(text):
            ends = _ENDS_PLAIN.search(text) or (in_flow and _ENDS_PLAIN_IN_FLOW.search(text))
            if not (quote or ends or _RESERVED.fullmatch(text)) and _PLAIN_START.match(text):
                return text
            if "'" not in text and (quote or '"' in text or "\\" in text):
                return f"'{text}'"
        quoted = json.dumps(text, ensure_ascii=False)
        return "".join(letter if self._can_show(letter) else json.dumps(letter)[1:-1] for letter in quoted)

    def _can_show(self, text: str) -> bool:
        return text.isprintable() and (self.holds_unicode or text.isascii())

    def is_block(self, value: object, form: Form) -> bool:
        """Tells whether the value takes a line for each member, where its place allows that."""
        return form.block and not self.is_json and bool(value) and isinstance(value, dict | list)

    def inline(self, value: object, form: Form, *, in_flow: bool) -> str:
        """Returns a single value, or a collection in brackets."""
        if isinstance(value, Alias):
            return f"*{value.anchor}"
        if not isinstance(value, dict | list):
            return self.scalar(None if value is None else str(value), in_flow=in_flow)
        members = [self.member(*pair, form, in_flow=True) for pair in _pairs(value)]
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        if members and self.spreads_braces and form.block:
            return f"{opening}\n{self.step}{indented(f',{chr(10)}'.join(members), self.step)}\n{closing}"
        return f"{opening}{', '.join(members)}{closing}"

    def block(self, value: object, form: Form) -> str:
        return "\n".join(self.member(*pair, form, in_flow=False) for pair in _pairs(value))

    def member(self, step: str | int | Alias, value: object, parent: Form, *, in_flow: bool) -> str:
        """Returns a mapping's entry with its key, or for an index, a list's item."""
        form = parent if isinstance(step, Alias) else parent.below(step)
        is_block = not in_flow and self.is_block(value, form)
        text = self.block(value, form) if is_block else self.inline(value, form, in_flow=in_flow)
        if isinstance(step, int):
            return text if in_flow else f"- {indented(text, '  ')}"
        return f"{self.key(step)}:" + (indented(f"\n{text}", self.step) if is_block else f" {text}")


def indented(text: str, indent: str) -> str:
    """Indents every line but the first."""
    return text.replace("\n", f"\n{indent}")


def _pairs(value: object) -> list[tuple[str | int | Alias, object]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []


def _steps(source: SourceMap, span: TextSpan, parent: Member | None = None) -> Iterator[str]:
    """Yields how much further each collection on its own lines is indented than its key."""
    if parent and parent.key and span.members and source.starts_line(first := span.members[0].start):
        yield source.margin(first)[len(source.margin(parent.start)) :]
    for member in span.members:
        yield from _steps(source, member.span, member)
