"""Word lists: numbers, negations, stop words, opposites, and what people call the things that are seen."""

from __future__ import annotations

from percept.core.labels import GROUPS


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
NUMBERS = {word: number for number, word in enumerate(["zero", *ONES, *_TEENS.split()])} | {
    tens + ones: 10 * n + m
    for n, tens in enumerate(TENS, 2)
    for m, ones in enumerate(["", *(f"-{word}" for word in ONES)])
}
NUMBER = "|".join(sorted(NUMBERS, key=len, reverse=True))
"""A pattern for any of `NUMBERS`. The longest come first, so that `twenty-five` is not read as `twenty`."""

NEGATIVE_PARTICLES = word_set("no not never")
"""Removing one of these from a statement leaves the opposite statement."""
NEGATIVE_PRONOUNS = word_set("nobody nothing none")
"""These also take the place of a name, so one may be a fact's value, as in `van owner nobody`."""
NEGATIONS = NEGATIVE_PARTICLES | NEGATIVE_PRONOUNS | {"neither", "nor"}
"""Every word that negates a sentence, once its contractions are written out."""

FILLERS = word_set("""
    a an the any it its this that there which who is are was were be been has have had do does did
    of to at in as and also so still now currently just already actually definitely indeed
""")
"""The stop words that can be left out even when two statements are compared."""
STOP_WORDS = FILLERS | word_set("""
    i me my we us our you your he him his she her they them their these those all some here then than
    am being can could should will would about by for from into on with but if or please
    how what when where while whom whose why
""")
"""Words that name no topic. Those beyond `FILLERS` can still change what a statement says."""

OPPOSITES = (
    "open closed",
    "locked unlocked",
    "on off",
    "full empty",
    "working broken",
    "armed disarmed",
    "clear blocked",
)
"""Pairs of states of which one holds whenever the other does not."""


def _labels_by_word(*groups: tuple[str, str]) -> dict[str, tuple[str, ...]]:
    return {word: tuple(labels.split()) for words, labels in groups for word in words.split()}


DETECTOR_LABELS = word_set(
    "bus car motorcycle truck van bear bird cat cow dog horse sheep"
    " person bicycle boat train backpack handbag suitcase umbrella cup bottle"
)
"""The labels that are understood even where no camera has reported them."""
LABELS_FOR_WORD = _labels_by_word(
    (
        "anyone anybody someone somebody nobody people visitor guest caller pedestrian human"
        " customer shopper client patron individual folks",
        "person",
    ),
    ("vehicle traffic", " ".join(GROUPS["vehicle"])),
    ("animal pet", " ".join(GROUPS["animal"])),
    ("lorry pickup", "truck"),
    ("automobile", "car"),
    ("bike", "bicycle motorcycle"),
    ("motorbike moped scooter", "motorcycle"),
    ("puppy", "dog"),
    ("kitten", "cat"),
    ("bag", " ".join(GROUPS["bag"])),
    ("mug", "cup"),
    ("parcel package", "parcel package"),
)
"""Everyday words for things, each with the labels that it covers."""
NEAREST_LABELS = _labels_by_word(
    ("van minivan", "truck car"),
    ("taxi suv", "car"),
    (
        "man woman child kid boy girl lady guy stranger intruder burglar thief neighbour neighbor"
        " postman postie mailman courier driver employee",
        "person",
    ),
)
"""Words that are more specific than any label. Each is answered with its first label that was ever seen."""
ANY_THING = word_set("anything something nothing thing things object objects movement motion activity")
"""Words that cover every label."""
SYNONYMOUS_THINGS = ("bike bicycle", "truck lorry", "parcel package", "bin dustbin")
"""Groups of words for exactly the same thing, so that a fact says the same with any of them."""
