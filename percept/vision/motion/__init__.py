"""The `motion` detector, which finds objects by background subtraction."""

from percept.vision.motion.detector import MotionDetector

__all__ = ["MotionDetector"]
