"""Explains each missed label by the stage of the funnel that lost it."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from percept.core.records import goal_of
from percept.explain.why import Cause, Explainer, Explanation, Stage, WhyReason
from percept.trace import PlayedStep
from replay.evaluation.config_runs import ConfigRun
from replay.evaluation.labels import Label
from replay.evaluation.matching import LabelMatch, MatchResult, MatchRules
from replay.evaluation.trace_summary import Footage

_MARGIN = 60.0
"""An explainer sees every frame from this many seconds before its window until as many after."""
_EARLIER_STEPS = 256
"""From before that, it sees this many steps with its goal's records, so all misses share one quick pass."""


class Mismatch(StrEnum):
    """Why an incident in a label's window does not count for that label."""

    OTHER_LABEL = "matched_another_label"
    OTHER_PLACE = "fired_elsewhere"


class Miss(NamedTuple):
    """A required label without an incident, and why."""

    label: Label
    camera: str | None
    stage: Stage
    reason: Cause | Mismatch
    answer: str
    setting: str | None = None
    """The config key that the advice is about."""
    advice: str | None = None


class _FootageMisses:
    """Passes the played steps of one footage to the explainers of its misses."""

    def __init__(self) -> None:
        self._waiting: list[tuple[float, float, Explainer]] = []
        self._active: list[tuple[float, Explainer]] = []
        self._earlier: defaultdict[str | None, deque[PlayedStep]] = defaultdict(
            lambda: deque(maxlen=_EARLIER_STEPS)
        )

    def open(self, label: Label, footage: Footage, rules: MatchRules) -> Explainer:
        """Returns an explainer for the label. Call it for every label before `begin`."""
        since, until = label.since - rules.before, label.until + rules.after
        explainer = Explainer(footage.camera, label.goal, since, until, label.box, wall=label.dated)
        shift = footage.t_of(label) - label.since
        self._waiting.append((since + shift - _MARGIN, until + shift + _MARGIN, explainer))
        return explainer

    def begin(self) -> None:
        self._waiting.sort(key=lambda entry: -entry[0])

    def add(self, played: PlayedStep) -> None:
        t = played.given.t
        while self._waiting and self._waiting[-1][0] <= t:
            _, end, explainer = self._waiting.pop()
            for earlier in self._earlier[explainer.activity.goal]:
                explainer.note(earlier)
            self._active.append((end, explainer))
        for _, explainer in self._active:
            explainer.note(played)
        self._active = [
            (end, explainer) for end, explainer in self._active if t <= end or not explainer.is_settled
        ]
        for goal in set(map(goal_of, played.records)) - {None}:
            self._earlier[goal].append(played)


def explain_misses(matches: Sequence[LabelMatch], config_run: ConfigRun, rules: MatchRules) -> list[Miss]:
    """Plays the run's trace once more, and explains every miss in that one pass."""
    labels = [match.label for match in matches if match.result is MatchResult.MISSED and match.label]
    groups: defaultdict[tuple[str, str], _FootageMisses] = defaultdict(_FootageMisses)
    explainers = [
        [
            groups[each.camera, each.run].open(label, each, rules)
            for each in config_run.summary.footage_for(label)
        ]
        for label in labels
    ]
    for each in groups.values():
        each.begin()
    for played in config_run.play() if groups else ():
        if group := groups.get((played.chunk.camera, played.chunk.run)):
            group.add(played)
    paired = {match.fired.incident.id for match in matches if match.fired and match.label}
    return [
        _miss(label, [_explanation(explainer, paired) for explainer in asked], paired)
        for label, asked in zip(labels, explainers, strict=True)
    ]


def _explanation(explainer: Explainer, paired: set[str]) -> Explanation:
    """Explains a miss. If what fired belongs to another label, it explains why nobody else fired."""
    first, activity = explainer.explanation(), explainer.activity
    if first.reason is not WhyReason.FIRED or first.incident not in paired:
        return first
    for name, outcome in list(activity.outcomes.items()):
        if outcome.incident and outcome.incident.id in paired:
            del activity.outcomes[name]
            activity.in_view.pop(outcome.episode.subject or "", None)
    second = explainer.explanation()
    return second if second.subject else first


def _miss(label: Label, explanations: list[Explanation], paired: set[str]) -> Miss:
    if not explanations:
        reason = WhyReason.NO_TRACE if label.camera else WhyReason.NO_SUCH_GOAL
        return Miss(label, label.camera, Stage.SEEN, reason, "No camera was watched for this goal.")
    # A label without a camera is about the one that got furthest.
    best = max(explanations, key=lambda each: list(Stage).index(each.stage))
    if best.reason is not WhyReason.FIRED:
        return Miss(label, best.camera, best.stage, best.reason, best.answer, best.setting, best.advice)
    if label.box is None or best.incident in paired:
        answer = f"{best.answer} That incident counts for another label."
        return Miss(label, best.camera, best.stage, Mismatch.OTHER_LABEL, answer)
    return Miss(label, best.camera, best.stage, Mismatch.OTHER_PLACE, f"{best.answer} Its box does not fit.")
