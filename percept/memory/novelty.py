"""How unusual an episode is for its camera, from counts of what has followed what."""

from __future__ import annotations

from math import log, log2
from typing import NamedTuple, Self

import msgspec

from percept.common.errors import InputError

FORMAT = 1
FAST, SLOW = 0.5, 0.02
UNUSUAL = 1.0
"""The surprise from which an episode is "unusual for this camera"."""
MOST_WORDS = 64
"""Of one tally, and the contexts of one trait. The rarest makes way."""
HALVED_AT = 16_384
_TRUST = 0.9
"""The most weight that a context gets. The rest goes to what is common in any context."""
_NEARBY = 0.05
_FLOOR = 2.0**-12

_Tally = dict[str, float]


class EpisodeFeatures(msgspec.Struct, frozen=True):
    label: str
    zone: str
    hour: int
    """Local."""
    length: float | None
    """In seconds. None while the episode is open."""


class PredictionErrors(NamedTuple):
    """In bits a trait: the predictor's, and those of two baselines."""

    predictor: float
    last_state: float
    mean: float


class _FeatureCounts(msgspec.Struct):
    overall: _Tally = {}
    within: dict[str, _Tally] = {}
    last: str = ""
    usual_error: float = 0.0


class _Format(msgspec.Struct):
    format: int


class _Learnt(_Format):
    traits: tuple[_FeatureCounts, _FeatureCounts, _FeatureCounts, _FeatureCounts]
    seen: int = 0
    fast: float = 0.0
    slow: float = 0.0


class _FeatureValue(NamedTuple):
    trait: _FeatureCounts
    context: str
    word: str
    nearby: tuple[str, ...] = ()


def importance(surprise: float) -> float:
    return 0.5 * min(1 + surprise, 3)


class SurpriseModel:
    """One camera's predictor."""

    def __init__(self) -> None:
        self._learnt = _Learnt(
            FORMAT, (_FeatureCounts(), _FeatureCounts(), _FeatureCounts(), _FeatureCounts())
        )

    def learn(self, happening: EpisodeFeatures) -> float:
        """Take in the next episode, and return its surprise."""
        learnt, readings = self._learnt, self._read(happening)
        errors = [_error(reading) for reading in readings]
        learnt.fast, learnt.slow = self._averages(errors)
        learnt.seen += 1
        for (trait, context, word, _), error in zip(readings, errors, strict=True):
            trait.usual_error += max(SLOW, 1 / learnt.seen) * (error - trait.usual_error)
            if context not in trait.within and len(trait.within) >= MOST_WORDS:
                del trait.within[min((sum(tally.values()), name) for name, tally in trait.within.items())[1]]
            _count(trait.within.setdefault(context, {}), word)
            _count(trait.overall, word)
            trait.last = word
        return max(0.0, learnt.fast - learnt.slow)

    def peek(self, happening: EpisodeFeatures) -> float:
        """What `learn` would return. It changes nothing."""
        fast, slow = self._averages([_error(reading) for reading in self._read(happening)])
        return max(0.0, fast - slow)

    def errors(self, happening: EpisodeFeatures) -> PredictionErrors:
        """How badly this episode was foreseen. It changes nothing."""
        readings = self._read(happening)
        predictor = last_state = mean = 0.0
        for reading in readings:
            trait = reading.trait
            predictor += _error(reading)
            last_state += _bits(
                _TRUST * _share({trait.last: 1.0}, reading) + (1 - _TRUST) / max(len(trait.overall), 1)
            )
            mean += _bits(_share(trait.overall, reading))
        return PredictionErrors(predictor / len(readings), last_state / len(readings), mean / len(readings))

    def expected(self) -> tuple[str, ...]:
        """The likeliest label, zone and part of the day of the next episode."""
        label, zone, hour, _ = self._learnt.traits
        next_label = _likeliest(label, f"{label.last}\n{zone.last}")
        return next_label, _likeliest(zone, f"{next_label}\n{zone.last}"), _likeliest(hour, hour.last)

    def snapshot(self) -> bytes:
        return msgspec.json.encode(self._learnt)

    @classmethod
    def restore(cls, snapshot: bytes) -> Self:
        habits = cls()
        try:
            if (found := msgspec.json.decode(snapshot, type=_Format).format) > FORMAT:
                raise InputError(
                    f"a newer Percept learnt these habits (format {found}; this one reads up to {FORMAT})",
                    hint="Upgrade Percept",
                )
            habits._learnt = msgspec.json.decode(snapshot, type=_Learnt)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"a camera's stored habits are damaged: {error}") from None
        return habits

    def _read(self, happening: EpisodeFeatures) -> list[_FeatureValue]:
        """Hours count in pairs, and lengths in powers of three."""
        label, zone, hour, length = self._learnt.traits
        part = happening.hour // 2
        readings = [
            _FeatureValue(label, f"{label.last}\n{zone.last}", happening.label),
            _FeatureValue(zone, f"{happening.label}\n{zone.last}", happening.zone),
            _FeatureValue(hour, hour.last, str(part), (str((part - 1) % 12), str((part + 1) % 12))),
        ]
        if happening.length is not None:
            step = int(log(1 + min(max(0.0, happening.length), 1e9), 3))
            context = f"{happening.label}\n{happening.zone}"
            readings.append(_FeatureValue(length, context, str(step), (str(step - 1), str(step + 1))))
        return readings

    def _averages(self, errors: list[float]) -> tuple[float, float]:
        """Each is the plain mean until its rate takes over, so that a new camera isn't all surprise."""
        learnt = self._learnt
        unknown = sum(trait.usual_error for trait in learnt.traits[len(errors) :])
        error, plain = (sum(errors) + unknown) / len(learnt.traits), 1 / (learnt.seen + 1)
        return (
            learnt.fast + max(FAST, plain) * (error - learnt.fast),
            learnt.slow + max(SLOW, plain) * (error - learnt.slow),
        )


def _error(reading: _FeatureValue) -> float:
    chance = _share(reading.trait.overall, reading)
    if tally := reading.trait.within.get(reading.context):
        total = sum(tally.values())
        chance += _TRUST * total / (total + 2) * (_share(tally, reading) - chance)
    return _bits(chance)


def _share(tally: _Tally, reading: _FeatureValue) -> float:
    count = tally.get(reading.word, 0.0)
    for word in reading.nearby:
        count += _NEARBY * tally.get(word, 0.0)
    return count and count / sum(tally.values())


def _bits(chance: float) -> float:
    return -log2(max(chance, _FLOOR))


def _likeliest(trait: _FeatureCounts, context: str) -> str:
    tally = trait.within.get(context, trait.overall)
    return max(tally, key=tally.__getitem__, default="")


def _count(tally: _Tally, word: str) -> None:
    if word not in tally and len(tally) >= MOST_WORDS:
        del tally[min(tally, key=tally.__getitem__)]
    tally[word] = tally.get(word, 0.0) + 1
    if sum(tally.values()) > HALVED_AT:
        for name in tally:
            tally[name] /= 2
