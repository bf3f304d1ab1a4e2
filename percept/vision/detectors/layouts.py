"""Describes each family of exported detectors: the input that it takes, and how its outputs are read."""

from __future__ import annotations

import mmap
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

import numpy as np

from percept.vision.detectors.detr import scores as detr
from percept.vision.detectors.input_format import (
    BYTES,
    IMAGENET,
    UNIT,
    ChannelOrder,
    InputFormat,
    ResizeMode,
    Size,
)
from percept.vision.detectors.postprocessing import (
    LEAST_SCORE,
    Floats,
    RawDetections,
    best_class,
    corners,
    sigmoid,
)
from percept.vision.networks.onnx_session import Tensors

_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
_MOST_QUERIES = 1000
_FLAT = "flat_predictions"
_JOINED_GRAPH = "graph2_"
"""YOLO-NAS's exporter puts this before the names of the outputs when it appends NMS."""
_BACKBONE_VALUES = {b"dinov3": IMAGENET, b"stages": UNIT, b"res_layers": UNIT}
"""By a module's name in the backbone: DEIMv2's vision transformers, HGNetv2 and RT-DETR's ResNet."""
_SOFTMAX_TYPES = ("detr", "yolos", "table-transformer")
_UNNORMALISED_TYPES = ("rt_detr", "d_fine")


class Certainty(Enum):
    """How well a graph shows the values that it takes."""

    KNOWN = auto()
    LIKELY = auto()
    """It runs with the usual ones, and a warning."""
    UNKNOWN = auto()
    """It is refused until the user says."""


@dataclass(frozen=True, slots=True)
class ExportLayout:
    """The preprocessing and the output format of one family of models."""

    name: str
    read: Callable[[Tensors, Size], RawDetections]
    """Gives corners in fractions of the model's input, from the outputs that `unbatched` returns."""
    input: InputFormat
    certainty: Certainty = Certainty.KNOWN
    overlap: float = 0.7
    """The IoU above which the weaker of two boxes of one class is suppressed."""
    any_size: bool = False
    """It was trained on many sizes, so a graph whose input is flexible may be sent any."""
    from_hub: bool = False
    """It is a Hugging Face export, so its preprocessor config applies."""
    classes: int | None = None
    """None where the graph gives only the number of each box's class."""


def unbatched(outputs: Tensors) -> Tensors:
    """Returns the numeric outputs for one picture, without their batch axis."""
    kept = {}
    for name, tensor in outputs.items():
        if isinstance(tensor, np.ndarray) and tensor.dtype.kind in "fiu":
            # A flat table has no batch axis, even when it holds a single row.
            if name.endswith(_FLAT):
                kept[_FLAT] = tensor
            elif tensor.shape[:1] == (1,):
                kept[name.removeprefix(_JOINED_GRAPH)] = tensor[0]
    return {name: tensor.astype(np.float32, copy=False) for name, tensor in kept.items()}


def _only(outputs: Tensors) -> Floats:
    return next(iter(outputs.values()))


def _fractions(boxes: Floats, size: Size) -> Floats:
    return np.asarray(boxes / (size * 2))


def _yolo(outputs: Tensors, size: Size) -> RawDetections:
    rows = _only(outputs).T
    return best_class(_fractions(corners(rows), size), rows[:, 4:])


def _end_to_end(outputs: Tensors, size: Size) -> RawDetections:
    rows = _only(outputs)
    return RawDetections(_fractions(rows[:, :4], size), rows[:, 4], rows[:, 5].astype(np.int64))


def _yolox_decoded(outputs: Tensors, size: Size) -> RawDetections:
    rows = _only(outputs)
    # No score exceeds its cell's objectness, and few cells have any, so this saves most of the work.
    rows = rows[rows[:, 4] >= LEAST_SCORE]
    return best_class(_fractions(corners(rows), size), rows[:, 4:5] * rows[:, 5:])


def _yolox(outputs: Tensors, size: Size) -> RawDetections:
    rows = _only(outputs).copy()
    cells = _grids(len(rows), size)
    rows[:, :2] = (rows[:, :2] + cells[:, :2]) * cells[:, 2:]
    rows[:, 2:4] = np.exp(rows[:, 2:4].clip(max=20)) * cells[:, 2:]
    return _yolox_decoded({"rows": rows}, size)


@lru_cache(maxsize=16)
def _grids(cells: int, size: Size) -> Floats:
    return np.concatenate([_cells(size, stride) for stride in _strides(cells, size)])


def _cells(size: Size, stride: int) -> Floats:
    """Returns the column, row and stride of each cell of a grid, row by row."""
    rows, columns = np.indices((size[1] // stride, size[0] // stride), np.float32).reshape(2, -1)
    return np.column_stack([columns, rows, np.full_like(rows, stride)])


def _strides(cells: int, size: Size) -> tuple[int, ...]:
    """Returns the strides whose grids have that many cells in all, or () if there are none."""
    fitting = (each for each in _STRIDES if sum((size[0] // n) * (size[1] // n) for n in each) == cells)
    return next(fitting, ())


def _nas_batch(outputs: Tensors, size: Size) -> RawDetections:
    classes = outputs["pred_classes"].astype(np.int64)
    return RawDetections(_fractions(outputs["pred_boxes"], size), outputs["pred_scores"], classes)


def _nas_flat(outputs: Tensors, size: Size) -> RawDetections:
    return _end_to_end({"rows": outputs[_FLAT][:, 1:]}, size)


def _nas_cells(outputs: Tensors, size: Size) -> RawDetections:
    boxes, scores = outputs.values()
    return best_class(_fractions(boxes, size), scores)


def _queries(outputs: Tensors, size: Size) -> RawDetections:
    rows = _only(outputs)
    return best_class(corners(rows), rows[:, 4:])


def _ranked_queries(outputs: Tensors, size: Size) -> RawDetections:
    rows = _only(outputs)
    return RawDetections(corners(rows), rows[:, 4], rows[:, 5].astype(np.int64))


def _deployed(outputs: Tensors, size: Size) -> RawDetections:
    return RawDetections(
        _fractions(outputs["boxes"], size), outputs["scores"], outputs["labels"].astype(np.int64)
    )


def _rf_detr(outputs: Tensors, size: Size) -> RawDetections:
    return best_class(corners(outputs["dets"]), sigmoid(outputs["labels"]))


def _hub_sigmoid(outputs: Tensors, size: Size) -> RawDetections:
    return best_class(corners(outputs["pred_boxes"]), sigmoid(outputs["logits"]))


def _hub_softmax(outputs: Tensors, size: Size) -> RawDetections:
    return detr.read_outputs(outputs["logits"], outputs["pred_boxes"])


_LETTERBOXED = InputFormat(UNIT, ResizeMode.CENTRE)
_STRETCHED = InputFormat(UNIT, ResizeMode.STRETCH)

YOLO = ExportLayout("YOLO v8/11", _yolo, _LETTERBOXED, overlap=0.5, any_size=True)
END_TO_END = ExportLayout("YOLO end-to-end", _end_to_end, _LETTERBOXED, any_size=True)
YOLOX = ExportLayout(
    "YOLOX", _yolox, InputFormat(BYTES, ResizeMode.CORNER, ChannelOrder.BGR), overlap=0.45, any_size=True
)
YOLO_V6 = replace(YOLO, name="YOLOv6", read=_yolox_decoded)
# Its exporter can put the scaling in the graph or leave it out, and only an input of bytes shows which.
YOLO_NAS = ExportLayout("YOLO-NAS", _nas_batch, _LETTERBOXED, Certainty.UNKNOWN)
QUERIES = ExportLayout("RT-DETR (Ultralytics)", _queries, _STRETCHED)
DEPLOYED = ExportLayout("RT-DETR, D-FINE or DEIM", _deployed, _STRETCHED)
RF_DETR = ExportLayout("RF-DETR", _rf_detr, InputFormat(IMAGENET, ResizeMode.STRETCH))
HUB_RT_DETR = ExportLayout("RT-DETR or D-FINE (Hugging Face)", _hub_sigmoid, _STRETCHED, from_hub=True)
HUB_RF_DETR = replace(RF_DETR, name="RF-DETR (Hugging Face)", read=_hub_sigmoid, from_hub=True)
HUB_DETR = replace(
    HUB_RF_DETR, name="DETR (Hugging Face)", read=_hub_softmax, overlap=detr.OVERLAP, any_size=True
)


def recognise(outputs: Tensors, size: Size, kind: str, graph: Path) -> ExportLayout | None:
    """Finds the layout from the outputs for a blank picture. `kind` is the model's stated type, if any."""
    shapes = {name: tensor.shape for name, tensor in outputs.items()}
    if _has_boxes(shapes, "boxes", "scores", rank=1) and shapes.get("labels") == shapes["scores"]:
        return _from_backbone(graph)
    if _has_boxes(shapes, "dets", "labels", rank=2):
        return replace(RF_DETR, classes=shapes["labels"][1])
    if _has_boxes(shapes, "pred_boxes", "logits", rank=2):
        return _from_hub(shapes["logits"][0], shapes["logits"][1], kind)
    if _has_boxes(shapes, "pred_boxes", "pred_scores", rank=1) and "pred_classes" in shapes:
        return YOLO_NAS
    if shapes.get(_FLAT, ())[1:] == (7,):
        return replace(YOLO_NAS, read=_nas_flat)
    if len(outputs) == 2:
        return _from_pair(outputs, size)
    if len(outputs) == 1 and _only(outputs).ndim == 2:
        return _from_table(_only(outputs), size, kind)
    return None


def _has_boxes(shapes: dict[str, tuple[int, ...]], boxes: str, scores: str, rank: int) -> bool:
    return len(shapes.get(scores, ())) == rank and shapes.get(boxes) == (shapes[scores][0], 4)


def _from_backbone(graph: Path) -> ExportLayout:
    """These families share their inputs and outputs, so only the names of their layers tell them apart."""
    pattern = re.compile(rb"backbone[./](%b)" % b"|".join(_BACKBONE_VALUES))
    with graph.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        modules = set(pattern.findall(content))
    if len(modules) != 1:
        return replace(DEPLOYED, certainty=Certainty.LIKELY)
    return replace(DEPLOYED, input=replace(DEPLOYED.input, values=_BACKBONE_VALUES[modules.pop()]))


def _from_hub(queries: int, classes: int, kind: str) -> ExportLayout:
    known = kind.startswith((*_SOFTMAX_TYPES, *_UNNORMALISED_TYPES, "rf_detr"))
    certainty = Certainty.KNOWN if known else Certainty.LIKELY
    if kind in _SOFTMAX_TYPES or (not kind and queries == 100):
        return replace(HUB_DETR, classes=classes - 1, certainty=certainty)
    plain = kind.startswith(_UNNORMALISED_TYPES) if kind else classes != 91
    return replace(HUB_RT_DETR if plain else HUB_RF_DETR, classes=classes, certainty=certainty)


def _from_pair(outputs: Tensors, size: Size) -> ExportLayout | None:
    """Without NMS, YOLO-NAS gives each cell's box and then its scores, under names that mean nothing."""
    boxes, scores = outputs.values()
    if scores.ndim != 2 or boxes.shape != (len(scores), 4) or not _strides(len(scores), size):
        return None
    return replace(YOLO_NAS, read=_nas_cells, classes=scores.shape[1]) if _are_scores(scores) else None


def _from_table(table: Floats, size: Size, kind: str) -> ExportLayout | None:
    rows, columns = table.shape
    if rows > 4 and _strides(columns, size):
        return replace(YOLO, classes=rows - 4) if _are_scores(table[4:]) else None
    if columns > 5 and _strides(rows, size):
        # Decoded, the centres span the picture. Raw, they are offsets of a cell or so.
        read = _yolox_decoded if table[:, 0].max() > size[0] / 2 else _yolox
        # YOLOv6 has the same table, but no objectness: it fills that column with ones.
        layout = YOLO_V6 if (table[:, 4] == 1).all() else replace(YOLOX, read=read)
        return replace(layout, classes=columns - 5) if _are_scores(table[:, 4:]) else None
    if columns < 5 or rows > _MOST_QUERIES:
        return None
    numbered = columns == 6 and _are_scores(table[:, 4]) and bool((table[:, 5] % 1 == 0).all())
    # Every query has a box. A graph with its own NMS fills up with zeros, or gives no rows at all.
    filled = np.count_nonzero(table[:, 2]) > rows / 2
    in_fractions = kind == "rtdetr" or (filled and _are_scores(table[:, :4]))
    if numbered:
        return replace(QUERIES, read=_ranked_queries) if in_fractions else END_TO_END
    return replace(QUERIES, classes=columns - 4) if in_fractions and _are_scores(table[:, 4:]) else None


def _are_scores(values: Floats) -> bool:
    return bool(((values >= -0.01) & (values <= 1.01)).all())
