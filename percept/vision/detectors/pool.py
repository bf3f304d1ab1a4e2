"""The detector pool: it loads each model once, and gives every live camera a fair share of the calls.

The same pool serves models in this process and models elsewhere in a cluster. A camera has at most one call
waiting and one running, and the call that has waited longest goes next.
"""

from __future__ import annotations

import logging
import math
import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol, Self

from percept.config.inference import InferenceConfig
from percept.sources.base import Image
from percept.vision.detectors.loader import open_model
from percept.vision.detectors.model import Found, Model

_log = logging.getLogger(__name__)


class RemoteModel(Model):
    """A model that runs in another process's pool.

    That pool caps the calls and runs them one at a time, so this one sends each call on without delay.
    """

    @abstractmethod
    def detect(self, image: Image, *, pixels: int | None = None, camera: str | None = None) -> Found:
        """With a `camera`, the call waits for that camera's turn in the other pool."""


class ModelLoader(Protocol):
    """Where a pool gets its models."""

    def load(self, spec: str, labels: Path | None) -> Model: ...
    def close(self) -> None: ...


class LocalLoader:
    """Loads models into this process."""

    def __init__(self, settings: InferenceConfig) -> None:
        self._settings = settings

    def load(self, spec: str, labels: Path | None) -> Model:
        settings = self._settings
        model = open_model(
            spec,
            labels=labels,
            threads=settings.threads,
            provider=settings.provider,
            precision=settings.precision,
        )
        _log.info("the detector %s runs on %s", model.name, model.provider)
        return model

    def close(self) -> None:
        """Does nothing, since a local model holds only memory."""


class PoolClock:
    """The time by which calls are capped. Tests replace it."""

    def now(self) -> float:
        return time.monotonic()

    def wait(self, condition: threading.Condition, seconds: float) -> None:
        """Returns after that long, or sooner if the condition, which the caller holds, is notified."""
        condition.wait(seconds)


@dataclass(frozen=True, slots=True)
class _DetectorCall:
    camera: str
    model: Model
    image: Image
    pixels: int | None
    future: Future[Found]

    def cancel(self) -> None:
        self.future.cancel()
        # Without this, concurrent.futures.wait would never learn of it.
        self.future.set_running_or_notify_cancel()


class DetectorPool:
    """Live cameras `submit` their calls. A recording calls `Model.detect` itself, outside the cap."""

    def __init__(
        self,
        settings: InferenceConfig | None = None,
        clock: PoolClock | None = None,
        loader: ModelLoader | None = None,
    ) -> None:
        self._settings, self._clock = settings or InferenceConfig(), clock or PoolClock()
        self._loader = loader or LocalLoader(self._settings)
        self._models: dict[tuple[str, Path | None], Model] = {}
        self._loading = threading.Lock()
        self._changed = threading.Condition()
        # A camera has one place in this queue, so taking the oldest goes round the cameras in turn.
        self._waiting: dict[str, _DetectorCall] = {}
        self._running: set[str] = set()
        self._next_call_at = -math.inf
        self._thread: threading.Thread | None = None
        self._closed = False

    def model(self, spec: str, labels: Path | None = None) -> Model:
        """Returns the model, which is loaded at the first call."""
        with self._loading:
            if (spec, labels) not in self._models:
                self._models[spec, labels] = self._loader.load(spec, labels)
            return self._models[spec, labels]

    def submit(self, camera: str, model: Model, image: Image, pixels: int | None = None) -> Future[Found]:
        """Queues a call, and never waits. It replaces and cancels any call that the camera has waiting."""
        call = _DetectorCall(camera, model, image, pixels, Future())
        with self._changed:
            if self._closed:
                unwanted: _DetectorCall | None = call
            else:
                unwanted, self._waiting[camera] = self._waiting.get(camera), call
                if self._thread is None:
                    self._thread = _start_thread(self._dispatch)
                self._changed.notify()
        if unwanted:
            unwanted.cancel()
        return call.future

    def close(self) -> None:
        """Cancels the waiting calls and all later ones. It waits for a local call that is running."""
        with self._changed:
            self._closed = True
            waiting, self._waiting = self._waiting, {}
            self._changed.notify()
        self._loader.close()
        for call in waiting.values():
            call.cancel()
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _dispatch(self) -> None:
        while call := self._take():
            if not isinstance(call.model, RemoteModel):
                self._run(call)
                continue
            try:
                _start_thread(partial(self._run, call))
            except RuntimeError as error:
                self._finish(call, error)

    def _take(self) -> _DetectorCall | None:
        """Waits for the next call that may start. Returns None once the pool is closed."""
        with self._changed:
            while not self._closed:
                call = next(
                    (call for call in self._waiting.values() if call.camera not in self._running), None
                )
                if call is None:
                    self._changed.wait()
                elif (early := self._next_call_at - self._clock.now()) > 0:
                    self._clock.wait(self._changed, early)
                elif self._waiting.pop(call.camera).future.set_running_or_notify_cancel():
                    self._running.add(call.camera)
                    if not isinstance(call.model, RemoteModel):
                        self._next_call_at = self._clock.now() + 1 / self._settings.max_calls
                    return call
            return None

    def _run(self, call: _DetectorCall) -> None:
        try:
            if isinstance(call.model, RemoteModel):
                found = call.model.detect(call.image, pixels=call.pixels, camera=call.camera)
            else:
                found = call.model.detect(call.image, pixels=call.pixels)
        except Exception as error:
            self._finish(call, error)
        else:
            self._finish(call, found)

    def _finish(self, call: _DetectorCall, result: Found | Exception) -> None:
        with self._changed:
            self._running.remove(call.camera)
            self._changed.notify()
        if isinstance(result, Exception):
            call.future.set_exception(result)
        else:
            call.future.set_result(result)


def _start_thread(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, name="percept-detector", daemon=True)
    thread.start()
    return thread
