"""One camera's core, which turns inputs into records with no I/O, wall clock, thread or randomness."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import msgspec

from percept.common.geometry import Box
from percept.common.ids import derive_id
from percept.core.entities import EntityGraph
from percept.core.entities.entity import Departed, Entity
from percept.core.episodes import EndReason, EpisodeEnded, EpisodeLog
from percept.core.evaluator import GoalEvaluator, own_visit
from percept.core.goals.base import Scene
from percept.core.health import CameraHealth
from percept.core.ignore import ObservationFilter
from percept.core.inputs import (
    AppearanceInput,
    AppearanceSettings,
    Assertion,
    Blind,
    BlindCause,
    ClockSync,
    Dropped,
    DropReason,
    HealthChange,
    Input,
    JudgeVerdict,
    MarkCheck,
    ModeChange,
    Naming,
    Observation,
    Recognition,
    Reconfigure,
    Skipped,
    SourceEnded,
)
from percept.core.modes import AWAY
from percept.core.plan import CameraPlan, GoalPlan, edited_goals
from percept.core.records import Asserted, BlindSpell, FramesTaken, Record
from percept.core.scene_relations import Occupancy, SceneRelations
from percept.core.snapshot import SNAPSHOT_VERSION, Snapshot, decode_snapshot

_BLINDING = {DropReason.FROZEN: BlindCause.FROZEN, DropReason.COVERED: BlindCause.COVERED}


class Core:
    """Tracks one camera's entities and evaluates its goals. Watching and replay both run this."""

    def __init__(self, run: str, plan: CameraPlan, graph: EntityGraph | None = None) -> None:
        """`run` identifies what is watched: a recording's content, or a live camera's stored epoch."""
        self.run, self.plan = run, plan
        self.graph = graph or EntityGraph()
        self.filter = ObservationFilter(plan)
        self.scene_relations = SceneRelations(self.graph, plan.zones)
        self.log = EpisodeLog(derive_id("scope", run, plan.name))
        self.health = CameraHealth(plan.name, self.log)
        self.t: float | None = None
        """The time of the latest frame or blind spell."""
        self.origin = 0.0
        """The wall-clock time at which `t` was 0."""
        self.mode = AWAY
        self._watched = 0.0
        self._evaluators = {goal.name: self._new_evaluator(goal) for goal in plan.goals}

    def step(self, given: Input) -> list[Record]:
        """Applies one input, and returns the records that follow from it."""
        match given:
            case Observation():
                given = self.filter.apply(given)
                frame = FramesTaken(given.t, denied=given.denied)
                return self._evaluate(frame, self.graph.observe(given), given.unexplained)
            case Skipped():
                return self._evaluate(FramesTaken(given.t, given.reason), self.graph.hold(given.t))
            case Dropped():
                return self._dropped(given)
            case Blind():
                since = self._skip_unwatched(given.t, given.since)
                edges = [
                    *self._release_held(given.t, at_once=True),
                    *self.health.blind(given, since, self.origin),
                ]
                return [BlindSpell(given.t, since, given.cause), *self._with_episode_changes(edges)]
            case HealthChange():
                return self._with_episode_changes(self.health.change(given, self.origin))
            case ClockSync() | ModeChange():
                return self._take_site_input(given)
            case Assertion():
                return self._assert(given)
            case Naming() | AppearanceSettings() | Recognition() | MarkCheck():
                return self._take_result(given)
            case JudgeVerdict():
                return self._take_verdict(given)
            case Reconfigure():
                return self._reconfigure(given)
            case SourceEnded():
                return self._close(list(self._evaluators), given.t, EndReason.WATCH_ENDED)

    @property
    def has_running_timers(self) -> bool:
        """Whether a goal's timer runs while nothing happens."""
        return any(evaluator.goal.needs_every_frame for evaluator in self._evaluators.values())

    def snapshot(self) -> bytes:
        """Returns the whole state as bytes, for `restore`."""
        evaluators = {name: evaluator.snapshot() for name, evaluator in self._evaluators.items()}
        clocks = self.t, self.origin, self._watched, self.health.down_since
        parts = self.graph.snapshot(), self.log.snapshot(), evaluators
        return msgspec.msgpack.encode(
            Snapshot(SNAPSHOT_VERSION, self.run, self.plan, *clocks, *parts, self.mode)
        )

    @classmethod
    def restore(cls, snapshot: bytes) -> Core:
        """Returns a core that carries on exactly as the one that made the snapshot would have."""
        state = decode_snapshot(snapshot)
        core = cls(state.run, state.plan, EntityGraph.restore(state.graph))
        core.t, core.origin, core._watched = state.t, state.origin, state.watched
        core.health.down_since, core.mode = state.down_since, state.mode
        core.log.restore(state.log)
        for name, evaluator in core._evaluators.items():
            core._configure(evaluator).restore(state.evaluators[name])
        return core

    def evaluator(self, goal: str) -> GoalEvaluator:
        """Returns a goal's evaluator, for reading only. Whatever changes it must come as an input."""
        return self._evaluators[goal]

    def occupancy(self) -> Occupancy:
        """Returns what the zones hold, and whether the camera sees them at present."""
        return self.scene_relations.occupancy(self.plan, sees=self.health.sees)

    def held_subjects(self) -> set[str | None]:
        """Returns the subjects of the edges that wait for them to be recognised."""
        return {edge.incident.subject for each in self._evaluators.values() for edge in each.candidates.held}

    def own_visit(self, entity: Entity) -> str:
        """Returns the id of the visit that the entity begins, unless it continues another."""
        return own_visit(self.log, entity)

    def _new_evaluator(self, goal: GoalPlan) -> GoalEvaluator:
        return self._configure(GoalEvaluator(self.plan.name, goal, self.log, self.scene_relations))

    def _configure(self, evaluator: GoalEvaluator) -> GoalEvaluator:
        """Gives an evaluator the settings that are no part of its goal's plan."""
        evaluator.refuses_unconfirmed, evaluator.mode = self.plan.refuses_unconfirmed, self.mode
        evaluator.message = self.plan.messages.get(evaluator.plan.name)
        return evaluator

    def _take_site_input(self, given: ClockSync | ModeChange) -> list[Record]:
        if isinstance(given, ClockSync):
            self.origin = given.epoch - given.t
            return []
        self.mode = given.mode
        edges = [edge for each in self._evaluators.values() for edge in each.take_mode(given.mode, given.t)]
        return self._with_episode_changes(edges)

    def _take_result(self, given: Naming | AppearanceInput) -> list[Record]:
        """Takes what a model has found out beside the frame loop."""
        if isinstance(given, Naming):
            return self._take_naming(given)
        self.graph.take_appearance(given)
        return self._with_episode_changes(self._release_held(given.t))

    def _release_held(
        self, t: float, departed: Sequence[Departed] = (), *, at_once: bool = False
    ) -> list[Record]:
        return [
            record
            for evaluator in self._evaluators.values()
            if evaluator.candidates.held
            for record in evaluator.release_held(t, departed, at_once=at_once)
        ]

    def _take_naming(self, naming: Naming) -> list[Record]:
        if self.t is None or (naming.place and self.filter.ignored.hides(naming.place, motion=True)):
            return []
        departed = self.graph.take_naming(naming)
        return self._evaluate_goals(self.t, departed) if departed else []

    def _take_verdict(self, verdict: JudgeVerdict) -> list[Record]:
        if verdict.goal not in self._evaluators or self.t is None:
            return []
        scene = Scene(self.t, self._watched, self.graph.entities, ())
        return self._with_episode_changes(
            list(self._evaluators[verdict.goal].take_verdict(verdict, scene, self.origin))
        )

    def _skip_unwatched(self, t: float, since: float | None = None) -> float:
        """Moves the clock over unwatched time, and returns when that time began."""
        before = t if self.t is None else self.t
        self.t = max(t, before)
        self.graph.blind(self.t)
        return before if since is None else since

    def _dropped(self, dropped: Dropped) -> list[Record]:
        since = self._skip_unwatched(dropped.t)
        self.health.frame_came(dropped.t)
        records: list[Record] = [FramesTaken(dropped.t, dropped=dropped.reason, frames=dropped.frames)]
        if cause := _BLINDING.get(dropped.reason):
            records.append(BlindSpell(dropped.t, since, cause))
        return records + self._with_episode_changes(self._release_held(dropped.t))

    def _evaluate(
        self, frame: FramesTaken, departed: Sequence[Departed], unexplained: Sequence[Box] = ()
    ) -> list[Record]:
        """Evaluates each goal on a watched frame."""
        if self.t is not None:
            self._watched += max(frame.t - self.t, 0.0)
        self.t = frame.t
        self.health.frame_came(frame.t)
        return [frame, *self._evaluate_goals(frame.t, departed, unexplained)]

    def _evaluate_goals(
        self, t: float, departed: Sequence[Departed], unexplained: Sequence[Box] = ()
    ) -> list[Record]:
        scene = Scene(t, self._watched, self.graph.entities, departed, unexplained)
        edges = self._release_held(t, departed)
        for evaluator in self._evaluators.values():
            if evaluator.candidates.waiting:
                edges += evaluator.expire_candidates(t, self._watched)
            if scene.entities or departed or evaluator.goal.needs_every_frame:
                edges += evaluator.evaluate(scene, self.origin)
        return [*self._with_episode_changes(edges), *departed]

    def _with_episode_changes(self, edges: Sequence[Record]) -> list[Record]:
        """Returns the edges, after the openings of their episodes and before the endings."""
        opened: list[Record] = []
        ended: list[Record] = []
        for change in self.log.drain():
            if isinstance(change, EpisodeEnded):
                evaluator = self._evaluators.get(change.episode.condition)
                if not (evaluator and evaluator.candidates.defers(change)):
                    ended.append(change)
                if evaluator and change.episode.ending is EndReason.EVICTED:
                    evaluator.release(change.episode.subject)
            else:
                opened.append(change)
        return [*opened, *edges, *ended]

    def _assert(self, assertion: Assertion) -> list[Record]:
        if not self.graph.assert_attribute(assertion):
            return []
        records: list[Record] = [Asserted(assertion.t, assertion)]
        for entity in self.graph.entities if assertion.attribute == "label" else ():
            if assertion.subject in (entity.symbol, entity.appearance):
                for evaluator in self._evaluators.values():
                    if not evaluator.goal.matches_label(entity):
                        records += evaluator.end(entity.symbol, assertion.t, EndReason.RETRACTED)
        return self._with_episode_changes(records + self._release_held(assertion.t))

    def _reconfigure(self, change: Reconfigure) -> list[Record]:
        """Takes a new plan. A goal that is unchanged carries on, and one that was edited takes its place."""
        kept = {
            name: evaluator
            for name, evaluator in self._evaluators.items()
            if evaluator.plan in change.plan.goals
        }
        others = {name: evaluator for name, evaluator in self._evaluators.items() if name not in kept}
        edits = edited_goals(self.plan.goals, change.plan.goals)
        removed = others.keys() - {old.name for old, _ in edits}
        records = self._close([name for name in others if name in removed], change.t, EndReason.RECONFIGURED)
        for old, new in edits:
            kept[new.name] = self._new_evaluator(new)
            edges = list(kept[new.name].take_over(others[old.name], self.graph.entities, change.t))
            records += self._with_episode_changes(edges)
        before, self.plan, self.filter = self.plan, change.plan, ObservationFilter(change.plan)
        if before.ignore != self.plan.ignore:
            # What stands in a newly ignored area has not left.
            for symbol, each in product(self.graph.forget(self.filter.ignored.hides), kept.values()):
                records += self._with_episode_changes([*each.end(symbol, change.t, EndReason.RECONFIGURED)])
        self.scene_relations.set_zones(self.plan.zones)
        self._evaluators = {
            goal.name: kept.get(goal.name) or self._new_evaluator(goal) for goal in self.plan.goals
        }
        for evaluator in kept.values():
            self._configure(evaluator)
        return records

    def _close(self, goals: Sequence[str], t: float, reason: EndReason) -> list[Record]:
        """Ends the goals' open episodes. They were never decided, so only a missing name is a refusal."""
        edges = [edge for goal in goals for edge in self._evaluators[goal].expire_candidates(t)]
        for episode in self.log.open_spans():
            if episode.condition in goals:
                self.log.end(episode.condition, episode.subject, t, reason)
                edges += self._evaluators[episode.condition].interrupt(episode, t)
        return self._with_episode_changes(edges)
