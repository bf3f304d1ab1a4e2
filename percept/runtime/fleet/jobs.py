"""From a config to its jobs: one for each live camera, and one for each recording."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from percept.common.ids import derive_id
from percept.config import Config
from percept.config.locations import STDIN, is_live, is_url
from percept.runtime.fleet.messages import CameraJob
from percept.runtime.processors import detector_of
from percept.sources.recordings import recordings_in


def is_stream(source: str) -> bool:
    return is_live(source) or is_url(source)


def has_collections(config: Config) -> bool:
    """Whether some camera's source is a folder or a glob of recordings."""
    sources = (camera.source for camera in config.cameras.values())
    return any(recordings_in(each) is not None for each in sources if each != STDIN and not is_stream(each))


def jobs_of(config: Config) -> dict[str, CameraJob]:
    jobs = []
    for name, camera in config.cameras.items():
        if camera.source == STDIN or Path(camera.source).is_fifo():
            hint = "Watch it without --cluster, and apart from folders of recordings"
            raise config.error(("cameras", name, "source"), "a pipe can't be handed to a worker", hint)
        terms = _terms(config, name)
        if is_stream(camera.source):
            jobs.append(
                CameraJob(derive_id("job", name), name, name, None, derive_id("", terms, camera.source))
            )
        elif (paths := recordings_in(camera.source)) is None:
            jobs.append(_recording(name, name, Path(camera.source), terms))
        else:
            top = os.path.commonpath([path.parent for path in paths])
            for path in paths:
                shown = os.fsencode(path.relative_to(top)).decode(errors="replace")
                jobs.append(_recording(name, f"{name}: {shown}", path, terms))
    return {job.key: job for job in jobs}


def _terms(config: Config, name: str) -> str:
    camera, asks = config.cameras[name], any(goal.question for goal in config.plan(name).goals)
    own = camera.model_dump(exclude={"source", "zones", "lines"})
    return derive_id("", repr(own), config.plan(name), detector_of(config, name), asks and repr(config.judge))


def _recording(camera: str, name: str, path: Path, terms: str) -> CameraJob:
    """Its key covers the file as it is now and the terms, so a finished one need not be opened."""
    stamp = None
    with suppress(OSError):
        found = path.stat()
        stamp = (found.st_size, found.st_mtime_ns) if path.is_file() else None
    key = derive_id("job" if stamp else "unstamped", camera, os.fsencode(path), stamp, terms)
    return CameraJob(key, camera, name, str(path), terms)
