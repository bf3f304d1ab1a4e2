"""Searches for callers who can't wait long, such as a page or an agent. The slow part goes on in a thread."""

from __future__ import annotations

import atexit
import threading
from typing import NamedTuple

from percept.find.queries import FindProgress, FindQuery, FindStage, Suggestions
from percept.store.state import State

_STOP_WITHIN = 5.0


class FindAnswer(NamedTuple):
    """The matches so far. While there is `progress`, asking again may give more."""

    found: Suggestions
    progress: FindProgress | None


class _Job:
    """Loads the model and fills the index for one query."""

    def __init__(self, state: State, query: FindQuery) -> None:
        self.query, self.progress = query, FindProgress(FindStage.LOADING)
        self.error: Exception | None = None
        self.can_rank = False
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self._run, args=(state,), name="percept-find", daemon=True)
        # Python may crash if it ends while a thread is inside ONNX Runtime.
        atexit.register(self._stop)
        self.thread.start()

    def _run(self, state: State) -> None:
        from percept.find.search import update_index

        try:
            update_index(state, self.query, self._note, self.stopping.is_set)
        except Exception as error:  # It is raised again to whoever asks next.
            self.error = error
        finally:
            atexit.unregister(self._stop)

    def _note(self, progress: FindProgress) -> None:
        self.progress = progress
        self.can_rank |= progress.stage in (FindStage.INDEXING, FindStage.WAITING)

    def _stop(self) -> None:
        self.stopping.set()
        self.thread.join(_STOP_WITHIN)


class BackgroundFinder:
    """Runs at most one job for descriptions and one for examples. Any thread may ask."""

    def __init__(self, state: State) -> None:
        self._state, self._lock = state, threading.Lock()
        self._jobs: dict[bool, _Job] = {}

    def ask(self, query: FindQuery, wait: float) -> FindAnswer:
        """Waits up to `wait` seconds for the index, and then ranks what it holds."""
        from percept.find.search import find

        job = self._job_for(query, wait)
        job.thread.join(wait)
        if job.thread.is_alive() or job.query != query:
            ready = job.can_rank and job.query == query
            return FindAnswer(find(self._state, query, wait=0) if ready else Suggestions(), job.progress)
        with self._lock:
            if self._jobs.get(query.like is None) is job:
                del self._jobs[query.like is None]
        if job.error:
            raise job.error
        return FindAnswer(find(self._state, query, wait=0), None)

    def _job_for(self, query: FindQuery, wait: float) -> _Job:
        """Returns the query's job, or an earlier query's that is slow to stop, as during a download."""
        key = query.like is None
        with self._lock:
            job = self._jobs.get(key)
        if job and job.query != query:
            job.stopping.set()
            job.thread.join(wait)
        with self._lock:
            job = self._jobs.get(key)
            if not job or (not job.thread.is_alive() and (job.query != query or job.stopping.is_set())):
                job = self._jobs[key] = _Job(self._state, query)
            return job
