"""Plays a trace once into a temporary state, so that any moment of it is quick to reach."""

from __future__ import annotations

import sys
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from evidence import Artifact, EvidenceHandle, Failure, FailureKind
from percept.common.errors import PerceptError
from percept.common.times import timezone_name
from percept.core.core import Core
from percept.core.inputs import SourceEnded
from percept.core.plan import CameraPlan
from percept.core.presence import PresenceReporter
from percept.core.records import Fired, Record
from percept.store.history import CameraStatus, outline_of
from percept.store.ledger import Batch, Ledger
from percept.store.state import State
from percept.trace import Media, Trace, TraceChunk
from percept.trace.file_writer import TraceFile
from percept.trace.player import TracePlayer
from percept.trace.rolling import SEGMENT_SECONDS, SegmentStore
from percept.trace.timezone import trace_timezone

_INPUTS_PER_COMMIT = 20_000


class TraceMedia:
    """A trace's evidence, saved to a folder so that the trace need not be read again for each handle.

    It gives the same answers as `percept evidence --trace`.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, tuple[Path, str]] = {}
        self._episodes: dict[str, dict[str, EvidenceHandle]] = {}
        self.cited: set[str] = set()

    def add(self, media: Media) -> None:
        file = self._folder / f"{sha256(media.data).hexdigest()}.media"
        file.write_bytes(media.data)
        self._held[media.handle] = file, media.media_type
        self._episodes.setdefault(media.episode, {})[media.kind] = EvidenceHandle(media.handle)

    def get(self, handle: str, *, pixels: bool = True) -> Artifact | Failure:
        asked = EvidenceHandle(handle)
        if handle in self._held:
            file, media_type = self._held[handle]
            if pixels or media_type == "application/json":
                return Artifact(asked, media_type, file.read_bytes(), file.stem)
            return Failure(asked, FailureKind.DENIED, "the caller may not have pixels")
        if handle in self.cited and not self._held:
            return Failure(asked, FailureKind.DENIED, "the trace was written without --with-media")
        return Failure(asked, FailureKind.UNAVAILABLE, "the trace does not hold it")

    def of_episode(self, episode: str) -> dict[str, EvidenceHandle]:
        return self._episodes.get(episode, {})


class _SegmentSplitter:
    """Splits each camera's chunks into files that begin with a snapshot, as a watch does."""

    def __init__(self, folder: Path, player: TracePlayer) -> None:
        self._store, self._player = SegmentStore(folder, sys.maxsize), player
        self._open: dict[str, tuple[TraceFile, float]] = {}

    def add(self, chunk: TraceChunk) -> None:
        """Writes the chunk. Call it before the chunk is played."""
        camera, began = chunk.camera, chunk.origin + chunk.began
        segment, since = self._open.get(camera, (None, began))
        if segment is None or chunk.start or chunk.origin + _last_t(chunk) > since + SEGMENT_SECONDS:
            if segment is not None:
                self._store.end(segment)
            segment = self._store.begin(camera, began)
            self._open[camera] = segment, began
            chunk = replace(chunk, start=chunk.start or self._player.snapshot(camera))
        segment.add(chunk)

    def close(self) -> None:
        for segment, _ in self._open.values():
            self._store.end(segment)


def unpack(trace: Trace, state: State) -> tuple[TraceMedia, dict[str, CameraPlan]]:
    """Plays the trace into the state. Returns the trace's evidence, and the last plan of each camera."""
    media, player = TraceMedia(state.folder), TracePlayer()
    timezone = timezone_name(trace_timezone(trace))
    cameras: dict[str, _PlayedCamera] = {}
    batches: list[Batch] = []
    waiting = 0
    try:
        with (
            closing(Ledger(state.database)) as ledger,
            closing(_SegmentSplitter(state.trace, player)) as segments,
        ):
            for entry in trace:
                if isinstance(entry, Media):
                    media.add(entry)
                    continue
                segments.add(entry)
                batches.append(
                    cameras.setdefault(entry.camera, _PlayedCamera()).play(player, entry, timezone)
                )
                media.cited.update(
                    h for r in entry.records if isinstance(r, Fired) for h in r.incident.evidence
                )
                waiting += len(entry.inputs) + 1
                if waiting > _INPUTS_PER_COMMIT:
                    ledger.commit(batches)
                    batches, waiting = [], 0
            ledger.commit(batches)
    except OSError as error:
        hint = "Set $TMPDIR to a folder with more room"
        raise PerceptError(
            f"cannot unpack the trace: {error.strerror}", file=state.folder, hint=hint
        ) from None
    return media, {name: Core.restore(end).plan for name in cameras if (end := player.snapshot(name))}


def _last_t(chunk: TraceChunk) -> float:
    return chunk.inputs[-1].t if chunk.inputs else 0.0


class _PlayedCamera:
    """Turns one camera's chunks into batches, with the presence records that a trace does not hold."""

    def __init__(self) -> None:
        self._core: Core | None = None
        self._presence: PresenceReporter | None = None

    def play(self, player: TracePlayer, chunk: TraceChunk, timezone: str | None) -> Batch:
        records: list[Record] = []
        for played in player.play(chunk):
            if self._presence is None or played.core is not self._core:
                self._core, self._presence = played.core, PresenceReporter(played.core)
            records += (*played.records, *self._presence.changes(played.records))
            if isinstance(played.given, SourceEnded):
                records += self._presence.ending()
        source, t, plan = chunk.source_info, _last_t(chunk), self._core.plan if self._core else None
        status = CameraStatus(
            *(chunk.camera, source.source, source.detector, source.live, False, chunk.run),
            *(t, chunk.origin, chunk.origin + t, ()),
            zones=tuple(plan.zones) if plan else (),
            timezone=timezone,
            plan=plan and outline_of(plan),
        )
        return Batch(status, chunk.goals, records)
