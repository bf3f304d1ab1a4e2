"""Decides what evidence each episode of a camera gets, and when."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import msgspec

from evidence import EvidenceHandle, EvidenceItem, LossReason
from percept.capture.best_views import BestView, BestViews
from percept.capture.clips import ClipRecorder
from percept.capture.spans import SETTLE, EpisodeSpans, Span
from percept.capture.storage import EvidenceKind, EvidenceSink
from percept.common.geometry import Box
from percept.vision.annotation import Annotation

if TYPE_CHECKING:
    from percept.capture.stills import Still, StillTaker
    from percept.config import EvidenceConfig
    from percept.core.entities import Entity
    from percept.sources.base import Frame, Packet

_HOLD = 1.5
"""Seconds that an opening waits in memory. If the episode fires meanwhile, only that moment is stored."""
_MOST_HELD = 16

# Shares of an episode's budget. They leave at least 45% for the clip.
_PICTURE_SHARE, _OPENING_SHARE, _CROP_SHARE, _VIEW_SHARE = 0.3, 0.08, 0.05, 0.07


@dataclass(frozen=True, slots=True)
class _Shot:
    """One moment of an episode, before it is drawn and encoded. A source without pixels has no `still`."""

    t: float
    annotation: Annotation
    still: Still | None


class Capture:
    """Captures one camera's evidence. All but `add_packet` is called from that camera's loop thread.

    A recording waits for its clips, so they are the same at any speed. A `live` camera never waits.
    """

    def __init__(self, store: EvidenceSink, settings: EvidenceConfig, *, live: bool = False) -> None:
        self._store = store
        self._clips = ClipRecorder(store, settings, live=live) if settings.clips else None
        self._spans = EpisodeSpans(settings.clip_before, settings.clip_after, settings.clip_max_length)
        self._budget = min(store.episode_budget, store.max_size)
        self._views = BestViews(int(self._budget * _VIEW_SHARE))
        self._view_of: dict[str, BestView] = {}
        """The views of the subjects of the episodes that are followed, or that wait for a verdict."""
        self._views_pending: set[str] = set()
        """The episodes whose best view the store knows to be on its way."""
        self._held: dict[str, _Shot] = {}
        self._stills: StillTaker | None = None

    def episode_opened(self, episode: str, t: float, frame: Frame | None, annotation: Annotation) -> None:
        """Sees that the episode gets a picture and a crop, or its path where there are no pixels."""
        if episode in self._held:
            return
        if len(self._held) >= _MOST_HELD:
            self._store_opening(next(iter(self._held)))
        self._held[episode] = self._shot(t, frame, annotation)

    def may_fire(self, episode: str, began: float, subject: str | None) -> None:
        """Holds the footage of an episode's start, and begins to look for the best view of its subject."""
        self._spans.opened(episode, began)
        if subject:
            self._views.of(subject)

    def episode_ended(self, episode: str, last_held: float) -> None:
        self._spans.ended(episode, last_held)
        if not self._spans.follows(episode):
            self._view_of.pop(episode, None)

    def candidate(
        self,
        episode: str,
        t: float,
        frame: Frame | None,
        annotation: Annotation,
        began: float | None = None,
        subject: str | None = None,
    ) -> None:
        """Stores the moment of an edge that waits to be confirmed. If it fires, this is its picture."""
        self._spans.waits(episode, t if began is None else began, t)
        if subject:
            self._view_of[episode] = self._views.of(subject)  # The subject may be gone before the verdict.
        self._held.pop(episode, None)
        items = self._items(self._shot(t, frame and frame.for_evidence(t), annotation), opening=False)
        self._store.put_all(episode, items, incident=False)

    def incident(
        self,
        episode: str,
        t: float,
        frame: Frame | None,
        annotation: Annotation,
        began: float | None = None,
        subject: str | None = None,
    ) -> tuple[EvidenceHandle, ...]:
        """Puts this moment's picture and crop, or the path, on disk. The clip and the best view follow.

        They cover the episode from `began` until `episode_ended`, or without `began` only this moment.
        """
        self._held.pop(episode, None)
        items = self._items(self._shot(t, frame and frame.for_evidence(t), annotation), opening=False)
        handles = self._store.put_all(episode, items, incident=True)
        self._spans.fired(episode, began, t)
        if subject and episode not in self._view_of:
            self._view_of[episode] = self._views.of(subject)
        if self._clips and (frame is not None or self._clips.has_footage):
            self._clips.request(episode)
        return handles

    def tally(
        self, episode: str, t: float, frame: Frame | None, annotation: Annotation
    ) -> tuple[EvidenceHandle, ...]:
        """Stores the moment of a goal that only counts.

        It gets no clip and does not rank as an incident, so that it evicts no incident's evidence.
        """
        self._held.pop(episode, None)
        items = self._items(self._shot(t, frame, annotation), opening=False)
        return self._store.put_all(episode, items, incident=False)

    def set_importance(self, episode: str, importance: float) -> None:
        """Sets the importance of the episode's evidence, for the order of eviction."""
        if episode in self._held:
            self._store_opening(episode)
        self._store.set_importance(episode, importance)

    def add_packet(self, packet: Packet) -> None:
        """Buffers a packet for clips. Any thread may call it, before `advance` reaches the packet's time."""
        if self._clips:
            self._clips.add_packet(packet)

    def observe(self, t: float, frame: Frame | None, entities: Sequence[Entity]) -> None:
        """Looks for better views of the subjects. `entities` are all that are in view as of `t`."""
        self._views.observe(t, frame, entities)

    def advance(self, t: float) -> None:
        """Stores the openings and the best views, and starts the clips that are due.

        Call it after each frame, and as time passes without frames.
        """
        while self._held and t - next(iter(self._held.values())).t > _HOLD:
            self._store_opening(next(iter(self._held)))
        clips, spans = self._clips, self._spans
        for span in sorted(spans.following(), key=lambda span: span.end):
            if t > span.end + SETTLE or (clips and clips.is_about_to_lose(span.event - spans.before)):
                self._finish(replace(span, end=min(span.end, t)), is_last=False)
            elif span.episode not in self._views_pending:
                self._announce_view(span.episode)
        earliest = spans.earliest_start(t)
        if clips:
            clips.forget_before(earliest)

    def close(self, *, wait: bool = True) -> None:
        """Finishes pending clips with the footage there is. Without `wait`, it takes only a moment."""
        for episode in list(self._held):
            self._store_opening(episode)
        if self._clips and not wait:
            self._clips.stop_waiting()
        for span in sorted(self._spans.following(), key=lambda span: span.end):
            self._finish(span, is_last=True)
        if self._clips:
            self._clips.close(wait=wait)

    def _announce_view(self, episode: str) -> None:
        """Notes in the store that a best view is to come, once there is one."""
        if (view := self._view_of.get(episode)) and view.jpeg:
            self._views_pending.add(episode)
            self._store.refuse(episode, EvidenceKind.BEST_VIEW.value, LossReason.PENDING, incident=True)

    def _finish(self, span: Span, *, is_last: bool) -> None:
        """Stores the best view first, since the clip takes what is left of the budget."""
        self._spans.take(span)
        self._views_pending.discard(span.episode)
        if (view := self._view_of.pop(span.episode, None)) and view.jpeg:
            self._store.put(
                span.episode, EvidenceKind.BEST_VIEW.value, view.jpeg, "image/jpeg", incident=True
            )
        if self._clips:
            self._clips.cut(span, self._spans.following(), is_last=is_last)

    def _shot(self, t: float, frame: Frame | None, annotation: Annotation) -> _Shot:
        if frame is None:
            return _Shot(t, annotation, None)
        if self._stills is None:
            from percept.capture.stills import StillTaker

            self._stills = StillTaker()
        return _Shot(t, annotation, self._stills.take(frame, annotation))

    def _store_opening(self, episode: str) -> None:
        self._store.put_all(episode, self._items(self._held.pop(episode), opening=True), incident=False)

    def _items(self, shot: _Shot, *, opening: bool) -> list[EvidenceItem]:
        budget = self._budget
        limit = int(budget * (_OPENING_SHARE if opening else _PICTURE_SHARE))
        if shot.still is None:
            kind = EvidenceKind.OPENING_PATH if opening else EvidenceKind.PATH
            return [EvidenceItem(kind.value, path_json(shot.t, shot.annotation, limit), "application/json")]
        picture, crop = (
            (EvidenceKind.OPENING_PICTURE, EvidenceKind.OPENING_CROP)
            if opening
            else (EvidenceKind.PICTURE, EvidenceKind.CROP)
        )
        items = [EvidenceItem(picture.value, shot.still.picture(shot.annotation, limit), "image/jpeg")]
        if data := shot.still.crop(int(budget * _CROP_SHARE)):
            items.append(EvidenceItem(crop.value, data, "image/jpeg"))
        return items


_PATH_FORMAT = 1


def path_json(t: float, annotation: Annotation, limit: int) -> bytes:
    """Returns the evidence of a source without pixels.

    A path over `limit` bytes is thinned, and its newest step is kept.
    """
    steps = [{"t": round(when, 3), "box": _rounded(box)} for when, box in annotation.path]
    while True:
        data = msgspec.json.encode(
            {
                "format": _PATH_FORMAT,
                "t": round(t, 3),
                "caption": annotation.caption.encode(errors="replace").decode(),
                "box": _rounded(annotation.box) if annotation.box else None,
                "zone": annotation.polygon,
                "line": annotation.segment,
                "path": steps,
            },
            enc_hook=float,
        )
        if len(data) <= limit or len(steps) <= 1:
            return data
        steps = steps[::-2][::-1]


def _rounded(box: Box) -> list[float]:
    return [round(float(side), 4) for side in box]
