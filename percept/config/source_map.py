"""A config file as it was typed, with the place of each value, so that an edit touches nothing else."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ruamel.yaml import YAML, events

from percept.common.text import decode
from percept.config.document import VARIABLE, Node
from percept.config.fields import normalize_key
from percept.config.syntax import normalize_spaces, parse_text

# Each codec names its byte order, so that the mark stays in the text and is written back as it was.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LINE_END = re.compile(r"\r+\n|\r|\n")
_UNSEEN = "\ufeff\u200b"
_HIDE_BRACES = str.maketrans("{}", "\ue000\ue001")


@dataclass
class TextSpan:
    """A value, from its anchor if it has one."""

    start: int
    end: int
    anchor: str | None = None
    alias: str | None = None
    word: str | None = None
    flow: bool = False
    items: list[TextSpan] | None = None
    entries: list[tuple[TextSpan, TextSpan]] | None = None

    def entry(self, name: str, *, loosely: bool = False) -> tuple[TextSpan, TextSpan] | None:
        """`loosely` is for the schema's keys, which may be typed in any letter case."""
        for key, value in self.entries or ():
            typed = (key.word or "").strip()
            if (normalize_key(typed) if loosely else typed) == name:
                return key, value
        return None

    def walk(self) -> Iterator[TextSpan]:
        yield self
        for child in self.items or [value for _, value in self.entries or ()]:
            yield from child.walk()


@dataclass
class SourceMap:
    text: str
    encoding: str
    prefix: bytes = b""
    root: TextSpan = field(init=False)
    tree: Node = field(init=False)

    @classmethod
    def of(cls, raw: bytes) -> SourceMap:
        unmarked = "utf-16-le" if raw[1:2] == b"\x00" else "utf-16-be" if raw[:1] == b"\x00" else "utf-8"
        encoding = next((name for mark, name in _MARKS if raw.startswith(mark)), unmarked)
        try:
            return cls(raw.decode(encoding), encoding)
        except UnicodeDecodeError:
            prefix = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
            return cls(raw[len(prefix) :].decode("cp1252", "surrogateescape"), "cp1252", prefix)

    def __post_init__(self) -> None:
        self._read()

    def __bytes__(self) -> bytes:
        return self.prefix + self.text.encode(self.encoding, "surrogateescape")

    @property
    def newline(self) -> str:
        found = _LINE_END.search(self.text)
        return found[0] if found else "\n"

    def splice(self, start: int, end: int, new: str) -> None:
        """Every Spot from before is stale afterwards."""
        self.text = self.text[:start] + new.replace("\n", self.newline) + self.text[end:]
        self._read()

    def line_start(self, index: int) -> int:
        start = max(self.text.rfind("\n", 0, index), self.text.rfind("\r", 0, index)) + 1
        return start + self.text.startswith("\ufeff", start)

    def line_end(self, index: int) -> int:
        found = re.compile("[\r\n\x1a\x00]").search(self.text, index)
        return found.start() if found else len(self.text)

    def indent(self, span: TextSpan) -> str | None:
        """None where something else comes first on its line."""
        before = self.text[self.line_start(span.start) : span.start]
        return None if before.strip() else before

    def after_colon(self, key: TextSpan) -> int:
        return self.text.index(":", key.end) + 1

    def _read(self) -> None:
        clean = re.sub(r"^```\w*[ \t]*$", "", decode(bytes(self)), flags=re.MULTILINE)
        self.tree = parse_text(clean)
        self._clean = VARIABLE.sub(lambda found: found[0].translate(_HIDE_BRACES), normalize_spaces(clean))
        self._starts = [0, *(found.end() for found in _LINE_END.finditer(self.text))]
        stream = iter(YAML(typ="safe", pure=True).parse(self._clean))
        documents = [self._span(event, stream) for event in stream if isinstance(event, events.NodeEvent)]
        self.root = next((span for span in documents if span.entries), TextSpan(0, 0))

    def _place(self, index: int) -> int:
        """From the text that was parsed to the text as typed. They have the same lines."""
        at, typed = self._clean.rfind("\n", 0, index) + 1, self._starts[self._clean.count("\n", 0, index)]
        while typed < len(self.text) and (at < index or self.text[typed] in _UNSEEN):
            letter, typed = self.text[typed], typed + 1
            at += 0 if letter in _UNSEEN else 4 if letter == "\t" != self._clean[at] else 1
        return typed

    def _span(self, event: events.NodeEvent, stream: Iterator[events.Event]) -> TextSpan:
        span = TextSpan(self._place(event.start_mark.index), self._place(event.end_mark.index))
        if isinstance(event, events.AliasEvent):
            span.alias = event.anchor
            return span
        span.anchor = event.anchor
        if isinstance(event, events.ScalarEvent):
            span.word = event.value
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
        span.end = self._place(inner.end_mark.index) if span.flow else children[-1].end
        return span
