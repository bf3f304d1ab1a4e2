"""Shows on stderr how much of each recording has been watched."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress

    from percept.runtime.executor import Progress

LINE_EVERY = 5.0
"""Seconds between two lines of progress where stderr is no terminal."""
MOST_BARS = 8


@contextmanager
def progress_bars() -> Iterator[Callable[[Callable[[], list[Progress]]], None]]:
    """Yields a function to call often, with one that returns the recordings' progress.

    A terminal shows bars. Elsewhere, many recordings get a line now and then.
    """
    with ExitStack() as stack:
        bars, due = _ProgressBars(stack), 0.0
        last_line: tuple[int, float] = 0, time.monotonic() - LINE_EVERY

        def show(progress: Callable[[], list[Progress]]) -> None:
            nonlocal bars, due, last_line
            if (now := time.monotonic()) < due:
                return
            recordings = [each for each in progress() if each.recording]
            due = now + (0.1 + len(recordings) / 10_000 if recordings else 2)
            ended = sum(each.ended for each in recordings)
            several = len(recordings) > len({each.camera for each in recordings})
            if ended == len(recordings):
                stack.close()  # Live cameras may go on, and an edit may bring the bars back.
                bars = _ProgressBars(stack)
            if ended < len(recordings) and sys.stderr.isatty():
                bars.show(recordings)
            elif (
                several
                and not sys.stderr.isatty()
                and ended != last_line[0]
                and now - last_line[1] >= LINE_EVERY
            ):
                last_line = ended, now
                logging.getLogger("percept").info("%d of %d recordings are done", ended, len(recordings))

        yield show


class _ProgressBars:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._bars: rich.progress.Progress | None = None
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def show(self, recordings: list[Progress]) -> None:
        bars = self._bars = self._bars or self._stack.enter_context(open_bars())
        shown = {each.name: _share(each) for each in recordings if each.info and not each.ended}
        shown = dict(list(shown.items())[:MOST_BARS])
        if len(recordings) > 1:
            total = sum(_share(each) or 0.0 for each in recordings) / len(recordings)
            shown = {f"{len(recordings):,} recordings": total} | shown
        for name in self._tasks.keys() - shown.keys():
            bars.remove_task(self._tasks.pop(name))
        for name, share in shown.items():
            if name not in self._tasks:
                self._tasks[name] = bars.add_task(name, total=None if share is None else 1.0)
            bars.update(self._tasks[name], completed=share or 0.0)


def open_bars() -> rich.progress.Progress:
    """Returns a context in which bars are drawn on stderr. They leave nothing behind."""
    from rich import progress
    from rich.console import Console

    columns = (
        *(progress.TextColumn("{task.description}", markup=False), progress.BarColumn()),
        *(progress.TaskProgressColumn(), progress.TimeRemainingColumn()),
    )
    console = Console(stderr=True, soft_wrap=True)
    return progress.Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty())


def _share(recording: Progress) -> float | None:
    span = recording.info and recording.info.span
    if recording.ended or not span or span[1] <= span[0]:
        return 1.0 if recording.ended else None
    return ((span[0] if recording.t is None else recording.t) - span[0]) / (span[1] - span[0])
