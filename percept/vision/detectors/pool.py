"""The detector pool: it loads each model once, and gives every live camera a fair share of detector time.

The same pool serves models in this process and models elsewhere in a cluster. A camera has at most one call
waiting and one running. Calls are timed, and the camera that would have used the least time goes next.
"""

from __future__ import annotations

import logging
import math
import threading
import time
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol, Self

from percept.common.cores import usable_cores
from percept.config.inference import InferenceConfig
from percept.sources.base import Image
from percept.vision.detectors.loader import open_model
from percept.vision.detectors.model import Found, Model

_log = logging.getLogger(__name__)

CPU_SHARE = 0.5
"""The share of the cores that live cameras' calls may take. The rest is for decoding and the frame loops."""
LONGEST_CHARGE = 5.0
"""The most seconds that a call counts as, so that one stall does not cause a long wait after it."""


def calls_at_once(settings: InferenceConfig, cores: float) -> float:
    """Returns how many calls may run at once, on average. At 0.5, one runs for half of the time."""
    calls = CPU_SHARE * cores / min(settings.threads, cores)
    return calls if settings.max_calls is None else math.ceil(calls)


class RemoteModel(Model):
    """A model that runs in another process's pool.

    That pool limits the calls and decides their order, so this one sends each call on without delay.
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
    """The time by which calls are measured and limited. Tests replace it."""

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


@dataclass(slots=True)
class _CameraUsage:
    """The detector time that a camera has been charged, in seconds."""

    total: float = 0.0
    last_call: float = 0.0


class DetectorPool:
    """Live cameras `submit` their calls. A recording calls `Model.detect` itself, outside the limits."""

    def __init__(
        self,
        settings: InferenceConfig | None = None,
        clock: PoolClock | None = None,
        loader: ModelLoader | None = None,
        *,
        at_once: float | None = None,
    ) -> None:
        """`at_once` takes the place of `calls_at_once` for this machine's cores."""
        self._settings, self._clock = settings or InferenceConfig(), clock or PoolClock()
        self._loader = loader or LocalLoader(self._settings)
        self._models: dict[tuple[str, Path | None], Model] = {}
        self._loading = threading.Lock()
        self._changed = threading.Condition()
        self._waiting: dict[str, _DetectorCall] = {}
        self._running: set[str] = set()
        self._usage: defaultdict[str, _CameraUsage] = defaultdict(_CameraUsage)
        self._least_total = 0.0
        """The total from which a camera starts when it asks again, so that it saves up no idle time."""
        self._next_call_at = -math.inf
        at_once = at_once or calls_at_once(self._settings, usable_cores())
        self._most_threads = math.ceil(at_once)
        self._pause = self._most_threads / at_once - 1
        """How long a thread pauses after a call, as a share of that call's time."""
        self._threads: list[threading.Thread] = []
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
                usage = self._usage[camera]
                if unwanted is None:
                    usage.total = max(usage.total, self._least_total)
                # One more than the cameras, since a thread may be pausing.
                if len(self._threads) < min(self._most_threads, len(self._usage) + 1):
                    self._threads.append(_start_thread(self._dispatch))
                self._changed.notify_all()
        if unwanted:
            unwanted.cancel()
        return call.future

    def close(self) -> None:
        """Cancels the waiting calls and all later ones. It waits for the local calls that are running."""
        with self._changed:
            self._closed = True
            waiting, self._waiting = self._waiting, {}
            self._changed.notify_all()
        self._loader.close()
        for call in waiting.values():
            call.cancel()
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _dispatch(self) -> None:
        paused_until = -math.inf
        while call := self._take(paused_until):
            if not isinstance(call.model, RemoteModel):
                seconds = self._run(call)
                paused_until = self._clock.now() + self._pause * seconds
                continue
            try:
                _start_thread(partial(self._run, call))
            except RuntimeError as error:
                self._finish(call, error, 0.0)

    def _take(self, not_before: float) -> _DetectorCall | None:
        """Waits for the next call that may start. Returns None once the pool is closed."""
        with self._changed:
            while not self._closed:
                ready = (call for call in self._waiting.values() if call.camera not in self._running)
                # Of equals, this takes the one that has waited longest.
                call = min(ready, key=self._total_after, default=None)
                if call is None:
                    self._changed.wait()
                elif (early := max(self._next_call_at, not_before) - self._clock.now()) > 0:
                    self._clock.wait(self._changed, early)
                elif self._waiting.pop(call.camera).future.set_running_or_notify_cancel():
                    self._running.add(call.camera)
                    self._least_total = max(self._least_total, self._usage[call.camera].total)
                    if self._settings.max_calls and not isinstance(call.model, RemoteModel):
                        self._next_call_at = self._clock.now() + 1 / self._settings.max_calls
                    return call
            return None

    def _total_after(self, call: _DetectorCall) -> float:
        """Returns the camera's total once this call is done, if it takes as long as the last one."""
        usage = self._usage[call.camera]
        return usage.total + usage.last_call

    def _run(self, call: _DetectorCall) -> float:
        """Makes the call, and returns the seconds that it is charged."""
        began = self._clock.now()
        result: Found | Exception
        try:
            if isinstance(call.model, RemoteModel):
                result = call.model.detect(call.image, pixels=call.pixels, camera=call.camera)
            else:
                result = call.model.detect(call.image, pixels=call.pixels)
        except Exception as error:
            result = error
        seconds = min(self._clock.now() - began, LONGEST_CHARGE)
        self._finish(call, result, seconds)
        return seconds

    def _finish(self, call: _DetectorCall, result: Found | Exception, seconds: float) -> None:
        with self._changed:
            self._running.remove(call.camera)
            usage = self._usage[call.camera]
            usage.total, usage.last_call = usage.total + seconds, seconds
            self._changed.notify_all()
        if isinstance(result, Exception):
            call.future.set_exception(result)
        else:
            call.future.set_result(result)


def _start_thread(target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name="percept-detector", daemon=True)
    thread.start()
    return thread
