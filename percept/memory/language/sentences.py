"""The sentences of a Markdown draft, without markup and code."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from percept.memory.language.words import split_sentences

WRAPPED = 60
"""A line at least this long may have been wrapped in mid-sentence."""

_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_MARKER = re.compile(r"(?:[-*+•]\s+(?:\[[ xX]\]\s+)?|\d{1,3}[.)]\s+|#{1,6}\s+)+")
_RULE = re.compile(r"[-|:=*_ ]+")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")
_MARKUP = re.compile(r"</?[a-z]{1,10}/?>|\*+|~~|(?<!\w)_{1,3}|_{1,3}(?!\w)|[\ufeff\u200b]")
_PROPOSES = re.compile(
    r"\b(?:options?|steps?|ideas?|plan|suggest\w*|recommend\w*|could|would|try|to.?do|choose)\b", re.I
)


class DraftSentence(Struct, frozen=True):
    text: str
    is_title: bool
    """A heading, a lead-in or a proposed item. Without a verb it names something, and reports nothing."""


def draft_sentences(draft: str) -> Iterator[DraftSentence]:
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


def _prose(draft: str) -> Iterator[str]:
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
    """Each paragraph, item or table row, with the marker that opened it."""
    marker, held = "", list[str]()
    for line in _prose(draft):
        if _RULE.fullmatch(line):
            # Above a rule with bars in it stands a table's header.
            held, line = [] if "|" in line else held, ""
        elif line.startswith("|"):
            line = ": ".join(filter(None, map(str.strip, line.split("|"))))
        elif held and line[:1].islower() and len(held[-1]) >= WRAPPED:
            held.append(line)
            continue
        if held:
            yield marker, " ".join(held)
        marker = found[0] if (found := _MARKER.match(line)) else ""
        held = [line[len(marker) :]] if line else []
    if held:
        yield marker, " ".join(held)
