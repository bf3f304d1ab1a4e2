"""How a source's items reach the frame loop: pulled where it can wait or shed by itself, else queued."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator

from percept.core.inputs import Blind, Dropped, DropReason
from percept.sources.base import Detected, Frame, Item, Packet, PolledSource, Source, Undecoded

QUEUE_SIZE = 4
IDLE_AFTER = 0.2
SLOW_IDLE_AFTER = 1.0
"""The most that a loop waits for a source whose frames are known to be further apart."""

FeedItem = Frame | Undecoded | Detected | Dropped | Blind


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
        """Keep a note of what went. Notes of one kind merge, so they are bounded too."""
        note = item if isinstance(item, Dropped | Blind) else Dropped(item.t, DropReason.SHED)
        for earlier in list(self._lost):
            if isinstance(earlier, Dropped) and isinstance(note, Dropped) and earlier.reason is note.reason:
                note = Dropped(note.t, note.reason, earlier.frames + note.frames)
                self._lost.remove(earlier)
            elif isinstance(earlier, Blind) and isinstance(note, Blind):
                self._lost.remove(earlier)
        self._lost.append(note)


def feed(
    source: Source, on_packet: Callable[[Packet], None] | None = None
) -> Generator[FeedItem | None, None, None]:
    """The source's frames, with a None now and then while none comes, so that the loop can stop."""

    def arrivals(items: Iterable[Item | None]) -> Generator[FeedItem | None, None, None]:
        for item in items:
            if not isinstance(item, Packet):
                yield item
            elif on_packet:
                on_packet(item)

    if isinstance(source, PolledSource):
        return arrivals(source.poll(IDLE_AFTER))
    if source.info.fingerprint is not None:
        return arrivals(source)
    rate = source.info.rate if source.info.live else None
    idle_after = min(max(1.5 / rate, IDLE_AFTER), SLOW_IDLE_AFTER) if rate else IDLE_AFTER
    return _queued(arrivals(source), FrameQueue(sheds=source.info.live), idle_after)


def _queued(
    arrivals: Iterator[FeedItem | None], queue: FrameQueue, idle_after: float
) -> Generator[FeedItem | None, None, None]:
    failures: list[Exception] = []

    def read() -> None:
        try:
            for item in arrivals:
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
