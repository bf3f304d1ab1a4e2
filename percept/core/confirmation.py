"""One goal's candidate edges while they wait for the judge."""

from __future__ import annotations

from msgspec import Struct

from percept.core.episodes import EpisodeEnded
from percept.core.gate import Answer
from percept.core.incidents import Incident
from percept.core.inputs import JudgeVerdict

MAX_WAITING = 32
LONGEST_WAIT = 180.0
"""Seconds of watched time, so that a restart does not use it up."""


class CandidateEdge(Struct):
    incident: Incident
    """What it would fire as."""
    t: float
    watched: float
    ended: EpisodeEnded | None = None
    """Its episode's end, which is told only after the decision, as for any other edge."""

    def is_meant_by(self, verdict: JudgeVerdict) -> bool:
        """Not by the episode's id, so that a trace's verdict also serves a goal that was changed."""
        return verdict.subject == self.incident.subject and verdict.asked == self.t


class CandidateEdges(Struct):
    waiting: list[CandidateEdge] = []
    refused: list[CandidateEdge] = []
    """The latest that were refused for want of an answer. A person's yes still fires them."""

    def take(self, verdict: JudgeVerdict) -> CandidateEdge | None:
        overrules = verdict.by_person and verdict.answer is Answer.YES
        for pool in (self.waiting, self.refused) if overrules else (self.waiting,):
            for candidate in pool:
                if candidate.is_meant_by(verdict):
                    pool.remove(candidate)
                    return candidate
        return None

    def take_overdue(self, watched: float) -> list[CandidateEdge]:
        overdue = [each for each in self.waiting if watched - each.watched >= LONGEST_WAIT]
        del self.waiting[: len(overdue)]
        return overdue

    def keep_refused(self, candidate: CandidateEdge) -> None:
        self.refused = [*self.refused[1 - MAX_WAITING :], CandidateEdge(candidate.incident, candidate.t, 0.0)]

    def holds_back(self, ended: EpisodeEnded) -> bool:
        for candidate in self.waiting:
            if candidate.incident.episode == ended.episode.id:
                candidate.ended = ended
                return True
        return False


def attribute_of(question: str) -> str:
    """The attribute under which a person's answer about an entity is asserted."""
    return question.casefold()
