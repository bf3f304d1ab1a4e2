"""Writes the first config for `percept init`: for one source, or from a Frigate config."""

from percept.scaffold.base import Scaffold, save
from percept.scaffold.frigate import from_frigate
from percept.scaffold.single_source import from_source

__all__ = ["Scaffold", "from_frigate", "from_source", "save"]
