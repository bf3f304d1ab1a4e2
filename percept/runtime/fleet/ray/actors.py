"""Percept's two Ray actors, and how they are started, found and ended.

No actor method raises, since Ray would store the error with any secret in it. `ray.method` gives each
method's `remote` its signature, so mypy checks the callers.
"""

from __future__ import annotations

import asyncio
import logging
import os
import time
import uuid
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import ray
from ray.actor import ActorHandle
from ray.exceptions import RayError

from percept.common.errors import PerceptError
from percept.runtime.fleet.backend import WorkerHandle, WorkerLostError
from percept.runtime.fleet.ray.nodes import RayNode, pinned_to
from percept.runtime.fleet.ray.startup import in_background

if TYPE_CHECKING:
    from percept.config.inference import InferenceConfig
    from percept.runtime.fleet.messages import WorkerCommands, WorkerUpdate
    from percept.sources.base import Image
    from percept.vision.detectors import Found
    from percept.vision.detectors.resizing import InputSizing

_WORKER_PREFIX, _REPLICA_PREFIX = "cameras", "detector"
_KILL_TIMEOUT = 2.0
_IDLE_SECONDS = 3600
_MOST_LOG_LINES = 100
_GPU_SHARE = 0.1


class CameraWorker:
    """The actor that holds a `Worker`."""

    def __init__(self) -> None:
        from percept.runtime.fleet.worker import Worker

        self._worker = Worker()

    @ray.method()
    def exchange(self, commands: WorkerCommands) -> WorkerUpdate | str:
        """Returns the worker's update, or the text of its error."""
        try:
            return self._worker.exchange(commands)
        except Exception as error:
            return f"{type(error).__name__}: {error}"


class _ActorWorker:
    """The `WorkerHandle` of a `CameraWorker`, which may still be starting."""

    def __init__(self, node_id: str, actor: Future[Any]) -> None:
        self.node_id = node_id
        self._actor: Future[type[CameraWorker]] = actor

    def exchange(self, commands: WorkerCommands, timeout: float) -> WorkerUpdate:
        try:
            answer = ray.get(self._actor.result(timeout).exchange.remote(commands), timeout=timeout)
        except TimeoutError:
            raise WorkerLostError("it gave no answer in time") from None
        except (RayError, ValueError) as error:
            raise WorkerLostError(_why_lost(error)) from None
        if isinstance(answer, str):
            raise WorkerLostError(answer)
        return answer

    def kill(self) -> None:
        wait([in_background(lambda: kill(self._actor.result()))], _KILL_TIMEOUT)


def _why_lost(error: Exception) -> str:
    if getattr(error, "actor_init_failed", False):
        return f"it could not start: {str(error).strip().splitlines()[-1]}"
    return "its node died" if "node has died" in str(error) else "its process ended, or can't be reached"


def start_worker(node_id: str) -> WorkerHandle:
    name = f"{_WORKER_PREFIX}-{node_id}-{uuid.uuid4().hex[:12]}"
    actor = ray.remote(CameraWorker).options(
        name=name, lifetime="detached", max_restarts=0, **pinned_to(node_id)
    )
    return _ActorWorker(node_id, in_background(actor.remote))


def find_workers() -> list[WorkerHandle]:
    return [
        _ActorWorker(name.split("-")[1], in_background(partial(ray.get_actor, name)))
        for name in _actor_names(_WORKER_PREFIX)
    ]


@dataclass(frozen=True, slots=True)
class ModelKey:
    """Says which model a replica is to use."""

    spec: str
    labels: Path | None


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """The attributes of a `Model` that a replica has loaded."""

    name: str
    labels: frozenset[str]
    provider: str
    fingerprint: str
    intake: InputSizing | None
    logs: tuple[tuple[int, str], ...]
    """The level and the text of each line that loading it logged."""


@dataclass(frozen=True, slots=True)
class DetectRequest:
    model: ModelKey
    image: Image
    pixels: int | None
    camera: str | None
    """The live camera whose turn the call waits for. A recording has none, and does not wait."""


class Replica:
    """The actor that holds a `DetectorPool` of local models.

    It ends after an hour without a call, since the next call would start another.
    """

    def __init__(self, settings: InferenceConfig) -> None:
        from percept.vision.detectors import DetectorPool

        # A given number of replicas may put several on one node, so they can't each take half of its cores.
        self._pool = DetectorPool(settings, at_once=1 if settings.replicas else None)
        self._called_at = time.monotonic()
        self._logs = BufferingHandler(_MOST_LOG_LINES)
        logger = logging.getLogger("percept")
        logger.handlers, logger.propagate = [self._logs], False
        logger.setLevel(logging.INFO)
        self._idle_timer = asyncio.get_event_loop().create_task(self._exit_when_idle())

    @ray.method()
    async def ping(self) -> None:
        """Answers at once, however long the queue is."""

    @ray.method()
    async def load(self, key: ModelKey) -> ModelInfo | PerceptError:
        self._called_at = time.monotonic()
        try:
            model = await asyncio.to_thread(self._pool.model, key.spec, key.labels)
        except Exception as error:
            return _as_percept_error(error)
        logs = tuple((record.levelno, record.getMessage()) for record in self._logs.buffer)
        self._logs.flush()
        return ModelInfo(model.name, model.labels, model.provider, model.fingerprint, model.intake, logs)

    @ray.method()
    async def detect(self, request: DetectRequest) -> Found | PerceptError | None:
        """Returns None if a later call of the same camera has replaced this one."""
        self._called_at = time.monotonic()
        try:
            model = await asyncio.to_thread(self._pool.model, request.model.spec, request.model.labels)
            if request.camera is None:
                return await asyncio.to_thread(model.detect, request.image, pixels=request.pixels)
            answer = asyncio.wrap_future(
                self._pool.submit(request.camera, model, request.image, request.pixels)
            )
            await asyncio.wait([answer])
            return None if answer.cancelled() else answer.result()
        except Exception as error:
            return _as_percept_error(error)

    async def _exit_when_idle(self) -> None:
        while (left := self._called_at + _IDLE_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(left)
        os._exit(0)


def _as_percept_error(error: Exception) -> PerceptError:
    from percept.vision.detectors import DetectorError

    return error if isinstance(error, PerceptError) else DetectorError(f"the model failed: {error}")


def find_or_start_replica(name: str, node: RayNode, settings: InferenceConfig) -> type[Replica]:
    """Returns the actor's handle, typed as its class so that mypy knows the remote methods."""
    actor = ray.remote(Replica).options(
        name=f"{_REPLICA_PREFIX}-{name}",
        lifetime="detached",
        get_if_exists=True,
        max_restarts=0,
        num_gpus=_GPU_SHARE if node.gpu else 0,
        **pinned_to(node.id),
    )
    return cast(type[Replica], actor.remote(settings))


def kill(actor: type[CameraWorker] | type[Replica]) -> None:
    ray.kill(cast("ActorHandle[Any]", actor))


def kill_replicas() -> None:
    def kill_all() -> None:
        for name in _actor_names(_REPLICA_PREFIX):
            with suppress(ValueError):
                ray.kill(ray.get_actor(name))

    wait([in_background(kill_all)], _KILL_TIMEOUT)


def _actor_names(prefix: str) -> list[str]:
    return [name for name in ray.util.list_named_actors() if name.startswith(f"{prefix}-")]
