"""Pictures, crops, paths and clips of episodes, made for the evidence store."""

from percept.capture.capture import Capture
from percept.capture.mark import Kind, Mark

__all__ = ["Capture", "Kind", "Mark"]
