"""Maps each value of a config to its position in the file, so that an edit touches nothing else."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ruamel.yaml import YAML, events

from percept.common.text import decode, decode_verbatim, without_code_fences
from percept.config.fields import normalize_key
from percept.config.syntax import parse_text, parser_input

_LINE_END = re.compile(r"\r+\n|\r|\n")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_INVISIBLE = "\ufeff\u200b"


@dataclass
class TextSpan:
    """Where one value stands in the text, from its anchor if it has one.

    A list has `items`, and a mapping `entries`.
    """

    start: int
    end: int
    anchor: str | None = None
    alias: str | None = None
    scalar: str | None = None
    flow: bool = False
    items: list[TextSpan] | None = None
    entries: list[tuple[TextSpan, TextSpan]] | None = None

    def entry(self, name: str, *, loosely: bool = False) -> tuple[TextSpan, TextSpan] | None:
        """Finds a key and its value. `loosely` is for the schema's keys, which may be in any letter case."""
        for key, value in self.entries or ():
            typed = (key.scalar or "").strip()
            if (normalize_key(typed) if loosely else typed) == name:
                return key, value
        return None

    def walk(self) -> Iterator[TextSpan]:
        yield self
        for child in self.items or [value for _, value in self.entries or ()]:
            yield from child.walk()


class SourceMap:
    """A config file's exact `text`, with its values as spans from `root` and as nodes from `tree`.

    `bytes()` gives the file back in the encoding that it had.
    """

    def __init__(self, raw: bytes) -> None:
        _, self.encoding = decode_verbatim(raw)
        # A UTF-8 mark may precede text in another encoding. Any other mark stays in `text`, as U+FEFF.
        self._mark = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
        # Bytes that mean nothing in the encoding are escaped, so that they are written back as they were.
        self.text = raw.removeprefix(self._mark).decode(self.encoding, "surrogateescape")
        self._parse()

    def __bytes__(self) -> bytes:
        return self._mark + self.text.encode(self.encoding, "surrogateescape")

    @property
    def newline(self) -> str:
        found = _LINE_END.search(self.text)
        return found[0] if found else "\n"

    @property
    def holds_unicode(self) -> bool:
        """Tells whether any character may be written as it is: the whole file is valid UTF-8, -16 or -32."""
        return self.encoding.startswith("utf") and not _ESCAPED_BYTE.search(self.text)

    def splice(self, start: int, end: int, new: str) -> None:
        """Replaces a part of the text, and parses it again. Every earlier span is then out of date."""
        self.text = self.text[:start] + new.replace("\n", self.newline) + self.text[end:]
        self._parse()

    def line_start(self, index: int) -> int:
        start = max(self.text.rfind("\n", 0, index), self.text.rfind("\r", 0, index)) + 1
        return start + self.text.startswith("\ufeff", start)

    def line_end(self, index: int) -> int:
        found = re.compile("[\r\n\x1a\x00]").search(self.text, index)
        return found.start() if found else len(self.text)

    def indent(self, span: TextSpan) -> str | None:
        """Returns the blanks before the span, or None if something else comes first on its line."""
        before = self.text[self.line_start(span.start) : span.start]
        return None if before.strip() else before

    def after_colon(self, key: TextSpan) -> int:
        return self.text.index(":", key.end) + 1

    def _parse(self) -> None:
        clean = without_code_fences(decode(bytes(self)))
        self.tree = parse_text(clean)
        self._parsed = parser_input(clean)
        self._line_starts = [0, *(found.end() for found in _LINE_END.finditer(self.text))]
        stream = iter(YAML(typ="safe", pure=True).parse(self._parsed))
        documents = [self._span(event, stream) for event in stream if isinstance(event, events.NodeEvent)]
        self.root = next((span for span in documents if span.entries), TextSpan(0, 0))

    def _typed_index(self, index: int) -> int:
        """Converts an index in the parser's input to one in `text`. The two have the same lines."""
        at, typed = (
            self._parsed.rfind("\n", 0, index) + 1,
            self._line_starts[self._parsed.count("\n", 0, index)],
        )
        while typed < len(self.text) and (at < index or self.text[typed] in _INVISIBLE):
            letter, typed = self.text[typed], typed + 1
            at += 0 if letter in _INVISIBLE else 4 if letter == "\t" != self._parsed[at] else 1
        return typed

    def _span(self, event: events.NodeEvent, stream: Iterator[events.Event]) -> TextSpan:
        span = TextSpan(self._typed_index(event.start_mark.index), self._typed_index(event.end_mark.index))
        if isinstance(event, events.AliasEvent):
            span.alias = event.anchor
            return span
        span.anchor = event.anchor
        if isinstance(event, events.ScalarEvent):
            span.scalar = event.value
            span.end = span.start + len(self.text[span.start : span.end].rstrip())
            return span
        children = []
        while isinstance(inner := next(stream), events.NodeEvent):
            children.append(self._span(inner, stream))
        if isinstance(event, events.MappingStartEvent):
            span.entries = list(zip(children[::2], children[1::2], strict=True))
            for key, value in span.entries:
                if value.start == value.end:
                    value.start = value.end = self.after_colon(key)
        else:
            span.items = children
        span.flow = bool(getattr(event, "flow_style", False))
        span.end = self._typed_index(inner.end_mark.index) if span.flow else children[-1].end
        return span
