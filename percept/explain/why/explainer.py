"""Gathers the facts on one question while a trace is played. Many can share one pass."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from percept.common.geometry import Box, area, foot, overlap
from percept.core.core import Core
from percept.core.entities import Departed, Entity
from percept.core.episodes import EpisodeEnded, EpisodeLog, EpisodeOpened
from percept.core.evaluator import EvaluatorState
from percept.core.gate import Gate
from percept.core.goals import make_goal
from percept.core.goals.base import Goal
from percept.core.inputs import JudgeVerdict, Observation
from percept.core.plan import When
from percept.core.records import (
    BlindSpell,
    Confirming,
    Fired,
    FramesTaken,
    Record,
    Refused,
    episode_of,
    goal_of,
)
from percept.explain.why.activity import EpisodeOutcome, GoalActivity, ObservedEntity
from percept.explain.why.conclusion import conclude
from percept.explain.why.explanation import Explanation
from percept.runtime.runs import UNIX_TIME
from percept.trace import PlayedStep

MAX_COLLECTED = 2000
"""Of entities and of episodes. An answer names only a few."""
_SAME_THING = 0.3
"""The share of the smaller of two boxes that lies in the other."""


class Explainer:
    """Show it all that is played, in order. What comes before and after the span tells how episodes ended up.

    `since` and `until` are on the source's clock, or with `wall` in seconds past 1970. With `box`, only what
    was at that place counts. Where the trace goes over the span twice, the last pass counts.
    """

    def __init__(
        self,
        camera: str,
        goal: str,
        since: float,
        until: float,
        box: Box | None = None,
        *,
        wall: bool = False,
    ) -> None:
        self.activity = GoalActivity(camera, goal, since, until)
        self._box, self._wall = box, wall
        self._open: dict[str, EpisodeOutcome] = {}
        self._goal: Goal | None = None
        self._core: Core | None = None
        """The core, for as long as it is within the span."""
        self._previous: Core | None = None
        self._now = float("-inf")
        self._went_back = False

    @property
    def is_settled(self) -> bool:
        """The span is over, and so are its episodes."""
        return self._now > self.activity.until and all(
            case.episode.ending for case in self.activity.outcomes.values()
        )

    def note(self, played: PlayedStep) -> None:
        activity = self.activity
        if played.chunk.camera != activity.camera:
            return
        shift = played.core.origin if self._wall else 0.0
        now = played.given.t + shift
        if activity.goal not in played.goals:
            if activity.since <= now <= activity.until:
                activity.other_goals = tuple(goal.name for goal in played.core.plan.goals)
            return
        self._went_back |= now < self._now - 1 and bool(activity.frames)
        if self._now < activity.since and now > activity.until and played.core is self._previous:
            activity.gap = now - self._now
        self._now, self._previous = now, played.core
        within = activity.since <= now <= activity.until
        if within and self._core is not played.core:
            self._enter(played, shift)
        elif self._core and not within:
            self._leave()
        if (
            isinstance(played.given, JudgeVerdict)
            and played.given.goal == activity.goal
            and now <= activity.until
        ):
            self.activity.doubt = played.given.doubt
        for record in played.records:
            if not isinstance(record, FramesTaken):
                self._record(record, played, shift, within)
            elif within:
                self._frame(record, played)

    def explanation(self) -> Explanation:
        self._leave()
        activity = self.activity
        if self._box:
            activity.outcomes = {
                name: case
                for name, case in activity.outcomes.items()
                if case.episode.subject is None or case.episode.subject in activity.in_view
            }
        return conclude(activity)

    def _enter(self, played: PlayedStep, shift: float) -> None:
        if self._went_back:
            old, self._went_back = self.activity, False
            self.activity = GoalActivity(old.camera, old.goal, old.since, old.until)
        self._core, self._goal = played.core, None
        self._place(played, shift)
        self._goal_in(played.core)
        for span in played.core.log.open_spans():
            if span.condition == self.activity.goal:
                self._keep(self._open.setdefault(span.id, EpisodeOutcome(span.episode())))

    def _place(self, played: PlayedStep, shift: float) -> None:
        activity, sight = self.activity, played.chunk.sight
        activity.shift, activity.origin, activity.detector = shift, played.core.origin, sight.detector
        activity.recorded = not sight.live and played.given.t < UNIX_TIME

    def _leave(self) -> None:
        core, self._core = self._core, None
        if core is None:
            return
        spans = [span for span in core.log.open_spans() if span.id in self.activity.outcomes]
        gate = _gate_of(core, self.activity.goal) if spans else None
        for span in spans:
            case, subject = self.activity.outcomes[span.id], span.subject or ""
            case.episode = span.episode()
            case.risen = gate is None or subject in gate.risen
            case.doubt = gate.doubts.get(subject) if gate else None

    def _keep(self, case: EpisodeOutcome) -> None:
        plan = self.activity.plan
        # An answer's episodes for the entities that were marked never fire.
        attached = plan is not None and plan.when is When.ASK and case.episode.subject is not None
        if len(self.activity.outcomes) < MAX_COLLECTED and not attached:
            self.activity.outcomes[case.episode.id] = case

    def _record(self, record: Record, played: PlayedStep, shift: float, within: bool) -> None:
        activity = self.activity
        if isinstance(record, BlindSpell):
            seconds = min(record.t + shift, activity.until) - max(record.since + shift, activity.since)
            if seconds > 0 and not self._went_back:
                activity.blind[record.cause] = activity.blind.get(record.cause, 0.0) + seconds
                self._place(played, shift)
        elif isinstance(record, Departed):
            if within and self._goal:
                self._figure(record.entity, self._goal)
        elif goal_of(record) == activity.goal:
            self._of_goal(record, shift, within)

    def _of_goal(self, record: Record, shift: float, within: bool) -> None:
        activity = self.activity
        match record:
            case EpisodeOpened(episode=episode):
                case = self._open.setdefault(episode.id, EpisodeOutcome(episode))
                # An episode may be known only after it began, as when an entity is confirmed.
                if within or (episode.began + shift <= activity.until < record.t + shift and activity.frames):
                    self._keep(case)
            case EpisodeEnded(episode=episode):
                ended = self._open.pop(episode.id, None) or EpisodeOutcome(episode)
                ended.episode = episode
                if within and (
                    episode.last_held + shift >= activity.since or ended.decided == record.t + shift
                ):
                    self._keep(ended)
            case _ if known := self._open.get(episode_of(record) or ""):
                self._edge(record, known, record.t + shift, within)
        if isinstance(record, Fired) and not within:
            if record.t + shift < activity.since:
                activity.earlier = record.incident
            else:
                activity.later = activity.later or record.incident

    def _edge(self, record: Record, case: EpisodeOutcome, now: float, within: bool) -> None:
        decided = now if case.asked is None else case.asked
        match record:
            case Confirming():
                case.asked = now
                if within:
                    self._keep(case)
            case Refused():
                case.refusal, case.decided = record.reason, decided
            case Fired():
                case.incident, case.decided = record.incident, decided

    def _frame(self, frame: FramesTaken, played: PlayedStep) -> None:
        activity, goal = self.activity, self._goal_in(played.core)
        if frame.dropped:
            activity.dropped[frame.dropped] += frame.frames
            return
        if frame.skipped:
            activity.skipped += 1
        else:
            activity.judged += 1
        if goal is None:
            return
        seen = [entity for entity in played.core.graph.entities if entity.seen]
        for entity in seen:
            self._figure(entity, goal)
        if goal.about_place:
            activity.most = max(activity.most, sum(goal.zone.holds(e.box) and goal.counts(e) for e in seen))
        if isinstance(played.given, Observation):
            self._leftovers(played.given, seen, goal)

    def _goal_in(self, core: Core) -> Goal | None:
        """A copy of the goal, to put questions to. It judges nothing."""
        plan = next((plan for plan in core.plan.goals if plan.name == self.activity.goal), None)
        if plan and (self._goal is None or self._goal.plan is not plan):
            self._goal = make_goal(plan, EpisodeLog(), core.scene_relations)
            self.activity.plan, self.activity.hold = plan, self._goal.hold
        return self._goal

    def _figure(self, entity: Entity, goal: Goal) -> None:
        in_view = self.activity.in_view
        if entity.symbol not in in_view:
            if len(in_view) >= MAX_COLLECTED or not (goal.about_place or self._is_meant(entity.box)):
                return
            in_view[entity.symbol] = ObservedEntity(entity, foot(entity.box))
        in_view[entity.symbol].see(entity, goal)

    def _leftovers(self, look: Observation, seen: Sequence[Entity], goal: Goal) -> None:
        activity = self.activity
        activity.unnamed += any(self._is_meant(box) and goal.zone.holds(box) for box in look.unexplained)
        unmatched = [
            found
            for found in look.detections
            if self._is_meant(found.box)
            and goal.zone.holds(found.box)
            and not any(_same_thing(found.box, entity.box) for entity in seen)
        ]
        if unmatched:
            best = max(unmatched, key=lambda found: found.score)
            activity.unmatched.frames += 1
            if best.score >= activity.unmatched.score:
                activity.unmatched.label, activity.unmatched.score = best.label, best.score

    def _is_meant(self, box: Box) -> bool:
        return self._box is None or _same_thing(self._box, box)


def _same_thing(a: Box, b: Box) -> bool:
    return overlap(a, b) > _SAME_THING * min(area(a), area(b))


class _Sentries(msgspec.Struct):
    sentries: dict[str, EvaluatorState]


def _gate_of(core: Core, goal: str) -> Gate | None:
    """A core shows its gates only in its snapshot. Camera health has none."""
    evaluator = msgspec.msgpack.decode(core.snapshot(), type=_Sentries).sentries.get(goal)
    return msgspec.msgpack.decode(evaluator.gate, type=Gate) if evaluator else None
