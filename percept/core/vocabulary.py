"""The labels beyond COCO that a thing can be named with, and the other words for them."""

from __future__ import annotations

from collections.abc import Collection, Iterable

_THINGS = {
    "parcel": ("a parcel", "a cardboard box", "a delivery package"),
    "letter": ("an envelope", "a letter"),
    "newspaper": ("a newspaper",),
    "briefcase": ("a briefcase",),
    "shopping bag": ("a shopping bag", "a paper bag of groceries"),
    "rubbish bag": ("a rubbish bag", "a black plastic trash bag"),
    "bin": ("a wheelie bin", "a trash can"),
    "crate": ("a crate",),
    "pallet": ("a wooden pallet",),
    "barrel": ("a barrel",),
    "bucket": ("a bucket",),
    "ladder": ("a ladder",),
    "tarpaulin": ("a tarpaulin", "a plastic tarp"),
    "traffic cone": ("a traffic cone",),
    "wheelbarrow": ("a wheelbarrow",),
    "lawn mower": ("a lawn mower",),
    "pushchair": ("a baby stroller", "a pram"),
    "wheelchair": ("a wheelchair",),
    "shopping trolley": ("a shopping cart",),
    "scooter": ("an electric kick scooter",),
    "drone": ("a quadcopter drone",),
}
ANIMALS = {
    "deer": ("a deer",),
    "fox": ("a fox",),
    "coyote": ("a coyote",),
    "badger": ("a badger",),
    "raccoon": ("a raccoon",),
    "skunk": ("a skunk",),
    "opossum": ("an opossum",),
    "hedgehog": ("a hedgehog",),
    "rabbit": ("a rabbit", "a hare"),
    "squirrel": ("a squirrel",),
    "rat": ("a rat",),
    "boar": ("a wild boar",),
    "pig": ("a pig",),
    "goat": ("a goat",),
    "chicken": ("a chicken", "a hen"),
    "snake": ("a snake",),
    "moose": ("a moose",),
    "elk": ("an elk",),
    "wolf": ("a wolf",),
    "bobcat": ("a bobcat", "a lynx"),
    "kangaroo": ("a kangaroo",),
    "monkey": ("a monkey",),
    "duck": ("a duck",),
    "goose": ("a goose",),
    "turkey": ("a turkey",),
}
VEHICLES = {
    "van": ("a van", "a delivery van"),
    "tractor": ("a tractor",),
    "forklift": ("a forklift",),
}
DESCRIPTIONS: dict[str, tuple[str, ...]] = _THINGS | ANIMALS | VEHICLES
"""Each built-in label, with what a caption would call it."""

SYNONYMS = {
    **dict.fromkeys(("package", "box", "cardboard box", "carton"), "parcel"),
    "envelope": "letter",
    "grocery bag": "shopping bag",
    **dict.fromkeys(("trash bag", "garbage bag", "bin bag"), "rubbish bag"),
    **dict.fromkeys(("wheelie bin", "waste bin", "dustbin", "trash can", "garbage can"), "bin"),
    "tarp": "tarpaulin",
    "cone": "traffic cone",
    **dict.fromkeys(("lawnmower", "mower"), "lawn mower"),
    **dict.fromkeys(("stroller", "pram", "buggy"), "pushchair"),
    **dict.fromkeys(("shopping cart", "trolley"), "shopping trolley"),
    "possum": "opossum",
    "hare": "rabbit",
    "wild boar": "boar",
    "hen": "chicken",
}


def usual_word(label: str) -> str:
    """Returns the built-in label for which this is another word or spelling, or else the label itself."""
    spaced = label.replace("_", " ").replace("-", " ")
    return SYNONYMS.get(spaced, spaced if spaced in DESCRIPTIONS else label)


def names_for(labels: Iterable[str], custom: Collection[str], producible: Collection[str]) -> dict[str, str]:
    """Maps each label that must be named by a description to the name that it goes by.

    A built-in one that the detector has under another word is left out, since the detector is cheaper.
    """
    detected = set(map(usual_word, producible))
    names = {}
    for label in labels:
        name = label if label in custom else usual_word(label)
        if label not in producible and (name in custom or (name in DESCRIPTIONS and name not in detected)):
            names[label] = name
    return names
