"""Loads the model that a camera's `detector` names: DETR, a file, a folder, one on the hub, or a plug-in."""

from __future__ import annotations

import re
from collections.abc import Collection
from importlib.metadata import entry_points
from pathlib import Path, PurePosixPath

from percept.common.errors import InputError, suggest
from percept.config.inference import Precision
from percept.sources import check_detections
from percept.sources.base import Image
from percept.vision.detectors.class_names import COCO_91
from percept.vision.detectors.detr import detr_model as detr
from percept.vision.detectors.exported import ExportedModel
from percept.vision.detectors.model import Found, Model, ModelOptions
from percept.vision.detectors.sidecars import CONFIG, INPUT_SUFFIX, LABELS, PREPROCESSOR
from percept.vision.networks.errors import DetectorError
from percept.vision.networks.hub import HubRepository
from percept.vision.networks.onnx_session import import_onnxruntime

_HUB_SPEC = re.compile(r"(?P<name>[\w.-]+/[\w.-]+)(?:/(?P<file>[^@]+))?(?:@(?P<revision>\S+))?")
_USUAL_FILES = ("model.onnx", "onnx/model.onnx")
_EXPORT_HINT = "Export the model to ONNX, and name that file"


def known_labels(spec: str) -> frozenset[str] | None:
    """Returns the model's own labels, if they are known without loading it."""
    return frozenset(COCO_91.values()) if spec == "detr" else None


def is_downloaded(spec: str) -> bool:
    """Returns whether `open_model` would need no download, which is so for anything not on the hub."""
    prefix, _, name = spec.partition(":")
    on_hub = prefix.casefold() == "hf"
    if spec == "detr" or (on_hub and name == detr.REPOSITORY):
        return detr.WEIGHTS in HubRepository(detr.REPOSITORY, detr.REVISION).cached_files()
    if not (on_hub and (parts := _HUB_SPEC.fullmatch(name))):
        return True
    cached = HubRepository(parts["name"], parts["revision"]).cached_files()
    if parts["file"]:
        return parts["file"] in cached
    return any(file.endswith((".onnx", detr.WEIGHTS)) for file in cached)


def open_model(
    spec: str,
    *,
    labels: Path | None = None,
    threads: int = 1,
    provider: str | None = None,
    precision: Precision | str = Precision.AUTO,
) -> Model:
    """Loads `detr`, a `.onnx` file, a folder, `hf:owner/name[/file][@revision]` or a plug-in's `name:...`."""
    options = ModelOptions(labels, threads, provider, Precision(precision))
    if spec == "detr":
        return detr.open_pinned(options)
    prefix, colon, rest = spec.partition(":")
    if colon and prefix.casefold() == "hf":
        return _from_hub(rest, options)
    for plugin in entry_points(group="percept.detectors") if colon else ():
        if plugin.name.casefold() == prefix.casefold():
            try:
                opener = plugin.load()
            except (ImportError, AttributeError) as error:
                message = f"the detector plug-in '{plugin.name}' can't be loaded: {error}"
                raise InputError(message, hint="Install its package again") from None
            return CheckedModel(opener(rest, options))
    return _from_path(Path(spec), options)


def _from_path(path: Path, options: ModelOptions) -> Model:
    if path.is_dir():
        if file := _choose_file(_list_folder(path), str(path)):
            return ExportedModel(Path(file).name, path / file, options)
        if not (path / detr.WEIGHTS).is_file():
            raise InputError(
                f"this folder has no .onnx file and no {detr.WEIGHTS}", file=path, hint=_EXPORT_HINT
            )
        return detr.open_folder(path.name, path, options)
    if not path.is_file():
        near = suggest(path.name, ["detr", *sorted(other.name for other in path.parent.glob("*.onnx"))])
        raise InputError("there is no such model", file=path, hint=near)
    if path.name == detr.WEIGHTS:
        return detr.open_folder(path.parent.name, path.parent, options)
    if path.suffix.casefold() in (".pt", ".pth", ".bin", ".safetensors", ".tflite", ".engine"):
        raise InputError(f"{path.suffix} models can't be run", file=path, hint=_EXPORT_HINT)
    return ExportedModel(path.name, path, options)


def _list_folder(folder: Path) -> list[str]:
    paths = [*folder.glob("*"), *folder.glob("onnx/*")]
    return [path.relative_to(folder).as_posix() for path in paths if not path.name.startswith(".")]


def _choose_file(files: Collection[str], location: str) -> str | None:
    """Returns the ONNX file that is meant: the only one, or the plain one among its quantised variants."""
    graphs = sorted(file for file in files if file.casefold().endswith(".onnx"))
    meant = [file for file in graphs if PurePosixPath(file).name == "model.onnx"] or graphs
    if len(meant) > 1:
        hint = f"Name one, as in {location}/{meant[0]}"
        raise InputError(f"{location} holds several models: {', '.join(meant[:8])}", hint=hint)
    return meant[0] if meant else None


def _from_hub(given: str, options: ModelOptions) -> Model:
    parts = _HUB_SPEC.fullmatch(given)
    if parts is None or ".." in given:
        raise InputError(f"'hf:{given}' does not name a model", hint="Write it like hf:owner/name")
    if given == detr.REPOSITORY:
        return detr.open_pinned(options)
    import_onnxruntime()
    repository = HubRepository(parts["name"], parts["revision"])
    path = _fetch_model(repository, parts["file"])
    if path.name == detr.WEIGHTS:
        return detr.open_folder(f"hf:{given}", path.parent, options)
    return ExportedModel(f"hf:{given}", path, options)


def _fetch_model(repository: HubRepository, file: str | None) -> Path:
    """Fetches the model after the files that it needs, so once it is cached nothing more is downloaded."""
    location = f"hf:{repository.name}"
    cached = repository.cached_files()
    file = file or next((usual for usual in _USUAL_FILES if usual in cached), None)
    if file is not None and file in cached:
        return repository.fetch(file)
    try:
        files = repository.files()
    except DetectorError:
        files = cached
        if (file or _choose_file(files, location) or detr.WEIGHTS) not in cached:
            raise
    file = file or _choose_file(files, location) or detr.WEIGHTS
    if file not in files:
        graphs = [name for name in files if name.endswith(".onnx")]
        missing = "ONNX file" if file == detr.WEIGHTS else file
        raise InputError(f"{location} has no {missing}", hint=suggest(file, graphs) or _EXPORT_HINT)
    for name in [] if file in cached else _companions(file):
        if name in files:
            folder = repository.download(name).parent
            if name == CONFIG and file == detr.WEIGHTS:
                detr.check_architecture(folder)
    return repository.fetch(file)


def _companions(file: str) -> list[str]:
    """Returns the names of the sidecars and external weights that a model file may come with."""
    sidecars = [CONFIG, PREPROCESSOR, LABELS]
    siblings = [str(PurePosixPath(file).with_name(name)) for name in sidecars]
    own = [str(PurePosixPath(file).with_suffix(INPUT_SUFFIX)), f"{file}_data", f"{file}.data"]
    return list(dict.fromkeys([*sidecars, *siblings, *own]))


class CheckedModel(Model):
    """Wraps a plug-in's model, and checks its answers as a caller's own detections are checked."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.name, self.provider, self.fingerprint = model.name, model.provider, model.fingerprint
        self.labels, self.intake = frozenset(map(str.casefold, model.labels)), model.intake

    def detect(self, image: Image, *, pixels: int | None = None) -> Found:
        found = self._model.detect(image, pixels=pixels)
        try:
            return Found(check_detections(found.detections), int(found.pixels))
        except InputError as error:
            raise DetectorError(f"{self.name} gave a wrong answer: {error}") from None
