"""Tries another config on a trace, and reports where the trace cannot tell what that config would do."""

from __future__ import annotations

from collections import Counter

from percept.common.errors import suggest
from percept.common.geometry import Box, bounds
from percept.config import Config
from percept.config.fields import find_name
from percept.core.inputs import MOTION_LABEL, JudgeVerdict, Observation
from percept.core.plan import CameraPlan, GoalPlan, When
from percept.core.questions import UnknownReason
from percept.core.zone import Zone
from percept.trace import PlayedStep, TracedSource


class WhatIf:
    """Replaces a trace's plans with those of a config while the trace plays.

    Give `replan` to the player, pass each played step to `note`, and ask for `caveats` at the end.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._traced: dict[str, CameraPlan] = {}
        self._tried: dict[str, CameraPlan] = {}
        self._sources: dict[str, TracedSource] = {}
        self._undetected: Counter[tuple[str, str]] = Counter()
        self._unasked: Counter[tuple[str, str]] = Counter()
        self._modes: set[str] = set()

    def replan(self, traced: CameraPlan) -> CameraPlan | None:
        """Returns the config's plan for a traced camera, or None if it has no such camera.

        A config with one camera fits a traced camera of any name, unless another has taken it already.
        """
        self._traced[traced.name] = traced
        name, cameras = find_name(traced.name, self._config.cameras), self._config.cameras
        if name is None and len(cameras) == 1 and set(self._tried) <= {traced.name}:
            name = next(iter(cameras))
        if name is not None:
            self._tried[traced.name] = self._config.plan(name)
        return self._tried.get(traced.name)

    def note(self, played: PlayedStep) -> None:
        """Counts the detector calls and verdicts that the config would need and the trace lacks."""
        camera = played.chunk.camera
        self._sources[camera] = played.chunk.source_info
        self._modes.add(played.core.mode)
        if isinstance(played.given, JudgeVerdict) and played.given.doubt is UnknownReason.NOT_ASKED:
            self._unasked[camera, played.given.goal] += 1
        if isinstance(played.given, Observation) and played.given.unexplained:
            for goal in self._new_goals(camera):
                self._undetected[camera, goal.name] += any(
                    _touches(goal, box) for box in played.given.unexplained
                )

    def caveats(self) -> list[str]:
        """Lists what the replay could not tell. Raises InputError if the config fits no traced camera."""
        if self._traced and not self._tried:
            hint = suggest(next(iter(self._config.cameras)), self._traced)
            raise self._config.error(("cameras",), "the trace has none of these cameras", hint)
        found = [
            f"{camera}: the config has no such camera, so it is left out"
            for camera in self._traced
            if camera not in self._tried
        ]
        tried = {plan.name for plan in self._tried.values()}
        found += [
            f"{camera}: the trace has no such camera"
            for camera in self._config.cameras
            if camera not in tried
        ]
        for camera, source in self._sources.items():
            found += [f"{camera}: {caveat}" for caveat in self._camera_caveats(camera, source)]
        return found + self._mode_caveats()

    def _mode_caveats(self) -> list[str]:
        modes = ", ".join(sorted(self._modes))
        return [
            f"'{goal.name}' cannot fire: the trace's mode was only ever {modes}"
            for goal in {goal.name: goal for plan in self._tried.values() for goal in plan.goals}.values()
            if self._modes and not any(map(goal.fires_in, self._modes))
        ]

    def _new_goals(self, camera: str) -> list[GoalPlan]:
        return [goal for goal in self._tried[camera].goals if goal not in self._traced[camera].goals]

    def _camera_caveats(self, camera: str, source: TracedSource) -> list[str]:
        traced, tried = self._traced[camera], self._tried[camera]
        settings, found = self._config.cameras[tried.name], []
        if settings.fps != source.fps and settings.fps is not None:
            found.append("the trace holds only the frames that were taken, so another 'fps' has no effect")
        if source.detector and not set(traced.ignore) <= set(tried.ignore):
            found.append("the trace holds no pixels, so what its own 'ignore' hid may stay hidden")
        if source.detector == "motion" and not set(tried.ignore) <= set(traced.ignore):
            found.append(
                "the trace holds no pixels, so a new 'ignore' hides only motion that is wholly in it"
            )
        if source.neural and tried.objects != traced.objects:
            found.append("the trace holds no pixels, so another 'objects' can only leave labels out")
        if (
            source.detector
            and settings.detector != "auto"
            and (settings.detector == "motion") != (source.detector == "motion")
        ):
            found.append(f"the trace was made with {source.detector}, so another 'detector' has no effect")
        sought = {"person", *traced.goal_labels()}
        for goal in self._new_goals(camera):
            labels = {label for _, label in goal.named_labels()} - {MOTION_LABEL}
            if labels and source.detector == "motion":
                found.append(f"'{goal.name}' needs labels, and the trace has only motion")
            elif source.neural and labels - sought and all(goal.labels for goal in traced.goals):
                missing = ", ".join(sorted(labels - sought))
                found.append(
                    f"'{goal.name}' may miss a {missing} that stood still: no detector call sought one"
                )
            if frames := self._undetected[camera, goal.name]:
                found.append(
                    f"'{goal.name}' may miss things: the detector did not run there in {frames:,} frames"
                )
        return found + self._question_caveats(camera)

    def _question_caveats(self, camera: str) -> list[str]:
        asked, found = {(goal.name, goal.question): goal for goal in self._traced[camera].goals}, []
        for goal in self._tried[camera].goals:
            traced = asked.get((goal.name, goal.question))
            if unjudged := self._unasked[camera, goal.name]:
                found.append(
                    f"the trace holds no verdict on {unjudged:,} of the candidates of '{goal.name}', "
                    "so they count as unconfirmed"
                )
            elif goal.when is When.ASK and traced is None:
                found.append(f"'{goal.name}' cannot fire: the trace holds no answers to its question")
            elif goal.when is When.ASK and traced and traced.polygon != goal.polygon:
                found.append(f"'{goal.name}' has the answers about its old zone: the trace holds no pixels")
        return found


def _touches(goal: GoalPlan, box: Box) -> bool:
    """Says whether the box reaches the goal's zone, or the bounding box of its line."""
    if goal.segment is None:
        return not Zone(goal.polygon).clear_of(box)
    x1, y1, x2, y2 = bounds(goal.segment)
    return box[0] <= x2 and x1 <= box[2] and box[1] <= y2 and y1 <= box[3]
