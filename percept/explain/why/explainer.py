"""Collects what bears on one question while a trace is played. Many questions can share one pass."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo

from percept.common.geometry import Box, area, foot, overlap
from percept.common.times import UNIX_TIME, timezone_of
from percept.core.core import Core
from percept.core.entities import Departed, Entity
from percept.core.episodes import EndReason, EpisodeEnded, EpisodeLog, EpisodeOpened
from percept.core.gate import Gate
from percept.core.goals import make_goal
from percept.core.goals.base import Goal
from percept.core.inputs import JudgeVerdict, Naming, Observation
from percept.core.plan import When
from percept.core.records import (
    BlindSpell,
    Confirming,
    Fired,
    FramesTaken,
    HeldEdge,
    Record,
    Refused,
    episode_of,
    goal_of,
)
from percept.explain.why.activity import EpisodeOutcome, GoalActivity, ObservedEntity
from percept.explain.why.conclusion import conclude
from percept.explain.why.explanation import Explanation
from percept.trace import PlayedStep

MAX_COLLECTED = 2000
"""The most entities, and the most episodes, that are collected. An answer names only a few."""
_SAME_OBJECT = 0.3
"""Two boxes show one object if more than this share of the smaller lies in the other."""


class Explainer:
    """Explains what one goal did in a range of time, from the played steps that it is given in order.

    Steps before and after the range tell how its episodes ended up. `since` and `until` are on the source's
    clock, or with `wall` in seconds past 1970. With `box`, only what was at that place counts. Where the
    trace goes over the range twice, the last pass counts. Without `tz`, times are in the played plan's zone.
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
        tz: tzinfo | None = None,
    ) -> None:
        self.activity = GoalActivity(camera, goal, since, until)
        self._box, self._wall, self._tz = box, wall, tz
        self._open: dict[str, EpisodeOutcome] = {}
        self._goal: Goal | None = None
        self._core: Core | None = None
        """The core, for as long as it is within the range."""
        self._previous: Core | None = None
        self._now = float("-inf")
        self._went_back = False

    @property
    def is_settled(self) -> bool:
        """Whether the range is over, and so are its episodes."""
        return self._now > self.activity.until and all(
            outcome.episode.ending for outcome in self.activity.outcomes.values()
        )

    def note(self, played: PlayedStep) -> None:
        """Takes in one step. Those of other cameras are ignored."""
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
            self._enter_range(played, shift)
        elif self._core and not within:
            self._leave_range()
        if (
            isinstance(played.given, JudgeVerdict)
            and played.given.goal == activity.goal
            and now <= activity.until
        ):
            self.activity.doubt = played.given.doubt
        if isinstance(played.given, Naming) and (observed := self.activity.in_view.get(played.given.subject)):
            observed.take_naming(played.core.graph.entities, self._goal)
        for record in played.records:
            if not isinstance(record, FramesTaken):
                self._note_record(record, played, shift, within)
            elif within:
                self._note_frame(record, played)

    def explanation(self) -> Explanation:
        """Returns the answer from the steps so far."""
        self._leave_range()
        activity = self.activity
        # The goal was never about a thing that only waited for its name, and got another.
        activity.outcomes = {
            name: outcome
            for name, outcome in activity.outcomes.items()
            if outcome.episode.ending is not EndReason.NAMED_OTHERWISE
        }
        if self._box:
            activity.outcomes = {
                name: outcome
                for name, outcome in activity.outcomes.items()
                if outcome.episode.subject is None or outcome.episode.subject in activity.in_view
            }
        return conclude(activity)

    def _enter_range(self, played: PlayedStep, shift: float) -> None:
        if self._went_back:
            old, self._went_back = self.activity, False
            self.activity = GoalActivity(old.camera, old.goal, old.since, old.until)
        self._core, self._goal = played.core, None
        self._note_source(played, shift)
        self._goal_copy(played.core)
        for state in played.core.log.open_spans():
            if state.condition == self.activity.goal:
                self._collect(self._open.setdefault(state.id, EpisodeOutcome(state.episode())))

    def _note_source(self, played: PlayedStep, shift: float) -> None:
        activity, source = self.activity, played.chunk.source_info
        activity.shift, activity.origin, activity.detector = shift, played.core.origin, source.detector
        activity.source, activity.recorded = source.source, not source.live and played.given.t < UNIX_TIME
        activity.tz = self._tz or timezone_of(played.core.plan.timezone)

    def _leave_range(self) -> None:
        core, self._core = self._core, None
        if core is None:
            return
        states = [state for state in core.log.open_spans() if state.id in self.activity.outcomes]
        gate = _gate_of(core, self.activity.goal) if states else None
        for state in states:
            outcome, subject = self.activity.outcomes[state.id], state.subject or ""
            outcome.episode = state.episode()
            outcome.risen = gate is None or subject in gate.risen
            outcome.held_back_by = gate.held_back.get(subject) if gate else None

    def _collect(self, outcome: EpisodeOutcome) -> None:
        plan = self.activity.plan
        # An `ask` goal also opens an episode for each entity marked in the judge's picture. Those never fire.
        attached = plan is not None and plan.when is When.ASK and outcome.episode.subject is not None
        if len(self.activity.outcomes) < MAX_COLLECTED and not attached:
            self.activity.outcomes[outcome.episode.id] = outcome

    def _note_record(self, record: Record, played: PlayedStep, shift: float, within: bool) -> None:
        activity = self.activity
        if isinstance(record, BlindSpell):
            seconds = min(record.t + shift, activity.until) - max(record.since + shift, activity.since)
            if seconds > 0 and not self._went_back:
                activity.blind[record.cause] = activity.blind.get(record.cause, 0.0) + seconds
                self._note_source(played, shift)
        elif isinstance(record, Departed):
            if within and self._goal:
                self._note_entity(record.entity, self._goal)
        elif goal_of(record) == activity.goal:
            self._note_goal_record(record, shift, within)
            if isinstance(record, Refused) and record.episode in self._open:
                self._open[record.episode].mode = played.core.mode

    def _note_goal_record(self, record: Record, shift: float, within: bool) -> None:
        activity = self.activity
        match record:
            case EpisodeOpened(episode=episode):
                outcome = self._open.setdefault(episode.id, EpisodeOutcome(episode))
                # An episode may be known only after it began, as when an entity is confirmed.
                if within or (episode.began + shift <= activity.until < record.t + shift and activity.frames):
                    self._collect(outcome)
            case EpisodeEnded(episode=episode):
                ended = self._open.pop(episode.id, None) or EpisodeOutcome(episode)
                ended.episode = episode
                if within and (
                    episode.last_held + shift >= activity.since or ended.decided == record.t + shift
                ):
                    self._collect(ended)
            case _ if known := self._open.get(episode_of(record) or ""):
                self._note_edge(record, known, record.t + shift, within)
        if isinstance(record, Fired) and not within:
            if record.t + shift < activity.since:
                activity.earlier = record.incident
            else:
                activity.later = activity.later or record.incident

    def _note_edge(self, record: Record, outcome: EpisodeOutcome, now: float, within: bool) -> None:
        decided = next(each for each in (outcome.asked, outcome.held, now) if each is not None)
        match record:
            case Confirming():
                outcome.asked = now
                if within:
                    self._collect(outcome)
            case HeldEdge():
                outcome.held = now
                if within:
                    self._collect(outcome)
            case Refused():
                outcome.refusal, outcome.decided = record.reason, decided
            case Fired():
                outcome.incident, outcome.decided = record.incident, decided

    def _note_frame(self, frame: FramesTaken, played: PlayedStep) -> None:
        activity, goal = self.activity, self._goal_copy(played.core)
        if frame.dropped:
            activity.dropped[frame.dropped] += frame.frames
            return
        if frame.skipped:
            activity.skipped += 1
        else:
            activity.judged += 1
        if frame.denied:
            activity.denied[frame.denied] += 1
        if goal is None:
            return
        seen = [entity for entity in played.core.graph.entities if entity.seen]
        for entity in seen:
            self._note_entity(entity, goal)
        if goal.about_place:
            activity.highest_count = max(
                activity.highest_count, sum(goal.zone.holds(e.box) and goal.counts(e) for e in seen)
            )
        if isinstance(played.given, Observation):
            watched = played.core.filter.apply(played.given)
            self._note_ruled_out(played.given, watched, played.core, goal)
            self._note_unmatched(watched, seen, goal)

    def _goal_copy(self, core: Core) -> Goal | None:
        """Returns a copy of the goal, which only says what it would count and is never evaluated."""
        plan = next((plan for plan in core.plan.goals if plan.name == self.activity.goal), None)
        if plan and (self._goal is None or self._goal.plan is not plan):
            self._goal = make_goal(plan, EpisodeLog(), core.scene_relations)
            self.activity.plan, self.activity.hold = plan, self._goal.hold
        return self._goal

    def _note_entity(self, entity: Entity, goal: Goal) -> None:
        in_view = self.activity.in_view
        if entity.symbol not in in_view:
            if len(in_view) >= MAX_COLLECTED or not (goal.about_place or self._is_asked_about(entity.box)):
                return
            in_view[entity.symbol] = ObservedEntity(entity, foot(entity.box))
        in_view[entity.symbol].update(entity, goal)

    def _note_ruled_out(self, given: Observation, watched: Observation, core: Core, goal: Goal) -> None:
        if len(given.detections) == len(watched.detections):
            return
        self.activity.ruled_out.update(
            {
                "ignore" if core.filter.ignored.hides(found.box, motion=given.from_motion) else "objects"
                for found in given.detections
                if found not in watched.detections
                and goal.plan.accepts_label(found.label)
                and self._is_asked_about(found.box)
                and goal.zone.holds(found.box)
            }
        )

    def _note_unmatched(self, observation: Observation, seen: Sequence[Entity], goal: Goal) -> None:
        activity = self.activity
        activity.undetected_motion += any(
            self._is_asked_about(box) and goal.zone.holds(box) for box in observation.unexplained
        )
        unmatched = [
            found
            for found in observation.detections
            if self._is_asked_about(found.box)
            and goal.zone.holds(found.box)
            and not any(_same_object(found.box, entity.box) for entity in seen)
        ]
        if unmatched:
            best = max(unmatched, key=lambda found: found.score)
            activity.unmatched.frames += 1
            if best.score >= activity.unmatched.score:
                activity.unmatched.label, activity.unmatched.score = best.label, best.score

    def _is_asked_about(self, box: Box) -> bool:
        return self._box is None or _same_object(self._box, box)


def _same_object(a: Box, b: Box) -> bool:
    return overlap(a, b) > _SAME_OBJECT * min(area(a), area(b))


def _gate_of(core: Core, goal: str) -> Gate | None:
    """Returns None for a goal of camera health, which has no gate."""
    return core.evaluator(goal).gate if any(plan.name == goal for plan in core.plan.goals) else None
