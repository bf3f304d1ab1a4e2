"""Cuts a range of time out of a longer trace, as a file that replays on its own."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from percept.records import FramesTaken
from percept.trace.entries import Stretch
from percept.trace.player import Player


def cut(stretches: Iterable[Stretch], since: float | None, until: float | None) -> Iterator[Stretch]:
    """The inputs from `since` up to `until`, each camera's first with a snapshot from just before it."""
    player = Player()
    following: set[str] = set()
    for stretch in stretches:
        first, end = (
            default if limit is None else sum(stretch.origin + given.t < limit for given in stretch.inputs)
            for limit, default in ((since, 0), (until, len(stretch.inputs)))
        )
        deque(player.play(replace(stretch, inputs=stretch.inputs[:first])), maxlen=0)
        if first < end:
            follows_on = stretch.camera in following and not first and stretch.start is None
            start = None if follows_on else player.snapshot(stretch.camera)
            piece = replace(stretch, inputs=stretch.inputs[first:end], start=None)
            records = [
                r for played in player.play(piece) for r in played.records if not isinstance(r, FramesTaken)
            ]
            yield replace(piece, records=records, start=start)
        rest = stretch.inputs[max(first, end) :]
        deque(player.play(replace(stretch, inputs=rest, start=None)), maxlen=0)
        if rest or first >= end:
            following.discard(stretch.camera)
        else:
            following.add(stretch.camera)
