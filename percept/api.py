"""The Python API: what `percept watch` does, as a function."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

from percept.config import Config, config_for_source, is_config, load_config, parse_config
from percept.errors import InputError
from percept.eyes import Detector
from percept.runtime.optician import Optician
from percept.runtime.setup import open_camera
from percept.runtime.watch import Watch
from percept.sources import IterableSource
from percept.store.state import State

PathLike = str | os.PathLike[str]


def watch(
    config: PathLike | Mapping[str, Any] | None = None,
    *,
    source: PathLike | Iterable[tuple[float, Any]] | None = None,
    detector: Detector | None = None,
    fps: float | None = None,
    live: bool = False,
    start: datetime | None = None,
    state: PathLike | None = None,
    record: PathLike | None = None,
    with_media: bool = False,
) -> Watch:
    """Open a watch. Iterate over it to run it, and to get each new incident.

    config: a config file, its content as a mapping, or a bare source, which gets one `appears` goal.
    source: replaces a one-camera config's source. A path, or your own `(t, image)` or
        `(t, [Detection, ...])` pairs, with `t` in seconds and images in BGR.
    detector: your own, called with each frame's image in place of the configured one.
    fps: the most frames taken a second.
    live: your pairs do not wait, so shed the oldest when the watch falls behind.
    start: when the recording began.
    state: the folder that holds everything stored; by default as for the command line.
    record: a file to write the trace to. It holds no pixels, unless `with_media`.
    """
    place = State.at(state)
    if with_media and not record:
        raise InputError("media can only be added to a trace", hint="Name one with --record")
    path, pairs = (os.fspath(source), None) if isinstance(source, str | os.PathLike) else (None, source)

    def load() -> Config:
        return _settings(config, source is not None, path).override(
            source=path if pairs is None else "-", fps=fps
        )

    settings = load()
    with ExitStack() as opened:
        optician, cameras = Optician(detector), []
        for name, camera in settings.cameras.items():
            own = None if pairs is None else IterableSource(pairs, name=name, live=live, fps=camera.fps)
            cameras.append(open_camera(settings, name, optician, packets=settings.evidence.clips, source=own))
            opened.callback(cameras[-1].source.close)
        opened.pop_all()
    began = start.timestamp() if start else None
    return Watch(
        settings, load, cameras, optician, place, began, Path(record) if record else None, with_media
    )


def _settings(config: PathLike | Mapping[str, Any] | None, has_source: bool, path: str | None) -> Config:
    if isinstance(config, Mapping):
        return parse_config(config)
    if config is not None:
        name = os.fspath(config)
        return load_config(name) if is_config(name) else config_for_source(name)
    if not has_source:
        raise InputError("there is nothing to watch", hint="Give a config or a source")
    return config_for_source(path or "-")
