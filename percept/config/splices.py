"""Works out the edits to a config's text that add, remove or replace one collection's members."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from percept.config.forms import Form
from percept.config.source_map import Member, SourceMap, Splice, TextSpan
from percept.config.styles import Style, indented

Additions = Mapping[int, Sequence[str]]
"""The text of new members, by the index of the kept member that they follow. -1 is for the very start."""

_SPACES = re.compile(r"[ \t]*")
_REST_OF_LINE = re.compile(r"[ \t]*,?[ \t]*(#[^\r\n]*)?[\r\n]")


class Splicer:
    """Makes splices that leave the comments and the layout around them as they are."""

    def __init__(self, source: SourceMap, style: Style) -> None:
        self._source, self._text, self._style = source, source.text, style

    def replace(self, member: Member, value: object, form: Form, *, in_flow: bool) -> Iterator[Splice]:
        """Gives a member another value, under the same anchor."""
        source, style, span = self._source, self._style, member.span
        anchor = f"&{span.anchor} " if span.anchor else ""
        is_block = not in_flow and style.is_block(value, form) and not (span.flow and span.members)
        text = style.block(value, form) if is_block else self._inline(span, value, form, in_flow)
        if member.key and (is_block or span.is_block):
            colon = source.after_colon(member.key)
            yield Splice(colon, colon, f" {anchor}{'' if is_block else text}".rstrip())
            yield from self._clear(colon, span)
            if is_block:
                yield self._lines_after(span.end, source.indent(member.start) + style.step, [text])
            return
        gap = " " * (span.start == span.end)
        indent = source.indent(span.start) + gap if is_block else source.margin(span.start)
        text = anchor + ("\n" if anchor and is_block else "") + text
        yield Splice(span.start, span.end, gap + indented(text, indent))

    def _inline(self, span: TextSpan, value: object, form: Form, in_flow: bool) -> str:
        mark = self._text[span.start : span.end][-1:]
        if (
            isinstance(value, str)
            and mark in ("'", '"')
            and self._text[self._source.next_token(span.start)] == mark
        ):
            return self._style.scalar(value, in_flow=in_flow, quote=mark)
        return self._style.inline(value, form, in_flow=in_flow)

    def _clear(self, colon: int, span: TextSpan) -> Iterator[Splice]:
        """Takes away the value of a key in a block, and leaves the comments between its members."""
        source = self._source
        if span.is_block:
            if span.start < span.members[0].start:
                head = re.compile(r"([ \t]*[&!]\S*)*").match(self._text, span.start)
                yield from self._clear(colon, TextSpan(span.start, head.end() if head else span.start))
            yield from (self._lines_of(member.start, member.span.end) for member in span.members)
        elif span.start < source.next_line(colon):
            yield Splice(colon, span.end)
        else:
            yield self._lines_of(span.start, span.end)

    def _lines_of(self, start: int, end: int) -> Splice:
        return Splice(self._source.line_start(start), self._source.next_line(end))

    def _lines_after(self, end: int, indent: str, texts: Sequence[str]) -> Splice:
        """Adds lines after the one that holds `end`, and after the comments that are indented under it."""
        at = self._source.next_line(end)
        deeper = re.compile(rf"{indent}[ \t]+#")
        while deeper.match(self._text, at):
            at = self._source.next_line(at)
        return Splice(at, at, "".join(f"{indent}{indented(text, indent)}\n" for text in texts))

    def rearrange(self, span: TextSpan, kept: Collection[int], added: Additions) -> Iterator[Splice]:
        """Removes the members that are not kept, and adds others. One at least must be kept in brackets."""
        if span.flow:
            return self._rearrange_flow(span.members, kept, added)
        return self._rearrange_block(span.members, kept, added)

    def _rearrange_block(
        self, members: Sequence[Member], kept: Collection[int], added: Additions
    ) -> Iterator[Splice]:
        source = self._source
        indent, first = source.indent(members[0].start), min(kept, default=len(members))
        leading = added.get(-1, ())
        if not kept:
            yield self._lines_after(members[-1].span.end, indent, leading)
        elif leading:
            at = members[first].start
            yield Splice(at, at, indented("".join(f"{text}\n" for text in leading), indent))
        # After a list's dash, the first member that stays moves up to take the place of those before it.
        moves_up = first and not source.starts_line(members[0].start)
        if moves_up:
            below = source.next_line(members[first - 1].span.end)
            yield Splice(members[0].start, len(self._text) - len(self._text[below:].lstrip()))
        for index, member in enumerate(members):
            if index in added:
                yield self._lines_after(member.span.end, indent, added[index])
            if index not in kept and not (moves_up and index < first):
                yield self._lines_of(member.start, member.span.end)

    def _rearrange_flow(
        self, members: Sequence[Member], kept: Collection[int], added: Additions
    ) -> Iterator[Splice]:
        first, last = min(kept), max(kept)
        ends_in_comma = self._comma(members[-1]) is not None
        if leading := added.get(-1):
            at = members[first].start
            gap = "\n" if self._has_own_lines(members[first]) else " "
            yield Splice(
                at, at, indented("".join(f"{text},{gap}" for text in leading), self._source.margin(at))
            )
        for index, member in enumerate(members):
            if index in kept:
                yield from self._follow(member, added.get(index, ()), ends_in_comma or index < last)
            else:
                yield self._remove_from_flow(member, is_at_end=index > last)

    def _follow(self, member: Member, texts: Sequence[str], needs_comma: bool) -> Iterator[Splice]:
        """Adds members after one in brackets. `needs_comma` says whether a comma must come after them all."""
        end, comma, margin = member.span.end, self._comma(member), self._source.margin(member.start)
        # A comma right after the colon of an empty value would be read as a part of the key.
        gap = " " * (member.span.start == end and bool(texts))
        if texts and self._has_own_lines(member):
            yield Splice(end, end, f"{gap}," if comma is None else "")
            yield self._lines_after(end, margin, [",\n".join(texts) + "," * needs_comma])
            return
        yield Splice(end, end, gap + "".join(f", {indented(text, margin)}" for text in texts))
        if comma is not None and not needs_comma:
            yield Splice(comma, comma + 1)

    def _remove_from_flow(self, member: Member, *, is_at_end: bool) -> Splice:
        start, comma = member.start, self._comma(member)
        end = member.span.end if comma is None else comma + 1
        if self._has_own_lines(member):
            return self._lines_of(start, end)
        if is_at_end and not self._source.starts_line(start):
            return Splice(len(self._text[:start].rstrip(" \t")), end)
        spaces = _SPACES.match(self._text, end)
        return Splice(start, spaces.end() if spaces and not self._text.startswith("#", spaces.end()) else end)

    def _comma(self, member: Member) -> int | None:
        at = self._source.next_token(member.span.end)
        return at if self._text.startswith(",", at) else None

    def _has_own_lines(self, member: Member) -> bool:
        rest, comma = _REST_OF_LINE.match(self._text, member.span.end), self._comma(member)
        return self._source.starts_line(member.start) and rest is not None and (comma or 0) < rest.end()

    def nest(self, member: Member, key: str | None, *, in_flow: bool) -> Iterator[Splice]:
        """Makes a member's value the only one of a new mapping, or without a `key`, of a new list."""
        source, span = self._source, member.span
        prefix = f"{self._style.key(key)}: " if key else "" if in_flow else "- "
        if in_flow or member.key is None:
            opening, closing = "{}" if key else "[]"
            yield Splice(span.start, span.start, opening + prefix)
            yield Splice(span.end, span.end, closing)
            return
        padding = "  "
        if source.starts_line(span.start):
            yield Splice(span.start, span.start, prefix)
        else:
            padding = self._style.step + padding
            indent = source.indent(member.start) + self._style.step
            yield Splice(source.after_colon(member.key), span.start, f"\n{indent}{prefix}")
        at = span.start
        while (at := source.next_line(at)) < span.end:
            if self._text[at : source.next_line(at)].strip():
                yield Splice(at + len(source.margin(at)), at + len(source.margin(at)), padding)
