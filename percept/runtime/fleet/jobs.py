"""Splits a config into jobs: one for each live camera, and one for each recording."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from percept.common.ids import derive_id
from percept.config import Config
from percept.config.locations import STDIN, is_live, is_url
from percept.runtime.processors import detector_of
from percept.sources.recordings import recordings_in

NO_NODE = "no node that can reach it is alive"

Collections = Mapping[str, Sequence[Path]]
"""The recordings of each camera whose source is a folder or a glob."""


class CameraJob(Struct, frozen=True):
    """One live camera, or one recording of a camera."""

    key: str
    camera: str
    name: str
    """The camera's name, followed by the file's where the camera has several recordings."""
    path: str | None = None
    """The recording. It is None for a live camera, whose address stays in the config."""
    config_hash: str = ""
    """Covers every setting that affects the job. The job is restarted when it changes."""
    unreachable: bool = False
    """No living node can reach the camera, so the job only records blind time and raises `camera_lost`."""

    @property
    def live(self) -> bool:
        return self.path is None


def find_collections(config: Config) -> Collections:
    return {
        name: paths
        for name, camera in config.cameras.items()
        if camera.source != STDIN
        and not _is_stream(camera.source)
        and (paths := recordings_in(camera.source)) is not None
    }


def jobs_of(config: Config, collections: Collections) -> dict[str, CameraJob]:
    """Returns the jobs by their keys."""
    jobs = []
    for name, camera in config.cameras.items():
        if camera.source == STDIN or Path(camera.source).is_fifo():
            hint = "Watch it without --cluster, and apart from folders of recordings"
            raise config.error(("cameras", name, "source"), "a pipe can't be handed to a worker", hint)
        config_hash = _config_hash(config, name)
        if _is_stream(camera.source):
            with_source = derive_id("", config_hash, camera.source)
            jobs.append(CameraJob(derive_id("job", name), name, name, None, with_source))
        elif name in collections:
            top = os.path.commonpath([path.parent for path in collections[name]])
            for path in collections[name]:
                shown = os.fsencode(path.relative_to(top)).decode(errors="replace")
                jobs.append(_recording_job(name, f"{name}: {shown}", path, config_hash))
        else:
            jobs.append(_recording_job(name, name, Path(camera.source), config_hash))
    return {job.key: job for job in jobs}


def _is_stream(source: str) -> bool:
    return is_live(source) or is_url(source)


def _config_hash(config: Config, camera: str) -> str:
    plan = config.plan(camera)
    settings = config.cameras[camera].model_dump(exclude={"source", "zones", "lines"})
    uses_judge = any(goal.question for goal in plan.goals)
    return derive_id("", repr(settings), plan, detector_of(config, camera), uses_judge and repr(config.judge))


def _recording_job(camera: str, name: str, path: Path, config_hash: str) -> CameraJob:
    """The key covers the file's size, its time and the settings, so a finished file need not be opened."""
    stamp = None
    with suppress(OSError):
        stat = path.stat()
        stamp = (stat.st_size, stat.st_mtime_ns) if path.is_file() else None
    key = derive_id("job" if stamp else "unstamped", camera, os.fsencode(path), stamp, config_hash)
    return CameraJob(key, camera, name, str(path), config_hash)
