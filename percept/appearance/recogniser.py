"""Takes views of one camera's entities, and turns them into inputs for its core.

A recording waits for the model. A live camera's work is done on a thread beside its frame loop.
"""

from __future__ import annotations

import logging
import queue
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from msgspec.structs import replace

from percept.appearance.false_alarms import MarkChecker, MarkedThing, has_shifted
from percept.appearance.gallery import AppearanceService, Sighted
from percept.appearance.metric import pack
from percept.appearance.series import spare_series
from percept.appearance.sightings import Sighting
from percept.appearance.views import MAX_VIEWS, EntityView, ViewQuality, ViewSet
from percept.common.errors import PerceptError
from percept.common.geometry import iou, overlap
from percept.core.core import Core
from percept.core.entities import Departed, Entity
from percept.core.inputs import AppearanceSettings, Input, MarkCheck, Recognition
from percept.core.records import Fired, Record
from percept.sources.base import Frame
from percept.vision.embedding.dino import AppearanceModel, shared_model

log = logging.getLogger(__name__)

MAX_VIEWED = 32
"""Entities whose views are collected at once."""
MAX_WAITING = 64
"""Pieces of work that a live camera's thread may be behind."""
MAX_BESIDE = 16
RETRY_AFTER = 300.0
"""Seconds before another try to load the model."""
ARRIVING = 10.0
"""What keeps its place for its first so many seconds has not arrived, whatever passes it later."""
_SAME_PLACE = 0.3
_STORED_AT = (2, 4, MAX_VIEWS)
"""The numbers of clear views at which a sighting is stored, if no edge has asked for it before."""

_Result = Recognition | MarkCheck


@dataclass
class _Subject:
    """What is kept for one entity while it is in the graph."""

    entity: Entity
    views: ViewSet | None
    """None for one that a watch has recognised before its restart, or for which there is no room."""
    marks: MarkChecker = field(default_factory=MarkChecker)
    beside: dict[str, float] = field(default_factory=dict)
    visit: tuple[str, float | None] | None = None
    """The visit that an incident has named, which then stays."""
    claimed: tuple[str, ...] | None = None
    """The claims that it was last compared with. None while it has not been."""
    moved: bool = False
    """It may have arrived, so marking it silences nothing."""
    shifted: bool = False
    """It has surely arrived, so it is no marked thing."""
    changed: bool = False
    work: Future[None] | None = None


class Recogniser:
    """All of its methods are called from the camera's own thread."""

    def __init__(self, site: AppearanceService, *, recognises: bool, live: bool) -> None:
        """Without `recognises` it only checks for false alarms, once there are marks."""
        self.problem: str | None = None
        self._skipped = 0
        self._site, self._recognises = site, recognises
        self._thread = ThreadPoolExecutor(1, "percept-appearance") if live else None
        self._subjects: dict[str, _Subject] = {}
        self._marks: Sequence[MarkedThing] = ()
        self._results: queue.SimpleQueue[_Result] = queue.SimpleQueue()
        self._waiting: list[Future[None]] = []
        self._retry_at = 0.0

    def settings(self, core: Core, marks: Sequence[MarkedThing], t: float) -> Iterator[AppearanceSettings]:
        """Takes the camera's marks, and yields the input that tells the core what to wait for, if it must."""
        self._marks, current = marks, core.graph.recognitions.settings
        series = current.series
        if not (series or self._recognises):
            series = self._series(f"{core.run}/{core.plan.name}")
        wanted = AppearanceSettings(current.t, series, self._recognises, bool(marks))
        if wanted != current:
            yield replace(wanted, t=t)

    def observe(self, frame: Frame | None, records: Iterable[Record], core: Core) -> None:
        """Takes the views that are due after a step of the core."""
        if not (self._recognises or self._marks):
            self._subjects = {}
            return
        self.note(records, core)
        if frame is None or not (entities := core.graph.entities):
            return
        awaited, claimed = core.held_subjects(), core.graph.recognitions.claimed
        for entity in entities:
            subject = self._subjects.get(entity.symbol) or self._add(entity, core)
            subject.entity = entity
            if entity.seen and frame.t - entity.first_seen <= ARRIVING:
                subject.moved |= entity.travelled or iou(entity.box, entity.first_box) < _SAME_PLACE
                subject.shifted |= has_shifted(entity)
            if self._marks:
                self._check_marks(frame, subject, entities)
            if self._recognises:
                self._view(frame, subject, entities, urgent=entity.symbol in awaited)
                if self._is_due(subject, claimed, urgent=entity.symbol in awaited):
                    self._identify(subject, core, ended=False)

    def note(self, records: Iterable[Record], core: Core) -> None:
        """Takes note of incidents and departures."""
        for record in records:
            if isinstance(record, Fired) and (subject := self._subjects.get(record.incident.subject or "")):
                subject.visit = subject.visit or (
                    str(record.incident.visit),
                    record.incident.visit_confidence,
                )
            elif isinstance(record, Departed) and (subject := self._subjects.pop(record.entity.symbol, None)):
                subject.entity = record.entity
                if self._recognises:
                    self._identify(subject, core, ended=True)

    def results(self, core: Core) -> Iterator[Input]:
        """Yields what has been found out about entities that are still there."""
        while not self._results.empty():
            result = self._results.get()
            if subject := self._subjects.get(result.subject):
                if isinstance(result, Recognition) and subject.visit:
                    result = replace(result, visit=subject.visit[0], visit_confidence=subject.visit[1])
                yield replace(result, t=core.t or 0.0)

    def finish(self, core: Core, *, ended: bool) -> None:
        """Stores all views, and waits for that. With `ended`, no later watch goes on with these entities."""
        for subject in self._subjects.values() if self._recognises else ():
            if ended or subject.changed:
                self._identify(subject, core, ended=ended)
        if self._thread:
            self._thread.shutdown()
            self._thread = None

    def last_results(self, core: Core) -> Iterator[Input]:
        """Yields the results, and then inputs that release every edge that still waits."""
        yield from self.results(core)
        recognitions, t = core.graph.recognitions, core.t or 0.0
        for subject in sorted(filter(None, core.held_subjects())):
            if recognitions.settings.checks_marks and subject not in recognitions.marks:
                yield MarkCheck(t, subject)
            yield replace(recognitions.of.get(subject) or Recognition(t, subject), t=t, last=True)

    def take_skipped(self) -> int:
        """Returns how many entities and pieces of work there was no room for, since the last call."""
        skipped, self._skipped = self._skipped, 0
        return skipped

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown(wait=False, cancel_futures=True)

    def _series(self, owner: str) -> int:
        try:
            return self._site.series(owner)
        except PerceptError as error:
            log.warning("appearances get long names: %s", error)
            return spare_series(owner)

    def _add(self, entity: Entity, core: Core) -> _Subject:
        subject = self._subjects[entity.symbol] = _Subject(entity, None)
        known = core.graph.recognitions.of.get(entity.symbol)
        if known and known.visit:
            subject.visit = known.visit, known.visit_confidence
        if self._recognises and not (known and known.clear_views >= 2):
            collecting = sum(
                each.views is not None and each.entity.still_since is None for each in self._subjects.values()
            )
            if collecting < MAX_VIEWED:
                subject.views = ViewSet()
            else:
                self._skipped += 1
        return subject

    def _check_marks(self, frame: Frame, subject: _Subject, entities: Sequence[Entity]) -> None:
        due = subject.marks.due(frame, subject.entity, entities, () if subject.shifted else self._marks)
        if isinstance(due, MarkCheck):
            self._results.put(due)
        elif due:
            self._run(due, MarkCheck(0.0, subject.entity.symbol))

    def _view(self, frame: Frame, subject: _Subject, entities: Sequence[Entity], *, urgent: bool) -> None:
        entity = subject.entity
        if subject.views and entity.seen and subject.views.offer(frame, entity, entities, urgent=urgent):
            subject.changed = True
            for other in entities:
                if other.seen and len(subject.beside) < MAX_BESIDE and not overlap(other.box, entity.box):
                    subject.beside[other.symbol] = round(other.first_seen, 3)

    def _is_due(self, subject: _Subject, claimed: tuple[str, ...], *, urgent: bool) -> bool:
        if subject.work and not subject.work.done():
            return False
        views = subject.views
        if subject.claimed is not None and subject.claimed != claimed:
            return True
        if views is None:
            return subject.claimed is None
        return subject.changed and (
            urgent or views.clear in _STORED_AT or (views.trusted and not views.clear)
        )

    def _identify(self, subject: _Subject, core: Core, *, ended: bool) -> None:
        entity, views = subject.entity, subject.views
        if ended and subject.claimed is None and views and views.quality is ViewQuality.POOR:
            return  # No edge has asked about it, and its views are no use.
        subject.changed, subject.claimed = False, core.graph.recognitions.claimed
        visit, visit_confidence = subject.visit or (core.own_visit(entity), None)
        known = core.graph.recognitions.of.get(entity.symbol)
        sighting = Sighting(
            *(0, core.plan.name, core.run, entity.symbol, round(entity.first_seen, 3), entity.label),
            since=core.origin + entity.first_seen,
            until=core.origin + entity.last_seen,
            moved=subject.moved or subject.shifted,
            poor=not views or views.quality is ViewQuality.POOR,
            ended=ended,
            link=None,
            link_confidence=1.0,
            visit=visit,
            visit_confidence=visit_confidence,
            written=0.0,
            views=b"",
        )
        if views and views.views and views.views[0].kind is not sighting.kind:
            return  # Its label has changed since it was last seen.
        clear = views.clear if views else known.clear_views if known else 0
        sighted = Sighted(
            sighting,
            clear_views=clear,
            trusted=views.trusted if views else clear >= 2,
            is_announced=subject.visit is not None,
            beside=tuple(subject.beside.items()),
            claimed=subject.claimed,
        )
        work = partial(self._embed_and_identify, sighted, tuple(views.views) if views else ())
        subject.work = self._run(work, replace(known or Recognition(0.0, entity.symbol), last=True))

    def _embed_and_identify(
        self, sighted: Sighted, views: Sequence[EntityView], model: AppearanceModel
    ) -> Recognition:
        packed = pack(np.stack([view.vector(model) for view in views])) if views else b""
        found = self._site.identify(replace(sighted, sighting=sighted.sighting._replace(views=packed)))
        return found if views else replace(found, last=True)

    def _run(self, work: Callable[[AppearanceModel], _Result], fallback: _Result) -> Future[None] | None:
        """Does the work, or has it done. If it fails, `fallback` lets a waiting edge go on."""
        if self._thread is None:
            self._results.put(self._attempt(work) or fallback)
            return None
        self._waiting = [each for each in self._waiting if not each.done()]
        if len(self._waiting) >= MAX_WAITING:
            self._skipped += 1
            self._results.put(fallback)
            return None
        self._waiting.append(self._thread.submit(lambda: self._results.put(self._attempt(work) or fallback)))
        return self._waiting[-1]

    def _attempt(self, work: Callable[[AppearanceModel], _Result]) -> _Result | None:
        if (began := time.monotonic()) < self._retry_at:
            return None
        model = None
        try:
            model = shared_model()
            result = work(model)
        except Exception as error:  # No failure here may stop a camera.
            if not self.problem:
                log.error("appearances can't be compared, so claims and marks silence nothing: %s", error)
            self.problem = f"appearances can't be compared: {getattr(error, 'message', error)}"
            # After a long wait for a locked database, the work that has queued up does not wait again.
            took = time.monotonic() - began
            self._retry_at = began + took + (took if model else RETRY_AFTER)
            return None
        self.problem = None
        return result
