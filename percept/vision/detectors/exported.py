"""Runs a detector that was exported to ONNX, after recognising its family and finding its class names."""

from __future__ import annotations

import logging
from contextlib import suppress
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
    labels_for,
    names_of,
    parse_table,
    renumbered,
)
from percept.vision.detectors.input_format import BYTES, ResizeMode, Size, read_input_file, with_preprocessor
from percept.vision.detectors.layouts import Certainty, ExportLayout, recognise, unbatched
from percept.vision.detectors.model import Found, Model, ModelOptions
from percept.vision.detectors.postprocessing import select_detections
from percept.vision.detectors.resizing import InputSizing, check_picture
from percept.vision.detectors.sidecars import (
    CONFIG,
    INPUT_SUFFIX,
    LABELS,
    PREPROCESSOR,
    read_sidecar,
    sidecar_path,
)
from percept.vision.networks.errors import DetectorError
from percept.vision.networks.model_cache import digest, sha256
from percept.vision.networks.onnx_session import InputSpec, OnnxSession, Tensors, choose_provider

_USUAL_SIZE = (640, 640)
_LEAST_PIXELS = 320 * 256
_LEAST_DETR_PIXELS = 512 * 384
_TRIAL_SIZES = {32: (352, 288), 64: (448, 320), 128: (640, 384)}
"""For each stride, a size in odd multiples of it, which a graph with a larger stride can't take."""
_BYTE_TYPE = "tensor(uint8)"
_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    _BYTE_TYPE: np.uint8,
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
    "tensor(bool)": np.bool_,
}
_FAMILIES_HINT = (
    "Export a detection model of YOLO v8 or later, YOLOX, YOLO-NAS, DETR, RT-DETR, D-FINE, DEIM or RF-DETR"
)
_log = logging.getLogger(__name__)


class ExportedModel(Model):
    def __init__(self, name: str, path: Path, options: ModelOptions) -> None:
        self._session = session = OnnxSession(path, choose_provider(options.provider), options.threads)
        self._picture = _picture_input(session, path)
        config = read_sidecar(sidecar_path(path, CONFIG))
        try:
            preprocessor = read_sidecar(sidecar_path(path, PREPROCESSOR))
            self._size = _native_size(self._picture, session.metadata, preprocessor)
            layout = _with_preprocessor(self._recognise(path, config), preprocessor)
        except (TypeError, ValueError):
            message = "its size, mean, deviation or scale is not a number"
            raise InputError(
                message, file=sidecar_path(path, PREPROCESSOR), hint="Copy the model's own"
            ) from None
        stated = read_input_file(path.with_suffix(INPUT_SUFFIX))
        self.layout = _with_input(layout, stated, self._picture, path)
        self._class_names = _class_names(self.layout, session.metadata, config, path, options.labels)
        self.name, self.provider, self.labels = name, session.provider, frozenset(self._class_names.values())
        self.fingerprint = digest(sha256(path), sorted(self._class_names.items()), preprocessor | stated)
        self.intake: InputSizing = self._sizing()
        _log.info("%s is run as %s, with %s", name, layout.name, self.layout.input)

    def detect(self, image: Image, *, pixels: int | None = None) -> Found:
        check_picture(image)
        layout, (size, extent) = self.layout, self.intake.sizes(image, pixels)
        planes, origin = layout.input.tensor(image, size, extent)
        raw = layout.read(unbatched(self._run(planes)), size)
        boxes = (raw.boxes * np.array(size * 2) - origin * 2) / (extent * 2)
        return Found(
            select_detections(replace(raw, boxes=boxes), self._class_names, layout.overlap), size[0] * size[1]
        )

    def _sizing(self) -> InputSizing:
        """Tries a flexible graph on other sizes, since it doesn't say which of them it really takes."""
        stretches = self.layout.input.resize is ResizeMode.STRETCH
        least = _LEAST_DETR_PIXELS if stretches else _LEAST_PIXELS
        if self.layout.any_size and self._picture.shape[2:] == (None, None):
            for stride, size in _TRIAL_SIZES.items():
                with suppress(DetectorError):
                    self._run_blank(size)
                    return InputSizing(None, least, stretches, stride)
        return InputSizing(self._size, least, stretches)

    def _run_blank(self, size: Size) -> Tensors:
        return self._run(np.full((3, size[1], size[0]), 0.5, np.float32))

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
            outputs = self._run_blank(self._size)
        except DetectorError as error:
            raise InputError(error.message, file=path, hint="Export it with a fixed input size") from None
        rt_detr = "rtdetr" in metadata.get("description", "").casefold().replace("-", "")
        kind = "rtdetr" if rt_detr else str(config.get("model_type", ""))
        layout = recognise(unbatched(outputs), self._size, kind, path)
        if layout is None:
            shapes = ", ".join(f"{name} {list(np.shape(tensor))}" for name, tensor in outputs.items())
            raise InputError(
                f"the layout of its outputs is unknown: {shapes}", file=path, hint=_FAMILIES_HINT
            )
        if layout.from_hub and not kind:
            _log.warning(
                "%s has no %s that gives its type, so it is read as %s", path.name, CONFIG, layout.name
            )
        return layout


def _picture_input(session: OnnxSession, path: Path) -> InputSpec:
    ranks = {"pixel_mask": 3, "orig_target_sizes": 2}
    others = [spec for spec in session.inputs if ranks.get(spec.name) != len(spec.shape)]
    if len(others) == 1 and all(spec.type in _TYPES for spec in session.inputs):
        spec = others[0]
        if (
            len(spec.shape) == 4
            and spec.shape[1] in (3, None)
            and spec.shape[3] != 3
            and ("float" in spec.type or spec.type == _BYTE_TYPE)
        ):
            if spec.shape[0] not in (1, None):
                message = f"the model takes {spec.shape[0]} pictures at once"
                raise InputError(message, file=path, hint="Export it with a batch size of 1")
            return spec
    inputs = ", ".join(f"{spec.name} {spec.type} {[n or '?' for n in spec.shape]}" for spec in session.inputs)
    message = (
        f"expected one picture of floats or bytes as [1, 3, height, width], but the model takes {inputs}"
    )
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
    if not layout.from_hub:
        return layout
    values = with_preprocessor(layout.input.values, preprocessor)
    certainty = Certainty.KNOWN if "do_normalize" in preprocessor else layout.certainty
    return replace(layout, input=replace(layout.input, values=values), certainty=certainty)


def _with_input(layout: ExportLayout, stated: dict[str, Any], picture: InputSpec, path: Path) -> ExportLayout:
    """Applies what the user's input file states, and says so where nothing shows which values are right."""
    file = path.with_suffix(INPUT_SUFFIX)
    if picture.type == _BYTE_TYPE:
        if stated.get("values", BYTES) != BYTES:
            raise InputError(
                "the model takes bytes, and scales them itself", file=file, hint="Remove 'values'"
            )
        stated = stated | {"values": BYTES}
    if "values" not in stated and layout.certainty is not Certainty.KNOWN:
        hint = f"Write 'values: 0-1', 'values: 0-255' or 'values: imagenet' in {file.name} beside it"
        if layout.certainty is Certainty.UNKNOWN:
            message = f"it has the outputs of {layout.name}, but doesn't show which pixel values it takes"
            raise InputError(message, file=path, hint=hint)
        message = "%s doesn't show which pixel values it takes, so it is run with %s. %s"
        _log.warning(message, path.name, layout.input, hint)
    return replace(layout, input=replace(layout.input, **stated))


def _class_names(
    layout: ExportLayout, metadata: dict[str, str], config: dict[str, Any], path: Path, file: Path | None
) -> ClassNames:
    if file is None:
        tables = [parse_table(metadata[key]) for key in ("names", "class_names", "labels") if key in metadata]
        if own := next(filter(None, map(names_of, [*tables, config.get("id2label")])), None):
            return renumbered(own, layout.classes) or own
        file = next(filter(Path.is_file, (path.with_suffix(".txt"), sidecar_path(path, LABELS))), None)
    if file is not None:
        return labels_for(file, layout.classes)
    if layout.classes is None:
        _log.warning("%s names no classes, so COCO's are assumed. Set 'labels' if it has others", path.name)
    if layout.classes in (80, 91, None):
        return COCO_91 if layout.classes == 91 else COCO_80
    hint = "Set the camera's 'labels' to a file with one name a line"
    raise InputError(f"the model does not name its {layout.classes} classes", file=path, hint=hint)
