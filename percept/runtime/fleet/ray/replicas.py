"""Remote models for a worker's detector pool. They run in replicas, which the whole cluster shares.

No process owns the replicas. Every worker works out the same locations from the list of nodes, and an actor
is named after its location, so the first worker that needs a replica starts it and the others find it.
"""

from __future__ import annotations

import hashlib
import itertools
import logging
import math
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import ray
from ray import ObjectRef
from ray.exceptions import RayError

from percept.common.errors import PerceptError
from percept.config.inference import InferenceConfig
from percept.runtime.fleet.ray.actors import DetectRequest, ModelKey, Replica, find_or_start_replica, kill
from percept.runtime.fleet.ray.nodes import RayNode, living_nodes
from percept.sources.base import Image
from percept.vision.detectors import DetectorError, Found, Model
from percept.vision.detectors.pool import RemoteModel

R = TypeVar("R")

log = logging.getLogger(__name__)

_LIST_NODES_EVERY = 10.0
_AVOID_FOR = 60.0
"""A node on which two replicas in a row have failed is avoided for this many seconds."""
_PING_AFTER, _PING_TIMEOUT = 5.0, 30.0
_RETRY_FOR, _RETRY_EVERY = 120.0, 0.25


@dataclass(frozen=True, slots=True)
class _ReplicaLocation:
    node: RayNode
    number: int
    """Tells the replicas of one node apart."""


class ReplicaLoader:
    """The `ModelLoader` whose models run on the cluster's replicas. It starts none until it is called."""

    def __init__(self, settings: InferenceConfig, unusable_ids: frozenset[str]) -> None:
        """`unusable_ids` are the nodes to keep off."""
        self._settings, self._unusable_ids = settings, unusable_ids
        self._settings_hash = hashlib.sha256(settings.model_dump_json().encode()).hexdigest()[:12]
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._turns = itertools.count(os.getpid())
        self._locations: list[_ReplicaLocation] = []
        self._listed_at = -math.inf
        self._replicas: dict[_ReplicaLocation, type[Replica]] = {}
        self._failures: Counter[str] = Counter()
        self._avoided_until: dict[str, float] = {}

    def load(self, spec: str, labels: Path | None) -> Model:
        return _ReplicaModel(self, ModelKey(spec, labels))

    def close(self) -> None:
        """Ends this worker's retries. The replicas stay, for the other workers."""
        self._closed.set()

    def call(self, send: Callable[[type[Replica]], ObjectRef[R]]) -> R:
        """Makes a call on the next replica. If that is lost, it is replaced and the call is made again."""
        deadline, reason = math.inf, "it was closed"
        while time.monotonic() < deadline and not self._closed.is_set():
            location = None
            try:
                if location := self._next_location():
                    replica = self._replica_at(location)
                    answer = _wait_for(send(replica), replica)
                    self._failures.pop(location.node.id, None)
                    return answer
                reason = "no node that may run it is alive"
            # Ray raises ValueError for a name whose actor died between two of its steps.
            except (RayError, ValueError) as error:
                reason = f"{type(error).__name__} on {location.node.name if location else 'the head'}"
            if deadline == math.inf:
                deadline = time.monotonic() + _RETRY_FOR
                log.warning("the detector pool lost a call (%s), and is trying again", reason)
            self._note_failure(location)
            self._closed.wait(_RETRY_EVERY)
        raise DetectorError(f"the detector pool gives no answer: {reason}")

    def _next_location(self) -> _ReplicaLocation | None:
        with self._lock:
            if (now := time.monotonic()) > self._listed_at + _LIST_NODES_EVERY:
                self._locations, self._listed_at = self._list_locations(now), now
            return self._locations[next(self._turns) % len(self._locations)] if self._locations else None

    def _list_locations(self, now: float) -> list[_ReplicaLocation]:
        usable = [node for node in living_nodes() if node.id not in self._unusable_ids]
        nodes = _detector_nodes(self._settings, usable)
        nodes = [node for node in nodes if self._avoided_until.get(node.id, now) <= now] or nodes
        count = (self._settings.replicas or len(nodes)) if nodes else 0
        return [_ReplicaLocation(nodes[index % len(nodes)], index // len(nodes)) for index in range(count)]

    def _replica_at(self, location: _ReplicaLocation) -> type[Replica]:
        with self._lock:
            if location not in self._replicas:
                name = f"{self._settings_hash}-{location.node.id}-{location.number}"
                self._replicas[location] = find_or_start_replica(name, location.node, self._settings)
            return self._replicas[location]

    def _note_failure(self, location: _ReplicaLocation | None) -> None:
        with self._lock:
            self._listed_at = -math.inf
            if location and self._replicas.pop(location, None) is not None:
                self._failures[node_id := location.node.id] += 1
                if self._failures[node_id] > 1:
                    self._avoided_until[node_id] = time.monotonic() + _AVOID_FOR


def _detector_nodes(settings: InferenceConfig, nodes: Sequence[RayNode]) -> list[RayNode]:
    """Returns the nodes that the config names, or else those with a GPU, or else those with cores."""
    if wanted := {name.casefold() for name in settings.nodes}:
        return [node for node in nodes if node.tags & wanted]
    return [node for node in nodes if node.gpu] or [node for node in nodes if node.cores]


def _wait_for(answer: ObjectRef[R], replica: type[Replica]) -> R:
    # A queue or a download may take any time, so only a replica that ignores a ping counts as lost.
    while not ray.wait([answer], timeout=_PING_AFTER)[0]:
        if not ray.wait([replica.ping.remote()], timeout=_PING_TIMEOUT)[0]:
            kill(replica)
            break
    return ray.get(answer, timeout=_PING_AFTER)


class _ReplicaModel(RemoteModel):
    def __init__(self, loader: ReplicaLoader, key: ModelKey) -> None:
        self._loader, self._key = loader, key
        info = loader.call(lambda replica: replica.load.remote(key))
        if isinstance(info, PerceptError):
            raise info
        self.name, self.labels, self.provider = info.name, info.labels, info.provider
        self.fingerprint, self.intake = info.fingerprint, info.intake
        for level, line in info.logs:
            log.log(level, "%s", line)

    def detect(self, image: Image, *, pixels: int | None = None, camera: str | None = None) -> Found:
        crop = self.intake.shrunk(image, pixels) if self.intake else image
        request = DetectRequest(self._key, crop, pixels, camera)
        found = self._loader.call(lambda replica: replica.detect.remote(request))
        if isinstance(found, Found):
            return found
        raise found or CancelledError("a later call took its place")
