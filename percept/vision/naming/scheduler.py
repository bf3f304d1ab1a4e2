"""When to look, within the budget, and at what."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from percept.common.geometry import WHOLE_PICTURE, Box, area, bounds, iou, overlap
from percept.core.plan import CameraPlan, GoalPlan
from percept.vision.naming.boxes import grown, sides
from percept.vision.naming.carriers import Carrier
from percept.vision.naming.roster import Roster
from percept.vision.naming.thing import Thing

BURST = 2.0
"""The most looks that can be saved up. No look is ever borrowed, so a burst leaves no blind spell."""
RETRY = 0.5
DOUBT_EVERY = 1.5
MOVING_EVERY = 3.0
LONGEST_WAIT = 60.0
SURVEY_EVERY = 300.0
CHANGED_SIZE = 1.5


class Urgency(IntEnum):
    UNEXPLAINED = 0
    """Motion near a goal that has no name."""
    DOUBTFUL = 1
    """A named thing that may be another by now, or several, or gone."""
    ROUTINE = 2


@dataclass(frozen=True, slots=True)
class Want:
    urgency: Urgency
    due: float
    box: Box


class Scheduler:
    def __init__(self, budget: float) -> None:
        self._budget, self._saved = budget, BURST
        self._places: set[Box] = set()
        self._t: float | None = None
        self._survey_due = float("-inf")

    def aim(self, plan: CameraPlan) -> None:
        self._places = {_place(goal) for goal in plan.goals}
        self.survey_soon()

    def survey_soon(self) -> None:
        """The whole picture needs a look, as after a change of scene."""
        self._survey_due = float("-inf")

    def near_goal(self, box: Box) -> bool:
        width, height = sides(box)
        reach = grown(box, 2 * width + 0.05, height + 0.05)
        return any(overlap(reach, place) for place in self._places)

    def wants(self, t: float, carriers: list[Carrier], roster: Roster) -> list[Want]:
        """Spends a look, and returns what is due, most urgent first. Empty if there is to be no look."""
        self._saved = min(self._saved + self._budget * (0.0 if self._t is None else t - self._t), BURST)
        self._t = t
        if self._saved < 1:
            return []
        wants = [_carrier_want(carrier, roster.riders(carrier)) for carrier in carriers]
        wants += [_thing_want(thing) for thing in roster.things if not (thing.shown and thing.proven)]
        wants = [want for want in wants if want.due <= t and self.near_goal(want.box)]
        if self._survey_due <= t:
            first = self._survey_due == float("-inf")
            wants.append(
                Want(Urgency.UNEXPLAINED if first else Urgency.ROUTINE, self._survey_due, WHOLE_PICTURE)
            )
        wants.sort(key=lambda want: (want.urgency, want.due))
        # Anything less than unexplained motion leaves a look in hand for when that comes.
        if not wants or (wants[0].urgency > Urgency.UNEXPLAINED and self._saved < BURST):
            return []
        self._saved -= 1
        return wants

    def looked(self, t: float, region: Box) -> None:
        if region == WHOLE_PICTURE:
            self._survey_due = t + SURVEY_EVERY


def _place(goal: GoalPlan) -> Box:
    shape = goal.polygon or goal.segment
    return grown(bounds(shape), 0.01, 0.01) if shape else WHOLE_PICTURE


def _backed_off(wait: float, tries: int) -> float:
    return float(min(wait * 2 ** min(tries, 10), LONGEST_WAIT))


def _carrier_want(carrier: Carrier, riders: list[Thing]) -> Want:
    if carrier.looked_box is None:
        return Want(Urgency.DOUBTFUL if riders else Urgency.UNEXPLAINED, carrier.first_seen, carrier.box)
    ratio = area(carrier.box) / max(area(carrier.looked_box), 1e-9)
    if not riders:
        # What has grown or gone elsewhere since may be easier to name now.
        changed = ratio > CHANGED_SIZE or not overlap(carrier.box, carrier.looked_box)
        wait = _backed_off(RETRY, min(carrier.fruitless - 1, 2) if changed else carrier.fruitless - 1)
        urgency = Urgency.UNEXPLAINED if carrier.fruitless < 3 else Urgency.DOUBTFUL
        return Want(urgency, carrier.looked_at + wait, carrier.box)
    if carrier.standing and not riders[0].misses and iou(carrier.box, carrier.looked_box) > 0.5:
        return Want(Urgency.ROUTINE, carrier.looked_at + LONGEST_WAIT, carrier.box)
    if len(riders) > 1 or riders[0].misses or not 1 / CHANGED_SIZE < ratio < CHANGED_SIZE:
        return Want(
            Urgency.DOUBTFUL,
            carrier.looked_at + _backed_off(DOUBT_EVERY, carrier.fruitless // 2),
            carrier.box,
        )
    return Want(
        Urgency.ROUTINE, carrier.looked_at + _backed_off(MOVING_EVERY, carrier.fruitless), carrier.box
    )


def _thing_want(thing: Thing) -> Want:
    """Nothing vouches for it. One that was on the move has more likely passed behind something."""
    if not thing.proven:
        return Want(Urgency.DOUBTFUL, thing.looked_at + RETRY, thing.box)
    if thing.carrier is not None and not thing.carrier.standing:
        return Want(Urgency.ROUTINE, float("inf"), thing.box)
    hidden_for = max(thing.looked_at - thing.shown_at, 0.0)
    due = max(thing.shown_at + 1, thing.looked_at + max(DOUBT_EVERY, hidden_for))
    return Want(Urgency.DOUBTFUL, due, thing.box)
