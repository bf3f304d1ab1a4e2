"""One small module for each kind of goal."""

from __future__ import annotations

from percept.episodes import EpisodeLog
from percept.goals.absent import Absent
from percept.goals.appears import Appears
from percept.goals.ask import Ask
from percept.goals.base import Goal
from percept.goals.count import Count
from percept.goals.crosses import Crosses
from percept.goals.left_behind import LeftBehind
from percept.goals.removed import Removed
from percept.goals.visits import Leaves, Stays
from percept.plan import GoalPlan, When
from percept.surroundings import Surroundings

_KINDS: dict[When, type[Goal]] = {
    When.APPEARS: Appears,
    When.ENTERS: Stays,
    When.DWELLS: Stays,
    When.LEAVES: Leaves,
    When.CROSSES: Crosses,
    When.COUNT: Count,
    When.ABSENT: Absent,
    When.LEFT_BEHIND: LeftBehind,
    When.REMOVED: Removed,
    When.ASK: Ask,
}


def make_goal(plan: GoalPlan, log: EpisodeLog, surroundings: Surroundings) -> Goal:
    return _KINDS[plan.when](plan, log, surroundings)
