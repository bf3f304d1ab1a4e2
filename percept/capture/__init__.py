"""Makes the pictures, crops, paths and clips of episodes for the evidence store."""

from percept.capture.capture import Capture
from percept.capture.storage import EvidenceKind
from percept.vision.annotation import Annotation

__all__ = ["Annotation", "Capture", "EvidenceKind"]
