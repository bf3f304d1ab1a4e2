"""Decides when and where a neural detector runs, and measures what happens between its calls.

`processor` is the way in. Nothing here keeps tracks: the EntityGraph says which boxes it follows, and gets
detections, optical flow and unchanged places back as measurements.
"""

from percept.vision.scheduling.processor import NeuralProcessor

__all__ = ["NeuralProcessor"]
