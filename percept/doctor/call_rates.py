"""Estimates how many detector calls each live camera gets when all of them are busy."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from percept.common.units import counted
from percept.config.inference import InferenceConfig
from percept.core.inputs import DropReason
from percept.doctor.advice import DROPS
from percept.doctor.findings import Finding, Level, Topic

FEW_CALLS = 1.0
"""Calls a second. With fewer, even one thing that moves alone is detected less often than it asks for."""
_MOST_NAMED = 3


class CallDemand(NamedTuple):
    """What a busy camera asks of the detector."""

    fps: float
    budget: float | None
    cpu: float
    """The CPU seconds of one call."""
    seconds: float
    """How long one call takes."""

    @property
    def wanted(self) -> float:
        return min(self.budget or self.fps, self.fps)

    @property
    def alone(self) -> float:
        """The calls a second with the detector to itself. A call starts at the frame after an answer."""
        return min(self.wanted, self.fps / max(math.ceil(self.seconds * self.fps), 1))


def call_rates(
    demands: Mapping[str, CallDemand], settings: InferenceConfig, cores: float, spare_cores: float
) -> dict[str, float]:
    """Returns each camera's calls a second. `spare_cores` are left by decoding and the frame loops.

    As in the pool, cameras get equal detector time, and what one does not need goes to the others.
    """
    # A config with only the motion detector does not pay for this import.
    from percept.vision.detectors.pool import calls_at_once

    def rates(time_each: float) -> dict[str, float]:
        return {name: min(it.alone, time_each / it.seconds) for name, it in demands.items()}

    def fits(tried: Mapping[str, float]) -> bool:
        return (
            sum(demands[name].seconds * rate for name, rate in tried.items()) <= at_once
            and sum(demands[name].cpu * rate for name, rate in tried.items()) <= spare_cores
            and sum(tried.values()) <= (settings.max_calls or math.inf)
        )

    at_once, low, high = calls_at_once(settings, cores), 0.0, 1.0
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if fits(rates(middle)) else (low, middle)
    return rates(low)


def assess_call_rates(demands: Mapping[str, CallDemand], rates: Mapping[str, float]) -> Finding:
    groups: dict[str, list[str]] = {}
    for name in sorted(rates, key=rates.__getitem__):
        groups.setdefault(f"{_rounded(rates[name])} of {_rounded(demands[name].wanted)}", []).append(name)
    parts = "; ".join(f"{share} for {_cameras(names)}" for share, names in groups.items())
    message = f"calls a second when all cameras are busy: {parts}"
    details = {
        "calls": {name: round(rate, 2) for name, rate in rates.items()},
        "wanted": {name: round(it.wanted, 2) for name, it in demands.items()},
    }
    if any(rates[name] < 0.95 * it.wanted for name, it in demands.items()):
        message += ". Optical flow follows things between calls"
    if any(rates[name] < 0.95 * min(it.wanted, FEW_CALLS) for name, it in demands.items()):
        advice = DROPS[DropReason.AWAITING_DETECTOR].advice
        return Finding(Level.WARNING, Topic.LOAD, "detector", message, advice, details)
    return Finding(Level.OK, Topic.LOAD, "detector", message, None, details)


def _rounded(rate: float) -> str:
    return f"{round(rate, 1 if rate >= 1 else 2):g}"


def _cameras(names: Sequence[str]) -> str:
    if len(names) == 1:
        return names[0]
    return f"each of {', '.join(names) if len(names) <= _MOST_NAMED else counted(len(names), 'camera')}"
