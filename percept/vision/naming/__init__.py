"""Labels what the motion detector finds, with as few calls to a neural detector as will do."""

from percept.vision.naming.processor import NeuralProcessor

__all__ = ["NeuralProcessor"]
