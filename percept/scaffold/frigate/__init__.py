"""The import of a Frigate config."""

from percept.scaffold.frigate.convert import from_frigate

__all__ = ["from_frigate"]
