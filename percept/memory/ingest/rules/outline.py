"""Reads a Markdown file as a flat list of lines, each tagged with the field or section that it is in."""

from __future__ import annotations

import re
from enum import StrEnum
from itertools import pairwise

from msgspec import Struct

from percept.memory.ingest.documents import PARSER, lines_of, split_front_matter


class RecordPart(StrEnum):
    """The fields and sections that a decision record may have."""

    TITLE = "title"
    STATUS = "status"
    DATE = "date"
    SUPERSEDES = "supersedes"
    SUPERSEDED_BY = "superseded_by"
    DECISION = "decision"
    CONSIDERED = "considered"
    REJECTED = "rejected"
    LINKS = "links"
    OTHER = "other"


_NAMES = {
    RecordPart.TITLE: r"title",
    RecordPart.STATUS: r"(?:current |decision )?status|state",
    RecordPart.DATE: r"date|decided(?: on)?|decision date",
    RecordPart.SUPERSEDES: r"super[sc]edes|replaces",
    RecordPart.SUPERSEDED_BY: r"(?:super[sc]eded|replaced) by",
    RecordPart.DECISION: r"(?:the |our )?(?:decision|rule)s?(?: outcome)?"
    r"|outcome|chosen option|resolution|policy",
    RecordPart.REJECTED: r"(?:(?:options?|alternatives?) )?"
    r"(?:rejected|rejects|ruled out|not chosen|discarded)(?: options?| alternatives?| ideas)?",
    RecordPart.CONSIDERED: r"(?:other |considered )?(?:options|alternatives)(?: considered)?|considered",
    RecordPart.LINKS: r"links|related(?: decisions)?|more information|references|see also",
    RecordPart.OTHER: r"context.*|background|(?:\w+ )?consequences|pros and cons.*|decision drivers"
    r"|confirmation|why"
    r"|rationale|reasons?|deciders|decision makers|consulted|informed|authors?|owner|tags|notes?",
}


class OutlineLine(Struct, frozen=True):
    """One line of a Markdown file, without its markup."""

    number: int
    text: str
    links: tuple[str, ...] = ()
    part: RecordPart | None = None
    """The field or section that it is in, or None before the first."""
    heading: int = 0
    """Its level, if it is a heading that names no part."""
    depth: int = 0
    """How many lists or tables it is in."""
    opens: bool = True
    """Whether it is the first line of its paragraph."""


def part_named(words: str) -> RecordPart | None:
    """Returns the part that a heading or a field's name stands for, if any."""
    name = " ".join(re.findall(r"[^\W\d_]+", words.casefold()))
    return next((part for part, pattern in _NAMES.items() if re.fullmatch(pattern, name)), None)


def outline(text: str) -> list[OutlineLine]:
    """Returns the lines of the front matter and the body, each with its part."""
    front, body = split_front_matter(text)
    lines, section, level = _front_matter(front), None, 0
    for line in _body_lines(body):
        name, colon, value = line.text.partition(":")
        part, value = part_named(name) if len(name) < 40 else None, value.strip()
        listed_reason = (
            line.depth and section in (RecordPart.CONSIDERED, RecordPart.REJECTED, RecordPart.OTHER) and level
        )
        if line.heading == 1 and value and part is RecordPart.DECISION:
            section, level = None, 0
            lines.append(OutlineLine(line.number, value, heading=1))
        elif (
            line.heading
            and part
            and not (line.heading > level > 0 and section in (RecordPart.CONSIDERED, RecordPart.REJECTED))
        ):
            section, level = (
                (None, 0) if value and part in (RecordPart.STATUS, RecordPart.DATE) else (part, line.heading)
            )
            lines += [OutlineLine(line.number, value, line.links, part)] if value else []
        elif line.heading:
            if line.heading <= level or not level:
                section, level = (RecordPart.OTHER, line.heading) if line.heading == level else (None, 0)
            if not part:
                lines.append(OutlineLine(line.number, line.text, line.links, section, line.heading))
        elif part and not value and not listed_reason and (colon or line.opens):
            section = part
        elif part and value and not listed_reason:
            chosen = line.text if name.casefold().startswith("chosen") else value
            lines.append(OutlineLine(line.number, chosen, line.links, part))
        else:
            wrapped = lines[-1].part if lines and not line.opens and line.text[:1].islower() else section
            lines.append(OutlineLine(line.number, line.text, line.links, wrapped, 0, line.depth, line.opens))
    return lines


def _front_matter(front: str) -> list[OutlineLine]:
    """Reads the front matter line by line, since a title with a colon in it is common, and is not YAML."""
    lines, part = [], None
    for number, line in enumerate(front.split("\n"), 1):
        if found := re.match(r"(\w[\w -]*):(.*)", line):
            part, values = part_named(found[1]), [found[2].strip()]
            if listed := re.fullmatch(r"\[([^\[\]]*)\]", values[0]):
                values = re.findall(r"""\s*("[^"]*"|'[^']*'|[^,]+)""", listed[1])
        else:
            values = re.findall(r"^\s*(?:- +)?([^#\s].*)", line)
        for value in values if part else ():
            if (value := value.strip().strip("\"'")) not in ("", "null", "~", "|", ">"):
                lines.append(OutlineLine(number, value, part=part, depth=1))
    return lines


def _body_lines(body: str) -> list[OutlineLine]:
    """Returns the lines of a Markdown body with their heading level and list depth, and no part yet."""
    lines: list[OutlineLine] = []
    depth = 0
    header: list[OutlineLine] = []
    row: list[OutlineLine] = []
    tokens = PARSER.parse(re.sub(r"(?m)^(#{1,6})(?=[^\W\d])", r"\1 ", body.replace("\u2022 ", "- ")))
    for before, token in pairwise(tokens):
        if before.type.startswith(("bullet_list", "ordered_list")):
            depth += before.nesting
        if token.type == "inline" and token.map:
            heading = int(before.tag[1]) if before.type == "heading_open" else 0
            own = [
                OutlineLine(token.map[0] + 1 + index, words, links, None, heading, depth, index == 0)
                for index, (words, links) in enumerate(lines_of(token))
            ]
            (row if before.type in ("th_open", "td_open") else lines).extend(own)
        elif token.type == "tr_close":
            lines += _table_row(row, header)
            header, row = header or row, []
        elif token.type == "table_close":
            header = []
    return [line for line in lines if line.text]


def _table_row(row: list[OutlineLine], header: list[OutlineLine]) -> list[OutlineLine]:
    """Reads a table's row. Fields may run down its side or along its top, and any other row is an item."""
    names = [part_named(cell.text) for cell in header or row]
    if sum(name not in (None, RecordPart.OTHER) for name in names) > 1:
        fields = zip(header, row, strict=False)
        return [
            OutlineLine(cell.number, f"{name.text}: {cell.text}", cell.links)
            for name, cell in fields
            if cell.text
        ]
    field = part_named(row[0].text) not in (None, RecordPart.CONSIDERED, RecordPart.REJECTED)
    if not (header or field) or (field and not any(cell.text for cell in row[1:])):
        return []
    links = tuple(link for cell in row for link in cell.links)
    return [OutlineLine(row[0].number, ": ".join(cell.text for cell in row), links, depth=int(not field))]
