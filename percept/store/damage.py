"""The old home of `is_damage`."""

from percept.store.database import is_damage

__all__ = ["is_damage"]
