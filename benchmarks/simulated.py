"""A plug-in source of live detections, `simulated://NUMBER`, for the fleet's benchmark."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from percept.common.geometry import Box
from percept.core.inputs import Detection, Observation
from percept.sources import Detected, Source, SourceInfo

WALK, EVERY = 12.0, 120.0
"""A person takes `WALK` seconds to pass, once in `EVERY`."""
PARKED = 0.25
"""The share of cameras that have a parked car in view."""


def install(folder: Path) -> list[str]:
    """Returns what must be on the PYTHONPATH for every process to find this source."""
    (info := folder / "simulated-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: simulated\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[percept.sources]\nsimulated = benchmarks.simulated:Simulated\n")
    return [str(folder), str(Path(__file__).parents[1])]


class Simulated(Source):
    """A frame bears the time at which it was due, so a late worker adds to the measured delay."""

    def __init__(self, url: str, *, fps: float, packets: bool) -> None:
        self.info = SourceInfo(url, pixels=False, live=True, rate=fps)
        self._random, self._fps, self._offset = random.Random(url), fps, 0.0
        self._phase, self._has_car = self._random.uniform(0, EVERY), self._random.random() < PARKED

    def resume(self, t: float) -> None:
        self._offset = t - time.monotonic()

    def __iter__(self) -> Iterator[Detected]:
        first = time.monotonic() + self._random.random() / self._fps
        for index in count():
            due = first + index / self._fps
            time.sleep(max(due - time.monotonic(), 0))
            t = due + self._offset
            yield Detected(index, Observation(t, tuple(self._detections(t))))

    def _detections(self, t: float) -> Iterator[Detection]:
        if (age := (t + self._phase) % EVERY) < WALK:
            x = 0.03 + 0.94 * age / WALK
            yield self._noisy("person", (x - 0.025, 0.6, x + 0.025, 0.8))
        if self._has_car:
            yield self._noisy("car", (0.1, 0.3, 0.26, 0.42))

    def _noisy(self, label: str, box: Box) -> Detection:
        left, top, right, bottom = (edge + self._random.gauss(0, 0.002) for edge in box)
        return Detection(label, self._random.uniform(0.7, 0.95), (left, top, right, bottom))
