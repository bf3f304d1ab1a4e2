"""Opens containers for reading, in the same way with every supported version of PyAV."""

from __future__ import annotations

import warnings
from typing import Any, BinaryIO

import av
from av.container import InputContainer

_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
"""PyAV 18 raises on a tag that is not UTF-8 unless it gets this argument. Later ones need and take none."""

# Options are chosen before the format is known, so some go unused. PyAV 19 warns of that.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


def open_container(
    file: str | BinaryIO,
    *,
    options: dict[str, str],
    container_options: dict[str, str],
    format: str | None = None,
    timeout: tuple[float, float | None] | None = None,
) -> InputContainer:
    """Calls `av.open` for reading. Tags in any encoding are accepted."""
    container: InputContainer = av.open(
        file,
        "r",
        format=format,
        options=options,
        container_options=container_options,
        timeout=timeout,
        **_LENIENT_TAGS,
    )
    return container
