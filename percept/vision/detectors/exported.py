"""Runs a detector that was exported to ONNX, after recognising its family and finding its class names."""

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
    IMAGENET_STD,
    ExportLayout,
    ResizeMode,
    Size,
    recognise,
)
from percept.vision.detectors.model import DetectorError, Found, Model, ModelOptions
from percept.vision.detectors.model_cache import digest, sha256
from percept.vision.detectors.onnx_session import InputSpec, OnnxSession, Tensors, choose_provider
from percept.vision.detectors.postprocessing import select_detections
from percept.vision.detectors.resizing import InputSizing, check_picture, resized
from percept.vision.detectors.sidecars import CONFIG, LABELS, PREPROCESSOR, read_sidecar, sidecar_path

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
_FAMILIES_HINT = "Export a detection model of YOLO v8 or later, YOLOX, DETR, RT-DETR, D-FINE or RF-DETR"
_log = logging.getLogger(__name__)


class ExportedModel(Model):
    def __init__(self, name: str, path: Path, options: ModelOptions) -> None:
        self._session = session = OnnxSession(path, choose_provider(options.provider), options.threads)
        self._picture = _picture_input(session, path)
        config = read_sidecar(sidecar_path(path, CONFIG))
        try:
            preprocessor = read_sidecar(sidecar_path(path, PREPROCESSOR))
            self._size = _native_size(self._picture, session.metadata, preprocessor)
            self.layout = _with_preprocessor(self._recognise(path, config), preprocessor)
        except (TypeError, ValueError):
            message = "its size, mean, deviation or scale is not a number"
            raise InputError(
                message, file=sidecar_path(path, PREPROCESSOR), hint="Copy the model's own"
            ) from None
        self._class_names = _class_names(self.layout, session.metadata, config, path, options.labels)
        self.name, self.provider, self.labels = name, session.provider, frozenset(self._class_names.values())
        self.fingerprint = digest(sha256(path), sorted(self._class_names.items()), preprocessor)
        flexible = self.layout.any_size and self._picture.shape[2:] == (None, None)
        stretches = self.layout.resize is ResizeMode.STRETCH
        least = _LEAST_DETR_PIXELS if stretches else _LEAST_PIXELS
        self.intake: InputSizing = InputSizing(None if flexible else self._size, least, stretches)

    def detect(self, image: Image, *, pixels: int | None = None) -> Found:
        check_picture(image)
        layout, (size, extent) = self.layout, self.intake.sizes(image, pixels)
        canvas, origin = _make_canvas(image, size, extent, layout.resize)
        planes = (
            (canvas[..., ::-1] if layout.rgb else canvas).transpose(2, 0, 1).astype(np.float32, order="C")
        )
        planes *= (layout.scale / np.array(layout.std, np.float32))[:, None, None]
        planes -= (np.array(layout.mean, np.float32) / layout.std)[:, None, None]
        raw = layout.read(_unbatched(self._run(planes)), size)
        boxes = (raw.boxes * np.array(size * 2) - origin * 2) / (extent * 2)
        return Found(
            select_detections(replace(raw, boxes=boxes), self._class_names, layout.overlap), size[0] * size[1]
        )

    def _run(self, planes: NDArray[Any]) -> Tensors:
        _, height, width = planes.shape
        feed: dict[str, NDArray[Any]] = {}
        for spec in self._session.inputs:
            if spec is self._picture:
                value = planes
            elif spec.name == "pixel_mask":
                value = np.ones((spec.shape[1] or height, spec.shape[2] or width), np.uint8)
            else:
                value = np.array([width, height])
            feed[spec.name] = value[None].astype(_TYPES[spec.type], copy=False)
        return self._session.run(feed)

    def _recognise(self, path: Path, config: dict[str, Any]) -> ExportLayout:
        """Runs the graph once, since exports often leave the sizes of their outputs open."""
        metadata = self._session.metadata
        if (task := metadata.get("task", "detect")) != "detect":
            raise InputError(f"this model's task is '{task}', not detection", file=path, hint=_FAMILIES_HINT)
        try:
            outputs = self._run(np.full((3, self._size[1], self._size[0]), 0.5, np.float32))
        except DetectorError as error:
            raise InputError(error.message, file=path, hint="Export it with a fixed input size") from None
        rt_detr = "rtdetr" in metadata.get("description", "").casefold().replace("-", "")
        kind = "rtdetr" if rt_detr else str(config.get("model_type", ""))
        layout = recognise(_unbatched(outputs), self._size, kind)
        if layout is None:
            shapes = ", ".join(f"{name} {list(np.shape(tensor))}" for name, tensor in outputs.items())
            raise InputError(
                f"the layout of its outputs is unknown: {shapes}", file=path, hint=_FAMILIES_HINT
            )
        return layout


def _unbatched(outputs: Tensors) -> Tensors:
    """Returns the numeric outputs for one picture, without their batch axis."""
    return {
        name: tensor[0].astype(np.float32, copy=False)
        for name, tensor in outputs.items()
        if isinstance(tensor, np.ndarray) and tensor.shape[:1] == (1,) and tensor.dtype.kind in "fiu"
    }


def _picture_input(session: OnnxSession, path: Path) -> InputSpec:
    ranks = {"pixel_mask": 3, "orig_target_sizes": 2}
    others = [spec for spec in session.inputs if ranks.get(spec.name) != len(spec.shape)]
    if len(others) == 1 and all(spec.type in _TYPES for spec in session.inputs):
        spec = others[0]
        if (
            len(spec.shape) == 4
            and spec.shape[1] in (3, None)
            and spec.shape[3] != 3
            and "float" in spec.type
        ):
            if spec.shape[0] not in (1, None):
                message = f"the model takes {spec.shape[0]} pictures at once"
                raise InputError(message, file=path, hint="Export it with a batch size of 1")
            return spec
    inputs = ", ".join(f"{spec.name} {spec.type} {[n or '?' for n in spec.shape]}" for spec in session.inputs)
    message = f"expected one picture of floats as [1, 3, height, width], but the model takes {inputs}"
    raise InputError(message, file=path, hint=_FAMILIES_HINT)


def _native_size(spec: InputSpec, metadata: dict[str, str], preprocessor: dict[str, Any]) -> Size:
    width, height = _USUAL_SIZE
    stated, trained = preprocessor.get("size"), parse_table(metadata.get("imgsz", ""))
    if isinstance(stated, dict) and {"width", "height"} <= stated.keys():
        width, height = int(stated["width"]), int(stated["height"])
    elif isinstance(trained, list) and len(trained) == 2 and all(str(n).isdecimal() for n in trained):
        height, width = map(int, trained)
    return spec.shape[3] or width, spec.shape[2] or height


def _with_preprocessor(layout: ExportLayout, preprocessor: dict[str, Any]) -> ExportLayout:
    """Applies a Hugging Face export's preprocessor config, which overrides its family's defaults."""
    if not layout.from_hub:
        return layout
    layout = replace(layout, scale=float(preprocessor.get("rescale_factor", layout.scale)))
    if "do_normalize" not in preprocessor:
        return layout
    if not preprocessor["do_normalize"]:
        return replace(layout, mean=(0.0, 0.0, 0.0), std=(1.0, 1.0, 1.0))
    red, green, blue = map(float, preprocessor.get("image_mean", IMAGENET_MEAN))
    layout = replace(layout, mean=(red, green, blue))
    red, green, blue = map(float, preprocessor.get("image_std", IMAGENET_STD))
    return replace(layout, std=(red, green, blue))


def _class_names(
    layout: ExportLayout, metadata: dict[str, str], config: dict[str, Any], path: Path, file: Path | None
) -> ClassNames:
    if file is None:
        tables = [parse_table(metadata[key]) for key in ("names", "class_names", "labels") if key in metadata]
        if own := next(filter(None, map(names_of, [*tables, config.get("id2label")])), None):
            return own
        file = next(filter(Path.is_file, (path.with_suffix(".txt"), sidecar_path(path, LABELS))), None)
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


def _make_canvas(image: Image, size: Size, extent: Size, resize: ResizeMode) -> tuple[Image, Size]:
    """Returns the model's input, and the origin of the picture within it."""
    if resize is ResizeMode.STRETCH:
        return resized(image, size), (0, 0)
    width, height = extent
    left, top = ((size[0] - width) // 2, (size[1] - height) // 2) if resize is ResizeMode.CENTRE else (0, 0)
    canvas = np.full((size[1], size[0], 3), _GREY, np.uint8)
    canvas[top : top + height, left : left + width] = resized(image, (width, height))
    return canvas, (left, top)
