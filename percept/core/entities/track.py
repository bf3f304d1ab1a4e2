"""The state of one tracked thing, apart from its row of the Kalman filter."""

from __future__ import annotations

from math import hypot

from msgspec import Struct, field

from percept.common.geometry import Box, iou
from percept.core.inputs import Detection, Naming
from percept.core.labels import group_of, is_living

STILL_AFTER = 2.0
"""Seconds in one place after which a thing is standing."""
STILL_RADIUS = 0.15
"""How far, in its own size, a standing thing may sway."""
TRAVELLED = 1.0
"""How far, in its own size, a thing must move by itself to have travelled."""
SAME_PLACE = 0.5
"""The IoU that two detections of an unmoved thing keep."""
EDGE, CUT_MARGIN = 0.005, 0.025
"""How near the picture's edge a box is at it, and how near a detection may be cut by it."""
SCORE_SMOOTHING = 1.0
"""Seconds."""


class Track(Struct):
    """A candidate until it has a `number`, and an entity from then on."""

    label: str
    score: float
    box: Box
    """Where it was last seen."""
    expected: Box
    """Where the filter has it now."""
    first_seen: float
    first_box: Box
    last_seen: float
    anchor: Box
    """Where it has stayed since `anchored`."""
    anchored: float
    number: int = 0
    symbol: str = ""
    seen: bool = True
    standing: bool = False
    from_motion: bool = False
    support: float = field(name="evidence", default=0.0)
    """A candidate's detections so far, each weighted by its confidence."""
    hits: int = 1
    missed: float = 0.0
    """Watched seconds since it was last seen."""
    misses: int = 0
    missed_in_open: float = field(name="exposed", default=0.0)
    """The part of `missed` in which nothing stood in front of it."""
    occlusion: float = field(name="cover", default=0.0)
    """The fraction of it that was behind something, when it was last missed."""
    reported: bool = True
    distance: float = field(name="journey", default=0.0)
    """How far it has moved on its own, in its own size."""
    votes: dict[str, float] = {}
    attributes: dict[str, str] = {}
    embedding: bytes = b""
    """The running mean of its embeddings: a unit vector of float32."""
    embedded: float = 0.0
    spread: float = field(name="variety", default=0.1)
    """How far its samples usually are from that mean, as one less the cosine."""
    appearance: int = field(name="look", default=0)
    """The number of its appearance in the gallery, or 0."""
    appearance_confidence: float = field(name="look_confidence", default=0.0)
    resumes: str | None = None
    waiting_for_room: bool = field(name="turned_away", default=False)
    """It proved real while the graph was full of things that are seen, and waits for room."""
    label_sure: bool = True
    label_support: float = 0.0
    """From 0 to 1, at which the label becomes sure."""
    label_hits: int = 0
    """The detections that gave its label, or another of the same group."""
    preexisting: bool = False
    place_hidden: bool = False
    """It is unseen because its place is not in clear view."""
    detected_box: Box | None = None
    detected_at: float = 0.0
    searched_at: float = 0.0
    naming: Naming | None = None

    @classmethod
    def at(cls, t: float, label: str, score: float, box: Box) -> Track:
        return cls(label, score, box, box, first_seen=t, first_box=box, last_seen=t, anchor=box, anchored=t)

    def update(self, t: float, detection: Detection) -> None:
        """Takes in the matched detection. The filter must have been corrected first."""
        elapsed = t - self.detected_at
        self.score += (detection.score - self.score) * elapsed / (elapsed + SCORE_SMOOTHING)
        self.box, self.last_seen = self.expected, t
        self.hits += 1
        self.detected_box, self.detected_at = detection.box, t
        if not self.seen:
            self._reappear()

    @property
    def has_moved(self) -> bool:
        """Whether it has left its first box, which a thing that is still coming into view does too."""
        return iou(self.box, self.first_box) < SAME_PLACE

    @property
    def parked(self) -> bool:
        """Whether it stands, and is of a kind that neither sways nor steps aside."""
        return self.standing and not self.from_motion and not is_living(self.label)

    def carry(self, t: float) -> None:
        """Notes that a measurement other than a detection shows it where the filter has it."""
        self.box, self.last_seen = self.expected, t
        self._reappear()

    def resume(self, candidate: Track) -> None:
        """Continues from a candidate that turned out to be this thing, seen again."""
        self.box, self.expected, self.last_seen = candidate.box, candidate.box, candidate.last_seen
        self.hits += candidate.hits
        self.detected_box, self.detected_at = candidate.detected_box, candidate.detected_at
        if not self.label_sure and group_of(self.label) == group_of(candidate.label):
            self.score, self.label_support = candidate.score, candidate.label_support
            self.label_sure = candidate.label_sure and not self.preexisting
        self._reappear()

    def _reappear(self) -> None:
        self.seen = self.reported = True
        self.place_hidden = False
        self.missed = self.missed_in_open = self.occlusion = 0.0
        self.misses = 0

    def update_standing(self, aspect: float) -> float:
        """Notes whether it is still at its anchor, and returns how far it has moved, in its own size."""
        x1, y1, x2, y2 = self.box
        a1, b1, a2, b2 = self.anchor
        height = y2 - y1
        if abs(x1 - a1) * aspect + abs(y1 - b1) > STILL_RADIUS * height:
            # Only what both sides moved counts, so that a box cut short by something in front stands still.
            moved = hypot(shared_shift(x1 - a1, x2 - a2) * aspect, shared_shift(y1 - b1, y2 - b2))
            moved /= max((x2 - x1) * aspect, height, 1e-6)
            if moved > STILL_RADIUS:
                self.anchor, self.anchored, self.standing = self.box, self.last_seen, False
                return moved
        self.standing = self.last_seen - self.anchored >= STILL_AFTER
        return 0.0


def at_edge(box: Box) -> bool:
    return box[0] < EDGE or box[1] < EDGE or box[2] > 1 - EDGE or box[3] > 1 - EDGE


def is_cut(box: Box) -> bool:
    """Whether a detection may be cut by the picture's edge. Detectors' boxes stop a little short of it."""
    return min(box[0], box[1], 1 - box[2], 1 - box[3]) < CUT_MARGIN


def shared_shift(a: float, b: float) -> float:
    """Returns how far two opposite edges have moved together, given how far each has."""
    if a * b <= 0:
        return 0.0
    return a if abs(a) < abs(b) else b
