"""The kinds of goal, with a module for each."""

from __future__ import annotations

from percept.core.episodes import EpisodeLog
from percept.core.goals.absent import AbsentGoal
from percept.core.goals.appears import AppearsGoal
from percept.core.goals.ask import AskGoal
from percept.core.goals.base import Goal
from percept.core.goals.count import CountGoal
from percept.core.goals.crosses import CrossesGoal
from percept.core.goals.left_behind import LeftBehindGoal
from percept.core.goals.removed import RemovedGoal
from percept.core.goals.visits import DwellsGoal, LeavesGoal
from percept.core.plan import GoalPlan, When
from percept.core.scene_relations import SceneRelations

_KINDS: dict[When, type[Goal]] = {
    When.APPEARS: AppearsGoal,
    When.ENTERS: DwellsGoal,
    When.DWELLS: DwellsGoal,
    When.LEAVES: LeavesGoal,
    When.CROSSES: CrossesGoal,
    When.COUNT: CountGoal,
    When.ABSENT: AbsentGoal,
    When.LEFT_BEHIND: LeftBehindGoal,
    When.REMOVED: RemovedGoal,
    When.ASK: AskGoal,
}


def make_goal(plan: GoalPlan, log: EpisodeLog, scene_relations: SceneRelations) -> Goal:
    return _KINDS[plan.when](plan, log, scene_relations)
