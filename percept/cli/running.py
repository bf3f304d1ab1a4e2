"""What long commands share: a progress bar, and a clean stop on Ctrl-C and SIGTERM."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from percept.sources.base import SourceInfo


@contextmanager
def stopping(stop: Callable[[], None]) -> Iterator[list[int]]:
    """The first signal asks for a clean stop, and a second kills. Yields the signals received."""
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
def hangups() -> Iterator[Callable[[], bool]]:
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


@contextmanager
def progress_bars(sources: dict[str, SourceInfo]) -> Iterator[Callable[[str, float | None], None]]:
    """A bar for each recording, on a terminal only. Yields a function that takes a camera and its `t`."""
    recordings = {name: info.span for name, info in sources.items() if info.fingerprint}
    if not recordings or not sys.stderr.isatty():
        yield lambda name, t: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        *columns, TimeRemainingColumn(), console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bars:
        tasks = {
            name: bars.add_task(name, total=span and span[1] - span[0]) for name, span in recordings.items()
        }

        def advance(name: str, t: float | None) -> None:
            if t is not None and (span := recordings.get(name)):
                bars.update(tasks[name], completed=t - span[0])

        yield advance
