"""The old home of `FrameLoop`."""

from percept.runtime.loop import FrameLoop

__all__ = ["FrameLoop"]
