"""Connects appearance to a watch: which cameras use it, and the upkeep of what it stores."""

from __future__ import annotations

import dataclasses
import logging
import time
from collections.abc import Callable, Sequence

from percept.appearance.marked import MarkedByCamera
from percept.appearance.recogniser import Recogniser
from percept.appearance.series import sighting_numbers
from percept.appearance.sightings import writing
from percept.common.errors import PerceptError
from percept.config import Config
from percept.core.funnel import Bound
from percept.core.inputs import Assertion
from percept.memory.false_alarms import FalseAlarms
from percept.memory.memory import Memory
from percept.runtime.camera import OpenCamera
from percept.runtime.services import CameraServices
from percept.store.state import State
from percept.vision.embedding import dino

log = logging.getLogger(__name__)

PRUNE_EVERY = 60.0
RETRY_AFTER = 300.0


def with_appearance_model(camera: OpenCamera) -> OpenCamera:
    """Loads the model if the camera uses it. Unless the config insists on it, colour is the fallback."""
    try:
        if camera.recognises:
            dino.shared_model()
    except PerceptError as error:
        if camera.appearance:
            camera.source.close()
            raise
        log.warning("%s: appearance goes by colour until the next start: %s", camera.plan.name, error.message)
        return dataclasses.replace(camera, appearance=False)
    return camera


def recogniser_for(camera: OpenCamera, services: CameraServices) -> Recogniser:
    recognises = with_appearance_model(camera).recognises
    return Recogniser(services.appearances, recognises=recognises, live=camera.source.info.live)


class AppearanceUpkeep:
    """Applies the claims, the marks and the limits to `appearances.db`. Only one thread calls it."""

    def __init__(self, config: Callable[[], Config], reached: Callable[[str, Bound, int], None]) -> None:
        self.problem: str | None = None
        self._config, self._reached = config, reached
        self._false_alarms = FalseAlarms()
        self._marked: MarkedByCamera = {}
        self._claims: Sequence[Assertion] | None = None
        self._pruned_at = self._retry_at = float("-inf")

    def update(self, memory: Memory, claims: Sequence[Assertion]) -> MarkedByCamera:
        """Returns the marked things. After a failure they are those of the last call."""
        config, now = self._config(), time.monotonic()
        cameras = {name for name, camera in config.cameras.items() if camera.appearance is not False}
        if now < self._retry_at:
            return self._marked
        try:
            if claims != self._claims or now - self._pruned_at >= PRUNE_EVERY:
                self._prune(memory.state, claims, config.evidence.keep_for)
                self._claims, self._pruned_at = claims, now
            marked = self._false_alarms.update(memory, cameras)
            self._marked, self.problem = {name: marked[name] for name in cameras & marked.keys()}, None
        except PerceptError as error:
            if not self.problem:
                log.error("new false alarms can't be taken up: %s", error)
            self.problem, self._retry_at = (
                f"new false alarms can't be taken up: {error.message}",
                now + RETRY_AFTER,
            )
        return self._marked

    def _prune(self, state: State, claims: Sequence[Assertion], keep_for: float) -> None:
        if not state.appearances.exists():
            return
        standing = {claim.subject for claim in claims if claim.value is not None}
        with writing(state) as sightings:
            numbers = sighting_numbers(sightings, {claim.subject for claim in claims})
            sightings.keep([number for name, number in numbers.items() if name in standing])
            sightings.keep([number for name, number in numbers.items() if name not in standing], kept=False)
            evicted = sightings.prune(time.time() - keep_for)
        for camera, times in evicted.items():
            self._reached(camera, Bound.APPEARANCES, times)
