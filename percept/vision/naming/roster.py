"""The named things of one camera: how they are carried between looks, and how a look revises them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from percept.common.geometry import WHOLE_PICTURE, Box, area, clamp, iou
from percept.core.inputs import Detection
from percept.sources.base import Image
from percept.vision.embedding import describe
from percept.vision.naming.boxes import blend, grown, relative, share_in, sides
from percept.vision.naming.carriers import Carrier
from percept.vision.naming.patch import Patch
from percept.vision.naming.thing import Thing

MAX_THINGS = 128
NAMING_SCORE = 0.5
NEARLY = 0.8
SURE_SCORE = 0.75
SAME_THING = 0.25
"""The IoU from which a detection is a thing that is named already."""
UNMOVED = 0.75
IN_LOOK = 0.8


@dataclass(frozen=True, slots=True)
class Moment:
    """Where everything was in the frame that is looked at. The answer may come frames later."""

    t: float
    region: Box
    image: Image
    carriers: dict[Carrier, Box]
    things: dict[Thing, Box]


class Roster:
    def __init__(self, matters: Callable[[str], bool]) -> None:
        """`matters` says whether a standing thing with that label is worth keeping."""
        self._matters = matters
        self.things: list[Thing] = []
        self.refuted: list[int] = []
        """Entities that rode out of view, or whose place was found empty. The processor takes them."""

    def riders(self, carrier: Carrier) -> list[Thing]:
        return [thing for thing in self.things if thing.carrier is carrier]

    def carry(self, t: float, image: Image, seen: Sequence[Carrier], new: Sequence[Carrier]) -> None:
        for carrier in new:
            if not self.riders(carrier):
                self._board(carrier, image)
        unnamed = [carrier for carrier in seen if not self.riders(carrier) and not carrier.standing]
        for thing in self.things:
            thing.carry(t, image, unnamed)
        for thing in [thing for thing in self.things if thing.forgotten(t)]:
            self.things.remove(thing)
            if thing.entity and thing.carrier and thing.carrier.left_view:
                self.refuted.append(thing.entity)

    def merge(self, moment: Moment, detections: Sequence[Detection]) -> None:
        """Take in a look, by matching it against its own frame."""
        detections = [_corroborated(detection, moment) for detection in detections]
        known = {thing: box for thing, box in moment.things.items() if thing in self.things}
        before = {carrier: self.riders(carrier) for carrier in moment.carriers}
        matched = _match(known, detections, moment)
        for thing, box in known.items():
            if thing not in matched.values() and share_in(clamp(box), moment.region) > IN_LOOK:
                self._missed(thing, box, moment, detections)
        for index, detection in enumerate(detections):
            if index in matched:
                self._confirm(matched[index], detection, moment)
            elif _is_whole(detection, detections) and len(self.things) < MAX_THINGS:
                self._name(detection, moment)
        for carrier, riders in before.items():
            if share_in(clamp(moment.carriers[carrier]), moment.region) > IN_LOOK:
                carrier.fruitless = carrier.fruitless + 1 if riders == self.riders(carrier) else 0
                carrier.looks, carrier.looked_at = carrier.looks + 1, moment.t
                carrier.looked_box = moment.carriers[carrier]
                self._seat_lone_rider(carrier)

    def _confirm(self, thing: Thing, detection: Detection, moment: Moment) -> None:
        thing.votes[detection.label] += 1
        if not thing.proven and detection.score < NAMING_SCORE:
            self.things.remove(thing)
            return
        thing.proven = True
        thing.score, thing.misses, thing.looked_at = max(thing.score, detection.score), 0, moment.t
        if thing.carrier is not None and detection.score < NAMING_SCORE:
            return  # Too unsure a box to move it by.
        if thing.carrier is None and share_in(clamp(thing.box), moment.region) < 0.95:
            return  # The crop shows only a part of it.
        if thing.carrier is None and iou(thing.box, detection.box) > UNMOVED:
            thing.patch, thing.shown = Patch(moment.image, thing.box), True
        else:
            self._place(thing, detection.box, moment)

    def _name(self, detection: Detection, moment: Moment) -> None:
        thing = Thing(detection.box, detection.score, moment.t, looked_at=moment.t)
        thing.votes[detection.label] += 1
        self._place(thing, detection.box, moment)
        if thing.carrier is not None:
            if not self.riders(thing.carrier):
                thing.origin = thing.carrier.first_seen, thing.carrier.first_box
        elif not self._matters(thing.label):
            return
        thing.proven = thing.origin is not None or detection.score >= SURE_SCORE
        self.things.append(thing)

    def _place(self, thing: Thing, box: Box, moment: Moment) -> None:
        if thing.carrier not in moment.carriers or not _fits(box, moment.carriers[thing.carrier]):
            thing.carrier = _home(box, moment)
        if thing.carrier is not None:
            thing.seat = relative(box, moment.carriers[thing.carrier])
        thing.box, thing.looked_box, thing.shown, thing.shown_at = box, box, True, moment.t
        thing.patch, thing.embedding = Patch(moment.image, box), describe(moment.image, box)

    def _missed(self, thing: Thing, box: Box, moment: Moment, detections: Sequence[Detection]) -> None:
        """A detector misses things. That alone drops none that cheap evidence still vouches for."""
        thing.looked_at = moment.t
        hidden = any(share_in(box, other.box) > 0.5 for other in detections if other.score >= NAMING_SCORE)
        alone = thing.carrier is not None and thing.carrier.seen and len(self.riders(thing.carrier)) == 1
        if thing.carrier is None:
            thing.misses += not (hidden or (thing.patch is not None and thing.patch.still_in(moment.image)))
        else:
            thing.misses += not hidden or (thing.carrier.seen and not alone)
        if thing.misses >= (4 if alone else 2) or not thing.proven:
            self.things.remove(thing)
            if thing.entity and not any(share_in(box, other) > 0.3 for other in moment.carriers.values()):
                self.refuted.append(thing.entity)

    def _board(self, carrier: Carrier, image: Image) -> None:
        """New motion may be a named thing: one that stood and sets off, or one that leaves a group."""
        options, start = [], carrier.box if carrier.looks else carrier.first_box
        for thing in self.things:
            fit = max(iou(thing.box, start), iou(thing.box, carrier.box))
            if thing.carrier is None:
                free = thing.patch is not None and not thing.patch.still_in(image)
            elif not thing.carrier.seen:
                free = True
            else:
                free = sum(rider.proven for rider in self.riders(thing.carrier)) > 1 and thing.proven
                width, height = sides(thing.box)
                fit = share_in(start, grown(thing.box, width, height / 4)) / 2
                fit *= min(height, sides(carrier.box)[1]) / max(height, sides(carrier.box)[1])
            if free and fit > 0.3:
                options.append((fit, thing))
        if options:
            thing = max(options, key=lambda option: option[0])[1]
            left, thing.carrier, thing.seat, thing.patch = thing.carrier, carrier, WHOLE_PICTURE, None
            if left is not None and len(rest := self.riders(left)) == 1:
                rest[0].seat = WHOLE_PICTURE

    def _seat_lone_rider(self, carrier: Carrier) -> None:
        """Both boxes are noisy, so where they show the same thing, the truth lies between."""
        riders = self.riders(carrier)
        if len(riders) == 1 and iou(riders[0].seat, WHOLE_PICTURE) > 0.4:
            riders[0].seat = blend(riders[0].seat, WHOLE_PICTURE, 0.5)


def _corroborated(detection: Detection, moment: Moment) -> Detection:
    """A box that falls just short is believed where something of just that shape is on the move."""
    if NEARLY * NAMING_SCORE <= detection.score < NAMING_SCORE and any(
        not carrier.standing and iou(detection.box, box) > 0.6 for carrier, box in moment.carriers.items()
    ):
        return replace(detection, score=NAMING_SCORE)
    return detection


def _is_whole(detection: Detection, others: Sequence[Detection]) -> bool:
    """Whether it is worth a name. An unsure box within a better one of its kind is a part, such as a head."""
    if detection.score >= SURE_SCORE or detection.score < NAMING_SCORE:
        return detection.score >= SURE_SCORE
    rivals = (other for other in others if other.label == detection.label and other.score > detection.score)
    return not any(share_in(detection.box, other.box) > 0.7 for other in rivals)


def _home(box: Box, moment: Moment) -> Carrier | None:
    fitting = [carrier for carrier, at in moment.carriers.items() if _fits(box, at)]
    return max(fitting, key=lambda carrier: iou(box, moment.carriers[carrier]), default=None)


def _fits(box: Box, carrier: Box) -> bool:
    """Whether motion there can be this thing, and not something that passes in front of it."""
    return iou(box, carrier) > 0.25 or (share_in(box, carrier) > 0.6 and area(box) > 0.15 * area(carrier))


def _match(known: dict[Thing, Box], detections: Sequence[Detection], moment: Moment) -> dict[int, Thing]:
    """Best overlaps first. A thing may change its label only where the boxes agree closely."""
    homes = [_home(detection.box, moment) for detection in detections]
    pairs = [
        (fit, index, thing)
        for thing, box in known.items()
        for index, detection in enumerate(detections)
        if (fit := _likeness(thing, box, detection, homes[index], moment.region))
    ]
    matched: dict[int, Thing] = {}
    for _, index, thing in sorted(pairs, key=lambda pair: -pair[0]):
        if index not in matched and thing not in matched.values():
            matched[index] = thing
    return matched


def _likeness(thing: Thing, box: Box, detection: Detection, home: Carrier | None, region: Box) -> float:
    fit = iou(box, detection.box)
    if thing.carrier is None and thing.misses and fit < UNMOVED:
        return 0.0  # Its place was found empty, so nobody can say that what is near it now is the same.
    sure = detection.score >= NAMING_SCORE and detection.label in thing.votes
    if sure and home is not None and home is thing.carrier:
        return 2 + fit  # Motion has followed it through every frame, which says more than two boxes do.
    if fit > (SAME_THING if detection.label in thing.votes else 0.6):
        return 1 + fit + 0.3 * thing.shown if sure else fit / 5
    if detection.label != thing.label or detection.score < SURE_SCORE:
        return 0.0
    # Cheap evidence drifts, so a near miss beats a new name.
    if near := _near(detection.box, box):
        return near
    # Where it was carried to shows nothing, so it may have stayed behind, as a cup does when the hand goes.
    shown_empty = share_in(clamp(box), region) > IN_LOOK
    return _near(detection.box, thing.looked_box) / 2 if shown_empty and thing.looked_box else 0.0


def _near(box: Box, other: Box) -> float:
    width, height = sides(other)
    share = share_in(box, grown(other, width, height / 2))
    return share if share > 0.5 else 0.0
