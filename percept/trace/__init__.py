"""Writes, reads and plays traces, which hold the core's inputs in order with the records that they gave.

Replay, eval and `why` read nothing else.
"""

from percept.trace.entries import Media, TraceChunk, TracedSource, TraceEntry
from percept.trace.player import PlayedStep, play
from percept.trace.reader import Trace, TraceError, is_trace
from percept.trace.rolling import RollingTrace

__all__ = [
    "Media",
    "PlayedStep",
    "RollingTrace",
    "Trace",
    "TraceChunk",
    "TraceEntry",
    "TraceError",
    "TracedSource",
    "is_trace",
    "play",
]
