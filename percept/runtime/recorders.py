"""Gives each episode and incident of one camera its evidence."""

from __future__ import annotations

from collections import deque

from msgspec.structs import replace

from percept.capture import Annotation, Capture
from percept.common.geometry import Box, clamp
from percept.core.core import Core
from percept.core.entities import Departed
from percept.core.episodes import EpisodeOpened
from percept.core.records import Confirming, Fired, Record
from percept.sources.base import Frame

PATH_POINTS = 60
PATH_STEP = 0.2


class EvidenceRecorder:
    def __init__(self, capture: Capture, core: Core) -> None:
        self._capture, self._core = capture, core
        self._paths: dict[str, deque[tuple[float, Box]]] = {}
        self._traced_at = float("-inf")
        self._frame: Frame | None = None

    def attach(self, records: list[Record], frame: Frame | None) -> list[Record]:
        """The same records, with evidence on the incidents. It is on disk when this returns."""
        self._frame = frame or self._frame
        self._trace()
        attached = [self._attach(record) for record in records]
        if self._core.t is not None:
            self._capture.advance(self._core.t)
        return attached

    def _trace(self) -> None:
        t = self._core.t
        if t is None or t - self._traced_at < PATH_STEP - 1e-3:
            return
        self._traced_at = t
        for entity in self._core.graph.entities:
            path = self._paths.get(entity.symbol)
            if path is None:
                first = (entity.first_seen, entity.first_box)
                path = self._paths[entity.symbol] = deque([first], maxlen=PATH_POINTS)
            if entity.seen and entity.still_since is None:
                path.append((t, entity.box))

    def _attach(self, record: Record) -> Record:
        match record:
            case EpisodeOpened(episode=episode):
                entities = self._core.graph.entities
                box = next(
                    (clamp(entity.box) for entity in entities if entity.symbol == episode.subject), None
                )
                mark = self._mark(episode.condition, episode.subject, box, record.t)
                self._capture.episode_opened(episode.id, record.t, self._frame, mark)
            case Confirming(incident=incident):
                mark = self._mark(incident.goal, incident.subject, incident.box, record.t)
                self._capture.candidate(incident.episode, record.t, self._frame, mark)
            case Fired(incident=incident):
                mark = self._mark(incident.goal, incident.subject, incident.box, record.t)
                edge = incident.t if record.t - incident.t > PATH_STEP else record.t
                keep = (
                    self._capture.tally
                    if incident.goal in self._core.plan.tallies
                    else self._capture.incident
                )
                handles = keep(incident.episode, edge, self._frame, mark)
                return Fired(record.t, replace(incident, evidence=tuple(map(str, handles))))
            case Departed():
                self._paths.pop(record.entity.symbol, None)
        return record

    def _mark(self, goal: str, subject: str | None, box: Box | None, t: float) -> Annotation:
        plan = next((plan for plan in self._core.plan.goals if plan.name == goal), None)
        path = [point for point in self._paths.get(subject or "", ()) if point[0] < t]
        return Annotation(
            caption=f"{goal}: {subject}" if subject else goal,
            box=box,
            polygon=plan.polygon if plan else None,
            segment=plan.segment if plan else None,
            path=(*path, (t, box)) if box else (),
        )
