"""A detector that someone exported to ONNX."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from percept.common.errors import InputError
from percept.sources.base import Image
from percept.vision.detectors.class_names import (
    COCO_80,
    COCO_91,
    ClassNames,
    check_count,
    names_of,
    parse_table,
    read_labels,
)
from percept.vision.detectors.layouts import (
    IMAGENET_MEAN,
    IMAGENET_SPREAD,
    ExportLayout,
    ResizeMode,
    Size,
    recognise,
)
from percept.vision.detectors.model import DetectorError, Found, Model, ModelOptions
from percept.vision.detectors.model_cache import digest, sha256
from percept.vision.detectors.onnx_session import InputSpec, OnnxSession, Tensors, choose_provider
from percept.vision.detectors.postprocessing import select
from percept.vision.detectors.resizing import InputSizing, check_picture, resized
from percept.vision.detectors.sidecars import CONFIG, LABELS, PREPROCESSOR, beside, read_sidecar

_GREY = 114
_USUAL_SIZE = (640, 640)
_LEAST_PIXELS = 320 * 256
_LEAST_DETR_PIXELS = 512 * 384
_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
    "tensor(bool)": np.bool_,
}
_FAMILIES = "Export a detection model of YOLO v8 or later, YOLOX, DETR, RT-DETR, D-FINE or RF-DETR"
_log = logging.getLogger(__name__)


class ExportedModel(Model):
    def __init__(self, name: str, path: Path, options: ModelOptions) -> None:
        self._session = session = OnnxSession(path, choose_provider(options.provider), options.threads)
        self._picture = _picture_port(session, path)
        config = read_sidecar(beside(path, CONFIG))
        try:
            processor = read_sidecar(beside(path, PREPROCESSOR))
            self._size = _native_size(self._picture, session.metadata, processor)
            self.layout = _as_processed(self._recognise(path, config), processor)
        except (TypeError, ValueError):
            message = "its size, mean, deviation or scale is not a number"
            raise InputError(message, file=beside(path, PREPROCESSOR), hint="Copy the model's own") from None
        self._names = _names(self.layout, session.metadata, config, path, options.labels)
        self.name, self.provider, self.labels = name, session.provider, frozenset(self._names.values())
        self.fingerprint = digest(sha256(path), sorted(self._names.items()), processor)
        free = self.layout.any_size and self._picture.shape[2:] == (None, None)
        stretches = self.layout.fit is ResizeMode.STRETCH
        least = _LEAST_DETR_PIXELS if stretches else _LEAST_PIXELS
        self.intake: InputSizing = InputSizing(None if free else self._size, least, stretches)

    def detect(self, image: Image, *, pixels: int | None = None) -> Found:
        check_picture(image)
        layout, (size, extent) = self.layout, self.intake.sizes(image, pixels)
        canvas, origin = _fitted(image, size, extent, layout.fit)
        planes = (
            (canvas[..., ::-1] if layout.rgb else canvas).transpose(2, 0, 1).astype(np.float32, order="C")
        )
        planes *= (layout.scale / np.array(layout.spread, np.float32))[:, None, None]
        planes -= (np.array(layout.mean, np.float32) / layout.spread)[:, None, None]
        found = layout.read(_unbatched(self._run(planes)), size)
        boxes = (found.boxes * np.array(size * 2) - origin * 2) / (extent * 2)
        return Found(select(replace(found, boxes=boxes), self._names, layout.overlap), size[0] * size[1])

    def _run(self, planes: NDArray[Any]) -> Tensors:
        _, height, width = planes.shape
        feed: dict[str, NDArray[Any]] = {}
        for port in self._session.inputs:
            if port is self._picture:
                value = planes
            elif port.name == "pixel_mask":
                value = np.ones((port.shape[1] or height, port.shape[2] or width), np.uint8)
            else:
                value = np.array([width, height])
            feed[port.name] = value[None].astype(_TYPES[port.type], copy=False)
        return self._session.run(feed)

    def _recognise(self, path: Path, config: dict[str, Any]) -> ExportLayout:
        """Runs the graph once, since exports often leave the sizes of their outputs open."""
        metadata = self._session.metadata
        if (task := metadata.get("task", "detect")) != "detect":
            raise InputError(f"this model's task is '{task}', not detection", file=path, hint=_FAMILIES)
        try:
            outputs = self._run(np.full((3, self._size[1], self._size[0]), 0.5, np.float32))
        except DetectorError as error:
            raise InputError(error.message, file=path, hint="Export it with a fixed input size") from None
        rt_detr = "rtdetr" in metadata.get("description", "").casefold().replace("-", "")
        kind = "rtdetr" if rt_detr else str(config.get("model_type", ""))
        layout = recognise(_unbatched(outputs), self._size, kind)
        if layout is None:
            shapes = ", ".join(f"{name} {list(np.shape(tensor))}" for name, tensor in outputs.items())
            raise InputError(f"the layout of its outputs is unknown: {shapes}", file=path, hint=_FAMILIES)
        return layout


def _unbatched(outputs: Tensors) -> Tensors:
    """The outputs that are numbers for one picture."""
    return {
        name: tensor[0].astype(np.float32, copy=False)
        for name, tensor in outputs.items()
        if isinstance(tensor, np.ndarray) and tensor.shape[:1] == (1,) and tensor.dtype.kind in "fiu"
    }


def _picture_port(session: OnnxSession, path: Path) -> InputSpec:
    ranks = {"pixel_mask": 3, "orig_target_sizes": 2}
    others = [port for port in session.inputs if ranks.get(port.name) != len(port.shape)]
    if len(others) == 1 and all(port.type in _TYPES for port in session.inputs):
        port = others[0]
        if (
            len(port.shape) == 4
            and port.shape[1] in (3, None)
            and port.shape[3] != 3
            and "float" in port.type
        ):
            if port.shape[0] not in (1, None):
                message = f"the model takes {port.shape[0]} pictures at once"
                raise InputError(message, file=path, hint="Export it with a batch size of 1")
            return port
    inputs = ", ".join(f"{port.name} {port.type} {[n or '?' for n in port.shape]}" for port in session.inputs)
    message = f"expected one picture of floats as [1, 3, height, width], but the model takes {inputs}"
    raise InputError(message, file=path, hint=_FAMILIES)


def _native_size(port: InputSpec, metadata: dict[str, str], processor: dict[str, Any]) -> Size:
    width, height = _USUAL_SIZE
    stated, trained = processor.get("size"), parse_table(metadata.get("imgsz", ""))
    if isinstance(stated, dict) and {"width", "height"} <= stated.keys():
        width, height = int(stated["width"]), int(stated["height"])
    elif isinstance(trained, list) and len(trained) == 2 and all(str(n).isdecimal() for n in trained):
        height, width = map(int, trained)
    return port.shape[3] or width, port.shape[2] or height


def _as_processed(layout: ExportLayout, processor: dict[str, Any]) -> ExportLayout:
    """What a Hugging Face export's own files say outranks its family's habits."""
    if not layout.from_hub:
        return layout
    layout = replace(layout, scale=float(processor.get("rescale_factor", layout.scale)))
    if "do_normalize" not in processor:
        return layout
    if not processor["do_normalize"]:
        return replace(layout, mean=(0.0, 0.0, 0.0), spread=(1.0, 1.0, 1.0))
    red, green, blue = map(float, processor.get("image_mean", IMAGENET_MEAN))
    layout = replace(layout, mean=(red, green, blue))
    red, green, blue = map(float, processor.get("image_std", IMAGENET_SPREAD))
    return replace(layout, spread=(red, green, blue))


def _names(
    layout: ExportLayout, metadata: dict[str, str], config: dict[str, Any], path: Path, file: Path | None
) -> ClassNames:
    if file is None:
        tables = [parse_table(metadata[key]) for key in ("names", "class_names", "labels") if key in metadata]
        if own := next(filter(None, map(names_of, [*tables, config.get("id2label")])), None):
            return own
        file = next(filter(Path.is_file, (path.with_suffix(".txt"), beside(path, LABELS))), None)
    if file is not None:
        names = read_labels(file)
        if layout.classes == 91 and len(names) == 80 and max(names) == 79:
            return dict(zip(COCO_91, names.values(), strict=True))
        if layout.classes is not None:
            check_count(names, layout.classes, file)
        return names
    if layout.classes is None:
        _log.warning("%s names no classes, so COCO's are assumed. Set 'labels' if it has others", path.name)
    if layout.classes in (80, 91, None):
        return COCO_91 if layout.classes == 91 else COCO_80
    hint = "Set the camera's 'labels' to a file with one name a line"
    raise InputError(f"the model does not name its {layout.classes} classes", file=path, hint=hint)


def _fitted(image: Image, size: Size, extent: Size, fit: ResizeMode) -> tuple[Image, Size]:
    """The model's input, and the origin of the picture in it."""
    if fit is ResizeMode.STRETCH:
        return resized(image, size), (0, 0)
    width, height = extent
    left, top = ((size[0] - width) // 2, (size[1] - height) // 2) if fit is ResizeMode.CENTRE else (0, 0)
    canvas = np.full((size[1], size[0], 3), _GREY, np.uint8)
    canvas[top : top + height, left : left + width] = resized(image, (width, height))
    return canvas, (left, top)
