"""The records that the core returns.

Traces store them under their `tag` and field names, which must never change.
"""

from __future__ import annotations

from msgspec import Struct

from percept.core.entities.entity import Departed
from percept.core.episodes import Episode, EpisodeEnded, EpisodeOpened
from percept.core.gate import Answer, Refusal
from percept.core.incidents import Incident
from percept.core.inputs import Assertion, BlindCause, DropReason, JudgeVerdict, SkipReason
from percept.core.questions import UnknownReason


class FramesTaken(Struct, frozen=True, tag="FramesTaken"):
    """Frames for the funnel to count."""

    t: float
    skipped: SkipReason | None = None
    dropped: DropReason | None = None
    """Frames that were neither skipped nor dropped were judged."""
    frames: int = 1
    denied: DropReason | None = None
    """Why a judged frame did not get the detector call that was due."""


class Refused(Struct, frozen=True, tag="Refused"):
    """A candidate edge did not fire."""

    t: float
    goal: str
    subject: str | None
    episode: str
    reason: Refusal


class Fired(Struct, frozen=True, tag="Fired"):
    """A rising edge became an incident."""

    t: float
    incident: Incident


class Confirming(Struct, frozen=True, tag="Confirming"):
    """A candidate edge waits for a verdict."""

    t: float
    incident: Incident
    """What it would fire as."""
    question: str

    def unknown(self, doubt: UnknownReason | None) -> JudgeVerdict:
        """Returns a verdict on it whose answer is unknown."""
        goal, subject = self.incident.goal, self.incident.subject
        return JudgeVerdict(self.t, goal, self.question, self.t, Answer.UNKNOWN, subject=subject, doubt=doubt)


class HeldEdge(Struct, frozen=True, tag="Held"):
    """An edge waits a moment for its subject to be recognised."""

    t: float
    incident: Incident
    """What it would fire as."""


class BlindSpell(Struct, frozen=True, tag="BlindSpell"):
    """The camera was not watched from `since` to `t`."""

    t: float
    since: float
    cause: BlindCause


class Asserted(Struct, frozen=True, tag="Asserted"):
    """An assertion that took effect."""

    t: float
    assertion: Assertion


class PresenceChange(Struct, frozen=True, tag="Whereabouts"):
    """An entity has come, moved or gone. It follows from the core's state, so traces leave it out."""

    t: float
    subject: str
    label: str
    score: float
    appearance: str | None
    first_seen: float
    held: float
    """When it was last seen where it was before. After blind time that is long ago."""
    zones: tuple[str, ...] = ()
    stands_since: float | None = None
    stands_in: str | None = None
    ending: str | None = None
    """A `Departure`, or `watch_ended`."""


class EpisodeRated(Struct, frozen=True, tag="Rated"):
    """How unusual an episode was. The watch puts it just before the episode's end, and into no trace."""

    t: float
    episode: Episode
    label: str | None
    zone: str | None
    surprise: float


Edge = Refused | Fired | Confirming | HeldEdge
_Added = PresenceChange | EpisodeRated
Record = Asserted | FramesTaken | EpisodeOpened | EpisodeEnded | Edge | Departed | BlindSpell | _Added


def goal_of(record: Record) -> str | None:
    """Returns the goal that a record belongs to, or None for a record about the whole camera."""
    match record:
        case EpisodeOpened() | EpisodeEnded():
            return record.episode.condition
        case Refused():
            return record.goal
        case Fired() | Confirming() | HeldEdge():
            return record.incident.goal
    return None


def episode_of(record: Record) -> str | None:
    """Returns the id of the episode that a record belongs to."""
    match record:
        case EpisodeOpened() | EpisodeEnded():
            return record.episode.id
        case Refused():
            return record.episode
        case Fired() | Confirming() | HeldEdge():
            return record.incident.episode
    return None
