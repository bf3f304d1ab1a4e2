"""Chooses each camera's eyes. Cameras with the same neural detector share one loaded model."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple

from percept.common.errors import suggest
from percept.config import Config
from percept.core.inputs import MOTION_LABEL
from percept.sources.base import Image, SourceInfo
from percept.vision.processor import CustomProcessor, Detector, FrameProcessor, MotionProcessor

if TYPE_CHECKING:
    from percept.vision.detectors import DetectorPool, Found, Model

log = logging.getLogger(__name__)

DEFAULT_MODEL = "detr"


def detector_of(config: Config, camera: str) -> str:
    """The camera's detector, with `auto` resolved."""
    chosen = config.cameras[camera].detector
    if chosen != "auto":
        return chosen
    labels = {label for goal in config.plan(camera).goals for _, label in goal.named_labels()}
    return DEFAULT_MODEL if labels - {MOTION_LABEL} else "motion"


def _check_given_labels(config: Config, camera: str, source: SourceInfo) -> None:
    if source.labels_fixed and source.labels:
        config.check_labels(camera, source.labels, "this source")
    for goal in config.plan(camera).goals:
        if source.labels and goal.labels and source.labels.isdisjoint(goal.labels):
            hint = suggest(goal.labels[0], sorted(source.labels)) or ""
            log.warning(
                "%s has no '%s', which '%s' asks for. %s", source.name, goal.labels[0], goal.name, hint
            )


class ProcessorChoice(NamedTuple):
    processor: FrameProcessor | None
    detector: str
    """Empty for detections that were made elsewhere."""
    provider: str | None = None
    """What a neural detector runs on. None for any other."""


class ProcessorFactory:
    def __init__(
        self, own: Detector | None = None, make_pool: Callable[[], DetectorPool] | None = None
    ) -> None:
        """`own` is a caller's detector, which takes the place of every configured one."""
        self._own, self._make_pool = own, make_pool
        self._pool: DetectorPool | None = None
        self._making = threading.Lock()

    def build(self, config: Config, camera: str, source: SourceInfo) -> ProcessorChoice:
        """Refuses a label that the eyes can't produce."""
        if not source.pixels:
            _check_given_labels(config, camera, source)
            return ProcessorChoice(None, "")
        from percept.vision.health.processor import HealthCheckedProcessor

        processor, name, provider = self._unguarded(config, camera, source)
        return ProcessorChoice(
            HealthCheckedProcessor(processor, config.plan(camera), live=source.live), name, provider
        )

    def _unguarded(
        self, config: Config, camera: str, source: SourceInfo
    ) -> tuple[FrameProcessor, str, str | None]:
        if self._own is not None:
            return CustomProcessor(self._own), "caller", None
        if detector_of(config, camera) == "motion":
            config.check_labels(camera, MotionProcessor.labels, "the motion detector")
            return MotionProcessor(config.plan(camera)), "motion", None
        from percept.vision.naming import NeuralProcessor

        model, budget = self.model(config, camera), config.cameras[camera].budget

        def ask(image: Image, pixels: int) -> Future[Found]:
            assert self._pool is not None
            if source.live:
                return self._pool.submit(camera, model, image, pixels)
            answer: Future[Found] = Future()
            answer.set_result(model.detect(image, pixels=pixels))
            return answer

        return NeuralProcessor(config.plan(camera), ask, budget), model.name, model.provider

    def model(self, config: Config, camera: str) -> Model:
        from percept.vision.detectors import DetectorPool, known_labels

        spec, labels = detector_of(config, camera), config.cameras[camera].labels
        if labels is None and (known := known_labels(spec)):
            config.check_labels(camera, known, f"the detector {spec}")
        with self._making:
            self._pool = self._pool or (
                self._make_pool() if self._make_pool else DetectorPool(config.inference)
            )
        model = self._pool.model(spec, labels)
        config.check_labels(camera, model.labels, f"the detector {model.name}")
        return model

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
