"""Shows on stderr what a search is waiting for: a bar on a terminal, and elsewhere a line now and then."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from percept.cli.output import note
from percept.cli.progress import LINE_EVERY, open_bars
from percept.find.queries import FindProgress, FindStage, OnProgress

if TYPE_CHECKING:
    import rich.progress


@contextmanager
def shown_progress() -> Iterator[OnProgress]:
    with ExitStack() as stack:
        bars: rich.progress.Progress | None = None
        stage: FindStage | None = None
        last_line = time.monotonic()

        def show(progress: FindProgress) -> None:
            nonlocal bars, stage, last_line
            if sys.stderr.isatty():
                bars = bars or stack.enter_context(open_bars())
                if progress.stage is not stage:
                    for task in bars.task_ids:
                        bars.remove_task(task)
                    bars.add_task("", total=None)
                done, total = progress.done, progress.total or None
                bars.update(bars.task_ids[0], description=progress.words, completed=done, total=total)
            elif time.monotonic() - last_line >= LINE_EVERY:
                last_line = time.monotonic()
                note(progress.words)
            stage = progress.stage

        try:
            yield show
        except KeyboardInterrupt:
            if stage is FindStage.INDEXING:
                note("What is indexed so far is kept. Search just that with: --wait 0")
            raise
