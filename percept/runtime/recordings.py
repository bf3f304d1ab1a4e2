"""Opens a camera whose source may be a folder of segments, and dates its recording."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

from percept.common.errors import InputError
from percept.common.times import UNIX_TIME, timezone_of
from percept.config import Config
from percept.config.locations import STDIN, is_live, is_url
from percept.runtime.camera import OpenCamera, open_camera
from percept.runtime.processors import ProcessorFactory
from percept.sources.base import Source
from percept.sources.dating import date_file
from percept.sources.joining import Recording, group_recordings
from percept.sources.recordings import recordings_in
from percept.sources.segments import JoinedSource

log = logging.getLogger(__name__)


class SeveralRecordingsError(InputError):
    """A folder holds several recordings where only one will do."""


def files_of(config: Config, camera: str) -> list[Path] | None:
    """Returns the files of a camera whose source is a folder of recordings or a pattern."""
    source = config.cameras[camera].source
    return None if source == STDIN or is_live(source) or is_url(source) else recordings_in(source)


def open_dated_camera(
    config: Config, name: str, factory: ProcessorFactory, *, packets: bool = False, tz: tzinfo | None = None
) -> OpenCamera:
    """Opens a camera in this process, so a folder must hold one recording. `tz` is the site's time zone."""
    tz = tz or timezone_of(config.timezone)
    if (paths := files_of(config, name)) is None:
        camera = open_camera(config, name, factory, packets=packets)
        _set_date(camera.source, tz)
        return camera
    recording = _only_recording(group_recordings(paths, tz, join=config.cameras[name].join), config, name)
    return open_recording(config, name, factory, recording, packets=packets, tz=tz)


def open_recording(
    config: Config,
    name: str,
    factory: ProcessorFactory,
    recording: Recording,
    *,
    packets: bool,
    tz: tzinfo | None,
    skip: int = 0,
) -> OpenCamera:
    """Opens one recording of a camera's folder, without its first `skip` files."""
    if recording.date is None:
        alone = config.with_source(name, recording.files[0].path)
        camera = open_camera(alone, name, factory, packets=packets)
        _set_date(camera.source, tz or timezone_of(config.timezone))
        return camera
    settings = config.cameras[name]
    source = JoinedSource(recording, skip=skip, fps=settings.fps, packets=packets, hardware=settings.hardware)
    return open_camera(config, name, factory, source=source)


def _only_recording(recordings: Sequence[Recording], config: Config, camera: str) -> Recording:
    readable = [each for each in recordings if not each.damage] or recordings[:1]
    if len(readable) > 1:
        raise SeveralRecordingsError(
            f"this holds {len(readable):,} separate recordings, and only one can be used here",
            file=config.cameras[camera].source,
            hint=f"Name one by its file or by a pattern. The first two are '{readable[0].name}'"
            f" and '{readable[1].name}'",
        )
    for each in recordings:
        if each is not readable[0]:
            log.warning("passed over %s", each.damage)
    return readable[0]


def _set_date(source: Source, tz: tzinfo) -> None:
    """Dates a source that is a file or a folder, unless its `t` is a date."""
    info = source.info
    if info.fingerprint and os.path.lexists(info.name) and not (info.span and info.span[0] >= UNIX_TIME):
        date = source.read_date(tz) or date_file(Path(info.name), info.span[1] if info.span else 0.0, tz)
        source.info = replace(info, started=date.started, date=date)
