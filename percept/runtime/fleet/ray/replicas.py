"""Where the detector pool's actors sit, and calls to them that outlast any one of them.

No one process owns the pool. Each worker works out the same places from the list of nodes, and an actor's
name says its place, so whoever first needs one starts it and the others find it.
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
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError

from percept.config.inference import InferenceConfig
from percept.runtime.fleet.ray.actors import DETECTORS, Replica
from percept.runtime.fleet.ray.nodes import RayNode, machines, pinned
from percept.vision.detectors import DetectorError

log = logging.getLogger(__name__)

_GPU_SHARE = 0.1
_FRESH_SECONDS, _SHUN_SECONDS = 10.0, 60.0
_QUIET_SECONDS, _PING_SECONDS, _RETRY_SECONDS = 5.0, 30.0, 120.0


@dataclass(frozen=True, slots=True)
class _Place:
    machine: RayNode
    number: int


def suited(settings: InferenceConfig, nodes: Sequence[RayNode]) -> list[RayNode]:
    """Those that the config names, or else those with a GPU, or else those with cores."""
    if wanted := {name.casefold() for name in settings.nodes}:
        return [node for node in nodes if node.tags & wanted]
    return [node for node in nodes if node.gpu] or [node for node in nodes if node.cores]


class Replicas:
    def __init__(self, settings: InferenceConfig, unfit: frozenset[str]) -> None:
        self._settings, self._unfit = settings, unfit
        self._kind = hashlib.sha256(settings.model_dump_json().encode()).hexdigest()[:12]
        self._lock, self.closed = threading.Lock(), threading.Event()
        self._turns = itertools.count(os.getpid())
        self._places: list[_Place] = []
        self._listed = -math.inf
        self._actors: dict[_Place, Any] = {}
        self._failures: Counter[str] = Counter()
        self._shunned: dict[str, float] = {}

    def call(self, method: str, *arguments: object) -> Any:
        """The next replica's answer. One that is lost is replaced, and the call is made again."""
        deadline, reason = math.inf, "it was closed"
        while time.monotonic() < deadline and not self.closed.is_set():
            place = None
            try:
                if place := self._next_place():
                    answer = self._ask(self._actor(place), method, arguments)
                    self._failures.pop(place.machine.id, None)
                    return answer
                reason = "no node that may run it is alive"
            # Ray raises ValueError for a name whose actor died between two of its steps.
            except (RayError, ValueError) as error:
                reason = f"{type(error).__name__} on {place.machine.name if place else 'the head'}"
            if deadline == math.inf:
                deadline = time.monotonic() + _RETRY_SECONDS
                log.warning("the detector pool lost a call (%s), and is trying again", reason)
            self._forget(place)
            self.closed.wait(0.25)
        raise DetectorError(f"the detector pool gives no answer: {reason}")

    def _ask(self, actor: Any, method: str, arguments: tuple[object, ...]) -> Any:
        answer = getattr(actor, method).remote(*arguments)
        # A queue or a download may take any time, so only a replica that answers nothing counts as lost.
        while not ray.wait([answer], timeout=_QUIET_SECONDS)[0]:
            if not ray.wait([actor.ping.remote()], timeout=_PING_SECONDS)[0]:
                ray.kill(actor)
                break
        return ray.get(answer, timeout=_QUIET_SECONDS)

    def _next_place(self) -> _Place | None:
        with self._lock:
            if (now := time.monotonic()) > self._listed + _FRESH_SECONDS:
                nodes = suited(self._settings, [node for node in machines() if node.id not in self._unfit])
                nodes = [node for node in nodes if self._shunned.get(node.id, now) <= now] or nodes
                turns = range(self._settings.replicas or len(nodes)) if nodes else ()
                self._places = [_Place(nodes[turn % len(nodes)], turn // len(nodes)) for turn in turns]
                self._listed = now
            return self._places[next(self._turns) % len(self._places)] if self._places else None

    def _actor(self, place: _Place) -> Any:
        with self._lock:
            if place not in self._actors:
                remote: Any = ray.remote(Replica)
                self._actors[place] = remote.options(
                    name=f"{DETECTORS}-{self._kind}-{place.machine.id}-{place.number}",
                    lifetime="detached",
                    get_if_exists=True,
                    max_restarts=0,
                    num_gpus=_GPU_SHARE if place.machine.gpu else 0,
                    **pinned(place.machine.id),
                ).remote(self._settings)
            return self._actors[place]

    def _forget(self, place: _Place | None) -> None:
        with self._lock:
            self._listed = -math.inf
            if place and self._actors.pop(place, None) is not None:
                self._failures[node := place.machine.id] += 1
                if self._failures[node] > 1:
                    self._shunned[node] = time.monotonic() + _SHUN_SECONDS
