"""Everyday English: one spelling for a sentence, and what people call the things that detectors label."""

from __future__ import annotations

import re
import unicodedata

from percept.memory.language.words import NUMBER, NUMBERS, ONES, TENS


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SPELLINGS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in (
        ("[\u2018\u2019\u02bc]", "'"),
        ("[\u2010-\u2015\u2212]", "-"),
        (r"(?<![a-z])([ap])\.m\b\.?", r"\1m"),
        (r"\bcan'?t\b|\bcannot\b", "can not"),
        (r"\b(is|are|was|were|has|have|had|do|does|did)n'?t\b", r"\1 not"),
        (r"\b(where|what|who|when|there|it|that|how)'s\b|\b(where|what)s\b", r"\1\2 is"),
        (r"'s(?= (?:still|not|been|on|in|at|here|there|gone|parked)\b)", " is"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"\bno[- ]?one\b", "nobody"),
        (r"[^\w\s:.'-]|(?<!\d)[:.]|[:.](?!\d)|(?<!\w)(?:'|-(?!\d))|['-](?!\w)", " "),
        (r"\s+", " "),
        (r"\bminus (?=\d)", "-"),
        (rf"\b({'|'.join(TENS)}) ({'|'.join(ONES)})\b", r"\1-\2"),
        (r"\b(?:a|one) hundred\b", "100"),
        (r"\bhalf a dozen\b", "6"),
        (r"\b(?:a|one) dozen\b", "12"),
        (r"\b(?:a )?(?:couple of)\b", "2"),
        (r"\b(?:half an hour|half hour)\b", "30 minutes"),
        (r"(?<=last |past )few\b", "3"),
        (r"\b(\d\d?(?::\d\d)?(?: ?[ap]m)?)-(\d\d?(?::\d\d| ?[ap]m))", r"from \1 to \2"),
        (r"\b(?:from|between) from\b", "from"),
    )
]
_SPELT_TIME = re.compile(
    rf"\b({NUMBER})\b(?= (?:[ap]m|o'?clock|(?:minute|hour|day|week|month)s?)\b)"
    rf"|(?:(?<=since )|(?<=between )|(?<=after )|(?<=before )|(?<=\bat )|(?<=around ))({NUMBER})\b"
)
_SPELT_END = re.compile(rf"(?<=\d and )({NUMBER})\b")

VEHICLES = _set("car truck bus motorcycle van")
ANIMALS = _set("dog cat bird horse sheep cow bear")
LABELS = VEHICLES | ANIMALS | _set("person bicycle boat train backpack handbag suitcase umbrella cup bottle")
KINDS = {
    word: tuple(labels.split())
    for words, labels in (
        ("anyone anybody someone somebody nobody people visitor guest caller pedestrian human", "person"),
        ("vehicle traffic", " ".join(sorted(VEHICLES))),
        ("animal pet", " ".join(sorted(ANIMALS))),
        ("lorry pickup", "truck"),
        ("automobile", "car"),
        ("bike", "bicycle motorcycle"),
        ("motorbike moped scooter", "motorcycle"),
        ("puppy", "dog"),
        ("kitten", "cat"),
        ("bag", "backpack handbag suitcase"),
        ("mug", "cup"),
        ("parcel package", "parcel package"),
    )
    for word in words.split()
}
STAND_INS = {
    word: tuple(labels.split())
    for words, labels in (
        ("van minivan", "truck car"),
        ("taxi suv", "car"),
        ("man woman child kid stranger intruder postman mailman courier", "person"),
    )
    for word in words.split()
}
"""Finer than a detector's labels. The first of its labels that was ever seen stands in for it."""
ANYTHING = _set("anything something nothing thing object movement motion activity")

COMING = _set(
    "come came comes coming arrive arrived arrives arrival arrivals visit visited visits visiting enter"
    " entered show showed shown turn turned appear appeared return returned pass passed call called drop"
    " dropped stop stopped pull pulled get got approach approached walk walked"
)
LEAVING = _set("leave left leaves leaving depart departed departure go went gone away off exit exited")
BEING = _set(
    "there here home present around parked park stay stayed stays staying stand standing stood wait waited"
    " seen see saw spot spotted detected detect notice noticed been remain remained spend spent sit sitting"
    " hang hung linger lingered outside move moved"
)
DENYING = _set("no not nobody nothing never none")
FILLING = _set(
    "a an the is are was were be has have had do does did can could would will you we i me us it its they"
    " them their this that these those of to in on at by up into onto from for with near round over past back"
    " and or any some all ever yet still just already again now currently right please tell know show"
    " what when who which where how many much often long time times last first latest earliest recently most"
    " recent lately ago exactly so far total altogether number count list if whether as our my house property"
    " place site camera cameras view day drive drove driven else out about once twice there then today"
    " days since usually normally typically average frequently hey hi ok thanks"
)


def plain_text(text: str) -> str:
    """In lower case, without punctuation or contractions, and with times in digits."""
    text = unicodedata.normalize("NFKC", text).casefold()
    for pattern, spelling in _SPELLINGS:
        text = pattern.sub(spelling, text)
    for pattern in _SPELT_TIME, _SPELT_END:
        text = pattern.sub(lambda found: str(NUMBERS[found[0]]), text)
    return text.strip()
