"""Splits a config into jobs: one for each live camera, and one for each recording."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from percept.common.ids import derive_id
from percept.common.times import timezone_of
from percept.config import Config
from percept.config.locations import STDIN, is_live, is_url
from percept.runtime.processors import detector_of
from percept.runtime.recordings import files_of
from percept.sources.joining import Recording, group_recordings

NO_NODE = "no node that can reach it is alive"
LEAD_IN = 300.0
"""Seconds of watched footage that are read again before new files, on top of the longest timer of a goal."""

Collections = Mapping[str, Sequence[Path]]
"""The files of each camera whose source is a folder or a glob."""


class CameraJob(Struct, frozen=True):
    """One live camera, or one recording of a camera."""

    key: str
    camera: str
    name: str
    """The camera's name, followed by the recording's where its source is a folder or a glob."""
    path: str | None = None
    """The recording, or its first file. It is None for a live camera, whose address stays in the config."""
    config_hash: str = ""
    """Covers every setting that affects the job. The job is restarted when it changes."""
    unreachable: bool = False
    """No living node can reach the camera, so the job only records blind time and raises `camera_lost`."""
    recording: Recording | None = None
    """Set where the camera's source is a folder or a glob."""
    file_keys: tuple[str, ...] = ()
    """For each of the recording's files, the key that it would have as a job of its own."""
    skip: int = 0
    """How many of those files are left out at the start, since an earlier watch finished them."""

    def without_files(self) -> CameraJob:
        """Returns the job as a worker names it in each report. Its files may be thousands."""
        return replace(self, recording=None, file_keys=())

    @property
    def live(self) -> bool:
        return self.path is None


def find_collections(config: Config) -> Collections:
    return {name: paths for name in config.cameras if (paths := files_of(config, name)) is not None}


def jobs_of(config: Config, collections: Collections, tz: tzinfo | None = None) -> dict[str, CameraJob]:
    """Returns the jobs by their keys. `tz` is the site's time zone."""
    jobs, tz = [], tz or timezone_of(config.timezone)
    for name, camera in config.cameras.items():
        if camera.source == STDIN or Path(camera.source).is_fifo():
            hint = "Watch it without --cluster, and apart from folders of recordings"
            raise config.error(("cameras", name, "source"), "a pipe can't be handed to a worker", hint)
        config_hash = _config_hash(config, name)
        if _is_stream(camera.source):
            with_source = derive_id("", config_hash, camera.source, repr((config.evidence, config.inference)))
            jobs.append(CameraJob(derive_id("job", name), name, name, None, with_source))
        elif name in collections:
            # Taken first, so that a file that grows while the headers are read is not marked as finished.
            keys = {str(path): _file_key(name, path, config_hash) for path in collections[name]}
            for recording in group_recordings(collections[name], tz, join=camera.join):
                jobs.append(_recording_job(name, recording, keys, config_hash))
        else:
            key = _file_key(name, Path(camera.source), config_hash)
            jobs.append(CameraJob(key, name, name, camera.source, config_hash, file_keys=(key,)))
    return {job.key: job for job in jobs}


def remaining(job: CameraJob, config: Config, is_finished: Callable[[str], bool]) -> CameraJob | None:
    """Returns the job without the files that need not be read again, or None if all are finished.

    Some footage before the first new file is read again, so that whoever is in view by then is not new.
    """
    first_new = next((place for place, key in enumerate(job.file_keys) if not is_finished(key)), None)
    if first_new is None or job.recording is None:
        return None if first_new is None else job
    timers = (max(goal.hold or 0.0, goal.gap) + goal.cooldown for goal in config.plan(job.camera).goals)
    since = job.recording.files[first_new].begins - LEAD_IN - max(timers, default=0.0)
    return replace(
        job, skip=max(bisect_right(job.recording.files, since, key=lambda file: file.begins) - 1, 0)
    )


def _is_stream(source: str) -> bool:
    return is_live(source) or is_url(source)


def _config_hash(config: Config, camera: str) -> str:
    plan = config.plan(camera)
    settings = config.cameras[camera].model_dump(exclude={"source", "zones", "lines"})
    uses_judge = any(goal.question for goal in plan.goals)
    return derive_id("", repr(settings), plan, detector_of(config, camera), uses_judge and repr(config.judge))


def _recording_job(camera: str, recording: Recording, keys: Mapping[str, str], config_hash: str) -> CameraJob:
    own = tuple(keys[file.path] for file in recording.files)
    key = own[0] if len(own) == 1 else derive_id("joined", own)
    name, path = f"{camera}: {recording.name}", recording.files[0].path
    return CameraJob(key, camera, name, path, config_hash, recording=recording, file_keys=own)


def _file_key(camera: str, path: Path, config_hash: str) -> str:
    """The key covers the file's size, its time and the settings, so a finished file need not be opened."""
    stamp = None
    with suppress(OSError):
        stat = path.stat()
        stamp = (stat.st_size, stat.st_mtime_ns) if path.is_file() else None
    return derive_id("job" if stamp else "unstamped", camera, os.fsencode(path), stamp, config_hash)
