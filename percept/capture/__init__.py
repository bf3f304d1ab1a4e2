"""Pictures, crops, paths and clips of episodes, made for the evidence store."""

from percept.capture.capture import Capture
from percept.capture.storage import Annotation, EvidenceKind

__all__ = ["Annotation", "Capture", "EvidenceKind"]
