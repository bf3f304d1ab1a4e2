"""Says which of the default detector's labels each of Frigate's labels covers."""

from __future__ import annotations

from percept.scaffold.frigate.settings import FrigateSetting
from percept.vision.detectors.class_names import COCO_80, COCO_91

_RENAMED = {"motorbike": "motorcycle", "aeroplane": "airplane", "sofa": "couch"}
_YOLO_LABELS = "coco-80.txt"
_FROM_ZERO = {number - 1: name for number, name in COCO_91.items()}
_NUMBERINGS = {
    "": _FROM_ZERO,
    "labelmap.txt": _FROM_ZERO,
    "coco.txt": _FROM_ZERO,
    "coco_91cl_bkgr.txt": COCO_91,
    _YOLO_LABELS: COCO_80,
}
"""The classes by number, in each label file that Frigate comes with."""


class FrigateLabels:
    """Frigate's label files call a truck a car, and `model.labelmap` renames classes by their numbers."""

    def __init__(self, model: FrigateSetting) -> None:
        file = model["labelmap_path"].text().rpartition("/")[2]
        self._names = {label: label for label in COCO_91.values()} | {"truck": "car"}
        if file == _YOLO_LABELS:
            self._names["bus"] = "car"
        numbering = _NUMBERINGS.get(file, {})
        self._has_own_file = not numbering
        if self._has_own_file:
            model["labelmap_path"].note("this file is not read, so labels are taken by their names")
        for entry in model["labelmap"].children():
            if entry.name.isdecimal() and (label := numbering.get(int(entry.name))):
                self._names[label] = _plain(entry.text())

    def covered_by(self, label: str, tracked: list[str]) -> list[str]:
        """Returns the detector's labels for one of the tracked labels, or none if it has no such class."""
        name = _plain(label)
        covered = [ours for ours, theirs in self._names.items() if theirs == name]
        if self._has_own_file:
            apart = {_plain(other) for other in tracked} - {name}
            covered = [ours for ours in covered if ours not in apart]
        elif self._names.get(name) in {_plain(other) for other in tracked} - {name}:
            # Frigate never reports this label, and the one under which it does is tracked.
            return covered
        return covered or ([name] if name in self._names else [])

    def is_known(self, label: str) -> bool:
        return _plain(label) in {*self._names, *self._names.values()}


def _plain(label: str) -> str:
    return _RENAMED.get(label, label.casefold().replace("_", " "))
