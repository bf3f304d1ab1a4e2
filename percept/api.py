"""The Python API: what `percept watch`, `percept evidence` and `percept find` do, as functions."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from evidence import Artifact
from percept.common.errors import InputError, PerceptError
from percept.core.entities import Entity, Relation
from percept.core.incidents import Incident
from percept.core.inputs import Assertion
from percept.find import search
from percept.find.queries import DEFAULT_LIMIT, FindQuery, Scope, Suggestions
from percept.runtime.opening import PathLike, open_watch
from percept.runtime.watch import RunningWatch
from percept.sources.base import Image
from percept.store.state import State
from percept.store.timezone import state_timezone
from percept.vision.processor import Detector


def watch(
    config: PathLike | Mapping[str, Any] | None = None,
    *,
    source: PathLike | Iterable[tuple[float, Any]] | None = None,
    detector: Detector | None = None,
    fps: float | None = None,
    live: bool = False,
    start: datetime | None = None,
    state: PathLike | None = None,
    record: PathLike | None = None,
    with_media: bool = False,
    cluster: str | None = None,
    join: bool = True,
) -> Watch:
    """Opens a watch. Iterate over it to run it, and to get each new incident.

    config: a config file, its content as a mapping, or a bare source, which gets one `appears` goal.
    source: replaces a one-camera config's source. A path, or your own `(t, image)` or
        `(t, [Detection, ...])` pairs, with `t` in seconds and images in BGR.
    detector: your own, called with each frame's image in place of the configured one.
    fps: the most frames taken a second.
    live: your pairs do not wait, so shed the oldest when the watch falls behind.
    start: when the recording began. Without a time zone, it is in the site's.
    state: the folder that holds everything stored; by default as for the command line.
    record: a file to write the trace to. It holds no pixels, unless `with_media`.
    cluster: the address of a Ray cluster to run the cameras on, or `local` to start one.
    join: False watches each file of a folder singly, even where their times abut.
    """
    if detector is not None and not callable(detector):
        hint = "A model is named in the config, by the camera's key 'detector'"
        raise InputError("detector must be a function from an image to detections", hint=hint)
    if start is not None and not isinstance(start, datetime):
        raise InputError(f"start must be a datetime, not {type(start).__name__}")
    return Watch(
        open_watch(
            config,
            source=source,
            detector=detector,
            fps=fps,
            live=live,
            start=start,
            state=state,
            record=record,
            with_media=with_media,
            cluster=cluster,
            join=join,
        )
    )


def read_evidence(handle: str, *, state: PathLike | None = None) -> Artifact:
    """Returns the evidence for one of an incident's handles, or raises `PerceptError` if there is none."""
    with State.at(state).read_evidence() as store:
        found = store.get(handle)
    if isinstance(found, Artifact):
        return found
    raise PerceptError(f"{found.failure}: {found.detail}")


def find_incidents(
    description: str | None = None,
    *,
    like: Incident | PathLike | bytes | Image | None = None,
    camera: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int = DEFAULT_LIMIT,
    wait: float | None = None,
    state: PathLike | None = None,
) -> Suggestions:
    """Ranks stored incidents by their pictures. The result's `matches` are suggestions, best first.

    description: what is seen, in English. Its first use downloads a large model.
    like: or an example: an incident, its id, or an image as a path, as a file's bytes or in BGR.
    since, until: without a time zone, they are in the site's.
    wait: the most seconds to spend on indexing. What is left is counted in `not_indexed`.
    """
    for name, value, kinds in (
        *(("description", description, (str,)), ("camera", camera, (str,)), ("wait", wait, (float, int))),
        *(("since", since, (datetime,)), ("until", until, (datetime,)), ("limit", limit or 0, (int,))),
    ):
        if value is not None and not isinstance(value, kinds):
            raise InputError(f"{name} must be a {kinds[0].__name__}, not {type(value).__name__}")
    place = State.at(state)
    tz = state_timezone(place)
    first, end = (at.replace(tzinfo=at.tzinfo or tz).timestamp() if at else None for at in (since, until))
    query = FindQuery(description, _example(like), Scope(camera, first, end), limit or 0)
    return search.find(place, query, wait=math.inf if wait is None else wait)


def _example(like: Incident | PathLike | bytes | Image | None) -> str | Path | bytes | Image | None:
    if isinstance(like, Incident):
        return like.id
    if isinstance(like, str):
        return search.example_named(like)
    return Path(like) if isinstance(like, os.PathLike) else like


class Watch:
    """Iterate over it for each new incident, once that is stored. Leaving the loop stops the watch.

    A recording waits while you deal with an incident, so what you assert then takes effect at the next frame.
    """

    def __init__(self, running: RunningWatch) -> None:
        self._running = running

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Incident]:
        return (incident for incident in self._running.poll() if incident is not None)

    def stop(self) -> None:
        """Asks the watch, and so the iteration, to end. Safe in any thread and in a signal handler."""
        self._running.stop()

    def close(self) -> None:
        """Stops, and waits until everything is stored."""
        self._running.close()

    def reload(self) -> None:
        """Reads the config again. If it is wrong, this raises and the old one keeps running."""
        self._running.reload()

    def problems(self) -> list[str]:
        """Returns what is wrong at present, in words. It is empty while all is well."""
        return self._running.problems()

    def entities(self, camera: str | None = None) -> dict[str, Entity]:
        """Returns the entities in view, by symbol."""
        with self._running.frame_loop(camera).paused() as core:
            return {entity.symbol: entity for entity in core.graph.entities}

    def relations(self, subject: str, camera: str | None = None) -> tuple[Relation, ...]:
        """Returns an entity's relations to the zones and to other entities, or none once it is gone."""
        with self._running.frame_loop(camera).paused() as core:
            entity = next((entity for entity in core.graph.entities if entity.symbol == subject), None)
            return core.scene_relations.relations(entity) if entity else ()

    def assert_attribute(
        self,
        subject: str,
        attribute: str,
        value: str | None = "yes",
        *,
        floor: float | None = None,
        camera: str | None = None,
    ) -> bool:
        """Asserts something of an entity, which outranks what frames show. A value of None takes it back.

        Asserted of an appearance, such as `look-2`, it holds for all that match it with a confidence of
        `floor` or more. Returns False where the subject is unknown or gone.
        """
        loop, text = self._running.frame_loop(camera), None if value is None else str(value)
        if text is not None and self._running.gallery.lacks(subject):
            return False
        if attribute.casefold() == "label" and text:
            text = text.casefold()
        return loop.apply_assertion(Assertion(0.0, subject, attribute.casefold(), text, floor))
