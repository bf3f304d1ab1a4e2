"""Naming what motion finds, with as few looks by a neural detector as will do."""

from percept.vision.naming.processor import NeuralProcessor

__all__ = ["NeuralProcessor"]
