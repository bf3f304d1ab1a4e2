"""Reads frames from cameras, videos and images, and detections that were made elsewhere.

`opening.open_source` picks the source for a name, and `feed.feed` hands its items to the frame loop. `video`
and `live/` both decode through `decoding/`. PyAV is imported only by the sources that need it.
"""

from percept.config.locations import is_live
from percept.sources.base import Detected, Encoding, Frame, Image, Item, Packet, Source, SourceInfo
from percept.sources.checks import check_detections
from percept.sources.iterable import ArrayFrame, IterableSource
from percept.sources.opening import open_source
from percept.sources.probing import Probe, probe

__all__ = [
    "ArrayFrame",
    "Detected",
    "Encoding",
    "Frame",
    "Image",
    "Item",
    "IterableSource",
    "Packet",
    "Probe",
    "Source",
    "SourceInfo",
    "check_detections",
    "is_live",
    "open_source",
    "probe",
]
