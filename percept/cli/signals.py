"""Handles signals for long commands: a clean stop on Ctrl-C and SIGTERM, and a reload on SIGHUP."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stop_on_signals(stop: Callable[[], None]) -> Iterator[list[int]]:
    """Calls `stop` at the first signal, and lets a second one kill. Yields the signals received."""
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        received.append(number)
        for each in before:
            signal.signal(each, signal.SIG_DFL)
        stop()

    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in before:
        signal.signal(number, handle)
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def reload_requests() -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether a SIGHUP came since it was last asked."""
    received: list[int] = []
    if not hasattr(signal, "SIGHUP"):
        yield lambda: False
        return
    before = signal.signal(signal.SIGHUP, lambda number, _: received.append(number))
    try:
        yield lambda: bool(received and received.pop())
    finally:
        signal.signal(signal.SIGHUP, before)
