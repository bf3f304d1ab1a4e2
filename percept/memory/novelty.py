"""Rates how unusual each episode is for its camera, from counts of what has followed what.

An episode has four features: its label, zone, hour and length. The model predicts each from its context, and
keeps a fast and a slow average of its error in bits. The surprise is how far the fast one lies above the slow
one. The model outlives a camera's runs, so it stands outside the core.
"""

from __future__ import annotations

from collections.abc import Callable
from math import log, log2
from typing import NamedTuple, Self

import msgspec
from msgspec.structs import replace

from percept.common.errors import InputError
from percept.common.times import local_datetime, timezone_of
from percept.core.core import Core
from percept.core.entities import Departed
from percept.core.episodes import Episode, EpisodeEnded
from percept.core.records import EpisodeRated, Fired, Record

FORMAT = 1
FAST, SLOW = 0.5, 0.02
"""The rates of the two moving averages of the error."""
MOST_VALUES = 64
"""The most values in one count, and the most contexts of one feature. The rarest makes way."""
HALVED_AT = 16_384
"""The total at which counts are halved, so that the model can follow a change of routine."""
_CONTEXT_WEIGHT = 0.9
"""The most weight that a context gets. The rest goes to what is common in any context."""
_NEARBY = 0.05
_FLOOR = 2.0**-12

_Counts = dict[str, float]


class EpisodeFeatures(msgspec.Struct, frozen=True):
    """What the model is told of one episode."""

    label: str
    zone: str
    hour: int
    """The hour of the day at which it began, in the site's time zone."""
    length: float | None
    """Its length in seconds, or None while it is open."""


class PredictionErrors(NamedTuple):
    """The mean error of a feature in bits: the model's, and those of two baselines."""

    predictor: float
    last_state: float
    mean: float


class _FeatureCounts(msgspec.Struct):
    """How often each value of one feature was seen: overall, and within each context."""

    overall: _Counts = {}
    within: dict[str, _Counts] = {}
    last: str = ""
    usual_error: float = 0.0


class _Format(msgspec.Struct):
    """The one field that every version of a snapshot has."""

    format: int


class _Learnt(_Format):
    """All that the model has learnt. It is stored as JSON, so its field names must stay."""

    traits: tuple[_FeatureCounts, _FeatureCounts, _FeatureCounts, _FeatureCounts]
    seen: int = 0
    fast: float = 0.0
    slow: float = 0.0


class _FeatureValue(NamedTuple):
    """One feature of one episode, with its context and the values that count as near it."""

    counts: _FeatureCounts
    context: str
    name: str
    nearby: tuple[str, ...] = ()


def importance(surprise: float) -> float:
    """Returns the weight that the evidence store gives to the evidence of an episode with this surprise."""
    return 0.5 * min(1 + surprise, 3)


class SurpriseModel:
    """Predicts one camera's next episode from those before it."""

    def __init__(self) -> None:
        self._learnt = _Learnt(
            FORMAT, (_FeatureCounts(), _FeatureCounts(), _FeatureCounts(), _FeatureCounts())
        )

    def learn(self, episode: EpisodeFeatures) -> float:
        """Takes in the next episode, and returns its surprise."""
        learnt, values = self._learnt, self._values(episode)
        errors = [_error(value) for value in values]
        learnt.fast, learnt.slow = self._averages(errors)
        learnt.seen += 1
        for (counts, context, name, _), error in zip(values, errors, strict=True):
            counts.usual_error += max(SLOW, 1 / learnt.seen) * (error - counts.usual_error)
            if context not in counts.within and len(counts.within) >= MOST_VALUES:
                del counts.within[min((sum(tally.values()), key) for key, tally in counts.within.items())[1]]
            _count(counts.within.setdefault(context, {}), name)
            _count(counts.overall, name)
            counts.last = name
        return max(0.0, learnt.fast - learnt.slow)

    def peek(self, episode: EpisodeFeatures) -> float:
        """Returns the surprise that `learn` would return, and change nothing."""
        fast, slow = self._averages([_error(value) for value in self._values(episode)])
        return max(0.0, fast - slow)

    def errors(self, episode: EpisodeFeatures) -> PredictionErrors:
        """Returns how badly this episode was predicted, and change nothing."""
        values = self._values(episode)
        predictor = last_state = mean = 0.0
        for value in values:
            counts = value.counts
            predictor += _error(value)
            last_state += _bits(
                _CONTEXT_WEIGHT * _share({counts.last: 1.0}, value)
                + (1 - _CONTEXT_WEIGHT) / max(len(counts.overall), 1)
            )
            mean += _bits(_share(counts.overall, value))
        return PredictionErrors(predictor / len(values), last_state / len(values), mean / len(values))

    def expected(self) -> tuple[str, ...]:
        """Returns the likeliest label, zone and part of the day of the next episode."""
        label, zone, hour, _ = self._learnt.traits
        next_label = _likeliest(label, f"{label.last}\n{zone.last}")
        return next_label, _likeliest(zone, f"{next_label}\n{zone.last}"), _likeliest(hour, hour.last)

    def snapshot(self) -> bytes:
        """Returns all that was learnt, as JSON for `restore`."""
        return msgspec.json.encode(self._learnt)

    @classmethod
    def restore(cls, snapshot: bytes) -> Self:
        """Loads a snapshot, or raises InputError if it is damaged or from a newer release."""
        model = cls()
        try:
            if (found := msgspec.json.decode(snapshot, type=_Format).format) > FORMAT:
                raise InputError(
                    f"a newer Percept learnt these habits (format {found}; this one reads up to {FORMAT})",
                    hint="Upgrade Percept",
                )
            model._learnt = msgspec.json.decode(snapshot, type=_Learnt)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"a camera's stored habits are damaged: {error}") from None
        return model

    def _values(self, episode: EpisodeFeatures) -> list[_FeatureValue]:
        """Returns the episode's feature values. Hours count in pairs, and lengths in powers of three."""
        label, zone, hour, length = self._learnt.traits
        part = episode.hour // 2
        values = [
            _FeatureValue(label, f"{label.last}\n{zone.last}", episode.label),
            _FeatureValue(zone, f"{episode.label}\n{zone.last}", episode.zone),
            _FeatureValue(hour, hour.last, str(part), (str((part - 1) % 12), str((part + 1) % 12))),
        ]
        if episode.length is not None:
            step = int(log(1 + min(max(0.0, episode.length), 1e9), 3))
            context = f"{episode.label}\n{episode.zone}"
            values.append(_FeatureValue(length, context, str(step), (str(step - 1), str(step + 1))))
        return values

    def _averages(self, errors: list[float]) -> tuple[float, float]:
        """Returns the next fast and slow averages.

        Each is the plain mean until its rate takes over, so that not all is a surprise to a new camera.
        """
        learnt = self._learnt
        unknown = sum(counts.usual_error for counts in learnt.traits[len(errors) :])
        error, plain = (sum(errors) + unknown) / len(learnt.traits), 1 / (learnt.seen + 1)
        return (
            learnt.fast + max(FAST, plain) * (error - learnt.fast),
            learnt.slow + max(SLOW, plain) * (error - learnt.slow),
        )


def _error(value: _FeatureValue) -> float:
    """Returns the bits of error with which a feature's value was predicted."""
    chance = _share(value.counts.overall, value)
    if tally := value.counts.within.get(value.context):
        total = sum(tally.values())
        chance += _CONTEXT_WEIGHT * total / (total + 2) * (_share(tally, value) - chance)
    return _bits(chance)


def _share(tally: _Counts, value: _FeatureValue) -> float:
    count = tally.get(value.name, 0.0)
    for name in value.nearby:
        count += _NEARBY * tally.get(name, 0.0)
    return count and count / sum(tally.values())


def _bits(chance: float) -> float:
    return -log2(max(chance, _FLOOR))


def _likeliest(counts: _FeatureCounts, context: str) -> str:
    tally = counts.within.get(context, counts.overall)
    return max(tally, key=tally.__getitem__, default="")


def _count(tally: _Counts, name: str) -> None:
    if name not in tally and len(tally) >= MOST_VALUES:
        del tally[min(tally, key=tally.__getitem__)]
    tally[name] = tally.get(name, 0.0) + 1
    if sum(tally.values()) > HALVED_AT:
        for each in tally:
            tally[each] /= 2


class NoveltyRater:
    """Adds a surprise to each of one camera's incidents and ended episodes."""

    def __init__(self, snapshot: bytes | None, set_importance: Callable[[str, float], None]) -> None:
        """`snapshot` is the camera's stored model. `set_importance` ranks an episode's evidence."""
        self._model = SurpriseModel.restore(snapshot) if snapshot else SurpriseModel()
        self._set_importance = set_importance
        self._learnt = False

    def rate(self, records: list[Record], core: Core) -> list[Record]:
        """Returns the records with their surprise, and learn from the episodes that ended.

        Give it only what is new to the state, so that a recording watched again is not learnt twice.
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
        """Returns a snapshot of the model, if it has learnt anything since the last call."""
        learnt, self._learnt = self._learnt, False
        return self._model.snapshot() if learnt else None

    def _learn(self, ended: EpisodeEnded, label: str | None, core: Core) -> EpisodeRated:
        episode, self._learnt = ended.episode, True
        features = _features(core, episode.condition, label, core.origin + episode.began, episode.duration)
        surprise = self._weighed(episode.id, self._model.learn(features))
        return EpisodeRated(ended.t, episode, label, features.zone or None, surprise)

    def _weighed(self, episode: str, surprise: float) -> float:
        if surprise := round(surprise, 3):
            self._set_importance(episode, importance(surprise))
        return surprise


def _label(episode: Episode, records: list[Record], core: Core) -> str | None:
    gone = (record.entity for record in records if isinstance(record, Departed))
    return next(
        (each.label for each in (*gone, *core.graph.entities) if each.symbol == episode.subject), None
    )


def _features(
    core: Core, goal: str, label: str | None, began: float, length: float | None
) -> EpisodeFeatures:
    """Returns an episode's features. An episode about a place has no label, and goes by its goal."""
    zone = next((plan.zone or plan.line for plan in core.plan.goals if plan.name == goal), None)
    hour = local_datetime(began, timezone_of(core.plan.timezone)).hour
    return EpisodeFeatures(label or goal, zone or "", hour, length)
