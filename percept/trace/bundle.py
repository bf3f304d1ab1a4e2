"""Cuts a range of time out of a longer trace, as a file that replays on its own."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from percept.core.records import FramesTaken
from percept.trace.entries import TraceChunk
from percept.trace.player import TracePlayer


def cut(chunks: Iterable[TraceChunk], since: float | None, until: float | None) -> Iterator[TraceChunk]:
    """Yields the inputs from `since` up to `until`.

    Each camera's first has a snapshot from just before it.
    """
    player = TracePlayer()
    following: set[str] = set()
    for chunk in chunks:
        first, end = (
            default if limit is None else sum(chunk.origin + given.t < limit for given in chunk.inputs)
            for limit, default in ((since, 0), (until, len(chunk.inputs)))
        )
        deque(player.play(replace(chunk, inputs=chunk.inputs[:first])), maxlen=0)
        if first < end:
            follows_on = chunk.camera in following and not first and chunk.start is None
            start = None if follows_on else player.snapshot(chunk.camera)
            piece = replace(chunk, inputs=chunk.inputs[first:end], start=None)
            records = [
                record
                for played in player.play(piece)
                for record in played.records
                if not isinstance(record, FramesTaken)
            ]
            yield replace(piece, records=records, start=start)
        rest = chunk.inputs[max(first, end) :]
        deque(player.play(replace(chunk, inputs=rest, start=None)), maxlen=0)
        if rest or first >= end:
            following.discard(chunk.camera)
        else:
            following.add(chunk.camera)
