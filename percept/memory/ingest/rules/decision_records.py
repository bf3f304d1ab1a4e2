"""Parses a decision record: its title, status and decision, what it replaces and what it rejects."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from enum import StrEnum
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from msgspec import Struct

from percept.common.dates import AmbiguousDateError, find_date
from percept.common.errors import InputError, suggest
from percept.memory.ingest.documents import shown
from percept.memory.ingest.rules.outline import OutlineLine, RecordPart, outline
from percept.memory.language.stems import topic_terms

LONGEST_TITLE, LONGEST_RULE, MAX_OPTIONS, MOST_LINES = 150, 2000, 100, 200


class RecordStatus(StrEnum):
    """The status that a record states."""

    ACCEPTED = "accepted"
    PROPOSED = "proposed"
    REJECTED = "rejected"
    DEPRECATED = "deprecated"
    SUPERSEDED = "superseded"


_WORDS = {
    word: status
    for status, words in (
        (
            RecordStatus.ACCEPTED,
            "accepted approved adopted active agreed decided final current implemented amended force effect",
        ),
        (
            RecordStatus.PROPOSED,
            "proposed proposal draft pending open review discussion wip deferred postponed",
        ),
        (RecordStatus.REJECTED, "rejected declined"),
        (
            RecordStatus.DEPRECATED,
            "deprecated retired obsolete withdrawn revoked expired inactive archived abandoned",
        ),
        (RecordStatus.SUPERSEDED, "superseded superceded replaced"),
    )
    for word in words.split()
}
_NUMBERED = re.compile(
    r"(?i)(?:(?:adr|dr|rule|decision)[ _#-]*(\d{1,6})\b|(\d{1,6})(?=[.:)] | [\u2013\u2014-] )"
    r"|(0\d{1,5})\b)[\s.:)\u2013\u2014-]*"
)
_RELATION = re.compile(
    r"(?i)(?:^|[,;(.] ?|\bthis (?:\w+ )?)(super[sc]edes|replaces|(?:super[sc]eded|replaced) by)\b:?(.*)"
)
_REASON = re.compile(
    r"(?i)(?<!\d):\s|:\s(?!\d)|\s[\u2013\u2014-]{1,2}\s|\u2014|,? \b(?:because|since)\b|\s\(|(?<=\w{3})\.\s"
)
_OPTION = re.compile(r"(?i)^(?:option|alternative) (\w{1,2})\b[\s.:)\u2013\u2014-]*")


class Excerpt(Struct, frozen=True):
    """A decision or an option from a record, with its line and the reason given for it."""

    text: str
    line: int
    reason: str = ""


class DecisionRecord(Struct, frozen=True):
    """One parsed decision record."""

    name: str
    """What identifies it from one reading to the next: its file's name, without the suffix."""
    file: Path
    number: int | None
    title: str
    status: RecordStatus
    date: float | None
    decision: Excerpt
    rejected: tuple[Excerpt, ...]
    supersedes: tuple[str, ...]
    """References to other records: numbers as `#3`, and file names or titles as `slug` gives them."""
    superseded_by: tuple[str, ...]


def slug(text: str) -> str:
    """Returns a name's words in lower case, joined by hyphens."""
    return "-".join(re.findall(r"[^\W_]+", text.casefold()))


def records_in(text: str, file: Path, now: float, tz: tzinfo) -> list[DecisionRecord]:
    """Returns the records in a file. A log may hold several, and an index or a template holds none."""
    lines, name = outline(text), slug(shown(file.stem))
    if "template" in name.split("-"):
        return []
    if name in ("readme", "index", "decision"):
        name = f"{slug(shown(file.absolute().parent.name))}-{name}"
    for level in 1, 2, 3:
        starts = [i for i, line in enumerate(lines) if line.heading == level]
        chunks = [lines[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]
        chunks = [chunk for chunk in chunks if _lines_in(chunk, RecordPart.STATUS)]
        if len(chunks) > 1:
            return [_record(chunk, f"{name}/{slug(chunk[0].text)[:60]}", file, now, tz) for chunk in chunks]
    tabled = name.endswith(("readme", "index")) and len(_lines_in(lines, RecordPart.STATUS)) > 1
    return [_record(lines, name, file, now, tz)] if _lines_in(lines, RecordPart.STATUS) and not tabled else []


def _lines_in(lines: Sequence[OutlineLine], *parts: RecordPart | None) -> list[OutlineLine]:
    return [line for line in lines if line.part in parts]


def _record(lines: Sequence[OutlineLine], name: str, file: Path, now: float, tz: tzinfo) -> DecisionRecord:
    """Builds one record from its lines."""
    titles = _lines_in(lines, RecordPart.TITLE) or [
        line for line in lines if line.heading and line.part in (None, RecordPart.OTHER)
    ]
    head = titles[0] if titles else OutlineLine(1, re.sub(r"[-_]", " ", shown(file.stem)))
    numbered = _NUMBERED.match(head.text)
    in_name = None if "/" in name else re.match(r"(?:adr-?|dr-?|rule-)?(\d{1,6})(?:-(?!\d\d-\d\d)|$)", name)
    number = in_name[1] if in_name else numbered and next(filter(None, numbered.groups()))
    title = (head.text[numbered.end() :] if numbered else head.text)[:LONGEST_TITLE] or head.text
    links: dict[RecordPart, list[str]] = {RecordPart.SUPERSEDES: [], RecordPart.SUPERSEDED_BY: []}
    for line in lines:
        if line.part in links:
            links[line.part] += _references(line.text, line.links, loosely=True)
        elif found := _RELATION.search(line.text):
            part = RecordPart.SUPERSEDED_BY if found[1].casefold().endswith("by") else RecordPart.SUPERSEDES
            links[part] += _references(found[2], line.links, loosely=line.part is RecordPart.STATUS)
    status = (
        RecordStatus.SUPERSEDED
        if links[RecordPart.SUPERSEDED_BY]
        else _status(_lines_in(lines, RecordPart.STATUS), file)
    )
    date = None
    for line in _lines_in(lines, RecordPart.DATE) or _lines_in(lines, RecordPart.STATUS)[:1]:
        # A rule holds whichever day it was made on, so a date that can be read two ways is left out.
        with suppress(AmbiguousDateError):
            date = date or next(iter(find_date(line.text, now, tz) or ()), None)
    body = [
        line for line in _lines_in(lines, RecordPart.DECISION) or _lines_in(lines, None) if line is not head
    ]
    body = body or [line for line in _lines_in(lines, RecordPart.STATUS)[1:] if not _status_word(line.text)]
    body = [line for line in body if not _RELATION.match(line.text) and not line.heading][:MOST_LINES]
    words = " ".join(line.text + "." * (line.depth > 0 and _ends_bare(line, body)) for line in body)
    decision = Excerpt(words[:LONGEST_RULE], body[0].number) if body else Excerpt(title, head.number)
    rejected = {each.text.casefold(): each for each in _rejected(lines, words or title)}
    if len(rejected) > MAX_OPTIONS:
        raise InputError(f"a record rejects at most {MAX_OPTIONS} options", file=file)
    if chosen := re.match(r"(?i)chosen option: *\"?(.+?)\"?(,? because\b.*|\.(?: .*)?)?$", decision.text):
        decision = Excerpt(chosen[1], decision.line, (chosen[2] or "").strip(",. "))
    return DecisionRecord(
        *(
            name,
            file,
            int(number) if number else None,
            title,
            status,
            date if isinstance(date, float) else None,
        ),
        *(
            decision,
            tuple(rejected.values()),
            tuple(links[RecordPart.SUPERSEDES]),
            tuple(links[RecordPart.SUPERSEDED_BY]),
        ),
    )


def _ends_bare(line: OutlineLine, body: Sequence[OutlineLine]) -> bool:
    wrapped = any(other.number == line.number + 1 and not other.opens for other in body)
    return line.text[-1].isalnum() and not wrapped


def _status_word(text: str) -> RecordStatus | None:
    words = re.findall(r"[^\W\d_]+", text.casefold())[:3]
    found = next((word for word in words if word in _WORDS), None)
    if found and {"not", "no"} & set(words[: words.index(found)]):
        return RecordStatus.DEPRECATED if "no" in words else RecordStatus.PROPOSED
    return _WORDS[found] if found else None


def _status(lines: Sequence[OutlineLine], file: Path) -> RecordStatus:
    """Returns the record's status. A section may list its history, so the last status counts."""
    said = [
        _status_word(step)
        for line in lines
        if line is lines[0] or len(line.text.split()) <= 4 or slug(line.text).split("-")[0] in _WORDS
        for step in re.split("->|\u2192", line.text)
        if not line.text.startswith("[ ]")
    ]
    if known := [status for status in said if status]:
        return known[-1]
    typed = lines[0].text[:60]
    raise InputError(
        f"'{typed}' is not a status", file=file, line=lines[0].number, hint=suggest(typed, RecordStatus)
    )


def _references(text: str, links: Sequence[str], *, loosely: bool) -> list[str]:
    """Returns the records that a line refers to.

    `loosely` takes bare numbers and titles too, which in prose could be anything.
    """
    if files := [link for link in links if ".md" in link.casefold()] or re.findall(
        r"[\w.%-]{1,200}\.md\b", text
    ):
        return [
            slug(PurePosixPath(unquote(file.partition("#")[0]).replace("\\", "/")).stem) for file in files
        ]
    text = re.sub(r"(?i)\(?(?:\bon )?\d{4}-\d\d-\d\d\)?", "", text).strip(" .:")
    numbers = re.findall(r"(?i)(?:\b(?:adr|dr|rule|decision)[ _#-]*|#|\b(?=0\d\d))(\d{1,6})\b", text)
    if loosely and re.match(r"\d", text):
        numbers = re.findall(r"(?:^|, ?|\band |& )(\d{1,6})\b", text)
    if numbers or not loosely or slug(text) in ("", "none", "n-a", "nothing", "nil", "no", "tbd"):
        return [f"#{int(number)}" for number in numbers]
    return [slug(text)]


def _options(lines: Sequence[OutlineLine]) -> list[Excerpt]:
    """Returns a section's options: its subheadings, else its outermost items, else its paragraphs."""
    top = min((line.heading for line in lines if line.heading), default=0)
    depth = min((line.depth for line in lines if line.depth), default=0)
    found: list[Excerpt] = []
    for line in lines:
        if (line.heading == top) if top else (line.opens and line.depth == depth):
            found.append(Excerpt(line.text, line.number))
        elif found and (line.opens or top or found[-1].reason):
            found[-1] = Excerpt(found[-1].text, found[-1].line, f"{found[-1].reason} {line.text}".strip())
        elif found:
            found[-1] = Excerpt(f"{found[-1].text} {line.text}", found[-1].line)
    if not top and not depth:
        return [
            Excerpt(part.strip(), each.line)
            for each in found
            for part in each.text.split(";")
            if part.strip()
        ]
    return found


def _split_reason(option: Excerpt) -> Excerpt:
    """Splits an option's name from its label and its reason."""
    text = _OPTION.sub("", option.text) or option.text
    cut = found.start() if (found := _REASON.search(text)) and found.start() else len(text)
    reason = f"{text[cut:]} {option.reason}".strip(" .,:()\u2013\u2014-")
    return Excerpt(text[:cut].strip(' ."')[:LONGEST_RULE] or text, option.line, reason[:LONGEST_RULE])


def _rejected(lines: Sequence[OutlineLine], decision: str) -> Iterator[Excerpt]:
    """Yields the options that are listed as rejected, and those that were considered and not chosen."""
    for option in _options(_lines_in(lines, RecordPart.REJECTED)):
        if slug(option.text) not in ("", "none", "n-a", "nothing"):
            yield _split_reason(option)
    options = _options(_lines_in(lines, RecordPart.CONSIDERED))
    choice = re.split(r"(?i)\b(?:because|rather than|instead of|not)\b", decision)[0]
    letter = re.search(r"(?i)\b(?:option|alternative) (\w{1,2})\b", choice)

    def likeness(option: Excerpt) -> float:
        """Scores how likely an option is the chosen one: 2 if it is named so, else by shared words."""
        if re.search(r"(?i)\b(?:rejected|not chosen|ruled out)\b", f"{option.text} {option.reason}"):
            return 0
        labelled = _OPTION.match(option.text)
        label = labelled[1].casefold() if labelled else str(options.index(option) + 1)
        if re.search(r"(?i)\b(?:chosen|selected|accepted)\b", option.text) or (
            letter and letter[1].casefold() == label
        ):
            return 2
        own = topic_terms(_split_reason(option).text)
        return len(own & topic_terms(choice)) / len(own) + len(own) / 1000 if own else 0

    # A list of alternatives may or may not hold the one that was chosen.
    likenesses = [likeness(option) for option in options[: MAX_OPTIONS + 2]]
    chosen = likenesses.index(max(likenesses)) if likenesses and max(likenesses) > 0.7 else None
    for index, option in enumerate(options):
        if index != chosen and topic_terms(option.text):
            yield _split_reason(option)
