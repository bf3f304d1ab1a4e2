"""A watch on this machine: a thread for each camera, and one writer."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Self

from evidence import EvidenceError, EvidenceStore
from percept.capture import Capture
from percept.config import Config
from percept.entities import Entity, Relation
from percept.errors import InputError, PerceptError, suggest
from percept.incidents import Incident
from percept.inputs import Assertion
from percept.runtime.camera import CameraRun
from percept.runtime.optician import Optician
from percept.runtime.outlet import Outlet
from percept.runtime.setup import Camera
from percept.runtime.writer import Writer
from percept.store.ledger import Ledger
from percept.store.state import State


class Watch:
    """Iterate over it for each new incident, once that is stored. Leaving the loop stops the watch.

    A recording waits while you deal with an incident, so what you assert then takes effect at the next frame.
    """

    def __init__(
        self, config: Config, cameras: Sequence[Camera], optician: Optician, state: State, start: float | None
    ) -> None:
        self.state = state
        self._stop, self._outlet = threading.Event(), Outlet()
        self._failures: list[Exception] = []
        self._thread: threading.Thread | None = None
        with ExitStack() as stack:
            stack.callback(optician.close)
            for camera in cameras:
                stack.callback(camera.source.close)
            stack.callback(state.claim().release)
            self._ledger = Ledger(state.database)
            stack.callback(self._ledger.close)
            store = _open_evidence(config, state)
            stack.callback(store.close)
            self.runs = [
                CameraRun(
                    camera,
                    Capture(store, clips=config.evidence.clips, live=camera.source.info.live),
                    self._ledger,
                    start,
                )
                for camera in cameras
            ]
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Incident]:
        return (incident for incident in self.poll() if incident is not None)

    def poll(self, every: float = 0.1) -> Iterator[Incident | None]:
        """As iterating does, with a None each `every` seconds in which there is no incident."""
        if self._thread is not None or self._outlet.spent:
            raise PerceptError("a watch runs only once", hint="Call percept.watch() again")
        self._thread = threading.Thread(target=self._run, name="percept-watch", daemon=True)
        self._thread.start()
        try:
            while not self._outlet.spent:
                yield self._outlet.get(every)
        finally:
            self.close()
        if self._failures:
            raise self._failures[0]

    def stop(self) -> None:
        """Ask the watch to end. Safe in any thread and in a signal handler; iterating then ends by itself."""
        self._stop.set()

    def close(self) -> None:
        """Stop, and wait until everything is stored."""
        self._stop.set()
        self._outlet.close()
        if self._thread is not None:
            self._thread.join()
        self._resources.close()

    def entities(self, camera: str | None = None) -> dict[str, Entity]:
        """What is in view now, by symbol."""
        with self._run_of(camera).paused() as core:
            return {entity.symbol: entity for entity in core.graph.entities}

    def relations(self, subject: str, camera: str | None = None) -> tuple[Relation, ...]:
        """How an entity stands to the zones and to the others. Empty once it is gone."""
        with self._run_of(camera).paused() as core:
            entity = next((entity for entity in core.graph.entities if entity.symbol == subject), None)
            return core.surroundings.relations(entity) if entity else ()

    def assert_attribute(
        self,
        subject: str,
        attribute: str,
        value: str | None = "yes",
        *,
        floor: float | None = None,
        camera: str | None = None,
    ) -> bool:
        """Say something of an entity, which outranks what frames show. None takes it back.

        Said of an appearance, such as `look-2`, it holds for all that look like it with a confidence of
        `floor` or more. Returns False where the subject is unknown or gone.
        """
        text = None if value is None else str(value)
        if attribute.casefold() == "label" and text:
            text = text.casefold()
        return self._run_of(camera).tell(Assertion(0.0, subject, attribute.casefold(), text, floor))

    def _run_of(self, camera: str | None) -> CameraRun:
        runs = {run.camera.plan.name: run for run in self.runs}
        if camera is None and len(runs) == 1:
            return self.runs[0]
        if camera not in runs:
            problem = (
                f"there is no camera '{camera}'" if camera else "name the camera, since there are several"
            )
            raise InputError(problem, hint=suggest(camera or "", runs))
        return runs[camera]

    def _run(self) -> None:
        writer = Writer(self._ledger, self._outlet, self._fail)
        threads = [
            threading.Thread(target=self._watch, args=(run, writer), name="percept-camera", daemon=True)
            for run in self.runs
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        writer.close()
        self._outlet.close()

    def _watch(self, run: CameraRun, writer: Writer) -> None:
        try:
            run.run(writer, self._stop)
        except Exception as error:
            self._failures.append(error)

    def _fail(self, error: Exception) -> None:
        self._failures.append(error)
        self.stop()


def _open_evidence(config: Config, state: State) -> EvidenceStore:
    limits = config.evidence
    try:
        return EvidenceStore(
            state.evidence,
            max_size=limits.max_size,
            keep_for=limits.keep_for,
            episode_budget=limits.episode_budget,
        )
    except EvidenceError as error:
        raise InputError(str(error)) from None
