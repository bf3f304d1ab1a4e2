"""Runs an evaluation: opens the data, reads the labels, and scores each config."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from pathlib import Path

from percept.cli.options import read_time
from percept.common.errors import InputError
from percept.common.times import timezone_of
from percept.common.units import counted
from percept.config import Config, is_config
from percept.config.fields import find_name, normalize_key
from percept.core.funnel import FunnelRow
from percept.memory.marks import Marks
from percept.store.state import State
from percept.trace import is_trace
from replay.evaluation.comparison import ConfigComparison, compare
from replay.evaluation.config_runs import ConfigRun, RecordingRunner, RepeatableTrace
from replay.evaluation.labels import HEALTH_GOALS, EvalScope, GoalsByCamera, Label, read_labels, resolve_names
from replay.evaluation.marks import label_of, labels_for_footage
from replay.evaluation.matching import LabelMatch, MatchRules, match_labels
from replay.evaluation.misses import Miss, explain_misses
from replay.evaluation.scores import EvalScore, score
from replay.evaluation.sweeps import NO_SOURCE, EditableConfig, SweepSetting, settings_of


@dataclass(frozen=True)
class EvalRequest:
    """The arguments of `percept eval`."""

    subject: Path | None
    """A trace or a config. None means the state's rolling trace."""
    labels: Path | None
    """The label file. None means the state's marks."""
    state: Path | None = None
    config: Path | None = None
    against: Path | None = None
    sweeps: Sequence[str] = ()
    source: str | None = None
    start: str | None = None
    """When the recording began, as typed. It is read once the site's time zone is known."""
    goals: Sequence[str] = ()
    cameras: Sequence[str] = ()
    rules: MatchRules = field(default_factory=MatchRules)
    seed: int = 0


@dataclass
class ScoredRun:
    """One config's run, with its matches and its scores."""

    config_run: ConfigRun
    matches: list[LabelMatch]
    rows: list[FunnelRow]
    """The part of the funnel that was scored."""
    misses: list[Miss] = field(default_factory=list)

    @cached_property
    def total(self) -> EvalScore:
        return score(self.matches, self.config_run.summary, self.rows, self.config_run.cpu_seconds)

    @cached_property
    def goals(self) -> dict[str, EvalScore]:
        names = sorted({row.goal for row in self.rows} | {match.goal for match in self.matches})
        return {
            name: score(
                [match for match in self.matches if match.goal == name],
                self.config_run.summary,
                [row for row in self.rows if row.goal == name],
            )
            for name in names
        }


@dataclass(frozen=True)
class EvalResult:
    """The scored runs of the first config, of the one that it is compared with, and of a sweep."""

    scored: ScoredRun
    against: tuple[ScoredRun, ConfigComparison] | None
    sweep: list[tuple[SweepSetting, ScoredRun]]
    warnings: list[str]
    tz: tzinfo
    """The site's time zone, in which times are shown."""


class _EvalData:
    """The recordings or the trace that are scored, and the config that goes with them, if any."""

    def __init__(self, request: EvalRequest, scratch: Path) -> None:
        self._recordings: RecordingRunner | None = None
        self._editable: EditableConfig | None = None
        path = request.subject
        if path and is_config(path) and not is_trace(path):
            if request.config:
                raise InputError("--config goes with a trace", hint="To compare two configs, use --against")
            self._editable = EditableConfig.read(path)
            if request.source is not None:
                self._editable = self._editable.with_sources(lambda _: NO_SOURCE)
            config = self._editable.build().override(source=request.source)
            self.tz = timezone_of(config.timezone)
            self._recordings = RecordingRunner(config, scratch, read_time(request.start, self.tz))
            self.config: Config | None = config
        else:
            if request.source is not None or request.start is not None:
                raise InputError("--source and --start go with a config, and this is a trace", file=path)
            self._trace = (
                RepeatableTrace.of_file(path) if path else RepeatableTrace.of_state(State.at(request.state))
            )
            self._editable = EditableConfig.read(request.config) if request.config else None
            self.config = self._built(self._editable) if self._editable else None
            named = self.config and self.config.timezone
            self.tz = timezone_of(named) if named else self._trace.tz

    @property
    def needs_watching(self) -> bool:
        return self._recordings is not None

    def first_run(self, labels: Sequence[Label]) -> ConfigRun:
        if self._recordings:
            return self._recordings.first_run(labels)
        return ConfigRun(self._trace, self.config).summarized(labels)

    def other_run(self, config: Config, labels: Sequence[Label]) -> ConfigRun:
        if self._recordings:
            return self._recordings.other_run(config, labels)
        return ConfigRun(self._trace, config).summarized(labels)

    def other_config(self, path: Path) -> Config:
        """Loads the config of `--against`."""
        config = self._built(EditableConfig.read(path))
        if self._recordings and set(config.cameras) != set(ours := self._recordings.config.cameras):
            hint = f"Both must have the same: {', '.join(ours)}"
            raise config.error(("cameras",), "the two configs name different cameras", hint)
        return config

    def variant(self, setting: SweepSetting) -> Config:
        """Returns the first config with one setting of a sweep applied."""
        self._editable = self._editable or EditableConfig.of_plans(self._trace.plans())
        if self._editable is None:
            raise InputError("to sweep this trace, name its config with --config")
        editable = self._editable.with_setting(setting)
        for key in setting if not self._recordings else ():
            if not _is_replayable(key):
                hint = "Give a config with its recordings in place of the trace"
                raise InputError(f"--sweep {key}: a trace cannot tell what that would change", hint=hint)
        try:
            return self._built(editable)
        except InputError as error:
            tried = " ".join(f"{key}={value}" for key, value in setting.items())
            raise InputError(f"--sweep {tried}: {error.message}", hint=error.hint) from None

    def _built(self, editable: EditableConfig) -> Config:
        """Validates the config. Every config sees the same data, whatever sources it names."""
        cameras = self._recordings.config.cameras if self._recordings else {}
        return editable.with_sources(
            lambda name: cameras[known].source if (known := find_name(name, cameras)) else NO_SOURCE
        ).build()


def evaluate(request: EvalRequest, scratch: Path) -> EvalResult:
    """Scores the request. All that can be checked without watching is checked first."""
    data, file = _EvalData(request, scratch), request.labels
    other_config = data.other_config(request.against) if request.against else None
    variants = [(setting, data.variant(setting)) for setting in settings_of(request.sweeps)]
    marks = [] if file else Marks(State.at(request.state)).all()
    if not file and not marks:
        folder = State.at(request.state).folder
        raise InputError("no incident is marked", file=folder, hint="Mark some in 'percept view'")
    typed = read_labels(file, data.tz) if file else [label_of(marked) for marked in marks]
    if file and data.config and data.needs_watching:
        planned = _merged(*(_goals_by_camera(config) for config in (data.config, other_config) if config))
        resolve_names(typed, planned, EvalScope.of(request.goals, request.cameras, planned), file)

    first_run = data.first_run(typed)
    other = data.other_run(other_config, typed) if other_config else None
    goals_by_camera = _merged(*(each.summary.goals_by_camera for each in (first_run, other) if each))
    scope = EvalScope.of(request.goals, request.cameras, goals_by_camera)
    warnings = first_run.trace.warnings() + first_run.caveats
    if not file:
        about = labels_for_footage(first_run.summary, marks, Marks(State.at(request.state)).origins())
        typed = [
            label
            for label in about
            if label.goal in HEALTH_GOALS or label.goal in goals_by_camera[label.camera or ""]
        ]
        warnings += _mark_warnings(len(marks), len(typed))
    labels = resolve_names(typed, goals_by_camera, scope, file)
    _require_one_footage(labels, first_run, file)
    rules = request.rules._replace(complete=file is not None)

    def scored(config_run: ConfigRun, *, explained: bool = False) -> ScoredRun:
        matches = match_labels(labels, config_run.summary, rules, scope)
        labelled = {label.goal for label in labels}
        rows = [
            row
            for row in config_run.summary.funnel.rows()
            if scope.holds(row.goal, row.camera) and (row.goal in labelled or row.goal not in HEALTH_GOALS)
        ]
        return ScoredRun(
            config_run, matches, rows, explain_misses(matches, config_run, rules) if explained else []
        )

    first, against = scored(first_run, explained=True), None
    if other:
        second = scored(other, explained=True)
        cameras = {row.camera for row in first.rows + second.rows}
        sides = (first.matches, first_run.summary), (second.matches, other.summary)
        against = second, compare(*sides, cameras, request.seed)
    sweep = [(setting, scored(data.other_run(config, labels))) for setting, config in variants]
    if file:
        warnings += _label_warnings(labels, first, rules)
    return EvalResult(first, against, sweep, warnings, data.tz)


def _is_replayable(key: str) -> bool:
    """Says whether a trace can show the effect of changing this config key."""
    section, *rest = map(normalize_key, key.split("."))
    return (
        bool({"zones", "lines"} & set(rest[1:])) if section == "cameras" else section in ("goals", "timezone")
    )


def _goals_by_camera(config: Config) -> GoalsByCamera:
    return {name: [goal.name for goal in config.plan(name).goals] for name in config.cameras}


def _merged(*mappings: GoalsByCamera) -> GoalsByCamera:
    joined: dict[str, list[str]] = {}
    for goals_by_camera in mappings:
        for camera, goals in goals_by_camera.items():
            joined.setdefault(camera, []).extend(goals)
    return joined


def _require_one_footage(labels: Sequence[Label], config_run: ConfigRun, file: Path | None) -> None:
    for label in labels:
        cameras = [each.camera for each in config_run.summary.footage_for(label) if not each.distance(label)]
        if not label.dated and len(set(cameras)) < len(cameras):
            problem = "this 't' lies in several recordings on one camera"
            hint = "Give 'at' instead, or score a trace of one recording"
            raise InputError(problem, file=file, line=label.line, hint=hint)


def _mark_warnings(given: int, used: int) -> list[str]:
    if not used:
        raise InputError(f"none of the {given:,} marked incidents is about this footage and these goals")
    left = given - used
    return [f"left out {counted(left, 'mark')} about other footage or other goals"] if left > 0 else []


def _label_warnings(labels: Sequence[Label], scored: ScoredRun, rules: MatchRules) -> list[str]:
    """Warns of labels that make a score look worse than it is."""
    if not labels:
        return ["there are no labels, so each incident is a false alarm"]
    found, labelled = [], {label.goal for label in labels}
    outside = [
        label
        for label in labels
        if all(each.distance(label) > max(rules[:2]) for each in scored.config_run.summary.footage_for(label))
    ]
    if outside:
        hint = (
            "Check --start and the time zone"
            if outside[0].dated
            else "A spreadsheet may save 1:23 as 1:23:00"
        )
        which = f"{counted(len(outside), 'label')}, the first on line {outside[0].line}"
        found.append(f"outside the footage: {which}. {hint}")
    if unlabelled := [
        goal for goal, each in scored.goals.items() if each.false_alarms and goal not in labelled
    ]:
        names = ", ".join(unlabelled)
        found.append(f"no label names {names}, so each incident there is a false alarm. Narrow with --goal")
    return found
