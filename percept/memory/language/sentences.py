"""Splits paragraphs and Markdown drafts into sentences."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

_END = re.compile(r"[.!?…][\"'\u201d\u2019)]?\s+")
_ABBREVIATION = re.compile(r"\b(?:mrs?|ms|dr|st|prof|approx|e\.g|i\.e|vs|(?-i:[A-Z](?<=^.)))$", re.I)
_RUNS_ON = re.compile(r"(?:[ap]\.m|etc|\.\.)\.\s[a-z]|(?i:\bno)\.\s\d")

WRAPPED_LENGTH = 60
"""A line at least this long may have been wrapped in mid-sentence."""

_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_MARKER = re.compile(r"(?:[-*+•]\s+(?:\[[ xX]\]\s+)?|\d{1,3}[.)]\s+|#{1,6}\s+)+")
_RULE = re.compile(r"[-|:=*_ ]+")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")
_MARKUP = re.compile(r"</?[a-z]{1,10}/?>|\*+|~~|(?<!\w)_{1,3}|_{1,3}(?!\w)|[\ufeff\u200b]")
_PROPOSES = re.compile(
    r"\b(?:options?|steps?|ideas?|plan|suggest\w*|recommend\w*|could|would|try|to.?do|choose)\b", re.I
)


def split_sentences(text: str) -> Iterator[tuple[int, str]]:
    """Yields each sentence of a paragraph, with the offset at which it starts.

    A state holds hashes of the sentences of its notes. If a sentence's boundaries change, it is read again.
    """
    start = 0
    for end in _END.finditer(text):
        at = end.start()
        abbreviated = text[at] == "." and _ABBREVIATION.search(text[max(at - 8, start) : at])
        if not abbreviated and not _RUNS_ON.search(text[max(at - 3, 0) : at + 3]):
            yield start, text[start : end.end()].strip()
            start = end.end()
    if rest := text[start:].strip():
        yield start, rest


class DraftSentence(Struct, frozen=True):
    """A sentence of a Markdown draft, without its markup."""

    text: str
    is_title: bool
    """Whether it is a heading, a lead-in or a proposed item. Without a verb, those state nothing."""


def draft_sentences(draft: str) -> Iterator[DraftSentence]:
    """Yields the sentences of a Markdown draft. Fenced code and table headers are left out."""
    proposing = False
    for marker, line in _blocks(draft):
        text = _MARKUP.sub("", _LINK.sub(r"\1", line)).strip()
        leads = "#" in marker or text.endswith(":")
        if leads or not marker:
            proposing = leads and bool(_PROPOSES.search(text))
        for _, sentence in split_sentences(text):
            yield DraftSentence(
                sentence, "#" in marker or sentence.endswith(":") or (proposing and not leads)
            )


def _lines_outside_code(draft: str) -> Iterator[str]:
    fence = ""
    for raw in draft.splitlines():
        line = " ".join(raw.split()).lstrip("> \ufeff")
        found = _FENCE.match(line.lstrip("-*+ "))
        if fence:
            fence = "" if found and found[0].startswith(fence) else fence
        elif found:
            fence = found[0]
            yield ""
        else:
            yield line


def _blocks(draft: str) -> Iterator[tuple[str, str]]:
    """Yields each paragraph, item or table row, with the marker that opened it."""
    marker, lines = "", list[str]()
    for line in _lines_outside_code(draft):
        if _RULE.fullmatch(line):
            # Above a rule with bars in it stands a table's header.
            lines, line = [] if "|" in line else lines, ""
        elif line.startswith("|"):
            line = ": ".join(filter(None, map(str.strip, line.split("|"))))
        elif lines and line[:1].islower() and len(lines[-1]) >= WRAPPED_LENGTH:
            lines.append(line)
            continue
        if lines:
            yield marker, " ".join(lines)
        marker = found[0] if (found := _MARKER.match(line)) else ""
        lines = [line[len(marker) :]] if line else []
    if lines:
        yield marker, " ".join(lines)
