"""Workers on a Ray cluster. Ray is imported late, since it reads its settings on import."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from percept.common.errors import InputError, suggest
from percept.common.extras import require
from percept.common.threads import thread_limits
from percept.runtime.fleet.backend import ClusterNode, WorkerHandle, WorkerLostError
from percept.runtime.fleet.ray.actors import DETECTORS, WORKERS, CameraWorker
from percept.runtime.fleet.ray.private import PrivateCluster
from percept.runtime.fleet.ray.startup import aside, join, locate, set_environment

if TYPE_CHECKING:
    from percept.config import Config
    from percept.config.inference import InferenceConfig
    from percept.runtime.fleet.messages import WorkerCommands, WorkerUpdate
    from percept.runtime.processors import Pool

_BRIEF_SECONDS = 2.0


class _RayHand:
    def __init__(self, node: str, actor: Future[Any]) -> None:
        self.node, self._actor = node, actor

    def exchange(self, orders: WorkerCommands, timeout: float) -> WorkerUpdate:
        import ray
        from ray.exceptions import RayError

        try:
            answer: WorkerUpdate | str = ray.get(
                self._actor.result(timeout).exchange.remote(orders), timeout=timeout
            )
        except TimeoutError:
            raise WorkerLostError("it gave no answer in time") from None
        except (RayError, ValueError) as error:
            raise WorkerLostError(_cause(error)) from None
        if isinstance(answer, str):
            raise WorkerLostError(answer)
        return answer

    def dismiss(self) -> None:
        import ray

        wait([aside(lambda: ray.kill(self._actor.result()))], _BRIEF_SECONDS)


def _cause(error: Exception) -> str:
    if getattr(error, "actor_init_failed", False):
        return f"it could not start: {str(error).strip().splitlines()[-1]}"
    return "its node died" if "node has died" in str(error) else "its process ended, or can't be reached"


class RayBackend:
    def __init__(self, address: str, site: str, config: Config) -> None:
        """`address` is `local`, `auto` or the head's HOST:PORT. `site` keeps one state's actors apart."""
        set_environment()
        address = address.strip()
        self._private = address.casefold() == "local"
        with ExitStack() as stack:
            # Started first, it comes up while this process imports Ray.
            own = PrivateCluster() if self._private and find_spec("ray") else None
            if own:
                stack.callback(own.close)
            require("cluster", "a cluster", "ray")
            from percept.runtime.fleet.ray.nodes import NodeMonitor

            # A private cluster inherits the limits, and can then use the processes that it has ready.
            limits = {} if own else thread_limits()
            join(own.address() if own else locate(address), f"percept-{site}", limits)
            stack.callback(self._leave)
            self._census = NodeMonitor(inspect=not own)
            stack.callback(self._census.close)
            self._check_detector_nodes(config)
            self._stack = stack.pop_all()

    def nodes(self) -> list[ClusterNode]:
        return [machine for machine in self._census.fit if machine.cores]

    def hire(self, node: ClusterNode) -> WorkerHandle:
        import ray

        from percept.runtime.fleet.ray.nodes import pinned

        name = f"{WORKERS}-{node.id}-{uuid.uuid4().hex[:12]}"
        remote: Any = ray.remote(CameraWorker)
        ready = remote.options(name=name, lifetime="detached", max_restarts=0, **pinned(node.id))
        return _RayHand(node.id, aside(ready.remote))

    def survivors(self) -> list[WorkerHandle]:
        import ray

        return [_RayHand(name.split("-")[1], aside(partial(ray.get_actor, name))) for name in _named(WORKERS)]

    def detectors(self, config: Config) -> Callable[[], Pool]:
        self._check_detector_nodes(config)
        return partial(_shared_pool, config.inference, self._census.unfit())

    def close(self) -> None:
        if not self._private:
            wait([aside(_end_detectors)], _BRIEF_SECONDS)
        self._stack.close()

    def _leave(self) -> None:
        import ray

        wait([aside(ray.shutdown)], 5 * _BRIEF_SECONDS)

    def _check_detector_nodes(self, config: Config) -> None:
        from percept.runtime.processors import detector_of

        wanted, tags = config.inference.nodes, {tag for node in self._census.fit for tag in node.tags}
        needed = any(detector_of(config, camera) != "motion" for camera in config.cameras)
        if wanted and needed and tags.isdisjoint(name.casefold() for name in wanted):
            message = f"inference.nodes: no node of this cluster is called {' or '.join(map(repr, wanted))}"
            ids = {node.id for node in self._census.fit}
            known = sorted(tag for tag in tags - ids if not tag.startswith("ray.io/"))
            raise InputError(message, hint=suggest(wanted[0], known))


def _shared_pool(settings: InferenceConfig, unfit: frozenset[str]) -> Pool:
    # Only a process that needs a neural detector pays for these imports.
    from percept.runtime.fleet.ray.detectors import SharedPool

    return SharedPool(settings, unfit)


def _named(prefix: str) -> list[str]:
    import ray

    return [name for name in ray.util.list_named_actors() if name.startswith(f"{prefix}-")]


def _end_detectors() -> None:
    import ray

    for name in _named(DETECTORS):
        with suppress(ValueError):
            ray.kill(ray.get_actor(name))
