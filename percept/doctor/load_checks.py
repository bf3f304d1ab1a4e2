"""Estimates whether this machine can keep up when something moves on every camera at once."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

from percept.common.cores import usable_cores
from percept.config import Config
from percept.core.entities import EntityGraph
from percept.core.plan import CameraPlan
from percept.doctor.call_rates import CallDemand, assess_call_rates, call_rates
from percept.doctor.findings import Finding, Level, Topic
from percept.doctor.model_checks import CallCost
from percept.runtime.processors import detector_of
from percept.sources import ArrayFrame, Frame, Probe
from percept.sources.live.source import DEFAULT_FPS
from percept.vision.processor import MotionProcessor

HEADROOM = 0.8
_WARM_UP, _TIMED = 12, 10
_ADVICE = {
    "decode": "Watch the cameras' sub-streams, lower their frame rates, or try 'hardware: auto'",
    "motion": "Lower 'fps'",
}


@dataclass(frozen=True)
class CpuLoad:
    """The CPU seconds that each stage takes for a second of footage."""

    decode: float
    motion: float
    detector: float


def check_load(
    config: Config, probes: Mapping[str, Probe], call_costs: Mapping[str, CallCost]
) -> Iterator[Finding]:
    frames = {name: probe.frame for name, probe in probes.items() if probe.frame}
    live = any(probes[name].live for name in frames)
    names = [name for name in frames if probes[name].live == live]
    if not names:
        return
    fps = {name: _fps(config, name, probes[name]) for name in names}
    by_size = {frames[name].size: frames[name] for name in names}
    motion_costs = {size: motion_cost(frame) for size, frame in by_size.items()}
    decode = sum(probes[name].decode_cost or 0.0 for name in names)
    motion = sum(motion_costs[frames[name].size] * fps[name] for name in names)
    demands = {
        name: CallDemand(fps[name], config.cameras[name].budget, *call_costs[name])
        for name in names
        if name in call_costs
    }
    cores, rates = usable_cores(), {name: demand.wanted for name, demand in demands.items()}
    if live and demands:
        rates = call_rates(demands, config.inference, cores, cores - decode - motion)
    load = CpuLoad(decode, motion, sum(demands[name].cpu * rate for name, rate in rates.items()))
    untimed = any(detector_of(config, name) != "motion" and name not in call_costs for name in names)
    partial = untimed or (live and len(probes) < len(config.cameras))
    yield assess_load(load, cores, live=live, partial=partial)
    if live and demands:
        yield assess_call_rates(demands, rates)


def assess_load(load: CpuLoad, available: float, *, live: bool, partial: bool = False) -> Finding:
    parts = asdict(load)
    needed = sum(parts.values())
    shares = ", ".join(f"{name} {cost:.2f}" for name, cost in parts.items() if cost)
    message = f"{needed:.2f} of {available:g} cores when all is in motion ({shares})"
    message += ", without what could not be measured" if partial else ""
    details = parts | {"needed": needed, "cores": available}
    if not live:
        return Finding(Level.OK, Topic.LOAD, None, f"real time would take {message}", None, details)
    # A detector that lacks CPU makes fewer calls, so it is no reason for frames to be shed.
    if load.decode + load.motion <= HEADROOM * available:
        return Finding(Level.OK, Topic.LOAD, None, f"keeps up: {message}", None, details)
    advice = _ADVICE[max(_ADVICE, key=parts.__getitem__)]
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
