"""Says how unusual each episode is for its camera. It outlives runs, so it stands outside the core."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from percept.common.times import local_datetime, timezone_of
from percept.core.core import Core
from percept.core.entities import Departed
from percept.core.episodes import Episode, EpisodeEnded
from percept.core.records import EpisodeRated, Fired, Record
from percept.memory.novelty import EpisodeFeatures, SurpriseModel, importance


class NoveltyRater:
    """Adds a surprise to each of one camera's incidents and ended episodes."""

    def __init__(self, snapshot: bytes | None, weigh: Callable[[str, float], None]) -> None:
        """`snapshot` is the camera's stored model. `weigh` sets the importance of an episode's evidence."""
        self._model, self._weigh = SurpriseModel.restore(snapshot) if snapshot else SurpriseModel(), weigh
        self._learnt = False

    def rate(self, records: list[Record], core: Core) -> list[Record]:
        """Return the records with their surprise, and learn from the episodes that ended.

        Give it only what is new to the state, so that a recording watched again teaches nothing twice.
        """
        rated: list[Record] = []
        for record in records:
            if isinstance(record, Fired):
                incident = record.incident
                span = core.log.ongoing(incident.goal, incident.subject)
                began = core.origin + (span.began if span else incident.t)
                features = _features(core, incident.goal, incident.label, began, None)
                surprise = self._weighed(incident.episode, self._model.peek(features))
                record = Fired(record.t, replace(incident, surprise=surprise))
            elif isinstance(record, EpisodeEnded):
                rated.append(self._learn(record, _label(record.episode, records, core), core))
            rated.append(record)
        return rated

    def unsaved(self) -> bytes | None:
        """Return a snapshot of the model, if it has learnt anything since the last call."""
        learnt, self._learnt = self._learnt, False
        return self._model.snapshot() if learnt else None

    def _learn(self, ended: EpisodeEnded, label: str | None, core: Core) -> EpisodeRated:
        episode, self._learnt = ended.episode, True
        features = _features(core, episode.condition, label, core.origin + episode.began, episode.duration)
        surprise = self._weighed(episode.id, self._model.learn(features))
        return EpisodeRated(ended.t, episode, label, features.zone or None, surprise)

    def _weighed(self, episode: str, surprise: float) -> float:
        if surprise := round(surprise, 3):
            self._weigh(episode, importance(surprise))
        return surprise


def _label(episode: Episode, records: list[Record], core: Core) -> str | None:
    gone = (record.entity for record in records if isinstance(record, Departed))
    return next(
        (each.label for each in (*gone, *core.graph.entities) if each.symbol == episode.subject), None
    )


def _features(
    core: Core, goal: str, label: str | None, began: float, length: float | None
) -> EpisodeFeatures:
    """Return an episode's features. An episode about a place has no label, and goes by its goal."""
    zone = next((plan.zone or plan.line for plan in core.plan.goals if plan.name == goal), None)
    hour = local_datetime(began, timezone_of(core.plan.timezone)).hour
    return EpisodeFeatures(label or goal, zone or "", hour, length)
