"""Lists the nodes of a Ray cluster, and finds out which of them can run this version of Percept."""

from __future__ import annotations

import logging
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import ray
from ray import ObjectRef
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from percept.common.errors import InputError
from percept.runtime.fleet.backend import ClusterNode

log = logging.getLogger(__name__)

_BUILT_IN_RESOURCES = ("CPU", "memory", "object_store_memory")
_REFRESH_EVERY, _FIRST_TIMEOUT = 1.0, 30.0
_MOST_FAILURES = 5


@dataclass(frozen=True)
class RayNode(ClusterNode):
    gpu: bool = False


def living_nodes() -> list[RayNode]:
    """Returns them in an order that every process agrees on."""
    rows = ray.nodes()  # type: ignore[no-untyped-call]
    return sorted((_read_node(row) for row in rows if row["Alive"]), key=lambda node: node.id)


def _read_node(row: dict[str, Any]) -> RayNode:
    host, address, resources = row["NodeManagerHostname"], row["NodeManagerAddress"], row["Resources"]
    tags = {host, host.partition(".")[0], address, row["NodeName"]}
    tags |= {name for name in resources if name not in _BUILT_IN_RESOURCES and not name.startswith("node:")}
    for key, value in row["Labels"].items():
        tags |= {f"{key}={value}", value}
    name = row["NodeName"] if row["NodeName"] not in ("", address) else f"{host} ({address})"
    folded = frozenset(tag.casefold() for tag in tags if tag)
    return RayNode(row["NodeID"], name, int(resources.get("CPU", 0)), folded, "GPU" in resources)


def pinned_to(node_id: str) -> dict[str, Any]:
    """Returns Ray's options for that node alone. Percept places by measured cost, so it reserves no CPU."""
    strategy = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return {"scheduling_strategy": strategy, "num_cpus": 0, "enable_task_events": False}


def _version_probe() -> Callable[[], str | None]:
    # A nested function is sent as code, so it runs where Percept is missing.
    def installed_version() -> str | None:
        from importlib import metadata

        try:
            return metadata.version("percept-watch")
        except metadata.PackageNotFoundError:
            return None

    return installed_version


class NodeMonitor:
    """Refreshes the list of nodes on a thread of its own, so that reading it never waits for the cluster."""

    def __init__(self, *, check_versions: bool) -> None:
        self.usable: list[RayNode] = []
        self._check_versions, self._version = check_versions, version("percept-watch")
        self._probe = ray.remote(_version_probe())
        self._probes: dict[str, ObjectRef[str | None]] = {}
        self._problems: dict[str, str | None] = {}
        """Why each node that has been checked can't be used, or None if it can."""
        self._failures: Counter[str] = Counter()
        self._closed = threading.Event()
        problems = self._refresh(_FIRST_TIMEOUT)
        if problems and not any(node.cores for node in self.usable):
            raise InputError(f"no node can run cameras: {'; '.join(problems[:8])}", hint=self._hint())
        self._warn(problems)
        self._thread = threading.Thread(target=self._run, name="percept-nodes", daemon=True)
        self._thread.start()

    def unusable_ids(self) -> frozenset[str]:
        return frozenset(node_id for node_id, problem in self._problems.copy().items() if problem)

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1)

    def _run(self) -> None:
        while not self._closed.wait(_REFRESH_EVERY):
            try:
                self._warn(self._refresh(0))
            except (RayError, OSError) as error:
                log.debug("the cluster's nodes can't be listed: %s", error)

    def _refresh(self, timeout: float) -> list[str]:
        """Returns the problems that are new. It waits `timeout` seconds for new nodes' versions."""
        alive = {node.id: node for node in living_nodes()}
        if not self._check_versions:
            self.usable = list(alive.values())
            return []
        for node_id in alive.keys() - self._problems.keys() - self._probes.keys():
            self._probes[node_id] = self._probe.options(**pinned_to(node_id)).remote()
        probes, new_problems = list(self._probes.values()), []
        ready = ray.wait(probes, num_returns=len(probes), timeout=timeout)[0] if probes else []
        for node_id in [node_id for node_id, probe in self._probes.items() if probe in ready]:
            try:
                problem = self._version_problem(ray.get(self._probes.pop(node_id)))
            except RayError as error:
                # The node may only be dying, so it is asked again.
                self._failures[node_id] += 1
                if self._failures[node_id] < _MOST_FAILURES:
                    continue
                problem = f"can't start a process ({type(error).__name__})"
            self._problems[node_id] = problem
            if problem and node_id in alive:
                new_problems.append(f"{alive[node_id].name} {problem}")
        self._problems = {node_id: problem for node_id, problem in self._problems.items() if node_id in alive}
        checked = [node for node in alive.values() if node.id in self._problems]
        self.usable = [node for node in checked if not self._problems[node.id]]
        return new_problems

    def _version_problem(self, installed: str | None) -> str | None:
        if installed is None:
            return "has no Percept"
        return None if installed == self._version else f"has Percept {installed}, not {self._version}"

    def _warn(self, problems: list[str]) -> None:
        for problem in problems:
            log.warning("the node %s, so it is left out. %s", problem, self._hint())

    def _hint(self) -> str:
        return f"There, install Percept {self._version} with its extra 'cluster', and start Ray again"
