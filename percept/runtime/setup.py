"""From a camera's config to its open source and its eyes. Everything that can be wrong is found here."""

from __future__ import annotations

from dataclasses import dataclass

from percept.config import Config
from percept.config.camera import Decode
from percept.eyes import Eyes
from percept.plan import CameraPlan
from percept.runtime.optician import Optician
from percept.sources import open_source
from percept.sources.base import Source


@dataclass(frozen=True)
class Camera:
    plan: CameraPlan
    source: Source
    eyes: Eyes | None
    settings: tuple[object, ...]
    """Whatever else than the plan changes what is seen."""


def open_camera(
    config: Config,
    name: str,
    optician: Optician,
    *,
    packets: bool = False,
    source: Source | None = None,
) -> Camera:
    settings = config.cameras[name]
    source = source or _open_source(config, name, packets)
    try:
        eyes, kind = optician.fit(config, name, source.info)
    except BaseException:
        source.close()
        raise
    return Camera(config.plan(name), source, eyes, (settings.fps, kind, settings.ignore))


def _open_source(config: Config, name: str, packets: bool) -> Source:
    settings = config.cameras[name]
    lazy, ignore = settings.decode is Decode.AUTO, config.plan(name).ignore
    return open_source(
        settings.source,
        fps=settings.fps,
        packets=packets,
        lazy=lazy,
        ignore=ignore,
        transport=settings.transport,
        main_stream=settings.main_stream,
        hardware=settings.hardware,
    )
