"""Defines the whole config, and its small sections. A new section is a `Section` and a field of `Config`."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, model_validator

from percept.common.errors import InputError, suggest
from percept.common.limits import MAX_FACTS
from percept.config import limits
from percept.config.camera import CameraConfig
from percept.config.coordinates import LOCATION_HINT, SiteLocation
from percept.config.document import Document
from percept.config.errors import ConfigError, KeyPath
from percept.config.evidence import EvidenceConfig
from percept.config.fields import (
    Count,
    Flag,
    Section,
    Size,
    named_entries,
    text,
)
from percept.config.goal import HEALTH_GOALS, GoalConfig
from percept.config.hours import ScheduleBuilder, Timezone
from percept.config.inference import InferenceConfig
from percept.config.judge import JudgeConfig, Unreachable
from percept.config.labels import CustomLabels, label_hint
from percept.config.locations import STDIN, resolve_argument
from percept.config.modes import ExitDelays, ModeNames, ModeSchedule, build_mode_rules, resolve_modes
from percept.config.notify import AttentionConfig, ChannelConfig, Channels, Priority, resolve_channels
from percept.core.headlines import PLACEHOLDER, PLACEHOLDERS
from percept.core.inputs import CREATE_SCORE
from percept.core.labels import ALL, DEFAULT, group_of
from percept.core.modes import DEFAULT_MODES, ModeRules
from percept.core.plan import BELIEF_CHANGED, CameraPlan, GoalPlan
from percept.core.schedule import Recurrence, Schedule
from percept.core.vocabulary import names_for

_CAMERA_EXAMPLE = "Add one, as in 'cameras: {yard: {source: yard.mp4}}'"


def _public_url(value: object) -> str:
    # An address copied from the browser ends in the page that was open.
    url = text(value).partition("#")[0].rstrip("/")
    if not re.fullmatch(r"https?://[^\s/?@]+(/[^\s?]*)?", url, re.IGNORECASE):
        hint = "Write it like https://percept.example.com, with no password and no '?'"
        raise ConfigError("expected the address at which people reach 'percept view'", hint)
    return url


class HistoryConfig(Section):
    """The `history` section: how much disk space incidents, episodes and the rolling trace may take."""

    max_size: Size = 500_000_000
    trace: Flag = True
    trace_size: Size = 500_000_000


class MemoryConfig(Section):
    """The `memory` section: limits on the site's memory and on its daily consolidation."""

    max_facts: Count = MAX_FACTS
    calls: Count = 20


class Config(Section):
    """A validated config. The references between its sections are resolved when it is built."""

    hints: ClassVar[dict[str, str]] = {
        **dict.fromkeys(CameraConfig.model_fields, "It belongs to a camera, indented under its name"),
        **dict.fromkeys(EvidenceConfig.model_fields, "It belongs under 'evidence'"),
        **dict.fromkeys(AttentionConfig.model_fields, "It belongs under 'attention'"),
        **dict.fromkeys(("webhook", "mqtt", "apprise"), "It belongs under 'notify', after a dash"),
        **dict.fromkeys(InferenceConfig.model_fields, "It belongs under 'inference'"),
        "mode": "List the names under 'modes'. To choose one, run: percept mode NAME",
        **dict.fromkeys(("latitude", "longitude"), LOCATION_HINT),
        "labels": "A model's class file belongs to a camera. To describe new labels, use 'custom_labels'",
    }

    cameras: Annotated[dict[str, CameraConfig], named_entries("cameras", limits.CAMERAS, CameraConfig)] = (
        Field(description=_CAMERA_EXAMPLE)
    )
    goals: Annotated[dict[str, GoalConfig], named_entries("goals", limits.GOALS, GoalConfig)] = Field(
        default_factory=dict
    )
    custom_labels: CustomLabels = Field(default_factory=dict)
    evidence: EvidenceConfig = Field(default_factory=EvidenceConfig)
    inference: InferenceConfig = Field(default_factory=InferenceConfig)
    judge: JudgeConfig | None = None
    attention: AttentionConfig = Field(default_factory=AttentionConfig)
    notify: Channels = ()
    history: HistoryConfig = Field(default_factory=HistoryConfig)
    memory: MemoryConfig = Field(default_factory=MemoryConfig)
    modes: ModeNames = DEFAULT_MODES
    exit_delay: ExitDelays = Field(default_factory=dict)
    mode_schedule: ModeSchedule = ()
    timezone: Timezone | None = None
    location: SiteLocation | None = None
    public_url: Annotated[str, BeforeValidator(_public_url)] | None = None

    _document: Document = PrivateAttr(default_factory=Document)
    _goal_plans: dict[str, list[GoalPlan]] = PrivateAttr(default_factory=dict)
    _channels: dict[str, ChannelConfig] = PrivateAttr(default_factory=dict)
    _quiet_hours: dict[str | None, Schedule | None] = PrivateAttr(default_factory=dict)
    _mode_rules: ModeRules = PrivateAttr(ModeRules())
    _summary_times: dict[str, Recurrence] = PrivateAttr(default_factory=dict)
    _overridden: frozenset[KeyPath] = PrivateAttr(frozenset())

    @model_validator(mode="after")
    def _resolve_goals(self, info: ValidationInfo) -> Self:
        if info.context:
            self._document = info.context["document"]
        if not self.cameras:
            raise ConfigError("there is no camera", _CAMERA_EXAMPLE, at=("cameras",))
        piped = [name for name, camera in self.cameras.items() if camera.source == STDIN]
        if len(piped) > 1:
            raise ConfigError(f"camera '{piped[0]}' reads stdin already", at=("cameras", piped[1], "source"))
        self._goal_plans = {name: [] for name in self.cameras}
        self._mode_rules = build_mode_rules(self.modes, self.exit_delay, self.mode_schedule, self._schedules)
        for name, goal in self.goals.items():
            try:
                schedule = self._schedules.schedule(goal.schedule, ("schedule",))
                modes = resolve_modes(goal.modes, self.modes, ("modes",))
                for camera, plan in goal.plans(name, self.cameras, schedule, modes).items():
                    self._goal_plans[camera].append(plan)
            except ConfigError as error:
                raise ConfigError(error.message, error.hint, at=("goals", name, *error.at)) from None
        return self

    @model_validator(mode="after")
    def _resolve_delivery(self) -> Self:
        channels = resolve_channels(self.notify, self.cameras, (*self.goals, *HEALTH_GOALS, BELIEF_CHANGED))
        tallies = frozenset(name for name, goal in self.goals.items() if goal.tally)
        self._channels = {name: channel.excluding_tallies(tallies) for name, channel in channels.items()}
        own = {name: goal.quiet_hours for name, goal in self.goals.items()}
        for name, periods in ((None, self.attention.quiet_hours), *own.items()):
            at = ("goals", name, "quiet_hours") if name else ("attention", "quiet_hours")
            self._quiet_hours[name] = self._schedules.schedule(periods, at)
        self._summary_times = {
            name: self._schedules.recurrence(channel.summary, ("notify", line, "summary"))
            for line, (name, channel) in enumerate(channels.items())
            if channel.summary
        }
        return self

    @property
    def _schedules(self) -> ScheduleBuilder:
        return ScheduleBuilder(self.timezone, self.location)

    @property
    def mode_rules(self) -> ModeRules:
        return self._mode_rules

    @property
    def summary_times(self) -> dict[str, Recurrence]:
        """Returns when each channel that wants a summary gets one."""
        return self._summary_times

    def priority_of(self, goal: str) -> Priority:
        if goal in self.goals:
            return self.goals[goal].priority
        return self.attention.health_priority if goal in HEALTH_GOALS else Priority.NORMAL

    @property
    def channels(self) -> dict[str, ChannelConfig]:
        """Returns the channels that `notify` lists, by name."""
        return self._channels

    def quiet_hours(self, goal: str | None = None) -> Schedule | None:
        """Returns a goal's own quiet hours, or without a goal, the overall ones."""
        return self._quiet_hours.get(goal)

    @property
    def path(self) -> Path | None:
        """Returns the file that the config was read from, if any."""
        return self._document.file

    def plan(self, camera: str) -> CameraPlan:
        """Returns what the camera watches for, with its goals in the order of the file."""
        if camera not in self.cameras:
            raise self.error(("cameras",), f"there is no camera '{camera}'", suggest(camera, self.cameras))
        settings = self.cameras[camera]
        goals = tuple(self._goal_plans[camera])
        refuses = self.judge is not None and self.judge.unreachable is Unreachable.REFUSE
        tallies = tuple(goal.name for goal in goals if self.goals[goal.name].tally)
        shapes = dict(settings.zones), dict(settings.lines), settings.ignore
        labels = settings.objects, dict(self.custom_labels)
        messages = {goal.name: said for goal in goals if (said := self.goals[goal.name].message)}
        return CameraPlan(camera, goals, *shapes, refuses, tallies, self.timezone, *labels, messages)

    def override(self, source: str | None = None, fps: float | None = None) -> Config:
        """Replaces a one-camera config's rate, or its source, relative to the working directory."""
        changes: dict[str, object] = {}
        if source is not None:
            changes["source"] = resolve_argument(source)
        if fps is not None:
            if not 0 < fps < math.inf:
                raise InputError(f"fps must be a number above 0, not {fps:g}")
            changes["fps"] = float(fps)
        if not changes:
            return self
        if len(self.cameras) != 1:
            flags = " and ".join(f"--{key}" for key in changes)
            message = f"{flags} can only override a config with one camera, and this has {len(self.cameras)}"
            raise self.error(("cameras",), message, "Change it in the config instead")
        ((name, camera),) = self.cameras.items()
        config = self.model_copy(update={"cameras": {name: camera.model_copy(update=changes)}})
        config._overridden = self._overridden | {("cameras", name, key) for key in changes}
        return config

    def with_source(self, camera: str, source: str) -> Config:
        """Returns a config of that camera alone, watching one of its recordings."""
        return self.model_copy(
            update={"cameras": {camera: self.cameras[camera].model_copy(update={"source": source})}}
        )

    def judge_for(self, camera: str, *, pixels: bool = True) -> JudgeConfig | None:
        """Returns the judge's settings, or None if no goal of the camera has a question.

        Raises if a goal's question could never be asked.
        """
        goal = next((goal for goal in self.plan(camera).goals if goal.question), None)
        if goal is None:
            return None
        key = "goals", goal.name, "confirm" if self.goals[goal.name].confirm else "question"
        if not pixels:
            message = f"a question needs a picture, and camera '{camera}' gives only detections"
            raise self.error(key, message, "Use a video source, or keep the goal to others with 'camera'")
        if self.judge is None:
            hint = "Add one, as in 'judge: {url: http://localhost:11434/v1, model: NAME}'"
            raise self.error(key, "a question needs a vision model, and the config has no 'judge'", hint)
        return self.judge

    def named_labels(self, camera: str) -> list[tuple[KeyPath, str]]:
        """Returns each label or group that the camera or one of its goals names, with its key."""
        plan = self.plan(camera)
        named: list[tuple[KeyPath, str]] = [
            (("goals", goal.name, key), label) for goal in plan.goals for key, label in goal.named_labels()
        ]
        objects = [label for label in plan.objects if label not in (ALL, DEFAULT)]
        return named + [(("cameras", camera, "objects"), label) for label in objects]

    def names(self, camera: str, producible: Collection[str] = ()) -> dict[str, str]:
        """Returns the camera's labels that its detector lacks and a description covers, with their names."""
        return names_for((label for _, label in self.named_labels(camera)), self.custom_labels, producible)

    def check_labels(
        self, camera: str, producible: Collection[str], producer: str, *, naming: bool = False
    ) -> None:
        """Refuses a label or group that is never produced. `producer` reads like 'the motion detector'.

        With `naming`, a label that has a description is allowed too.
        """
        labels = {label.casefold() for label in producible}
        known = sorted({*labels, *map(group_of, labels)})
        names = self.names(camera, labels) if naming else {}
        for key, label in self.named_labels(camera):
            if label not in (*known, *names, *map(group_of, names.values())):
                hint = label_hint(str(key[-1]), label, known, self.custom_labels if naming else None)
                raise self.error(key, f"{producer} can't produce the label '{label}'", hint)

    def warnings(self) -> list[InputError]:
        """Returns the settings that are allowed, and can't do what they seem to."""
        hint = "Remove it. To be told of fainter things, use a stronger model or a sharper stream"
        unused = "only a neural detector's labels get a second opinion"
        return (
            [
                self.error(
                    ("cameras", name, "second_opinion"), unused, "Remove it, or remove 'detector: motion'"
                )
                for name, camera in self.cameras.items()
                if camera.second_opinion and camera.detector == "motion"
            ]
            + [
                self.error(
                    ("goals", name, "min_score"),
                    f"'{name}' is not told of more for a 'min_score' of {goal.min_score:g},"
                    f" since only a detection of {CREATE_SCORE:g} or more starts an entity",
                    hint,
                )
                for name, goal in self.goals.items()
                if 0 < goal.min_score < CREATE_SCORE
            ]
            + [
                self.error(
                    ("goals", name, "message"), f"'{{{word}}}' is sent as it is", suggest(word, PLACEHOLDERS)
                )
                for name, goal in self.goals.items()
                for word in PLACEHOLDER.findall(goal.message or "")
                if word not in PLACEHOLDERS
            ]
        )

    def error(self, key: KeyPath, message: str, hint: str | None = None) -> InputError:
        """Returns an error with the file and line of a key, such as `("cameras", "yard", "source")`."""
        if key in self._overridden:
            return Document().error((), message, hint)
        return self._document.error(key, message, hint)
