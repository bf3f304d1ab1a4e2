"""Defines the `evidence` section."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from percept.common.units import format_duration
from percept.config.errors import ConfigError
from percept.config.fields import AboveZero, Count, Duration, Flag, Fraction, Section, Size, choice

_LEAST_BUDGET, _EPISODES_IN_A_STORE = 512_000, 500
_SHORTEST_CLIP, _LONGEST_CLIP = 1.0, 300.0
_SMALLEST_CLIP, _LARGEST_CLIP = 64, 4096


class Policy(StrEnum):
    """What makes one episode's evidence more important than another's."""

    UNIFORM = "uniform"
    SURPRISE = "surprise"


class EvidenceConfig(Section):
    """The `evidence` section: how many pictures and clips are kept, and for how long."""

    max_size: Size = 2_000_000_000
    keep_for: Annotated[Duration, AboveZero] = 30 * 86400.0
    episode_budget: Size = 4_000_000
    """Unless it is given, it shrinks with a `max_size` under 2 GB, so that clips leave room for history."""
    clips: Flag = True
    clip_before: Duration = 3.0
    clip_after: Duration = 3.0
    clip_max_length: Duration = 60.0
    clip_size: Count | None = None
    """The most pixels on a clip's longer side."""
    policy: Annotated[Policy, BeforeValidator(choice(Policy))] = Policy.UNIFORM
    pinned_share: Fraction = 0.25

    @model_validator(mode="after")
    def _check_clips(self) -> Self:
        if not _SHORTEST_CLIP <= self.clip_max_length <= _LONGEST_CLIP:
            raise ConfigError("a clip's longest length is from 1 s to 5 min", at=("clip_max_length",))
        if self.clip_size and not _SMALLEST_CLIP <= self.clip_size <= _LARGEST_CLIP:
            message = f"this is the pixels of a clip's longer side, from {_SMALLEST_CLIP} to {_LARGEST_CLIP}"
            raise ConfigError(message, "'episode_budget' limits its bytes", at=("clip_size",))
        given = [key for key in ("clip_before", "clip_after") if key in self.model_fields_set]
        if sum(getattr(self, key) for key in given) > self.clip_max_length:
            longest = format_duration(self.clip_max_length)
            message = f"{' and '.join(map(repr, given))} would not fit in a clip of at most {longest}"
            raise ConfigError(message, "Raise 'clip_max_length'", at=(given[0],))
        return self

    @model_validator(mode="after")
    def _scale_budget(self) -> Self:
        if "episode_budget" not in self.model_fields_set:
            fitting = max(self.max_size // _EPISODES_IN_A_STORE, _LEAST_BUDGET)
            object.__setattr__(self, "episode_budget", min(self.episode_budget, fitting))
        return self
