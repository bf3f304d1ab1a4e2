"""What runs inside Ray's actors. Nothing here raises: Ray would store the error, with any secret in it."""

from __future__ import annotations

import asyncio
import logging
import os
import time
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import TYPE_CHECKING

from percept.common.errors import PerceptError

if TYPE_CHECKING:
    from percept.config.inference import InferenceConfig
    from percept.runtime.fleet.messages import WorkerCommands, WorkerUpdate
    from percept.sources.base import Image
    from percept.vision.detectors import Found
    from percept.vision.detectors.resizing import InputSizing

WORKERS, DETECTORS = "cameras", "detector"
"""How the actors' names start."""
_IDLE_SECONDS = 3600
_MOST_NOTES = 100


class CameraWorker:
    def __init__(self) -> None:
        from percept.runtime.fleet.worker import Worker

        self._worker = Worker()

    def exchange(self, orders: WorkerCommands) -> WorkerUpdate | str:
        """The parcel, or what went wrong."""
        try:
            return self._worker.exchange(orders)
        except Exception as error:
            return f"{type(error).__name__}: {error}"


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """What is known of a model without holding it."""

    name: str
    labels: frozenset[str]
    provider: str
    fingerprint: str
    intake: InputSizing | None
    notes: tuple[tuple[int, str], ...]
    """What loading it logged, with the levels."""


class Replica:
    """One `DetectorPool`. It ends after an hour with no call, since the next call would start another."""

    def __init__(self, settings: InferenceConfig) -> None:
        from percept.vision.detectors import DetectorPool

        self._pool, self._called = DetectorPool(settings), time.monotonic()
        self._notes = BufferingHandler(_MOST_NOTES)
        logger = logging.getLogger("percept")
        logger.handlers, logger.propagate = [self._notes], False
        logger.setLevel(logging.INFO)
        self._ending = asyncio.get_event_loop().create_task(self._end_when_idle())

    async def ping(self) -> None:
        """Answers however long the queue is."""

    async def load(self, spec: str, labels: Path | None) -> ModelInfo | PerceptError:
        self._called = time.monotonic()
        try:
            model = await asyncio.to_thread(self._pool.model, spec, labels)
        except Exception as error:
            return _typed(error)
        notes = tuple((record.levelno, record.getMessage()) for record in self._notes.buffer)
        self._notes.flush()
        return ModelInfo(model.name, model.labels, model.provider, model.fingerprint, model.intake, notes)

    async def look(
        self, camera: str, spec: str, labels: Path | None, image: Image, pixels: int | None, live: bool
    ) -> Found | PerceptError | None:
        """None if a later look of that camera took its place."""
        self._called = time.monotonic()
        try:
            model = await asyncio.to_thread(self._pool.model, spec, labels)
            if not live:
                return await asyncio.to_thread(self._pool.run, camera, model, image, pixels)
            answer = asyncio.wrap_future(self._pool.submit(camera, model, image, pixels))
            await asyncio.wait([answer])
            return None if answer.cancelled() else answer.result()
        except Exception as error:
            return _typed(error)

    async def _end_when_idle(self) -> None:
        while (left := self._called + _IDLE_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(left)
        os._exit(0)


def _typed(error: Exception) -> PerceptError:
    from percept.vision.detectors import DetectorError

    return error if isinstance(error, PerceptError) else DetectorError(f"the model failed: {error}")
