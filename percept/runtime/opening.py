"""Opens a watch from a config or a source, with the executor that its cameras need."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import Any

from percept.common.errors import InputError, PerceptError
from percept.common.periods import parse_time
from percept.config import Config, config_for_source, is_config, load_config, parse_config
from percept.runtime.camera import open_camera
from percept.runtime.config_file import config_version
from percept.runtime.config_follower import Confirm
from percept.runtime.executor import Executor
from percept.runtime.fleet.jobs import find_collections
from percept.runtime.processors import ProcessorFactory
from percept.runtime.recordings import SeveralRecordingsError
from percept.runtime.thread_executor import ThreadExecutor, open_ready
from percept.runtime.watch import RunningWatch
from percept.sources import IterableSource
from percept.store.state import State
from percept.store.timezone import state_timezone
from percept.vision.processor import Detector

PathLike = str | os.PathLike[str]


def open_watch(
    config: PathLike | Mapping[str, Any] | None = None,
    *,
    source: PathLike | Iterable[tuple[float, Any]] | None = None,
    detector: Detector | None = None,
    fps: float | None = None,
    live: bool = False,
    start: datetime | str | None = None,
    state: PathLike | None = None,
    record: PathLike | None = None,
    with_media: bool = False,
    cluster: str | None = None,
    join: bool = True,
) -> RunningWatch:
    """Opens a watch. The arguments are those of `percept.watch`, and `start` may also be typed text."""
    state_folder = State.at(state)
    if with_media and not record:
        raise InputError("media can only be added to a trace", hint="Name one with --record")
    path, pairs = (os.fspath(source), None) if isinstance(source, str | os.PathLike) else (None, source)
    file = Path(config) if isinstance(config, str | os.PathLike) and is_config(config) else None

    def load() -> Config:
        loaded = load_config(file) if file else _load_config(config, source is not None, path)
        loaded = loaded.override(source=path if pairs is None else "-", fps=fps)
        return loaded if join else _without_joining(loaded)

    version = config_version(file) if file else None
    settings = load()
    tz = state_timezone(state_folder, settings.timezone)
    began = None if start is None else _epoch_of(start, tz)
    # A caller's detector can't leave this process, and a trace needs the files that a fleet would skip.
    in_process = cluster is None and (detector is not None or record is not None)
    collections = {} if in_process else find_collections(settings)
    if cluster is not None or collections:
        if detector is not None or pairs is not None:
            hint = "Add it as a plug-in, through the entry-point group percept.detectors or percept.sources"
            raise InputError("your own detector or frames can't be handed to other processes", hint=hint)
        from percept.runtime.fleet.coordinator import open_fleet

        executor: Executor = open_fleet(
            settings, began, cluster, collections, recorded=record is not None, tz=tz
        )
    else:
        try:
            executor = _thread_executor(settings, began, ProcessorFactory(detector), pairs, live, tz)
        except SeveralRecordingsError as error:
            limit = "one trace can't hold" if record else "your own detector can't be given"
            error.message = f"{limit} several recordings of one camera: {error.message}"
            raise
    trace = Path(record) if record else None
    return RunningWatch(settings, load, executor, state_folder, trace, with_media, version)


def open_what_can_be(file: Path, state: State, confirm: Confirm) -> tuple[RunningWatch, bool]:
    """Opens a watch of the file, and returns whether it has every camera.

    Live cameras do not wait for one that can't be opened, which a later reload adds.
    """
    version, load = config_version(file), partial(load_config, file)
    config = load()
    tz, failures = state_timezone(state, config.timezone), list[PerceptError]()
    executor: Executor
    if collections := find_collections(config):
        from percept.runtime.fleet.coordinator import open_fleet

        executor = open_fleet(config, None, None, collections, recorded=False, tz=tz)
    else:
        executor = _thread_executor(config, None, ProcessorFactory(), None, False, tz, failures)
    try:
        confirm()
    except PerceptError:
        executor.close()
        raise
    running = RunningWatch(config, load, executor, state, version=None if failures else version)
    if failures:
        running.refuse(failures[0])
    return running, not failures


def _thread_executor(
    config: Config,
    start: float | None,
    factory: ProcessorFactory,
    pairs: Iterable[Any] | None,
    live: bool,
    tz: tzinfo,
    failures: list[PerceptError] | None = None,
) -> Executor:
    """With `failures`, that takes the errors of cameras that can't be opened, if a live one can be."""
    with ExitStack() as opened:
        opened.callback(factory.close)
        cameras = []
        for name, camera in config.cameras.items():
            try:
                if pairs is None:
                    cameras.append(open_ready(config, name, factory, tz))
                else:
                    own = IterableSource(pairs, name=name, live=live, fps=camera.fps)
                    cameras.append(open_camera(config, name, factory, source=own))
                opened.callback(cameras[-1].source.close)
            except PerceptError as error:
                if failures is None:
                    raise
                failures.append(error)
        if failures and not any(camera.source.info.live for camera in cameras):
            raise failures[0]
        opened.pop_all()
    return ThreadExecutor(config, cameras, factory, start)


def _load_config(config: PathLike | Mapping[str, Any] | None, has_source: bool, path: str | None) -> Config:
    if isinstance(config, Mapping):
        return parse_config(config)
    if config is not None:
        return config_for_source(os.fspath(config))
    if not has_source:
        raise InputError("there is nothing to watch", hint="Give a config or a source")
    return config_for_source(path or "-")


def _without_joining(config: Config) -> Config:
    cameras = {name: camera.model_copy(update={"join": False}) for name, camera in config.cameras.items()}
    return config.model_copy(update={"cameras": cameras})


def _epoch_of(start: datetime | str, tz: tzinfo) -> float:
    if isinstance(start, str):
        return parse_time(start, time.time(), tz)
    return start.replace(tzinfo=start.tzinfo or tz).timestamp()
