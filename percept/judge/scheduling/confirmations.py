"""Asks the judge to confirm the candidate edges of goals with `confirm`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from evidence import Artifact, handle_for
from percept.common.geometry import WHOLE_PICTURE, bounds
from percept.common.ids import derive_id
from percept.core.core import Core
from percept.core.entities.entity import Entity
from percept.core.incidents import Incident
from percept.core.inputs import JudgeVerdict
from percept.core.plan import When
from percept.core.questions import JudgeReplies, UnknownReason
from percept.core.records import Confirming
from percept.judge.protocols import PICTURE_KIND, PictureStore
from percept.judge.scheduling.call_queue import JudgeCall
from percept.judge.scheduling.crops import (
    SUBJECT_MARGIN,
    ZONE_MARGIN,
    JudgePicture,
    entities_in,
    picture_of,
)
from percept.judge.scheduling.open_questions import OpenQuestions
from percept.sources.base import Frame

MAX_SUBJECT_PICTURES = 32
SUBJECT_PICTURE_EVERY = 2.0


class Confirmations:
    """Builds the call for each of one camera's candidates, and reads its reply."""

    def __init__(self, core: Core, open_questions: OpenQuestions, evidence: PictureStore) -> None:
        self._core, self._open_questions, self._evidence = core, open_questions, evidence
        self._subject_pictures: dict[tuple[str, str], tuple[float, JudgePicture]] = {}

    def update(self, t: float, frame: Frame) -> None:
        """Keeps a recent picture of each subject of a `leaves` or `removed` goal.

        Those fire once the subject is gone, so the judge is asked about it as it was.
        """
        kept: dict[tuple[str, str], tuple[float, JudgePicture]] = {}
        for plan in self._core.plan.goals:
            if not plan.question or plan.when not in (When.LEAVES, When.REMOVED):
                continue
            zone = self._core.evaluator(plan.name).goal.zone
            for entity in self._core.graph.entities:
                key = plan.name, entity.symbol
                if len(kept) >= MAX_SUBJECT_PICTURES or not self._core.log.ongoing(*key):
                    continue
                earlier = self._subject_pictures.get(key)
                stale = earlier is None or (t - earlier[0] >= SUBJECT_PICTURE_EVERY and _is_whole(entity))
                if stale and entity.seen and zone.holds(entity.box):
                    earlier = t, picture_of(frame, entity.box, SUBJECT_MARGIN, [entity])
                if earlier:
                    kept[key] = earlier
        self._subject_pictures = kept

    def call(self, request: Confirming, frame: Frame) -> JudgeCall:
        """Returns the call for a candidate, with a picture of its subject or else of its zone."""
        incident, entities = request.incident, self._core.graph.entities
        if earlier := self._subject_pictures.get((incident.goal, incident.subject or "")):
            picture = earlier[1]
        elif incident.box:
            subject = [entity for entity in entities if entity.symbol == incident.subject]
            picture = picture_of(frame, incident.box, SUBJECT_MARGIN, subject)
        else:
            polygon = self._core.evaluator(incident.goal).plan.polygon
            box = bounds(polygon) if polygon else WHOLE_PICTURE
            picture = picture_of(frame, box, ZONE_MARGIN, entities_in(box, entities))
        return self._call(request, picture)

    def waiting(self) -> list[Confirming]:
        """Returns the candidates that the core holds back for a verdict."""
        return [
            Confirming(candidate.t, candidate.incident, str(plan.question))
            for plan in self._core.plan.goals
            for candidate in self._core.evaluator(plan.name).candidates.waiting
        ]

    def resume(self) -> Iterator[JudgeCall | JudgeVerdict]:
        """Yields a call for each candidate of a restored core, or an unknown if its picture is gone.

        The picture is the stored one, in which the subject is already marked.
        """
        for request in self.waiting():
            stored = self._evidence.get(self._handle(request.incident))
            if isinstance(stored, Artifact) and (picture := JudgePicture.decode(stored.data)):
                yield self._call(request, picture)
            else:
                yield request.unknown(UnknownReason.INTERRUPTED)

    def _handle(self, incident: Incident) -> str:
        return handle_for(incident.episode, PICTURE_KIND)

    def _call(self, request: Confirming, picture: JudgePicture) -> JudgeCall:
        key = derive_id("call", self._core.run, request.incident.box, request.t, request.question)
        return JudgeCall(
            picture, [request.question], key, partial(self._on_replies, request), request.incident.episode
        )

    def _on_replies(self, request: Confirming, result: JudgeReplies) -> list[JudgeVerdict]:
        (reply,), tokens = result.replies, result.input_tokens + result.output_tokens
        verdict = replace(
            request.unknown(reply.doubt),
            answer=reply.answer,
            confidence=reply.confidence,
            tokens=tokens,
            called=True,
        )
        if reply.doubt:
            self._open_questions.put(verdict, request.t, self._handle(request.incident), request.incident.id)
        elif verdict.subject:
            self._open_questions.close(verdict.goal, verdict.subject)
        return [verdict]


def _is_whole(entity: Entity) -> bool:
    """Returns whether the entity is clear of the picture's edges."""
    return min(entity.box) > 0.01 and max(entity.box) < 0.99
