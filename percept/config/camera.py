"""Defines one entry under `cameras`."""

from __future__ import annotations

import os
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from percept.common.errors import suggest
from percept.config import limits
from percept.config.errors import ConfigError
from percept.config.fields import Flag, Labels, Rate, Section, Words, choice, flag, named_entries, text
from percept.config.locations import (
    STDIN,
    Transport,
    absolute_path,
    base_folder,
    is_live,
    is_url,
    resolve_ca_file,
    resolve_source,
)
from percept.config.shapes import Area, Areas, Segment

_DETECTORS = ("auto", "motion", "detr")
_HARDWARE = ("auto", "amf", "cuda", "d3d11va", "d3d12va", "drm", "dxva2", "qsv", "vaapi", "videotoolbox")


def _source(value: object, info: ValidationInfo) -> str:
    # Unquoted, a lone dash in brackets or on its own line is a list of one empty item.
    typed = STDIN if value == [None] else text(value)
    return resolve_source(typed, base_folder(info))


def _main_stream(value: object, info: ValidationInfo) -> str:
    stream = _source(value, info)
    if not re.match(r"(rtsps?|https?)://", stream, re.IGNORECASE):
        raise ConfigError("expected the address of a live stream", "Start it like rtsp:// or http://")
    if "source" in info.data and not is_live(info.data["source"]):
        raise ConfigError("only a live camera has a main stream", "Put the sub-stream's address in 'source'")
    return stream


def _hardware(value: object) -> str | None:
    kind, colon, device = text(value).partition(":")
    kind = kind.casefold()
    if kind in ("none", "off", "no", "false", "software", "cpu"):
        return None
    if kind in ("on", "yes", "true"):
        return "auto"
    if kind not in _HARDWARE:
        raise ConfigError(f"'{kind}' is not a kind of hardware decoder", suggest(kind, _HARDWARE))
    return kind + colon + device.strip()


def _appearance(value: object) -> bool | None:
    if (typed := text(value)).casefold() == "auto":
        return None
    try:
        return flag(typed)
    except ConfigError:
        raise ConfigError(f"'{typed}' is not one of auto, on and off") from None


def _detector_plugins() -> set[str]:
    from importlib.metadata import entry_points

    return {plugin.name.casefold() for plugin in entry_points(group="percept.detectors")}


def _labels(value: object, info: ValidationInfo) -> Path:
    if isinstance(value, list):
        raise ConfigError(
            "expected a file of the model's class names",
            "To watch for some, give a goal a 'label'. To rule out the others, use 'objects'",
        )
    return Path(absolute_path(text(value), base_folder(info)))


def _detector(value: object, info: ValidationInfo) -> str:
    typed = text(value)
    if typed.casefold() in _DETECTORS:
        return typed.casefold()
    if typed.casefold().startswith("hf:"):
        if not re.fullmatch(r"[\w.-]+/[\w.-]+\S*", model := typed[3:].strip()):
            raise ConfigError(f"'{typed}' does not name a model", "Write it like hf:owner/name")
        return f"hf:{model}"
    prefix, colon, rest = typed.partition(":")
    if colon and prefix.casefold() in _detector_plugins():
        return f"{prefix.casefold()}:{rest}"
    path = absolute_path(typed, base_folder(info))
    if not is_url(typed) and (re.search(r"[/\\]|\.onnx$", typed, re.IGNORECASE) or os.path.lexists(path)):
        return path
    hint = suggest(typed, [*_DETECTORS, "a .onnx file", "hf:owner/name"])
    raise ConfigError(f"'{typed}' is not a detector", hint)


# Accepted so that configs of release 0.1.0 keep loading. Every frame is decoded.
class Decode(StrEnum):
    AUTO = "auto"
    ALL = "all"


class CameraConfig(Section):
    """One camera: its source, its detector, and the zones and lines on its picture."""

    shorthand: ClassVar[str | None] = "source"
    hints: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("url", "path", "file", "input", "video", "stream"), "Did you mean 'source'?"),
        **dict.fromkeys(("mask", "masks", "exclude"), "Did you mean 'ignore'?"),
        **dict.fromkeys(("hwaccel", "hwaccel_args", "gpu"), "Did you mean 'hardware'?"),
        **dict.fromkeys(("sub_stream", "substream"), "Put it in 'source', and the other in 'main_stream'"),
        **dict.fromkeys(("classes", "track", "detect"), "Did you mean 'objects'?"),
        **dict.fromkeys(("verify", "verify_ssl", "tls_verify", "insecure"), "Did you mean 'verify_tls'?"),
        **dict.fromkeys(("snapshot", "snapshot_url", "still_image_url"), "Put its address in 'source'"),
        **dict.fromkeys(("reid", "embedding", "embeddings"), "Did you mean 'appearance'?"),
        "model": "Did you mean 'detector'?",
        "goals": "'goals' belongs at the top level, with no indentation",
    }

    source: Annotated[str, BeforeValidator(_source)] = Field(
        repr=False, description="Give a video file, a folder or a URL, as in 'source: yard.mp4'"
    )
    main_stream: Annotated[str, BeforeValidator(_main_stream)] | None = Field(None, repr=False)
    transport: Annotated[Transport, BeforeValidator(choice(Transport))] = Transport.TCP
    verify_tls: Flag | None = None
    ca_file: Annotated[Path, BeforeValidator(resolve_ca_file)] | None = None
    hardware: Annotated[str | None, BeforeValidator(_hardware)] = None
    join: Flag = True
    fps: Rate | None = None
    detector: Annotated[str, BeforeValidator(_detector)] = "auto"
    labels: Annotated[Path, BeforeValidator(_labels)] | None = None
    objects: Labels = ()
    budget: Rate | None = None
    appearance: Annotated[bool | None, BeforeValidator(_appearance)] = None
    second_opinion: Flag = False
    decode: Annotated[Decode, BeforeValidator(choice(Decode))] = Decode.AUTO
    zones: Annotated[dict[str, Area], named_entries("zones", limits.SHAPES)] = Field(default_factory=dict)
    lines: Annotated[dict[str, Segment], named_entries("lines", limits.SHAPES)] = Field(default_factory=dict)
    ignore: Areas = ()
    nodes: Words = ()

    @model_validator(mode="after")
    def _check_verification(self) -> Self:
        if self.ca_file and self.verify_tls is False:
            hint = "Remove it, or remove 'verify_tls: false'"
            raise ConfigError("this has no use while certificates are not verified", hint, at=("ca_file",))
        return self
