"""Percept watches fixed cameras and tells you once when something you care about happens.

These names and those of `percept.plugins` are the public API.
They load on first use, which keeps the command line quick.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from percept.api import Watch, find_incidents, read_evidence, watch
    from percept.common.errors import InputError, PerceptError
    from percept.core.incidents import Incident
    from percept.core.inputs import Detection
    from percept.delivery.receiver import Receiver
    from percept.memory.guard import RecallGuard, assertions_in

_MODULES = {
    "Detection": "percept.core.inputs",
    "Incident": "percept.core.incidents",
    "InputError": "percept.common.errors",
    "PerceptError": "percept.common.errors",
    "RecallGuard": "percept.memory.guard",
    "Receiver": "percept.delivery.receiver",
    "Watch": "percept.api",
    "assertions_in": "percept.memory.guard",
    "find_incidents": "percept.api",
    "read_evidence": "percept.api",
    "watch": "percept.api",
}
__all__ = [
    "Detection",
    "Incident",
    "InputError",
    "PerceptError",
    "RecallGuard",
    "Receiver",
    "Watch",
    "assertions_in",
    "find_incidents",
    "read_evidence",
    "watch",
]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'percept' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
