"""The core's inputs: everything that can change a result, each with its time.

Traces store them under their `tag` and field names, which must never change.
"""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from percept.common.geometry import WHOLE_PICTURE, Box
from percept.core.gate import Answer
from percept.core.plan import CameraPlan
from percept.core.questions import UnknownReason

MAX_DETECTIONS = 1000
CREATE_SCORE = 0.5
"""Detections below this score keep an entity alive, but don't make one."""
MOTION_LABEL = "object"


class Detection(Struct, frozen=True, omit_defaults=True):
    """One thing found in one frame. Every detector and source returns this type."""

    label: str
    score: float
    box: Box
    embedding: tuple[float, ...] | None = None
    """Its appearance, as a vector that is compared by cosine similarity."""
    follows: int | None = None
    """The number of the entity that the frame processor followed into this box."""
    origin: tuple[float, Box] | None = None
    """When and where it was first in view, if that was before this frame."""
    preexisting: bool = False
    """Its place has looked the same since long before."""
    guessed: bool = False
    """The detector was sure of a thing, and not of its label. Such a label counts only for what moves."""


class Shift(Struct, frozen=True):
    """Optical flow shows that what was in one box in the previous frame is now in another."""

    before: Box
    after: Box


class SkipReason(StrEnum):
    """Why a cheap gate stopped a frame. A skipped frame is watched: what held still holds."""

    NO_CHANGE = "no_change"
    NOT_DECODED = "not_decoded"
    """Only release 0.1.0 wrote this."""


class DropReason(StrEnum):
    """Why a frame got no verdict. A dropped frame is not watched, so it shows no absence."""

    SHED = "shed"
    SCENE_CHANGE = "scene_change"
    DAMAGED = "damaged"
    DETECTOR_FAILED = "detector_failed"
    OVER_BUDGET = "over_budget"
    AWAITING_DETECTOR = "awaiting_look"
    FROZEN = "frozen"
    COVERED = "covered"


class BlindCause(StrEnum):
    """Why a camera was not watched."""

    NO_INPUT = "no_input"
    LINK_LOST = "link_lost"
    WATCH_DOWN = "watch_down"
    BACKLOG_SHED = "backlog_shed"
    """A worker processed the frames, but the writer was away for too long for the records to be kept."""
    FROZEN = "frozen"
    COVERED = "covered"


class CameraFault(StrEnum):
    """What can be wrong with a camera. The values are the goal names of its incidents."""

    LOST = "camera_lost"
    FROZEN = "camera_frozen"
    COVERED = "camera_covered"
    MOVED = "camera_moved"


class NamingDoubt(StrEnum):
    """Why a thing got no name."""

    TOO_SMALL = "too_small"
    TOO_DARK = "too_dark"
    UNCLEAR = "unclear"
    """It looks about as much like one of the site's labels as like something else."""
    NO_VIEW = "no_view"
    """It was taken away, and no earlier picture shows it."""
    FAILED = "failed"


class _Input(Struct, frozen=True, omit_defaults=True):
    t: float


class Observation(_Input, frozen=True, tag="Observation"):
    """One frame's detections. Having none means that nothing was there."""

    detections: tuple[Detection, ...]
    aspect: float = 16 / 9
    """The picture's width over its height."""
    from_motion: bool = False
    """The boxes are motion blobs, which may merge and split, rather than recognised things."""
    uncovered: tuple[Box, ...] = ()
    """Places where a piece of the background itself was taken away."""
    unexplained: tuple[Box, ...] = ()
    """Motion that no detector call has covered yet. Its place is not known to be empty."""
    gone: tuple[int, ...] = ()
    """Entities whose place has changed, is in clear view, and was searched in vain."""
    searched: Box | None = WHOLE_PICTURE
    """The region in which the detector looked, or None if it did not run. Nothing outside it is missed."""
    smallest: float = 0.0
    """The longer side, in picture heights, below which a thing was too small to be found there."""
    shifts: tuple[Shift, ...] = ()
    unchanged: tuple[int, ...] = ()
    """Standing entities whose place still looks the same."""
    hidden: tuple[int, ...] = ()
    """Standing entities whose place is not in clear view."""
    blobs: tuple[Detection, ...] | None = None
    """The motion detector's unnamed objects, where it ran beside a neural one."""
    blobs_unchanged: bool = False
    """The motion detector skipped this frame, so its objects stand where they were."""
    denied: DropReason | None = None
    """Why a detector call that was due was not made."""
    names: tuple[str, ...] = ()
    """The labels that the detector lacks, and that a `Naming` may give."""


class Skipped(_Input, frozen=True, tag="Skipped"):
    """A frame that a cheap gate stopped. It counts as watched."""

    reason: SkipReason = SkipReason.NO_CHANGE


class Dropped(_Input, frozen=True, tag="Dropped"):
    """Frames that got no verdict. They do not count as watched."""

    reason: DropReason
    frames: int = 1


class Blind(_Input, frozen=True, tag="Blind"):
    """The camera was not watched between the previous input and `t`."""

    cause: BlindCause
    detail: str = ""
    since: float | None = None
    """Its start, where a restored core does not know of the last frames before it."""


class HealthChange(_Input, frozen=True, tag="Health"):
    """A fault of the picture has begun or ended."""

    fault: CameraFault
    present: bool
    detail: str = ""


class ClockSync(_Input, frozen=True, tag="Clock"):
    """At `t` it is `epoch` seconds past 1970 in UTC. Only `at` and schedules depend on this."""

    epoch: float


class Assertion(_Input, frozen=True, tag="Assertion"):
    """An attribute that a caller gives an entity or an appearance. It overrides what frames show."""

    subject: str
    """An entity's symbol, or an appearance's."""
    attribute: str
    value: str | None
    """None retracts the attribute."""
    floor: float | None = None
    """For an appearance: the confidence that an entity's link to it must reach."""


class JudgeVerdict(_Input, frozen=True, tag="Judged"):
    """A verdict on a goal's question, from a model or a person. `t` is when it came."""

    goal: str
    question: str
    asked: float
    """The time of the picture, which for a confirmation is that of the edge."""
    answer: Answer
    confidence: float = 0.0
    subject: str | None = None
    """Whose candidate edge it decides. None for a question about a place."""
    doubt: UnknownReason | None = None
    changed: bool = True
    """The zone had changed since the picture that was judged before."""
    marked: tuple[str, ...] = ()
    """The symbols of the entities that were marked in the picture."""
    tokens: int = 0
    called: bool = False
    """It took a call, rather than coming from a cache or sharing a call."""
    by_person: bool = False


class Naming(_Input, frozen=True, tag="Naming"):
    """What a model that matches pictures with words takes an entity for."""

    subject: str
    """An entity's symbol. Empty for what was taken from a `place`."""
    label: str | None
    """None where it can't tell. One that is not among the observations' `names` only rules those out."""
    score: float = 0.0
    doubt: NamingDoubt | None = None
    confirms: str | None = None
    """As a second opinion: the detector's label, if the picture clearly shows that."""
    refutes: str | None = None
    """The same, if it clearly shows something else."""
    place: Box | None = None
    """Where a piece of the background was taken away, which the observation's `uncovered` then left out."""


class AppearanceSettings(_Input, frozen=True, tag="AppearanceSettings"):
    """Says which inputs will come about each new entity, so that its edges can wait for them."""

    series: int = 0
    """The series in which the camera numbers its own appearances, which go by colour."""
    recognises: bool = False
    """A `Recognition` will come, and takes the place of colour."""
    checks_marks: bool = False
    """A `MarkCheck` will come."""


class Recognition(_Input, frozen=True, tag="Recognition"):
    """What the site's gallery makes of an entity's views so far."""

    subject: str
    clear_views: int = 0
    last: bool = False
    """No better one will follow."""
    appearance: str | None = None
    confidence: float = 0.0
    own: str | None = None
    """The name of its own views. It differs from `appearance` where it looks like an earlier entity."""
    matches: dict[str, float] = {}
    """Its confidence for each claimed appearance that it is near."""
    visit: str | None = None
    visit_confidence: float | None = None


class MarkCheck(_Input, frozen=True, tag="MarkCheck"):
    """Whether an entity is a thing that was marked as a false alarm."""

    subject: str
    mark: str | None = None
    """The marked incident."""


class ModeChange(_Input, frozen=True, tag="Mode"):
    """The site's mode has changed. Until the first of these, it is `away`."""

    mode: str


class Reconfigure(_Input, frozen=True, tag="Reconfigure"):
    """A new config has changed the camera's plan."""

    plan: CameraPlan


class SourceEnded(_Input, frozen=True, tag="End"):
    """The source has ended. Open episodes close, and nothing is taken to have left."""


FrameInput = Observation | Skipped | Dropped
AppearanceInput = AppearanceSettings | Recognition | MarkCheck
_AboutEntity = Assertion | Naming | AppearanceInput
_AboutSite = ClockSync | ModeChange | Reconfigure
Input = FrameInput | Blind | HealthChange | _AboutEntity | JudgeVerdict | _AboutSite | SourceEnded
