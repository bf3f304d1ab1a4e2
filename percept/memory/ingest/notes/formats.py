"""Splits plain text, Markdown, WebVTT and SubRip into sentences, each with its line, speaker and date."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import PurePath

from percept.common.dates import TIME_OF_DAY, AmbiguousDateError, find_date, find_time_of_day
from percept.memory.ingest.documents import MARKDOWN, PARSER, lines_of, split_front_matter
from percept.memory.ingest.notes.extractor import Sentence
from percept.memory.language.sentences import split_sentences

SUFFIXES = (*MARKDOWN, ".txt", ".text", ".vtt", ".srt")
LONGEST_SENTENCE = 1000
_CUE = re.compile(r"^\s*[\d:.,]+ *--> *[\d:.,]+", re.MULTILINE)
_STAMP = re.compile(rf"[\[(]?({TIME_OF_DAY})(?:[.,]\d+)?[\])]?[\s:,\u2013\u2014-]*", re.IGNORECASE)
_SPEAKER = re.compile(r"([^\W\d_][\w.'-]*(?: [A-Z\d][\w.'-]*){0,2})(?: [\[(][^\])]{1,30}[\])])?: +")
_FIELD = re.compile(r"[\w -]+: (?:(?:in|at|on|by) the [\w -]+|open|closed|shut|(?:un)?locked|broken)\.?")
"""A line such as `Gate: locked`, in which the gate is no speaker."""
_HEADINGS = re.compile(r"notes?|nb|fyi|update|status|reminder|important|warning|also|summary", re.IGNORECASE)
_PLANS = re.compile(
    r"(?:to ?-?do|plans?|ideas?|proposals?|actions?|next steps|(?:open )?questions)\b", re.IGNORECASE
)
_Lines = list[tuple[int, str]]


def sentences_in(text: str, name: str, now: float, tz: tzinfo) -> list[Sentence]:
    """Returns a file's sentences. Code, unticked boxes and what stands under `To do` are left out."""
    front, body = split_front_matter(text)
    is_transcript = _CUE.search(body) is not None
    dated = re.search(r"(?im)^date:.*", front)
    day = None
    try:
        found = find_date(dated[0] if dated else PurePath(name).stem, now, tz)
        day = found and found[0]
    except AmbiguousDateError as error:
        error.file = name
        raise
    written, speaker, sentences = day, None, list[Sentence]()
    for heading, lines in [(False, _cues(body))] if is_transcript else _blocks(body):
        run: _Lines = []
        speaker = speaker if is_transcript else None
        for number, line in lines:
            try:
                new_day, rest = _take_date(line, heading, now, tz)
            except AmbiguousDateError as error:
                error.file, error.line = name, number
                raise
            stamp = _STAMP.match(rest)
            rest = rest[stamp.end() :] if stamp else rest
            speaker_label = None if _FIELD.fullmatch(rest) else _SPEAKER.match(rest)
            if new_day or stamp or speaker_label or (run and not _continues(run[-1][1], rest, is_transcript)):
                sentences += _sentences_of(run, speaker, written)
                run = []
            if new_day:
                day, written = new_day, find_time_of_day(line, new_day, tz) or new_day
            # With seconds, it is more likely the time into a recording.
            elif stamp and day and stamp[1].count(":") < 2:
                written = find_time_of_day(stamp[1], day, tz) or written
            if speaker_label and _PLANS.match(speaker_label[1]):
                continue
            if speaker_label:
                speaker, rest = (
                    None if _HEADINGS.fullmatch(speaker_label[1]) else speaker_label[1],
                    rest[speaker_label.end() :],
                )
            if rest and not heading:
                run.append((number, rest))
        sentences += _sentences_of(run, speaker, written)
    return sentences


def _take_date(line: str, heading: bool, now: float, tz: tzinfo) -> tuple[float | None, str]:
    """Returns the day that a line sets, if any, and the rest of the line.

    A date counts in a heading, in a short line that is no sentence, and at the start of an entry.
    """
    title = heading or (
        len(line.split()) <= 8 and not re.search(r"(?i)\b(?:is|are|was|on|by|until|due)\b", line)
    )
    entry = re.match(
        r"[\[(]?(?:[A-Za-z]{3,9},? )?\d[\w ./,-]{4,24}?(?:[\])]|:(?!\d)| [\u2013\u2014-]|(?=[ T]\d\d:))", line
    )
    if entry and (found := find_date(entry[0], now, tz)):
        return found[0], line[entry.end() :].removeprefix("T").strip()
    if (entry := re.match(r"\d{4}-\d\d-\d\d\b", line)) and (found := find_date(entry[0], now, tz)):
        return found[0], line[entry.end() :].strip()
    if title and (heading or not line.endswith(".")) and (found := find_date(line, now, tz)):
        return found[0], ""
    return None, line


def _continues(before: str, line: str, is_transcript: bool) -> bool:
    """Returns whether a line continues the sentence before it.

    Notes often have a sentence a line and no full stops, while prose is often wrapped.
    """
    dangling = re.search(r"(?i)(?:,|\b(?:the|an?|in|at|on|by|to|of|is|are|and|not|if|that))$", before)
    return is_transcript or not line[:1].isupper() or dangling is not None


def _sentences_of(run: _Lines, speaker: str | None, written: float | None) -> Iterator[Sentence]:
    index = reached = 0
    for start, words in split_sentences(" ".join(line for _, line in run)):
        while index < len(run) - 1 and reached + len(run[index][1]) < start:
            reached, index = reached + len(run[index][1]) + 1, index + 1
        yield Sentence(words[:LONGEST_SENTENCE], run[index][0], speaker, written)


def _blocks(text: str) -> Iterator[tuple[bool, _Lines]]:
    """Yields the lines of each Markdown block, with whether it is a heading."""
    # Plain notes are indented freely, and have bullets that Markdown does not know.
    tokens = PARSER.parse(
        re.sub(
            r"(?m)^[ \t]*[\u2022\u25e6\u25aa\u00b7\u2013][ \t]+|^[ \t]+",
            lambda found: "- " if found[0].strip() else "",
            text,
        )
    )
    under_plans = in_plan_list = False
    for index, token in enumerate(tokens):
        if token.type != "inline" or not token.map:
            continue
        lines = [(number, words) for number, (words, _) in enumerate(lines_of(token), token.map[0] + 1)]
        opener = tokens[index - 1]
        # Above a rule of dashes, a whole paragraph counts as a heading.
        heading = (
            opener.type == "heading_open"
            and len(lines) == 1
            and not (opener.markup == "-" and "." in lines[0][1])
        )
        if heading:
            under_plans, in_plan_list = _PLANS.match(lines[0][1]) is not None, False
        elif opener.level == 0:
            in_plan_list = _PLANS.fullmatch(lines[-1][1].rstrip(":")) is not None
        if not under_plans and not (in_plan_list and opener.level) and not lines[0][1].startswith("[ ]"):
            yield heading, [(number, re.sub(r"^\[[xX]\] ", "", words)) for number, words in lines]


def _cues(text: str) -> _Lines:
    """Returns the spoken lines of WebVTT or SubRip. Rolling captions repeat a line, which counts once."""
    said: _Lines = []
    in_cue = False
    for number, line in enumerate(text.split("\n"), 1):
        if not line or _CUE.match(line):
            in_cue = bool(line)
        elif in_cue:
            line = re.sub(r"<v(?:\.[\w.]+)? ([^<>]+)>", r"\1: ", line)
            words = " ".join(html.unescape(re.sub(r"<[^<>]*>|\{\\[^{}]*\}", "", line)).lstrip("->").split())
            if words and (not said or said[-1][1] != words):
                said.append((number, words))
    return said
