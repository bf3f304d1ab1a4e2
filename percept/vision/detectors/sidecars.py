"""Finds and reads the small files that come with a model, such as its `config.json`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from percept.common.errors import InputError
from percept.common.text import decode

CONFIG = "config.json"
INPUT_SUFFIX = ".input.yaml"
LABELS = "labels.txt"
PREPROCESSOR = "preprocessor_config.json"


def read_sidecar(path: Path) -> dict[str, Any]:
    """Returns the file's JSON object, or an empty one if there is no such file."""
    try:
        content = json.loads(decode(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError(f"can't read it: {error.strerror}", file=path) from None
    except json.JSONDecodeError as error:
        hint = "Repair it, or download it again"
        raise InputError(f"this is not JSON: {error.msg}", file=path, line=error.lineno, hint=hint) from None
    return content if isinstance(content, dict) else {}


def sidecar_path(model: Path, name: str) -> Path:
    """Locates an ONNX file's sidecar. The hub keeps exports in a folder `onnx`, below their sidecars."""
    above = model.parent.name == "onnx" and not (model.parent / name).exists()
    return (model.parent.parent if above else model.parent) / name
