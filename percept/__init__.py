"""Percept watches fixed cameras and tells you once when something you care about happens.

The names here are the public API. They load on first use, which keeps the command line quick.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from percept.api import watch
    from percept.errors import InputError, PerceptError
    from percept.incidents import Incident
    from percept.inputs import Detection
    from percept.runtime.watch import Watch

_HOMES = {
    "Detection": "percept.inputs",
    "Incident": "percept.incidents",
    "InputError": "percept.errors",
    "PerceptError": "percept.errors",
    "Watch": "percept.runtime.watch",
    "watch": "percept.api",
}
__all__ = ["Detection", "Incident", "InputError", "PerceptError", "Watch", "watch"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'percept' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
