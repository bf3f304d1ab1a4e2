"""Hands a source's items to the frame loop.

A recording, which can wait, and a live camera, which sheds frames by itself, are read directly. Any other
source is read by a thread, through a `FrameQueue`.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing

from percept.core.health import LOST_AFTER
from percept.core.inputs import Blind, CameraFault, Dropped, DropReason, HealthChange
from percept.sources.base import Detected, Frame, Item, Packet, PolledSource, Source
from percept.sources.pacing import Pacer

QUEUE_SIZE = 4
IDLE_AFTER = 0.2
SLOW_IDLE_AFTER = 1.0
"""The most seconds that the loop waits for a source whose frames are known to be further apart."""

FeedItem = Frame | Detected | Dropped | Blind | HealthChange


class FrameQueue:
    """A fixed-size queue. When it is full, it either sheds its oldest frame or makes the source wait."""

    def __init__(self, *, sheds: bool, size: int = QUEUE_SIZE) -> None:
        self._sheds, self._size = sheds, size
        self._items: deque[FeedItem] = deque()
        self._lost: deque[Dropped | Blind] = deque()
        self._changed = threading.Condition()
        self.closed = False

    def put(self, item: FeedItem) -> None:
        with self._changed:
            if not self._sheds:
                self._changed.wait_for(lambda: len(self._items) < self._size or self.closed)
            elif len(self._items) >= self._size:
                self._shed(self._items.popleft())
            self._items.append(item)
            self._changed.notify_all()

    def get(self, timeout: float) -> FeedItem | None:
        with self._changed:
            self._changed.wait_for(lambda: self._items or self.closed, timeout)
            if self._lost:
                return self._lost.popleft()
            self._changed.notify_all()
            return self._items.popleft() if self._items else None

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def _shed(self, item: FeedItem) -> None:
        """Records a shed item. Records of one kind merge, so their number is bounded too."""
        record = item if isinstance(item, Dropped | Blind) else Dropped(item.t, DropReason.SHED)
        for earlier in list(self._lost):
            if (
                isinstance(earlier, Dropped)
                and isinstance(record, Dropped)
                and earlier.reason is record.reason
            ):
                record = Dropped(record.t, record.reason, earlier.frames + record.frames)
                self._lost.remove(earlier)
            elif isinstance(earlier, Blind) and isinstance(record, Blind):
                self._lost.remove(earlier)
        self._lost.append(record)


def feed(
    source: Source, on_packet: Callable[[Packet], None] | None = None
) -> Generator[FeedItem | None, None, None]:
    """Yields the source's items, and a None now and then while none comes, so that the loop can stop.

    Packets go to `on_packet` instead.
    """

    def without_packets(items: Iterable[Item | None]) -> Generator[FeedItem | None, None, None]:
        for item in items:
            if not isinstance(item, Packet):
                yield item
            elif on_packet:
                on_packet(item)

    if isinstance(source, PolledSource):
        return without_packets(source.poll(IDLE_AFTER))
    if source.info.fingerprint is not None:
        return without_packets(source)
    rate = source.info.rate if source.info.live else None
    idle_after = min(max(1.5 / rate, IDLE_AFTER), SLOW_IDLE_AFTER) if rate else IDLE_AFTER
    items = _queued(without_packets(source), FrameQueue(sheds=source.info.live), idle_after)
    return _with_stalls(items) if source.info.live and source.info.plugin else items


def _with_stalls(items: Generator[FeedItem | None, None, None]) -> Generator[FeedItem | None, None, None]:
    """Adds `camera_lost` where no item comes for much longer than usual. The next frame ends it.

    It has the last item's time, since only the source knows how its clock goes on.
    """
    pacer, last_t, last_came = Pacer(None), None, 0.0
    with closing(items):
        for item in items:
            if item is not None:
                last_t, last_came = item.t, time.monotonic()
                pacer.step(item.t)
            elif last_t is not None and time.monotonic() - last_came > max(LOST_AFTER, pacer.longest_usual()):
                yield HealthChange(last_t, CameraFault.LOST, True, "the source gives no more frames")
                last_t = None
            yield item


def _queued(
    frames: Iterator[FeedItem | None], queue: FrameQueue, idle_after: float
) -> Generator[FeedItem | None, None, None]:
    failures: list[Exception] = []

    def read() -> None:
        try:
            for item in frames:
                if queue.closed:
                    break
                if item is not None:
                    queue.put(item)
        except Exception as error:
            failures.append(error)
        finally:
            queue.close()

    threading.Thread(target=read, name="percept-reader", daemon=True).start()
    try:
        while True:
            was_closed = queue.closed
            item = queue.get(idle_after)
            if item is None and was_closed:
                break
            yield item
    finally:
        queue.close()
    if failures:
        raise failures[0]
