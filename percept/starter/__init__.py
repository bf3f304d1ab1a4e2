"""First configs: for one source, or from a Frigate config."""

from percept.starter.draft import Draft, save
from percept.starter.frigate.cameras import from_frigate
from percept.starter.source import from_source

__all__ = ["Draft", "from_frigate", "from_source", "save"]
