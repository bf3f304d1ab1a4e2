"""The nodes of a Ray cluster, and which of them can run this version of Percept."""

from __future__ import annotations

import logging
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from percept.common.errors import InputError
from percept.runtime.fleet.backend import ClusterNode

log = logging.getLogger(__name__)

_RAYS_OWN = ("CPU", "memory", "object_store_memory")
_EVERY_SECONDS, _FIRST_SECONDS = 1.0, 30.0
_MOST_FAILURES = 5


@dataclass(frozen=True)
class RayNode(ClusterNode):
    gpu: bool = False


def machines() -> list[RayNode]:
    """Those that are alive, in an order that every process agrees on."""
    rows = ray.nodes()  # type: ignore[no-untyped-call]
    return sorted((_machine(row) for row in rows if row["Alive"]), key=lambda machine: machine.id)


def _machine(row: dict[str, Any]) -> RayNode:
    host, address, resources = row["NodeManagerHostname"], row["NodeManagerAddress"], row["Resources"]
    tags = {host, host.partition(".")[0], address, row["NodeName"]}
    tags |= {name for name in resources if name not in _RAYS_OWN and not name.startswith("node:")}
    for key, value in row["Labels"].items():
        tags |= {f"{key}={value}", value}
    name = row["NodeName"] if row["NodeName"] not in ("", address) else f"{host} ({address})"
    folded = frozenset(tag.casefold() for tag in tags if tag)
    return RayNode(row["NodeID"], name, int(resources.get("CPU", 0)), folded, "GPU" in resources)


def pinned(node: str) -> dict[str, Any]:
    """Ray's options for that node alone. Percept places by measured cost, so it reserves no CPU."""
    strategy = NodeAffinitySchedulingStrategy(node, soft=False)
    return {"scheduling_strategy": strategy, "num_cpus": 0, "enable_task_events": False}


def _inspector() -> Callable[[], str | None]:
    # A nested function is sent as code, so it runs where Percept is missing.
    def installed() -> str | None:
        from importlib import metadata

        try:
            return metadata.version("percept-watch")
        except metadata.PackageNotFoundError:
            return None

    return installed


class NodeMonitor:
    """Keeps the list fresh on a thread of its own, so that asking never waits for the cluster."""

    def __init__(self, *, inspect: bool) -> None:
        self._inspect, self._version = inspect, version("percept-watch")
        self._task = ray.remote(_inspector())
        self._asked: dict[str, Any] = {}
        self._faults: dict[str, str | None] = {}
        self._failures: Counter[str] = Counter()
        self._closed = threading.Event()
        self.fit: list[RayNode] = []
        faults = self._count(_FIRST_SECONDS)
        if faults and not any(machine.cores for machine in self.fit):
            raise InputError(f"no node can run cameras: {'; '.join(faults[:8])}", hint=self._remedy())
        self._warn(faults)
        self._thread = threading.Thread(target=self._keep_counting, name="percept-census", daemon=True)
        self._thread.start()

    def unfit(self) -> frozenset[str]:
        return frozenset(node for node, fault in self._faults.copy().items() if fault)

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1)

    def _keep_counting(self) -> None:
        while not self._closed.wait(_EVERY_SECONDS):
            try:
                self._warn(self._count(0))
            except (RayError, OSError) as error:
                log.debug("the cluster's nodes can't be listed: %s", error)

    def _count(self, patience: float) -> list[str]:
        """Returns the faults that are new."""
        alive = {machine.id: machine for machine in machines()}
        if not self._inspect:
            self.fit = list(alive.values())
            return []
        for node in alive.keys() - self._faults.keys() - self._asked.keys():
            self._asked[node] = self._task.options(**pinned(node)).remote()
        asked, faults = list(self._asked.values()), []
        ready = ray.wait(asked, num_returns=len(asked), timeout=patience)[0] if asked else []
        for node in [node for node, answer in self._asked.items() if answer in ready]:
            try:
                fault = self._fault(ray.get(self._asked.pop(node)))
            except RayError as error:
                # It may only be dying, so it is asked again.
                self._failures[node] += 1
                if self._failures[node] < _MOST_FAILURES:
                    continue
                fault = f"can't start a process ({type(error).__name__})"
            self._faults[node] = fault
            if fault and node in alive:
                faults.append(f"{alive[node].name} {fault}")
        self._faults = {node: fault for node, fault in self._faults.items() if node in alive}
        self.fit = [alive[node] for node in alive if node in self._faults and not self._faults[node]]
        return faults

    def _fault(self, theirs: str | None) -> str | None:
        if theirs is None:
            return "has no Percept"
        return None if theirs == self._version else f"has Percept {theirs}, not {self._version}"

    def _warn(self, faults: list[str]) -> None:
        for fault in faults:
            log.warning("the node %s, so it is left out. %s", fault, self._remedy())

    def _remedy(self) -> str:
        return f"There, install Percept {self._version} with its extra 'cluster', and start Ray again"
