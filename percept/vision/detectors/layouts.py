"""Describes each family of exported detectors: the input that it takes, and how its outputs are read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from percept.vision.detectors.detr import scores as detr
from percept.vision.detectors.onnx_session import Tensors
from percept.vision.detectors.postprocessing import Floats, RawDetections, best_class, corners, sigmoid

Size = tuple[int, int]
Colour = tuple[float, float, float]

IMAGENET_MEAN: Colour = (0.485, 0.456, 0.406)
IMAGENET_STD: Colour = (0.229, 0.224, 0.225)
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
_MOST_QUERIES = 1000


class ResizeMode(Enum):
    STRETCH = auto()
    CENTRE = auto()
    """Keep the shape, and pad both sides with grey."""
    CORNER = auto()
    """Keep the shape, and pad the right and the bottom with grey."""


@dataclass(frozen=True, slots=True)
class ExportLayout:
    """The preprocessing and the output format of one family of models."""

    name: str
    read: Callable[[Tensors, Size], RawDetections]
    """Gives corners in fractions of the model's input. The outputs have lost their batch axis."""
    resize: ResizeMode
    rgb: bool = True
    scale: float = 1 / 255
    mean: Colour = (0.0, 0.0, 0.0)
    std: Colour = (1.0, 1.0, 1.0)
    overlap: float = 0.7
    """The IoU above which the weaker of two boxes of one class is suppressed."""
    any_size: bool = False
    """It was trained on many sizes, so a graph whose input is flexible may be sent any."""
    from_hub: bool = False
    """It is a Hugging Face export, so its preprocessor config applies."""
    classes: int | None = None
    """None where the graph gives only the number of each box's class."""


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
    return best_class(_fractions(corners(rows), size), rows[:, 4:5] * rows[:, 5:])


def _yolox(outputs: Tensors, size: Size) -> RawDetections:
    rows = _only(outputs).copy()
    cells = np.concatenate([_cells(size, stride) for stride in _strides(len(rows), size)])
    rows[:, :2] = (rows[:, :2] + cells[:, :2]) * cells[:, 2:]
    rows[:, 2:4] = np.exp(rows[:, 2:4].clip(max=20)) * cells[:, 2:]
    return _yolox_decoded({"rows": rows}, size)


def _cells(size: Size, stride: int) -> Floats:
    """Returns the column, row and stride of each cell of a grid, row by row."""
    rows, columns = np.indices((size[1] // stride, size[0] // stride), np.float32).reshape(2, -1)
    return np.column_stack([columns, rows, np.full_like(rows, stride)])


def _strides(cells: int, size: Size) -> tuple[int, ...]:
    """Returns the strides whose grids have that many cells in all, or () if there are none."""
    fitting = (each for each in _STRIDES if sum((size[0] // n) * (size[1] // n) for n in each) == cells)
    return next(fitting, ())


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


YOLO = ExportLayout("YOLO v8/11", _yolo, ResizeMode.CENTRE, overlap=0.5, any_size=True)
END_TO_END = ExportLayout("YOLO end-to-end", _end_to_end, ResizeMode.CENTRE, any_size=True)
YOLOX = ExportLayout("YOLOX", _yolox, ResizeMode.CORNER, rgb=False, scale=1.0, overlap=0.45, any_size=True)
QUERIES = ExportLayout("RT-DETR (Ultralytics)", _queries, ResizeMode.STRETCH)
DEPLOYED = ExportLayout("RT-DETR or D-FINE", _deployed, ResizeMode.STRETCH)
RF_DETR = ExportLayout("RF-DETR", _rf_detr, ResizeMode.STRETCH, mean=IMAGENET_MEAN, std=IMAGENET_STD)
HUB_RT_DETR = ExportLayout("RT-DETR or D-FINE (Hugging Face)", _hub_sigmoid, ResizeMode.STRETCH)
HUB_RF_DETR = replace(RF_DETR, name="RF-DETR (Hugging Face)", read=_hub_sigmoid)
HUB_DETR = replace(
    RF_DETR, name="DETR (Hugging Face)", read=_hub_softmax, overlap=detr.OVERLAP, any_size=True
)


def recognise(outputs: Tensors, size: Size, kind: str) -> ExportLayout | None:
    """Finds the layout from the outputs for a blank picture. `kind` is the model's stated type, if any."""
    shapes = {name: tensor.shape for name, tensor in outputs.items()}
    if _has_boxes(shapes, "boxes", "scores", rank=1) and shapes.get("labels") == shapes["scores"]:
        return DEPLOYED
    if _has_boxes(shapes, "dets", "labels", rank=2):
        return replace(RF_DETR, classes=shapes["labels"][1])
    if _has_boxes(shapes, "pred_boxes", "logits", rank=2):
        return _from_hub(shapes["logits"][0], shapes["logits"][1], kind)
    if len(outputs) == 1 and _only(outputs).ndim == 2:
        return _from_table(_only(outputs), size, kind)
    return None


def _has_boxes(shapes: dict[str, tuple[int, ...]], boxes: str, scores: str, rank: int) -> bool:
    return len(shapes.get(scores, ())) == rank and shapes.get(boxes) == (shapes[scores][0], 4)


def _from_hub(queries: int, classes: int, kind: str) -> ExportLayout:
    if kind in ("detr", "yolos", "table-transformer") or (not kind and queries == 100):
        return replace(HUB_DETR, classes=classes - 1, from_hub=True)
    plain = kind.startswith(("rt_detr", "d_fine")) if kind else classes != 91
    return replace(HUB_RT_DETR if plain else HUB_RF_DETR, classes=classes, from_hub=True)


def _from_table(table: Floats, size: Size, kind: str) -> ExportLayout | None:
    rows, columns = table.shape
    if rows > 4 and _strides(columns, size):
        return replace(YOLO, classes=rows - 4) if _are_scores(table[4:]) else None
    if columns > 5 and _strides(rows, size):
        # Decoded, the centres span the picture. Raw, they are offsets of a cell or so.
        read = _yolox_decoded if table[:, 0].max() > size[0] / 2 else _yolox
        return replace(YOLOX, read=read, classes=columns - 5) if _are_scores(table[:, 4:]) else None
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
