"""Takes out of the search index, while a watch runs, what that watch has evicted or pruned."""

from __future__ import annotations

import logging
import threading

from percept.common.errors import PerceptError
from percept.find.erasure import drop_lost
from percept.store.state import State

log = logging.getLogger(__name__)

SWEEP_EVERY = 300.0


class IndexSweeper:
    """Sweeps on a thread of its own, so that neither a large index nor a busy one holds up an alarm."""

    def __init__(self, state: State) -> None:
        self._state, self._stop = state, threading.Event()
        self._thread = threading.Thread(target=self._run, name="percept-index", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Returns after a last sweep."""
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        last = False
        while not last:
            last = self._stop.wait(SWEEP_EVERY)
            try:
                drop_lost(self._state)
            except (PerceptError, OSError) as error:
                log.warning("the vectors of lost evidence are still in the search index: %s", error)
