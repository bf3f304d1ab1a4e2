"""Groups of labels, and the labels that a camera expects by default."""

from __future__ import annotations

import re
from collections.abc import Iterable

from percept.core.vocabulary import ANIMALS

ALL, DEFAULT = "all", "default"
"""Words for a camera's `objects`: every label, and every label that is plausible at a home, shop or yard."""

GROUPS: dict[str, tuple[str, ...]] = {
    "vehicle": ("car", "truck", "bus", "motorcycle", "van", "lorry", "motorbike"),
    "animal": (
        *("dog", "cat", "bird", "horse", "cow", "sheep", "bear", "elephant", "giraffe", "zebra"),
        *ANIMALS,
    ),
    "bag": ("backpack", "handbag", "suitcase"),
}
"""Each has COCO's labels first, and then those that other models commonly give."""
_GROUP_OF = {label: group for group, members in GROUPS.items() for label in members}

# Written without spaces, so that `cell phone` and `cell_phone` are one. The last row has Darknet's spellings.
_IMPLAUSIBLE = frozenset(
    """
    airplane train boat elephant zebra giraffe
    tie frisbee skis snowboard sportsball kite baseballbat baseballglove skateboard surfboard tennisracket
    bottle wineglass cup fork knife spoon bowl
    banana apple sandwich orange broccoli carrot hotdog pizza donut cake
    couch bed diningtable toilet tv laptop mouse remote keyboard cellphone
    microwave oven toaster sink refrigerator book clock vase scissors teddybear hairdrier toothbrush
    aeroplane sofa tvmonitor
    """.split()  # noqa: SIM905
)
"""COCO's labels that, at a home, shop or yard, are mostly mistakes or small parts of something else."""


def expand_groups(names: Iterable[str]) -> frozenset[str]:
    """Returns the labels that the names cover. A group covers its own name too, as a model may give that."""
    return frozenset(label for name in names for label in (name, *GROUPS.get(name, ())))


def group_of(label: str) -> str:
    """Returns the label's group, or the label itself if it is in none."""
    return _GROUP_OF.get(label, label)


def may_be_vehicle(label: str) -> bool:
    """Whether the label is a vehicle's, or the one plausible label that detectors give to a car's roof."""
    return group_of(label) == "vehicle" or label == "suitcase"


def is_living(label: str) -> bool:
    return group_of(label) in ("person", "animal")


def is_plausible(label: str) -> bool:
    """Whether a camera expects the label by default. Any label outside COCO is expected."""
    return re.sub(r"[\s_-]", "", label) not in _IMPLAUSIBLE
