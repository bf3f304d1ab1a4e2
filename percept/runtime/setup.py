"""From a camera's config to its open source and its eyes. Everything that can be wrong is found here."""

from __future__ import annotations

from dataclasses import dataclass

from percept.config import Config
from percept.errors import InputError
from percept.eyes import CallerEyes, Detector, Eyes, MotionEyes
from percept.plan import CameraPlan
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
    *,
    packets: bool = False,
    source: Source | None = None,
    detector: Detector | None = None,
) -> Camera:
    settings = config.cameras[name]
    source = source or _open_source(config, name, packets)
    try:
        eyes = _eyes(config, name, source, detector)
    except BaseException:
        source.close()
        raise
    kind = type(eyes).__name__
    return Camera(config.plan(name), source, eyes, (settings.fps, kind, settings.ignore))


def _open_source(config: Config, name: str, packets: bool) -> Source:
    settings = config.cameras[name]
    return open_source(settings.source, fps=settings.fps, packets=packets)


def _eyes(config: Config, name: str, source: Source, detector: Detector | None) -> Eyes | None:
    if not source.info.pixels:
        return None
    if detector is not None:
        return CallerEyes(detector)
    if config.cameras[name].detector not in ("auto", "motion"):
        raise InputError("only the motion detector is available")
    config.check_labels(name, MotionEyes.labels, "the motion detector")
    return MotionEyes(config.plan(name))
