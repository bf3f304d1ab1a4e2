"""The answer that `percept why` gives, and the closed set of its reasons."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from percept.common.geometry import Box
from percept.core.episodes import Episode
from percept.core.gate import Refusal, Verdict
from percept.core.inputs import BlindCause, DropReason, SkipReason
from percept.delivery.outcomes import DeliveryOutcome


class Stage(StrEnum):
    """The funnel's stage at which the matter was settled."""

    SEEN = "seen"
    GATED = "gated"
    JUDGED = "judged"
    REFUSED = "refused"
    FIRED = "fired"


class WhyReason(StrEnum):
    """The causes for which the funnel has no word of its own."""

    NO_TRACE = "no_trace"
    NO_SUCH_GOAL = "no_such_goal"
    BETWEEN_FRAMES = "between_frames"

    NOTHING_DETECTED = "nothing_detected"
    RULED_OUT = "ruled_out"
    WEAK_DETECTIONS = "weak_detections"
    BRIEF_DETECTIONS = "brief_detections"
    UNNAMED_MOTION = "unnamed_motion"
    WRONG_LABEL = "wrong_label"
    OUTSIDE_ZONE = "outside_zone"
    ROUND_THE_LINE = "round_the_line"
    NOT_CROSSED = "not_crossed"
    TOO_FEW = "too_few"
    OCCUPIED = "occupied"
    NOT_STILL = "not_still"
    NOT_NEW = "not_new"
    STILL_THERE = "still_there"
    UNANSWERED = "unanswered"
    HEALTHY = "healthy"

    WAITING = "waiting"
    CUT_SHORT = "cut_short"
    ALREADY_FIRED = "already_fired"

    FIRED = "fired"


Cause = WhyReason | BlindCause | SkipReason | DropReason | Refusal

# A frozen or covered picture is both blindness and a drop. The later entry counts.
_STAGES: dict[Cause, Stage] = {
    **dict.fromkeys(
        (WhyReason.NO_TRACE, WhyReason.NO_SUCH_GOAL, WhyReason.BETWEEN_FRAMES, *BlindCause), Stage.SEEN
    ),
    **dict.fromkeys(SkipReason, Stage.GATED),
    **dict.fromkeys(DropReason, Stage.JUDGED),
    **dict.fromkeys(
        (WhyReason.WAITING, WhyReason.CUT_SHORT, WhyReason.ALREADY_FIRED, *Refusal), Stage.REFUSED
    ),
    WhyReason.FIRED: Stage.FIRED,
}


def stage_of(cause: Cause) -> Stage:
    """Returns the funnel's stage to which a reason belongs."""
    return _STAGES.get(cause, Stage.JUDGED)


class Explanation(Struct, frozen=True):
    """Why a goal fired or stayed silent. Its fields are those of `percept why --json`."""

    camera: str
    goal: str
    stage: Stage
    reason: Cause
    answer: str
    """The whole answer, in one line."""
    details: tuple[str, ...] = ()
    """Sentences on what was seen, which episode held, the verdict, and what came of it."""
    setting: str | None = None
    """The config key that would change the outcome, such as `goals.visitor.for`."""
    advice: str | None = None
    subject: str | None = None
    box: Box | None = None
    episode: Episode | None = None
    verdict: Verdict | None = None
    incident: str | None = None
    """The episode's incident, which may lie before or after the time asked about."""
    delivery: str | None = None
    """The end of `answer` that says what became of the incident's messages."""
    deliveries: tuple[DeliveryOutcome, ...] = ()
    """What became of the incident on each channel, the worst first. A trace does not hold that."""
