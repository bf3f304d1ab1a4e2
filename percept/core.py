"""The pure core of one camera: inputs in, records out. No I/O, wall clock, thread or randomness."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec
from msgspec import field

from percept.entities import EntityGraph, GraphState
from percept.entities.entity import Departed
from percept.episodes import Break, EpisodeEnded, EpisodeLog, LogState
from percept.errors import InputError, PerceptError
from percept.geometry import Box
from percept.goals.base import Scene
from percept.health import CameraHealth
from percept.ids import derive
from percept.inputs import (
    Assertion,
    Blind,
    Blindness,
    Clock,
    Drop,
    Dropped,
    End,
    Health,
    Input,
    Judged,
    Observation,
    Reconfigure,
    Skipped,
)
from percept.plan import CameraPlan, GoalPlan
from percept.records import Asserted, BlindSpell, FramesTaken, Record
from percept.sentry import Sentry, SentryState
from percept.surroundings import Surroundings

SNAPSHOT_VERSION = 1
_BLINDING = {Drop.FROZEN: Blindness.FROZEN, Drop.COVERED: Blindness.COVERED}


class NewerSnapshotError(InputError):
    pass


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class _Snapshot(_Versioned, frozen=True):
    run: str = field(name="run")
    plan: CameraPlan = field(name="plan")
    t: float | None = field(name="t")
    origin: float = field(name="origin")
    watched: float = field(name="watched")
    down_since: float | None = field(name="down_since")
    graph: GraphState = field(name="graph")
    log: LogState = field(name="log")
    sentries: dict[str, SentryState] = field(name="sentries")


class Core:
    def __init__(self, run: str, plan: CameraPlan, graph: EntityGraph | None = None) -> None:
        """`run` names what is watched: a recording's content, or a live camera's stored epoch."""
        self.run, self.plan = run, plan
        self.graph = graph or EntityGraph()
        self.surroundings = Surroundings(self.graph, plan.zones)
        self.log = EpisodeLog(derive("scope", run, plan.name))
        self.health = CameraHealth(plan.name, self.log)
        self.t: float | None = None
        """The time of the latest frame or blind spell."""
        self.origin = 0.0
        """The wall-clock time at which `t` was 0."""
        self._watched = 0.0
        self._sentries = {goal.name: self._sentry(goal) for goal in plan.goals}

    def step(self, given: Input) -> list[Record]:
        match given:
            case Observation():
                return self._judge(FramesTaken(given.t), self.graph.observe(given), given.unexplained)
            case Skipped():
                return self._judge(FramesTaken(given.t, given.reason), self.graph.hold(given.t))
            case Dropped():
                return self._dropped(given)
            case Blind():
                since = self._unwatched(given.t, given.since)
                lost = self.health.blind(given, since, self.origin)
                return [BlindSpell(given.t, since, given.cause), *self._around(lost)]
            case Health():
                return self._around(self.health.change(given, self.origin))
            case Clock():
                self.origin = given.epoch - given.t
                return []
            case Assertion():
                return self._assert(given)
            case Judged():
                return self._hear(given)
            case Reconfigure():
                return self._reconfigure(given)
            case End():
                return self._close(list(self._sentries), given.t, Break.WATCH_ENDED)

    @property
    def times_emptiness(self) -> bool:
        """Whether a goal's timer runs while nothing happens."""
        return any(sentry.goal.needs_every_frame for sentry in self._sentries.values())

    def snapshot(self) -> bytes:
        sentries = {name: sentry.snapshot() for name, sentry in self._sentries.items()}
        clocks = self.t, self.origin, self._watched, self.health.down_since
        parts = self.graph.snapshot(), self.log.snapshot(), sentries
        return msgspec.msgpack.encode(_Snapshot(SNAPSHOT_VERSION, self.run, self.plan, *clocks, *parts))

    @classmethod
    def restore(cls, snapshot: bytes) -> Core:
        """A core that carries on exactly as the one that made the snapshot would have."""
        try:
            version = msgspec.msgpack.decode(snapshot, type=_Versioned).version
            if version > SNAPSHOT_VERSION:
                raise NewerSnapshotError(
                    f"the snapshot has format {version}, and this Percept reads up to {SNAPSHOT_VERSION}",
                    hint="Upgrade Percept",
                )
            state = msgspec.msgpack.decode(snapshot, type=_Snapshot)
        except msgspec.DecodeError as error:
            raise PerceptError(f"the snapshot is damaged: {error}") from None
        core = cls(state.run, state.plan, EntityGraph.restore(state.graph))
        core.t, core.origin, core._watched = state.t, state.origin, state.watched
        core.health.down_since = state.down_since
        core.log.restore(state.log)
        for name, sentry in core._sentries.items():
            sentry.restore(state.sentries[name])
        return core

    def sentry(self, goal: str) -> Sentry:
        """For reading only: whatever changes it must come as an input."""
        return self._sentries[goal]

    def _sentry(self, goal: GoalPlan) -> Sentry:
        sentry = Sentry(self.plan.name, goal, self.log, self.surroundings)
        sentry.refuses_unconfirmed = self.plan.refuses_unconfirmed
        return sentry

    def _hear(self, verdict: Judged) -> list[Record]:
        if verdict.goal not in self._sentries or self.t is None:
            return []
        scene = Scene(self.t, self._watched, self.graph.entities, ())
        return self._around(list(self._sentries[verdict.goal].hear(verdict, scene, self.origin)))

    def _unwatched(self, t: float, since: float | None = None) -> float:
        """Returns when the stretch began."""
        before = t if self.t is None else self.t
        self.t = max(t, before)
        self.graph.blind(self.t)
        return before if since is None else since

    def _dropped(self, dropped: Dropped) -> list[Record]:
        since = self._unwatched(dropped.t)
        self.health.frame_came(dropped.t)
        records: list[Record] = [FramesTaken(dropped.t, dropped=dropped.reason, frames=dropped.frames)]
        if cause := _BLINDING.get(dropped.reason):
            records.append(BlindSpell(dropped.t, since, cause))
        return records + self._around(())

    def _judge(
        self, frame: FramesTaken, departed: Sequence[Departed], unexplained: Sequence[Box] = ()
    ) -> list[Record]:
        if self.t is not None:
            self._watched += max(frame.t - self.t, 0.0)
        self.t = frame.t
        self.health.frame_came(frame.t)
        scene = Scene(frame.t, self._watched, self.graph.entities, departed, unexplained)
        edges: list[Record] = []
        for sentry in self._sentries.values():
            if sentry.candidates.waiting:
                edges += sentry.give_up(frame.t, self._watched)
            if scene.entities or departed or sentry.goal.needs_every_frame:
                edges += sentry.judge(scene, self.origin)
        return [frame, *self._around(edges), *departed]

    def _around(self, edges: Sequence[Record]) -> list[Record]:
        """Put edges after the openings of their episodes, and before the endings."""
        opened: list[Record] = []
        ended: list[Record] = []
        for change in self.log.drain():
            if isinstance(change, EpisodeEnded):
                sentry = self._sentries.get(change.episode.condition)
                if not (sentry and sentry.candidates.holds_back(change)):
                    ended.append(change)
                if sentry and change.episode.ending is Break.EVICTED:
                    sentry.release(change.episode.subject)
            else:
                opened.append(change)
        return [*opened, *edges, *ended]

    def _assert(self, assertion: Assertion) -> list[Record]:
        if not self.graph.assert_attribute(assertion):
            return []
        records: list[Record] = [Asserted(assertion.t, assertion)]
        for entity in self.graph.entities if assertion.attribute == "label" else ():
            if assertion.subject in (entity.symbol, entity.appearance):
                for sentry in self._sentries.values():
                    if not sentry.goal.wants(entity):
                        records += sentry.end(entity.symbol, assertion.t, Break.RETRACTED)
        return self._around(records)

    def _reconfigure(self, change: Reconfigure) -> list[Record]:
        """Goals whose definition is unchanged carry on undisturbed."""
        kept = {name: sentry for name, sentry in self._sentries.items() if sentry.plan in change.plan.goals}
        records = self._close(
            [name for name in self._sentries if name not in kept], change.t, Break.RECONFIGURED
        )
        self.plan, self.surroundings.zones = change.plan, change.plan.zones
        self._sentries = {goal.name: kept.get(goal.name) or self._sentry(goal) for goal in self.plan.goals}
        for sentry in kept.values():
            sentry.refuses_unconfirmed = self.plan.refuses_unconfirmed
        return records

    def _close(self, goals: Sequence[str], t: float, reason: Break) -> list[Record]:
        """A candidate that is cut short by the watch itself was never decided, so it is no refusal."""
        edges = [edge for goal in goals for edge in self._sentries[goal].give_up(t)]
        for span in self.log.open_spans():
            if span.condition in goals:
                self.log.end(span.condition, span.subject, t, reason)
                self._sentries[span.condition].release(span.subject)
        return self._around(edges)
