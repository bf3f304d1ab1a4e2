"""What the frame loop keeps outside the database: evidence, the trace, previews and processor checkpoints."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Collection
from pathlib import PurePath

from msgspec.structs import replace

from percept.capture import Annotation, Capture
from percept.common.geometry import Box, Point, clamp, foot
from percept.common.ids import derive_id
from percept.core.core import Core
from percept.core.entities import Departed, Entity
from percept.core.episodes import EpisodeEnded, EpisodeOpened
from percept.core.headlines import spaced
from percept.core.incidents import Incident
from percept.core.inputs import CameraFault, Input
from percept.core.plan import CameraPlan
from percept.core.records import Confirming, EpisodeRated, Fired, FramesTaken, HeldEdge, Record
from percept.judge.protocols import CheckpointStore
from percept.runtime.camera import OpenCamera
from percept.runtime.services import PreviewSink, TraceSink
from percept.sources.base import Frame
from percept.store.previews import Preview, PreviewEntity
from percept.trace.chunk_writer import LONGEST_CHUNK
from percept.trace.entries import TraceChunk, TracedSource
from percept.vision.processor import FrameProcessor

PATH_POINTS = 60
PATH_STEP = 0.2
"""Seconds between the points of the path that is drawn on an incident's picture."""

WANTED_EVERY, UNWANTED_EVERY = 0.25, 300.0
"""Seconds between previews while someone views them, and while nobody does."""
CHECK_WANTED_EVERY = 1.0
PICTURE_SIDE, PICTURE_QUALITY = 960, 75
TRAIL_SECONDS, TRAIL_POINTS = 5.0, 20

CHECKPOINT_EVERY, CHANGED_CHECKPOINT_EVERY = 60.0, 2.0
"""Seconds between a processor's checkpoints, and the same once it reports a change that matters."""


class EvidenceRecorder:
    """Stores a picture, or else the subject's path, for each episode and incident of one camera."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._paths: dict[str, deque[tuple[float, Box]]] = {}
        self._paths_at = float("-inf")
        self._frame: Frame | None = None

    def attach(self, records: list[Record], frame: Frame | None, core: Core) -> list[Record]:
        """Returns the records with evidence handles on their incidents. That evidence is on disk by then."""
        self._frame = frame or self._frame
        self._extend_paths(core)
        ended = {each.episode.id: each.episode.began for each in records if isinstance(each, EpisodeEnded)}
        attached = [self._attach(record, core, ended) for record in records]
        if core.t is not None:
            self._capture.observe(core.t, frame, core.graph.entities)
            self._capture.advance(core.t)
        return attached

    def _extend_paths(self, core: Core) -> None:
        t = core.t
        if t is None or t - self._paths_at < PATH_STEP - 1e-3:
            return
        self._paths_at = t
        for entity in core.graph.entities:
            path = self._paths.get(entity.symbol)
            if path is None:
                first = (entity.first_seen, entity.first_box)
                path = self._paths[entity.symbol] = deque([first], maxlen=PATH_POINTS)
            if entity.seen and entity.still_since is None:
                path.append((t, entity.box))

    def _attach(self, record: Record, core: Core, ended: dict[str, float]) -> Record:
        """`ended` has the start of each episode that ends in this step."""
        capture = self._capture
        match record:
            case EpisodeOpened(episode=episode):
                boxes = (clamp(each.box) for each in core.graph.entities if each.symbol == episode.subject)
                note = self._annotation(core, episode.condition, episode.subject, next(boxes, None), record.t)
                capture.episode_opened(episode.id, record.t, self._frame, note)
                if episode.condition not in core.plan.tallies:
                    capture.may_fire(episode.id, episode.began, episode.subject)
            case EpisodeEnded(episode=episode):
                capture.episode_ended(episode.id, episode.last_held)
            case Confirming(incident=incident) | HeldEdge(incident=incident):
                note = self._annotation(core, incident.goal, incident.subject, incident.box, record.t)
                began = _began(incident, core, ended)
                capture.candidate(incident.episode, record.t, self._frame, note, began, incident.subject)
            case Fired(incident=incident):
                note = self._annotation(core, incident.goal, incident.subject, incident.box, record.t)
                # An incident that waited is pictured as of its edge.
                t = incident.t if record.t - incident.t > PATH_STEP else record.t
                if incident.goal in core.plan.tallies:
                    handles = capture.tally(incident.episode, t, self._frame, note)
                else:
                    began = _began(incident, core, ended)
                    handles = capture.incident(
                        incident.episode, t, self._frame, note, began, incident.subject
                    )
                return Fired(record.t, replace(incident, evidence=tuple(map(str, handles))))
            case Departed():
                self._paths.pop(record.entity.symbol, None)
        return record

    def _annotation(
        self, core: Core, goal: str, subject: str | None, box: Box | None, t: float
    ) -> Annotation:
        plan = next((plan for plan in core.plan.goals if plan.name == goal), None)
        path = [point for point in self._paths.get(subject or "", ()) if point[0] < t]
        return Annotation(
            caption=spaced(goal),
            box=box,
            polygon=plan.polygon if plan else None,
            segment=plan.segment if plan else None,
            path=(*path, (t, box)) if box else (),
        )


def _began(incident: Incident, core: Core, ended: dict[str, float]) -> float | None:
    """Returns when the incident's episode began, or None if that was over before this step."""
    episode = core.log.ongoing(incident.goal, incident.subject)
    return episode.began if episode and episode.id == incident.episode else ended.get(incident.episode)


class TraceRecorder:
    """Collects one camera's inputs and records into the chunks of its trace."""

    def __init__(self, sink: TraceSink) -> None:
        self._sink = sink
        self._inputs: list[Input] = []
        self._records: list[Record] = []
        self._snapshot: bytes | None = None
        self._detector_calls, self._next_t = 0, 0.0

    def snapshot(self, core: Core) -> None:
        """Starts the next chunk with a snapshot of the core, so that replay can begin there."""
        self._snapshot = core.snapshot()

    def is_due(self, t: float) -> bool:
        """Notes that the next input has time `t`, and returns whether the chunk must be flushed first."""
        self._next_t = t
        return bool(self._inputs) and t - self._inputs[0].t > LONGEST_CHUNK

    def add(self, inputs: list[Input], records: list[Record]) -> None:
        self._inputs.extend(inputs)
        self._records.extend(each for each in records if not isinstance(each, FramesTaken | EpisodeRated))

    def flush(self, camera: OpenCamera, core: Core, counted: tuple[str, ...]) -> None:
        """Writes the chunk. `counted` names the goals for which no earlier watch stored its inputs."""
        if not self._inputs:
            return
        info = camera.source.info
        name = info.name if info.live else PurePath(info.name).name
        calls = camera.processor.detector_usage()[0] if camera.processor else 0
        chunk = TraceChunk(
            camera=core.plan.name,
            run=core.run,
            origin=core.origin,
            source_info=TracedSource(name, camera.detector, info.live, camera.fps, camera.neural),
            goals=camera.goals,
            inputs=self._inputs,
            records=self._records,
            start=self._snapshot,
            calls=calls - self._detector_calls,
        )
        self._inputs, self._records, self._snapshot, self._detector_calls = [], [], None, calls
        if self._sink.add(chunk, counted, self._next_t):
            self.snapshot(core)

    def close(self, camera: str) -> None:
        self._sink.close(camera)


class PreviewRecorder:
    """Publishes one camera's latest picture and entities. Between updates, a frame costs one comparison."""

    def __init__(self, previews: PreviewSink, *, live: bool) -> None:
        self._previews, self._live = previews, live
        self._frame: Frame | None = None
        self._jpeg: bytes | None = None
        self._trails: dict[str, deque[tuple[float, Point]]] = {}
        self._due = self._published_at = float("-inf")
        self._plan: CameraPlan | None = None

    def add(self, frame: Frame | None) -> None:
        if frame is not None:
            self._frame = frame

    def update(self, core: Core, now: float) -> None:
        """Publishes a preview if one is due. `now` is on the monotonic clock."""
        if now < self._due or core.t is None:
            return
        wanted = self._previews.is_wanted()
        self._due = now + (WANTED_EVERY if wanted else CHECK_WANTED_EVERY)
        first_picture = self._jpeg is None and self._frame is not None
        if (
            wanted
            or first_picture
            or core.plan is not self._plan
            or now - self._published_at >= UNWANTED_EVERY
        ):
            self._published_at, self._plan = now, core.plan
            self._publish(core, core.t, ended=False)

    def end(self, core: Core) -> None:
        if core.t is not None:
            self._publish(core, core.t, ended=True)

    def _publish(self, core: Core, t: float, *, ended: bool) -> None:
        if self._frame is not None:
            self._jpeg, self._frame = _jpeg(self._frame), None
        self._trails = {entity.symbol: self._trail(entity, t) for entity in core.graph.entities}
        points = {symbol: tuple(point for _, point in trail) for symbol, trail in self._trails.items()}
        preview = Preview(
            camera=core.plan.name,
            jpeg=self._jpeg,
            t=t,
            epoch=core.origin + t,
            entities=tuple(
                PreviewEntity(each.symbol, each.label, clamp(each.box), each.seen, points[each.symbol])
                for each in core.graph.entities
            ),
            plan=core.plan,
            faults=core.health.faults,
            written=time.time(),
            live=self._live,
            ended=ended,
        )
        self._previews.put(preview)

    def _trail(self, entity: Entity, t: float) -> deque[tuple[float, Point]]:
        trail = self._trails.get(entity.symbol) or deque(maxlen=TRAIL_POINTS)
        if entity.seen and entity.still_since is None:
            trail.append((t, foot(entity.box)))
        while trail and t - trail[0][0] > TRAIL_SECONDS:
            trail.popleft()
        return trail


def _jpeg(frame: Frame) -> bytes:
    import cv2

    _, data = cv2.imencode(".jpg", frame.bgr(PICTURE_SIDE), [cv2.IMWRITE_JPEG_QUALITY, PICTURE_QUALITY])
    return data.tobytes()


class ProcessorCheckpoints:
    """Saves what a camera's processor has learnt, such as its background, and restores it after a restart."""

    def __init__(self, checkpoints: CheckpointStore, camera: str) -> None:
        # The prefix is part of a file name in the state folder, so it can't change.
        self._checkpoints, self._name = checkpoints, derive_id("eyes", camera)
        self._saved_at, self._revision = float("-inf"), -1

    def restore(self, processor: FrameProcessor, faults: Collection[CameraFault]) -> None:
        processor.restore(self._checkpoints.read(self._name), faults)

    def save(self, processor: FrameProcessor, t: float, *, force: bool = False) -> None:
        """Writes a checkpoint if one is due."""
        changed = processor.checkpoint_revision != self._revision
        if force or t - self._saved_at >= (CHANGED_CHECKPOINT_EVERY if changed else CHECKPOINT_EVERY):
            self._saved_at, self._revision = t, processor.checkpoint_revision
            self._checkpoints.write(self._name, processor.checkpoint())
