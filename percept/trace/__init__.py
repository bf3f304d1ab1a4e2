"""Traces: the core's inputs in order, with what came of them. Replay, eval and `why` read nothing else."""

from percept.trace.entries import Entry, Media, Sight, Stretch
from percept.trace.player import Played, play
from percept.trace.reading import Trace, TraceError, is_trace
from percept.trace.rolling import RollingTrace

__all__ = [
    "Entry",
    "Media",
    "Played",
    "RollingTrace",
    "Sight",
    "Stretch",
    "Trace",
    "TraceError",
    "is_trace",
    "play",
]
