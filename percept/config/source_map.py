"""Maps each value of a config to its position in the file, so that an edit touches nothing else."""

from __future__ import annotations

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from percept.common.text import decode_verbatim
from percept.config.errors import ConfigError
from percept.config.syntax import config_text, is_merge_key, parser_input, scalar_text, scalar_value

_LINE_END = re.compile(r"\r+\n|\r|\n")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_INVISIBLE = "\ufeff\u200b"
_FILLER = re.compile(rf"(?:[\s{_INVISIBLE}]|#[^\r\n]*|[&!]\S*)*")


@dataclass
class TextSpan:
    """Where one value stands in the text, from its anchor if it has one."""

    start: int
    end: int
    value: Any = None
    anchor: str | None = None
    alias: str | None = None
    flow: bool = False
    members: list[Member] = field(default_factory=list)

    @property
    def is_block(self) -> bool:
        return bool(self.members) and not self.flow


class Member(NamedTuple):
    """An entry of a mapping or an item of a list. It starts at its key or its dash, if it has one."""

    start: int
    span: TextSpan
    key: TextSpan | None = None
    merges: bool = False

    @property
    def merged_spans(self) -> list[TextSpan]:
        """Returns the mappings that a `<<` entry names."""
        is_list = isinstance(self.span.value, list) and not self.span.alias
        return [item.span for item in self.span.members] if is_list else [self.span]


class Splice(NamedTuple):
    """Puts `text` in place of a part of the file. Its line feeds become the file's own line ends."""

    start: int
    end: int
    text: str = ""


def merged(values: Iterable[Any]) -> dict[str, Any]:
    """Returns what `<<` takes from mappings, or from lists of them. The first to have a key wins."""
    entries: dict[str, Any] = {}
    for value in values:
        entries = (merged(value) if isinstance(value, list) else value) | entries
    return entries


class SourceMap:
    """The `text` of a config file that parses, with its values as spans from `root`.

    `text` always ends in a line end. `bytes()` gives the file back with the encoding and the end that it had.
    """

    def __init__(self, raw: bytes) -> None:
        self._encoding = decode_verbatim(raw)[1]
        # A UTF-8 mark may precede text in another encoding. Any other mark stays in `text`, as U+FEFF.
        self._mark = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
        # Bytes that mean nothing in the encoding are escaped, so that they are written back as they were.
        whole = raw.removeprefix(self._mark).decode(self._encoding, "surrogateescape")
        self.text = whole.rstrip("\x1a\x00")
        self._tail = whole[len(self.text) :]
        self._newline = found[0] if (found := _LINE_END.search(self.text)) else "\n"
        self._lacks_end = self.text.lstrip("\ufeff")[-1:] not in "\r\n"
        self.text += self._newline * self._lacks_end
        self._parse()

    def __bytes__(self) -> bytes:
        return self._encoded(self.text.removesuffix(self._newline * self._lacks_end) + self._tail)

    def _encoded(self, text: str) -> bytes:
        return self._mark + text.encode(self._encoding, "surrogateescape")

    @property
    def holds_unicode(self) -> bool:
        """Tells whether any character may be written as it is: the whole file is valid UTF-8, -16 or -32."""
        return self._encoding.startswith("utf") and not _ESCAPED_BYTE.search(self.text)

    def apply(self, splices: list[Splice]) -> None:
        """Makes edits that do not overlap, and parses again. Those at one place keep their order."""
        if not splices:
            return
        parts, done = [], 0
        for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
            parts += [self.text[done:start], text.replace("\n", self._newline)]
            done = max(done, end)
        self.text = "".join(parts) + self.text[done:]
        self._parse()

    def line_start(self, index: int) -> int:
        start = self._line_starts[bisect_right(self._line_starts, index) - 1]
        return start + self.text.startswith("\ufeff", start)

    def next_line(self, index: int) -> int:
        """Returns the start of the line after the one that holds `index`."""
        return found.end() if (found := _LINE_END.search(self.text, index)) else len(self.text)

    def starts_line(self, index: int) -> bool:
        return not self.text[self.line_start(index) : index].strip()

    def indent(self, index: int) -> str:
        """Returns the blanks that reach the column of `index`."""
        return re.sub(r"\S", " ", self.text[self.line_start(index) : index])

    def margin(self, index: int) -> str:
        """Returns the blanks with which the line of `index` starts."""
        line = self.text[self.line_start(index) : self.next_line(index)].rstrip("\r\n")
        return line[: len(line) - len(line.lstrip())]

    def after_colon(self, key: TextSpan) -> int:
        return self.text.index(":", key.end) + 1

    def next_token(self, index: int) -> int:
        """Skips blanks, comments, anchors and tags."""
        return found.end() if (found := _FILLER.match(self.text, index)) else index

    def _parse(self) -> None:
        self._parsed = parser_input(config_text(self._encoded(self.text)))
        self._line_starts = [0, *(found.end() for found in _LINE_END.finditer(self.text))]
        self._parsed_starts = [0, *(found.end() for found in re.finditer("\n", self._parsed))]
        self._cursor = -1, 0, 0
        self._anchors: dict[str, object] = {}
        stream = iter(YAML(typ="safe", pure=True).parse(self._parsed))
        try:
            roots = [self._span(event, stream) for event in stream if isinstance(event, events.NodeEvent)]
        except (YAMLError, KeyError):
            raise ConfigError("not valid YAML") from None
        self.root = next((span for span in roots if span.value is not None), None)

    def _typed_index(self, index: int) -> int:
        """Converts an index in the parser's input to one in `text`. The two have the same lines."""
        line = bisect_right(self._parsed_starts, index) - 1
        last_line, at, typed = self._cursor
        # Going on from the last answer keeps a file that is one long line quick.
        if line != last_line or index < at:
            at, typed = self._parsed_starts[line], self._line_starts[line]
        while typed < len(self.text) and (at < index or self.text[typed] in _INVISIBLE):
            letter, typed = self.text[typed], typed + 1
            at += 0 if letter in _INVISIBLE else 4 if letter == "\t" != self._parsed[at] else 1
        self._cursor = line, at, typed
        return typed

    def _span(self, event: events.NodeEvent, stream: Iterator[events.Event]) -> TextSpan:
        span = TextSpan(self._typed_index(event.start_mark.index), self._typed_index(event.end_mark.index))
        if isinstance(event, events.AliasEvent):
            span.alias, span.value = event.anchor, self._anchors[event.anchor]
            return span
        if isinstance(event, events.ScalarEvent):
            span.value = scalar_value(event)
            span.end = span.start + len(self.text[span.start : span.end].rstrip())
        else:
            self._read_members(span, event, stream)
        if event.anchor:
            span.anchor, self._anchors[event.anchor] = event.anchor, span.value
        return span

    def _read_members(self, span: TextSpan, event: events.NodeEvent, stream: Iterator[events.Event]) -> None:
        span.flow = bool(getattr(event, "flow_style", False))
        is_mapping = isinstance(event, events.MappingStartEvent)
        while isinstance(inner := next(stream), events.NodeEvent):
            span.members.append(self._entry(inner, stream) if is_mapping else self._item(span, inner, stream))
        span.end = self._typed_index(inner.end_mark.index) if span.flow else span.members[-1].span.end
        if is_mapping:
            own = {each.key.value: each.span.value for each in span.members if each.key and not each.merges}
            span.value = merged(each.span.value for each in span.members if each.merges) | own
        else:
            span.value = [each.span.value for each in span.members]

    def _entry(self, event: events.NodeEvent, stream: Iterator[Any]) -> Member:
        key, value = self._span(event, stream), self._span(next(stream), stream)
        if isinstance(event, events.ScalarEvent):
            key.value = scalar_text(event).strip()
        if value.start == value.end:
            value.start = value.end = self.after_colon(key)
        return Member(key.start, value, key, is_merge_key(event))

    def _item(self, parent: TextSpan, event: events.NodeEvent, stream: Iterator[events.Event]) -> Member:
        value = self._span(event, stream)
        if parent.flow:
            return Member(value.start, value)
        return Member(self.next_token(parent.members[-1].span.end if parent.members else parent.start), value)
