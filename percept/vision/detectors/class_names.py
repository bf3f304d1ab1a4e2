"""Reads the names of a model's classes: COCO's, those that come with the model, or those in a file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from percept.common.errors import InputError
from percept.common.text import decode

ClassNames = Mapping[int, str]
"""Maps class numbers to names. A class that has no name is never reported."""

_MOST_BYTES = 2_000_000
_UNNAMED = frozenset({"", "n/a", "???", "background", "__background__", "no object"})
_FORMAT_HINT = "Give one name a line, in the order of the model's classes"
_COCO = """
    person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant, ,
    stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, ,
    backpack, umbrella, , , handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat,
    baseball glove, skateboard, surfboard, tennis racket, bottle, , wine glass, cup, fork, knife, spoon, bowl,
    banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, donut, cake, chair, couch,
    potted plant, bed, , dining table, , , toilet, , tv, laptop, mouse, remote, keyboard, cell phone,
    microwave, oven, toaster, sink, refrigerator, , book, clock, vase, scissors, teddy bear, hair drier,
    toothbrush
"""
COCO_91: ClassNames = {
    number: name.strip() for number, name in enumerate(_COCO.split(","), 1) if name.strip()
}
"""COCO's names under the data set's own numbers, which start at 1 and have gaps."""
COCO_80: ClassNames = dict(enumerate(COCO_91.values()))


def names_of(table: object) -> ClassNames | None:
    """Reads a list, or a mapping of numbers to names. Returns None for anything else."""
    if isinstance(table, list):
        table = dict(enumerate(table))
    if not isinstance(table, dict) or not all(str(key).isdecimal() for key in table):
        return None
    if any(isinstance(name, dict | list) for name in table.values()):
        return None
    names = {int(key): " ".join(str(name or "").split()).casefold() for key, name in table.items()}
    named = {number: name for number, name in names.items() if name not in _UNNAMED}
    # Some configs fill COCO's gaps with names that no picture was ever labelled with.
    return COCO_91 if len(named) <= 91 and COCO_91.items() <= named.items() else named or None


def parse_table(text: str) -> object:
    """Reads JSON, YAML or a Python literal, with every value as text. Returns None for anything else."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="base").load(text.replace("\t", " "))
    except (YAMLError, RecursionError):
        return None


def read_labels(path: Path) -> ClassNames:
    text = _read_text(path)
    if re.match(r"\s*[\[{]|\s*- ", text) or re.search(r"^names\s*:", text, re.MULTILINE):
        table = parse_table(text)
        if isinstance(table, dict):
            table = table.get("names", table.get("id2label", table))
    else:
        table = _parse_lines(text, path)
    if (names := names_of(table)) is None:
        raise InputError("found no class names in the labels file", file=path, hint=_FORMAT_HINT)
    return names


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"can't read the labels file: {error.strerror}", file=path) from None
    text = decode(raw)
    if len(raw) > _MOST_BYTES or re.search(r"[\x00-\x08]", text):
        raise InputError("this is not a labels file", file=path, hint=_FORMAT_HINT)
    return text


def _parse_lines(text: str, path: Path) -> dict[int, str] | list[str]:
    lines = {number: line.strip() for number, line in enumerate(text.split("\n"), 1)}
    lines = {number: line for number, line in lines.items() if line and not line.startswith("#")}
    numbered = {
        number: found for number, line in lines.items() if (found := re.match(r"(\d+)[\s:,]+(.+)", line))
    }
    if len(numbered) < len(lines):
        words = next(iter(lines.values())).split(",") if len(lines) == 1 else lines.values()
        return [word.strip().strip("\"'") for word in words]
    table: dict[int, str] = {}
    for number, found in numbered.items():
        if int(found[1]) in table:
            raise InputError(f"class {found[1]} is named twice", file=path, line=number, hint="Remove one")
        table[int(found[1])] = found[2].strip("\"'")
    return table


def check_count(names: ClassNames, classes: int, file: Path) -> None:
    """Refuses names that belong to another model. One spare class is allowed for the background."""
    if not classes - 1 <= max(names) + 1 <= classes:
        message = f"the names cover {max(names) + 1} classes, but the model has {classes}"
        raise InputError(message, file=file, hint=f"{_FORMAT_HINT}, with N/A for one that is unused")
