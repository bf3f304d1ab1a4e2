"""What else a crop may show. Without these, everything would get the nearest of the site's labels."""

from __future__ import annotations

from collections.abc import Collection

from percept.core.vocabulary import DESCRIPTIONS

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
    **{label: (f"a {label}",) for label in ("horse", "cow", "sheep", "bear", "backpack", "handbag", "suitcase")},
    **{label: texts for label, texts in DESCRIPTIONS.items() if label not in _LOOKALIKES},
}
"""Decoys that are less likely at a site than the labels that it asks for."""
DECOYS = _USUAL | UNUSUAL
NO_THING = frozenset(["light or shadow", "rain or snow", "background"])
"""What the model also answers when it can't make a thing out."""
_CONFUSED_WITH = {"briefcase": ("handbag", "suitcase"), "deer": ("goat",), "parcel": ("crate",)}
"""What the model can't tell from a label in a camera's picture, and so would only split its share with."""


def decoys_for(names: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Returns the decoys for a site with those labels."""
    left_out = {decoy for name in names for decoy in _CONFUSED_WITH.get(name, ())}
    return {label: texts for label, texts in DECOYS.items() if label not in left_out}
