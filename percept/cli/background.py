"""Writes a watch's output from threads of its own, so that a full disk or a stalled reader stops nothing."""

from __future__ import annotations

import logging
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from percept.common.units import counted

log = logging.getLogger(__name__)

MAX_WAITING = 2_000
_UNREAD = "nothing reads it"


class BackgroundOutput:
    """Runs the functions that print to one stream, in order. What can't be printed is counted."""

    def __init__(self, name: str) -> None:
        self.lost = 0
        self.error: OSError | None = None
        """The latest failure."""
        self._name = name
        self._cause: str | None = None
        """Why the latest line was not printed, until one is."""
        self._waiting: queue.Queue[Callable[[], object] | None] = queue.Queue(MAX_WAITING)
        self.thread = threading.Thread(target=self._run, name="percept-output", daemon=True)
        self.thread.start()

    def put(self, print_line: Callable[[], object], wait: float | None = 0.0) -> None:
        """Queues a line. If too many wait for the reader already, it is dropped after `wait` seconds.

        Once one is dropped, the next ones are at once, until the reader is back. None waits for ever.
        """
        try:
            self._waiting.put(print_line, timeout=0.0 if self._cause == _UNREAD else wait)
        except queue.Full:
            self._count_loss(_UNREAD)

    def problems(self) -> list[str]:
        cause = self._cause
        return [f"{self._name} cannot be written: {cause} ({counted(self.lost, 'line')})"] if cause else []

    def close(self) -> None:
        """Waits until the reader has taken all that is queued."""
        self._waiting.put(None)
        self.thread.join()

    def _run(self) -> None:
        for print_line in iter(self._waiting.get, None):
            try:
                print_line()
                self._cause = None
            except OSError as error:
                self.error = error
                self._count_loss(error.strerror or str(error))

    def _count_loss(self, cause: str) -> None:
        before, self._cause, self.lost = self._cause, cause, self.lost + 1
        if before is None:
            log.error("%s cannot be written: %s. The watch goes on", self._name, cause)


class _BackgroundHandler(logging.Handler):
    def __init__(self, handlers: list[logging.Handler], output: BackgroundOutput) -> None:
        super().__init__()
        self._handlers, self._output = handlers, output

    def emit(self, record: logging.LogRecord) -> None:
        if threading.current_thread() is self._output.thread:
            return  # That the log can't be written can't be logged.
        for handler in self._handlers:
            self._output.put(partial(handler.emit, record))


@contextmanager
def logs_in_background() -> Iterator[BackgroundOutput]:
    """Passes Percept's log through a `BackgroundOutput` until the block ends."""
    logger = logging.getLogger("percept")
    with closing(BackgroundOutput("the log")) as output:
        before, logger.handlers = logger.handlers, [_BackgroundHandler(logger.handlers, output)]
        try:
            yield output
        finally:
            logger.handlers = before
