"""The `motion` detector: things are what differs from a learnt picture of the empty scene."""

from percept.vision.motion.detector import MotionDetector

__all__ = ["MotionDetector"]
