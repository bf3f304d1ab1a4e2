"""The error of a neural network."""

from percept.common.errors import PerceptError


class DetectorError(PerceptError):
    """A model could not be fetched, or a call of it failed."""
