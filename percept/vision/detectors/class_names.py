"""Reads the names of a model's classes: COCO's, those that come with the model, or those in a file."""

from __future__ import annotations

import logging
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
_COCO_NUMBERINGS = (list(COCO_80), [n + 1 for n in COCO_80], list(COCO_91), [n - 1 for n in COCO_91])
"""Lists of COCO's names come with and without its gaps, and count from 0 or from 1."""
_COCO_MODELS = {80: COCO_80, 91: COCO_91}
"""The numbers that a model trained on COCO uses, by how many classes it has."""
_log = logging.getLogger(__name__)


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
    return _read_classes(path)[0]


def labels_for(file: Path, classes: int | None) -> ClassNames:
    """Reads a labels file under the numbers of a model with that many classes, which None leaves open."""
    names, count = _read_classes(file)
    if (coco := renumbered(names, classes)) is not None:
        if not coco.items() <= names.items():
            _log.info("%s lists COCO's classes under other numbers, so the model's are used", file.name)
        return coco
    if classes is None:
        if _coco_numbering(names) not in (None, list(COCO_80)):
            message = "%s doesn't number COCO's classes from 0 to 79, as such models do. Check its names"
            _log.warning(message, file.name)
    elif count == classes - 1:
        message = (
            "%s names %d of the model's %d classes, so the last is taken for the background. "
            "Add N/A as its first or its last line to say which is"
        )
        _log.warning(message, file.name, count, classes)
    elif not max(names) < classes <= count:
        message = f"the names cover {count} classes, but the model has {classes}"
        raise InputError(message, file=file, hint=f"{_FORMAT_HINT}, with N/A for one that is unused")
    return names


def renumbered(names: ClassNames, classes: int | None) -> ClassNames | None:
    """Moves a list of COCO's classes to a COCO model's numbers. Returns None for another list or model."""
    given = _coco_numbering(names)
    if given is None or classes not in _COCO_MODELS:
        return None
    own = list(_COCO_MODELS[classes])
    if given == own and max(names) < classes:
        return names
    return {number: names[old] for number, old in zip(own, given, strict=True) if old in names}


def _coco_numbering(names: ClassNames) -> list[int] | None:
    """Recognises a list by most of its names, since people rename some, or else by its length and gaps."""
    for numbers in _COCO_NUMBERINGS:
        agreeing = sum(names.get(n) == name for n, name in zip(numbers, COCO_80.values(), strict=True))
        # Some lists end with a spare name. One that goes on further has classes of its own.
        if agreeing > len(numbers) / 2 and max(names) <= numbers[-1] + 1:
            return numbers
    return next((numbers for numbers in _COCO_NUMBERINGS if sorted(names) == numbers), None)


def _read_classes(path: Path) -> tuple[ClassNames, int]:
    """Returns the names, and how many classes the file covers, unused ones included."""
    text = _read_text(path)
    if re.match(r"\s*[\[{]|\s*- ", text) or re.search(r"^names\s*:", text, re.MULTILINE):
        table = parse_table(text)
        if isinstance(table, dict):
            table = table.get("names", table.get("id2label", table))
    else:
        table = _parse_lines(text, path)
    if (names := names_of(table)) is None or not isinstance(table, list | dict):
        raise InputError("found no class names in the labels file", file=path, hint=_FORMAT_HINT)
    return names, len(table) if isinstance(table, list) else max(map(int, table)) + 1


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
