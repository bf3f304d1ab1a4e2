"""Detects that a camera's picture is frozen, covered or moved."""

from percept.vision.health.monitor import PictureHealth

__all__ = ["PictureHealth"]
