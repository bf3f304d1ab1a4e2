"""Holds a goal's edges while they wait for the judge's verdict, or for their subjects to be recognised."""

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
    """A rising edge that has not been decided yet."""

    incident: Incident
    """What it would fire as."""
    t: float
    watched: float
    ended: EpisodeEnded | None = None
    """Its episode's end, which is reported only after the decision, as for any other edge."""

    def is_answered_by(self, verdict: JudgeVerdict) -> bool:
        """Compares subject and time, and no id, so that a trace's verdict also serves a changed goal."""
        return verdict.subject == self.incident.subject and verdict.asked == self.t


class CandidateEdges(Struct):
    """One goal's candidate edges, oldest first."""

    waiting: list[CandidateEdge] = []
    refused: list[CandidateEdge] = []
    """The latest that were refused for want of an answer. A person's yes still fires them."""
    held: list[CandidateEdge] = []
    """Those that wait for their subjects to be recognised, which comes after any verdict."""

    def take(self, verdict: JudgeVerdict) -> CandidateEdge | None:
        """Removes and returns the candidate that the verdict is about."""
        overrules = verdict.by_person and verdict.answer is Answer.YES
        for pool in (self.waiting, self.refused) if overrules else (self.waiting,):
            for candidate in pool:
                if candidate.is_answered_by(verdict):
                    pool.remove(candidate)
                    return candidate
        return None

    def take_overdue(self, watched: float) -> list[CandidateEdge]:
        overdue = [each for each in self.waiting if watched - each.watched >= LONGEST_WAIT]
        del self.waiting[: len(overdue)]
        return overdue

    def keep_refused(self, candidate: CandidateEdge) -> None:
        self.refused = [*self.refused[1 - MAX_WAITING :], CandidateEdge(candidate.incident, candidate.t, 0.0)]

    def defers(self, ended: EpisodeEnded) -> bool:
        """Keeps the end of an episode whose edge still waits, and returns whether it did."""
        for candidate in self.waiting + self.held:
            if candidate.incident.episode == ended.episode.id:
                candidate.ended = ended
                return True
        return False


def attribute_of(question: str) -> str:
    """Returns the attribute under which a person's answer about an entity is asserted."""
    return question.casefold()
