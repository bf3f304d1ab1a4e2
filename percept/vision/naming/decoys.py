"""What else a crop may show. Without these, everything would get the nearest of the site's labels."""

from __future__ import annotations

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
    "light": ("a shadow", "a patch of sunlight", "a bright light", "a reflection"),
    "weather": ("rain", "snow", "a puddle"),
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
NO_THING = frozenset(["light", "weather", "background"])
"""What the model also answers when it can't make a thing out."""
