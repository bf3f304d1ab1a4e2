"""One loaded copy of each model, and a fair share of its calls for each camera."""

from __future__ import annotations

import logging
import math
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from percept.config.inference import InferenceConfig
from percept.sources.base import Image
from percept.vision.detectors.loader import open_model
from percept.vision.detectors.model import Found, Model

_log = logging.getLogger(__name__)


class PoolClock:
    def now(self) -> float:
        return time.monotonic()

    def wait(self, condition: threading.Condition, seconds: float) -> None:
        """Returns after that long, or sooner if the condition, which the caller holds, is notified."""
        condition.wait(seconds)


@dataclass(frozen=True, slots=True)
class DetectorCall:
    model: Model
    image: Image
    pixels: int | None
    future: Future[Found]

    def cancel(self) -> None:
        self.future.cancel()
        # Without this, concurrent.futures.wait would never learn of it.
        self.future.set_running_or_notify_cancel()


class DetectorPool:
    def __init__(self, settings: InferenceConfig | None = None, clock: PoolClock | None = None) -> None:
        self._settings, self._clock = settings or InferenceConfig(), clock or PoolClock()
        self._models: dict[tuple[str, Path | None], Model] = {}
        self._loading = threading.Lock()
        self._changed = threading.Condition()
        # A camera has one place in this queue, so taking the oldest goes round the cameras in turn.
        self._waiting: dict[str, DetectorCall] = {}
        self._next_call = -math.inf
        self._worker: threading.Thread | None = None
        self._closed = False

    def model(self, spec: str, labels: Path | None = None) -> Model:
        with self._loading:
            if (spec, labels) not in self._models:
                settings = self._settings
                model = self._models[spec, labels] = open_model(
                    spec,
                    labels=labels,
                    threads=settings.threads,
                    provider=settings.provider,
                    precision=settings.precision,
                )
                _log.info("the detector %s runs on %s", model.name, model.provider)
            return self._models[spec, labels]

    def submit(self, camera: str, model: Model, image: Image, pixels: int | None = None) -> Future[Found]:
        """Queues a look. One that the camera still has waiting is cancelled, and this takes its place."""
        request = DetectorCall(model, image, pixels, Future())
        with self._changed:
            if self._closed:
                stale: DetectorCall | None = request
            else:
                stale, self._waiting[camera] = self._waiting.get(camera), request
                if self._worker is None:
                    self._worker = threading.Thread(target=self._work, name="percept-detector", daemon=True)
                    self._worker.start()
                self._changed.notify()
        if stale:
            stale.cancel()
        return request.future

    def run(self, camera: str, model: Model, image: Image, pixels: int | None = None) -> Found:
        """Looks at once, on the caller's thread, outside the cap. For recordings."""
        return model.detect(image, pixels=pixels)

    def close(self) -> None:
        """Cancels the looks that wait and all later ones, and lets the one that runs finish."""
        with self._changed:
            self._closed = True
            waiting, self._waiting = self._waiting, {}
            self._changed.notify()
        for request in waiting.values():
            request.cancel()
        if self._worker and self._worker is not threading.current_thread():
            self._worker.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _work(self) -> None:
        while request := self._take():
            try:
                found = request.model.detect(request.image, pixels=request.pixels)
            except Exception as error:
                request.future.set_exception(error)
            else:
                request.future.set_result(found)

    def _take(self) -> DetectorCall | None:
        with self._changed:
            while not self._closed:
                if not self._waiting:
                    self._changed.wait()
                elif (early := self._next_call - self._clock.now()) > 0:
                    self._clock.wait(self._changed, early)
                else:
                    request = self._waiting.pop(next(iter(self._waiting)))
                    if request.future.set_running_or_notify_cancel():
                        self._next_call = self._clock.now() + 1 / self._settings.max_calls
                        return request
            return None
