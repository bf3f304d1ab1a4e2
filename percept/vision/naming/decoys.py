"""What else a crop may show. Without these, everything would get the nearest of the site's labels."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from itertools import pairwise

from percept.core.vocabulary import DESCRIPTIONS, usual_word

_USUAL: dict[str, tuple[str, ...]] = {
    "person": (
        "a person",
        "a person walking",
        "a group of people",
        "a person carrying a box",
        "a person's legs",
        "a person's head",
        "a person in a coat",
        "a hand",
    ),
    "car": ("a car", "the roof of a car", "an SUV", "cars on a road"),
    "truck": ("a truck",),
    "bus": ("a bus",),
    "motorcycle": ("a motorcycle",),
    "bicycle": ("a bicycle",),
    "dog": ("a dog",),
    "cat": ("a cat",),
    "bird": ("a bird",),
    "insect": ("an insect", "a spider web"),
    "umbrella": ("an umbrella",),
    "bottle": ("a bottle",),
    "ball": ("a ball",),
    "toy": ("a toy",),
    "clothing": ("a heap of clothes", "a pair of shoes"),
    "furniture": ("a chair", "a bench", "a table"),
    "plant": ("a potted plant", "a bush", "tree branches", "leaves"),
    "door": ("a door", "a window", "a gate", "a doormat"),
    "fire hydrant": ("a fire hydrant",),
    "statue": ("a statue",),
    "fence": ("a fence", "a post"),
    "sign": ("a sign", "text", "a flag"),
    "light or shadow": ("a shadow", "a patch of sunlight", "a bright light", "a reflection"),
    "rain or snow": ("rain", "snow", "a puddle"),
    "background": ("an empty road", "a pavement", "a floor", "a wall", "grass", "a blur", "darkness"),
}
_LOOKALIKES = ("moose", "elk", "wolf", "bobcat", "kangaroo", "monkey", "duck", "goose", "turkey")
"""Built-in labels that are no decoys, since they would take from a neighbour and occur at few sites."""
UNUSUAL = {
    **{
        label: (f"a {label}",)
        for label in ("horse", "cow", "sheep", "bear", "backpack", "handbag", "suitcase")
    },
    **{label: texts for label, texts in DESCRIPTIONS.items() if label not in _LOOKALIKES},
}
"""Decoys that are less likely at a site than the labels that it asks for."""
DECOYS = _USUAL | UNUSUAL
NO_THING = frozenset(["light or shadow", "rain or snow", "background"])
"""What the model also answers when it can't make a thing out."""
_CONFUSED_WITH = {"briefcase": ("handbag", "suitcase"), "deer": ("goat",), "parcel": ("crate",)}
"""What the model can't tell from a label in a camera's picture, and so would only split its share with."""


def decoys_for(names: Collection[str], own_texts: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Returns the decoys for a site with those labels, and its own descriptions of them.

    An unusual one that a description mentions is the same thing: 'an Amazon package' is a parcel.
    """
    words = re.findall(r"\w+", " ".join(own_texts).casefold())
    phrases = {usual_word(phrase) for phrase in (*words, *map(" ".join, pairwise(words)))}
    same = [*names, *(phrase for phrase in phrases if phrase in UNUSUAL)]
    left_out = {decoy for name in same for decoy in (name, *_CONFUSED_WITH.get(name, ()))}
    return {label: texts for label, texts in DECOYS.items() if label not in left_out}
