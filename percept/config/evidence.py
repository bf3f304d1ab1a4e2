"""Defines the `evidence` section."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

from pydantic import BeforeValidator

from percept.config.fields import AboveZero, Duration, Flag, Fraction, Section, Size, choice


class Policy(StrEnum):
    """What makes one episode's evidence more important than another's."""

    UNIFORM = "uniform"
    SURPRISE = "surprise"


class EvidenceConfig(Section):
    """The `evidence` section: how many pictures and clips are kept, and for how long."""

    max_size: Size = 2_000_000_000
    keep_for: Annotated[Duration, AboveZero] = 30 * 86400.0
    episode_budget: Size = 512_000
    clips: Flag = True
    policy: Annotated[Policy, BeforeValidator(choice(Policy))] = Policy.UNIFORM
    pinned_share: Fraction = 0.25
