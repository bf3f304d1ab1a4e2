"""Estimates whether this machine can keep up when something moves on every camera at once."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from percept.config import Config
from percept.core.entities import EntityGraph
from percept.core.plan import CameraPlan
from percept.doctor.findings import Finding, Level, Topic
from percept.runtime.processors import detector_of
from percept.sources import ArrayFrame, Frame, Probe
from percept.sources.live.source import DEFAULT_FPS
from percept.vision.processor import MotionProcessor

HEADROOM = 0.8
_WARM_UP, _TIMED = 12, 10
_ADVICE = {
    "decode": "Watch the cameras' sub-streams, lower their frame rates, or try 'hardware: auto'",
    "motion": "Lower 'fps'",
    "detector": "Lower 'budget' or 'inference.max_calls', or use a smaller model or a GPU",
}


@dataclass(frozen=True)
class CpuLoad:
    """The CPU seconds that each stage takes for a second of footage."""

    decode: float
    motion: float
    detector: float


def check_load(
    config: Config, probes: Mapping[str, Probe], call_costs: Mapping[str, float]
) -> Iterator[Finding]:
    frames = {name: probe.frame for name, probe in probes.items() if probe.frame}
    live = any(probes[name].live for name in frames)
    names = [name for name in frames if probes[name].live == live]
    if not names:
        return
    budgets = {
        name: config.cameras[name].budget or _fps(config, name, probes[name])
        for name in names
        if name in call_costs
    }
    share = min(1.0, config.inference.max_calls / sum(budgets.values())) if live and budgets else 1.0
    by_size = {frames[name].size: frames[name] for name in names}
    motion_costs = {size: motion_cost(frame) for size, frame in by_size.items()}
    load = CpuLoad(
        sum(probes[name].decode_cost or 0.0 for name in names),
        sum(motion_costs[frames[name].size] * _fps(config, name, probes[name]) for name in names),
        sum(call_costs[name] * budget * share for name, budget in budgets.items()),
    )
    untimed = any(detector_of(config, name) != "motion" and name not in call_costs for name in names)
    partial = untimed or (live and len(probes) < len(config.cameras))
    yield assess_load(load, cores(), live=live, partial=partial)
    # All cameras' detector calls go through one queue, so idle cores do not help them.
    if live and load.detector / config.inference.threads > 1:
        advice = "Raise 'inference.threads', or lower 'budget'"
        message = "detector calls can come faster than they are answered"
        yield Finding(Level.WARNING, Topic.LOAD, None, message, advice)


def assess_load(load: CpuLoad, available: float, *, live: bool, partial: bool = False) -> Finding:
    parts = asdict(load)
    needed = sum(parts.values())
    shares = ", ".join(f"{name} {cost:.2f}" for name, cost in parts.items() if cost)
    message = f"{needed:.2f} of {available:g} cores when all is in motion ({shares})"
    message += ", without what could not be measured" if partial else ""
    details = parts | {"needed": needed, "cores": available}
    if not live:
        return Finding(Level.OK, Topic.LOAD, None, f"real time would take {message}", None, details)
    if needed <= HEADROOM * available:
        return Finding(Level.OK, Topic.LOAD, None, f"keeps up: {message}", None, details)
    advice = _ADVICE[max(parts, key=parts.__getitem__)]
    return Finding(Level.WARNING, Topic.LOAD, None, f"may shed frames: {message}", advice, details)


def _fps(config: Config, camera: str, probe: Probe) -> float:
    rate = probe.rate or DEFAULT_FPS
    return min(config.cameras[camera].fps or (DEFAULT_FPS if probe.live else rate), rate)


def motion_cost(frame: Frame) -> float:
    """Measures the CPU seconds for one frame of this picture with three figures walking over it."""
    still = frame.bgr()
    height, width = still.shape[:2]
    processor, graph, cost = MotionProcessor(CameraPlan("", ())), EntityGraph(), 0.0
    for index in range(_WARM_UP + _TIMED):
        picture = still.copy()
        for figure in range(3 if index >= _WARM_UP - 2 else 0):
            left = (index + 16 * figure) * width // 64
            picture[height // 3 : height * 2 // 3, left : left + width // 16] ^= 0x80
        began = time.thread_time()
        processor.process(ArrayFrame(index / DEFAULT_FPS, index, picture), graph)
        cost += time.thread_time() - began if index >= _WARM_UP else 0.0
    return cost / _TIMED


def cores() -> float:
    """Returns the cores that this process may use, within its container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(count, int(quota) / int(period))
    return count
