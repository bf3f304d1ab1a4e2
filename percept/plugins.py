"""All that a plug-in needs to import, beside the names in `percept`."""

from percept.delivery.channel import Channel, DeliveryError, RejectedError, UnreachableError
from percept.delivery.messages import Message
from percept.memory.ingest.notes import Extractor, Known, Sentence, Statement
from percept.sources import IterableSource
from percept.vision.detectors import DetectorError, Found, Model, ModelOptions

__all__ = [
    "Channel",
    "DeliveryError",
    "DetectorError",
    "Extractor",
    "Found",
    "IterableSource",
    "Known",
    "Message",
    "Model",
    "ModelOptions",
    "RejectedError",
    "Sentence",
    "Statement",
    "UnreachableError",
]
