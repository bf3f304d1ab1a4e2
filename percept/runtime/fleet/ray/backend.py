"""The `WorkerBackend` for a Ray cluster."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import wait
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from percept.common.errors import InputError, suggest
from percept.common.extras import require
from percept.common.threads import thread_limits
from percept.runtime.fleet.backend import ClusterNode, WorkerHandle
from percept.runtime.fleet.ray.startup import (
    PrivateCluster,
    in_background,
    join_cluster,
    locate_head,
    set_environment,
)
from percept.runtime.processors import detector_of

if TYPE_CHECKING:
    from percept.config import Config
    from percept.config.inference import InferenceConfig
    from percept.vision.detectors import DetectorPool

_SHUTDOWN_TIMEOUT = 10.0


class RayBackend:
    def __init__(self, address: str, site: str, config: Config) -> None:
        """`address` is `local`, `auto` or the head's HOST:PORT. `site` keeps one state's actors apart."""
        set_environment()
        address = address.strip()
        self._is_private = address.casefold() == "local"
        with ExitStack() as stack:
            # It is started first, so that it comes up while this process imports Ray.
            private = PrivateCluster() if self._is_private and find_spec("ray") else None
            if private:
                stack.callback(private.close)
            require("cluster", "a cluster", "ray")
            from percept.runtime.fleet.ray.nodes import NodeMonitor

            # A private cluster inherits the limits, and can then use the processes that it has ready.
            limits = {} if private else thread_limits()
            join_cluster(private.address() if private else locate_head(address), f"percept-{site}", limits)
            stack.callback(_leave_cluster)
            self._monitor = NodeMonitor(check_versions=not private)
            stack.callback(self._monitor.close)
            self._check_detector_nodes(config)
            self._resources = stack.pop_all()

    def nodes(self) -> list[ClusterNode]:
        return [node for node in self._monitor.usable if node.cores]

    def start_worker(self, node: ClusterNode) -> WorkerHandle:
        from percept.runtime.fleet.ray.actors import start_worker

        return start_worker(node.id)

    def surviving_workers(self) -> list[WorkerHandle]:
        from percept.runtime.fleet.ray.actors import find_workers

        return find_workers()

    def pool_factory(self, config: Config) -> Callable[[], DetectorPool]:
        self._check_detector_nodes(config)
        return partial(_cluster_pool, config.inference, self._monitor.unusable_ids())

    def close(self) -> None:
        from percept.runtime.fleet.ray.actors import kill_replicas

        if not self._is_private:
            kill_replicas()
        self._resources.close()

    def _check_detector_nodes(self, config: Config) -> None:
        wanted, tags = config.inference.nodes, {tag for node in self._monitor.usable for tag in node.tags}
        needed = any(detector_of(config, camera) != "motion" for camera in config.cameras)
        if wanted and needed and tags.isdisjoint(name.casefold() for name in wanted):
            message = f"inference.nodes: no node of this cluster is called {' or '.join(map(repr, wanted))}"
            ids = {node.id for node in self._monitor.usable}
            known = sorted(tag for tag in tags - ids if not tag.startswith("ray.io/"))
            raise InputError(message, hint=suggest(wanted[0], known))


def _leave_cluster() -> None:
    import ray

    wait([in_background(ray.shutdown)], _SHUTDOWN_TIMEOUT)


def _cluster_pool(settings: InferenceConfig, unusable_ids: frozenset[str]) -> DetectorPool:
    # Only a process that needs a neural detector pays for these imports.
    from percept.runtime.fleet.ray.replicas import ReplicaLoader
    from percept.vision.detectors import DetectorPool

    return DetectorPool(settings, loader=ReplicaLoader(settings, unusable_ids))
