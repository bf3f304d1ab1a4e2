"""Naming what motion finds, with as few looks by a neural detector as will do."""

from percept.vision.naming.eyes import NeuralEyes

__all__ = ["NeuralEyes"]
