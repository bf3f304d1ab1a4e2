"""Opens a camera from its config: its source and its processor. A faulty set-up is found here."""

from __future__ import annotations

from dataclasses import dataclass

from percept.config import Config
from percept.config.judge import JudgeConfig
from percept.config.locations import STDIN
from percept.core.inputs import CameraFault
from percept.core.plan import CameraPlan
from percept.runtime.processors import ProcessorFactory
from percept.sources import open_source
from percept.sources.base import Source
from percept.vision.embedding import dino
from percept.vision.processor import FrameProcessor

_RELEASED_BUDGET = 1.0
"""The default `budget` of release 0.1.0, whose passes over recordings are stored under it."""


@dataclass(frozen=True)
class OpenCamera:
    """A camera that is ready to be watched."""

    plan: CameraPlan
    source: Source
    processor: FrameProcessor | None
    """None for a source without pixels."""
    detector: str
    """The detector's name, as it is shown to people."""
    neural: bool
    fps: float | None
    settings: tuple[object, ...]
    """Everything apart from the plan and `fps` that changes what is detected."""
    released_settings: tuple[object, ...]
    """What `settings` were for the same config in release 0.1.0."""
    resumable: bool
    """Whether a later watch continues from where this one stops."""
    reopenable: bool
    """Whether its source can be opened again. Stdin and a caller's own frames can't."""
    judge: JudgeConfig | None = None
    """None where no goal asks."""
    appearance: bool | None = None
    """The config's key, where None is `auto`."""

    @property
    def recognises(self) -> bool:
        """Whether the appearance model is used. A caller's own detector may bring its own embeddings."""
        is_own = self.detector == "caller" and not self.appearance
        return (
            self.source.info.pixels
            and not is_own
            and uses_appearance(self.appearance, self.plan, self.neural)
        )

    @property
    def goals(self) -> tuple[str, ...]:
        """The names of all that can fire on it, camera health included."""
        info = self.source.info
        possible = {
            CameraFault.LOST: info.live and self.reopenable,
            CameraFault.FROZEN: info.live and info.pixels,
            CameraFault.COVERED: info.pixels,
            CameraFault.MOVED: info.pixels,
        }
        faults = (fault.value for fault in CameraFault if possible[fault])
        return *(goal.name for goal in self.plan.goals), *faults


def uses_appearance(setting: bool | None, plan: CameraPlan, neural: bool) -> bool:
    """By default, the model is used where it is installed and has something to tell apart."""
    if setting is not None:
        return setting
    return (neural or any(goal.unless for goal in plan.goals)) and dino.is_installed()


def open_camera(
    config: Config,
    name: str,
    processor_factory: ProcessorFactory,
    *,
    packets: bool = False,
    source: Source | None = None,
) -> OpenCamera:
    """Opens the camera. `packets` keeps the coded video for clips, and `source` replaces the config's."""
    settings = config.cameras[name]
    own = source is not None
    source = source or _open_source(config, name, packets)
    try:
        judge = config.judge_for(name, pixels=source.info.pixels)
        processor, detector, provider = processor_factory.build(config, name, source.info)
    except BaseException:
        source.close()
        raise
    piped = not own and settings.source == STDIN
    neural = provider is not None

    # Without these keys, a pass keeps the identity that it had before they existed.
    naming = [each for each in (config.custom_labels, settings.second_opinion) if each]

    def settings_with(budget: object) -> tuple[object, ...]:
        return settings.ignore, detector, budget if neural else None, *settings.objects, *naming

    return OpenCamera(
        plan=config.plan(name),
        source=source,
        processor=processor,
        detector=f"{detector} on {provider}" if neural else detector,
        neural=neural,
        fps=settings.fps,
        # As a number, this budget would make its pass count as one without a budget too.
        settings=settings_with(
            str(settings.budget) if settings.budget == _RELEASED_BUDGET else settings.budget
        ),
        released_settings=settings_with(settings.budget or _RELEASED_BUDGET),
        resumable=source.info.live or piped,
        reopenable=not (own or piped),
        judge=judge,
        appearance=settings.appearance,
    )


def _open_source(config: Config, name: str, packets: bool) -> Source:
    settings = config.cameras[name]
    return open_source(
        settings.source,
        fps=settings.fps,
        packets=packets,
        transport=settings.transport,
        main_stream=settings.main_stream,
        hardware=settings.hardware,
        verify_tls=bool(settings.verify_tls),
        ca_file=settings.ca_file,
    )
