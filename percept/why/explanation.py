"""The answer to a "why"."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from percept.episodes import Episode
from percept.gate import Verdict
from percept.geometry import Box


class Stage(StrEnum):
    """The funnel's stage at which the matter was settled."""

    SEEN = "seen"
    GATED = "gated"
    JUDGED = "judged"
    REFUSED = "refused"
    FIRED = "fired"


class Reason(StrEnum):
    """Where the funnel has a word for a cause of blindness, a drop or a refusal, this uses the same."""

    NO_TRACE = "no_trace"
    NO_SUCH_GOAL = "no_such_goal"
    WATCH_DOWN = "watch_down"
    LINK_LOST = "link_lost"
    NO_INPUT = "no_input"
    BETWEEN_FRAMES = "between_frames"

    NO_CHANGE = "no_change"

    SHED = "shed"
    SCENE_CHANGE = "scene_change"
    DAMAGED = "damaged"
    DETECTOR_FAILED = "detector_failed"
    OVER_BUDGET = "over_budget"
    AWAITING_LOOK = "awaiting_look"
    FROZEN = "frozen"
    COVERED = "covered"
    NOTHING_DETECTED = "nothing_detected"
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
    TOO_BRIEF = "too_brief"
    TOO_SMALL = "too_small"
    LOW_SCORE = "low_score"
    WRONG_DIRECTION = "wrong_direction"
    WRONG_COMPANY = "wrong_company"
    ATTENDED = "attended"
    LOST_TRACK = "lost_track"
    SILENCED = "silenced"
    SILENCED_LOOKALIKE = "silenced_lookalike"
    OFF_SCHEDULE = "off_schedule"
    COOLDOWN = "cooldown"
    JUDGED_NO = "judged_no"
    UNCONFIRMED = "unconfirmed"

    FIRED = "fired"

    @property
    def stage(self) -> Stage:
        order = list(Reason)
        return next(stage for first, stage in _STAGES if order.index(self) >= order.index(first))


# Reasons are listed stage by stage. These are the first of each, the last stage first.
_STAGES = (
    (Reason.FIRED, Stage.FIRED),
    (Reason.WAITING, Stage.REFUSED),
    (Reason.SHED, Stage.JUDGED),
    (Reason.NO_CHANGE, Stage.GATED),
    (Reason.NO_TRACE, Stage.SEEN),
)


class Explanation(Struct, frozen=True):
    camera: str
    goal: str
    stage: Stage
    reason: Reason
    answer: str
    """One line."""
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
