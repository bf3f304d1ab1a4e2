"""Builds the frame processor for each camera from its config."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple

from percept.common.errors import suggest
from percept.config import Config
from percept.core.inputs import MOTION_LABEL
from percept.sources.base import Image, SourceInfo
from percept.vision.processor import CustomProcessor, Detector, FrameProcessor, MotionProcessor

if TYPE_CHECKING:
    from percept.vision.detectors import DetectorPool, Found, Model
    from percept.vision.naming.model import NamingModel

log = logging.getLogger(__name__)

DEFAULT_MODEL = "detr"


def detector_of(config: Config, camera: str) -> str:
    """Returns the camera's detector, with `auto` resolved."""
    chosen = config.cameras[camera].detector
    if chosen != "auto":
        return chosen
    labels = {label for _, label in config.named_labels(camera)}
    return DEFAULT_MODEL if labels - {MOTION_LABEL} else "motion"


def check_known_labels(config: Config, camera: str) -> None:
    """Checks the goals of a camera with pixels against its detector, as far as that needs no model."""
    if (spec := detector_of(config, camera)) == "motion":
        config.check_labels(camera, MotionProcessor.labels, "the motion detector", naming=True)
        return
    from percept.vision.detectors import known_labels

    if config.cameras[camera].labels is None and (known := known_labels(spec)):
        config.check_labels(camera, known, f"the detector {spec}", naming=True)


def _check_source_labels(config: Config, camera: str, source: SourceInfo) -> None:
    """Checks the goals' labels against a source of detections. It only warns if more labels may come."""
    if source.labels_fixed and source.labels:
        config.check_labels(camera, source.labels, "this source")
    for goal in config.plan(camera).goals:
        if source.labels and not any(map(goal.accepts_label, source.labels)):
            hint = suggest(goal.labels[0], sorted(source.labels)) or ""
            log.warning(
                "%s has no '%s', which '%s' asks for. %s", source.name, goal.labels[0], goal.name, hint
            )


class ProcessorChoice(NamedTuple):
    """A camera's processor, and the detector that it uses."""

    processor: FrameProcessor | None
    detector: str
    """Empty for detections that were made elsewhere."""
    provider: str | None = None
    """What a neural detector runs on. None for any other."""


class ProcessorFactory:
    """Builds processors. Cameras that need the same model share one loaded copy."""

    def __init__(
        self, custom: Detector | None = None, make_pool: Callable[[], DetectorPool] | None = None
    ) -> None:
        """`custom` is a caller's detector, which takes the place of every configured one."""
        self._custom, self._make_pool = custom, make_pool
        self._pool: DetectorPool | None = None
        self._naming: NamingModel | None = None
        self._pool_lock = threading.Lock()

    def renewed(self) -> ProcessorFactory:
        """Returns a factory like this one that has loaded nothing, for other `inference` settings."""
        return ProcessorFactory(self._custom, self._make_pool)

    def build(self, config: Config, camera: str, source: SourceInfo) -> ProcessorChoice:
        """Builds the camera's processor, or raises InputError for a goal's label that it can't detect."""
        if not source.pixels:
            _check_source_labels(config, camera, source)
            return ProcessorChoice(None, "")
        from percept.vision.health.processor import HealthCheckedProcessor

        processor, name, provider = self._detecting_processor(config, camera, source)
        return ProcessorChoice(
            HealthCheckedProcessor(processor, config.plan(camera), live=source.live), name, provider
        )

    def _detecting_processor(
        self, config: Config, camera: str, source: SourceInfo
    ) -> tuple[FrameProcessor, str, str | None]:
        if self._custom is not None:
            return CustomProcessor(self._custom), "caller", None
        if detector_of(config, camera) == "motion":
            check_known_labels(config, camera)
            motion = MotionProcessor(config.plan(camera))
            return self._with_naming(motion, motion.labels, config, camera, source), "motion", None
        from percept.vision.scheduling import NeuralProcessor

        model, budget = self.model(config, camera), config.cameras[camera].budget

        def detect(image: Image, pixels: int) -> Future[Found]:
            assert self._pool is not None
            if source.live:
                return self._pool.submit(camera, model, image, pixels)
            result: Future[Found] = Future()
            result.set_result(model.detect(image, pixels=pixels))
            return result

        neural = NeuralProcessor(config.plan(camera), detect, model.labels, budget)
        return self._with_naming(neural, model.labels, config, camera, source), model.name, model.provider

    def _with_naming(
        self,
        processor: FrameProcessor,
        labels: Collection[str],
        config: Config,
        camera: str,
        source: SourceInfo,
    ) -> FrameProcessor:
        """Every camera gets this, since a reload may add a label that its detector lacks."""
        from percept.vision.naming.processor import NamingProcessor

        plan, model = config.plan(camera), self.naming_model(config)
        opinion = config.cameras[camera].second_opinion
        return NamingProcessor(processor, plan, labels, model, live=source.live, second_opinion=opinion)

    def naming_model(self, config: Config) -> NamingModel:
        """Returns the model that names things, which loads nothing until a camera needs it."""
        from percept.vision.naming.model import NamingModel

        with self._pool_lock:
            self._naming = self._naming or NamingModel(config.inference.threads)
            return self._naming

    def model(self, config: Config, camera: str) -> Model:
        """Loads the camera's neural model, and checks the goals' labels against it."""
        from percept.vision.detectors import DetectorPool

        spec, labels = detector_of(config, camera), config.cameras[camera].labels
        check_known_labels(config, camera)
        with self._pool_lock:
            self._pool = self._pool or (
                self._make_pool() if self._make_pool else DetectorPool(config.inference)
            )
        model = self._pool.model(spec, labels)
        config.check_labels(camera, model.labels, f"the detector {model.name}", naming=True)
        return model

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
        if self._naming is not None:
            self._naming.close()
