"""Defines the `inference` section."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

from pydantic import BeforeValidator

from percept.config.fields import Count, Rate, Section, Text, Words, choice


# The number format of the default model's weights.
class Precision(StrEnum):
    AUTO = "auto"
    INT8 = "int8"
    FP32 = "fp32"


class InferenceConfig(Section):
    """How neural detectors are run, for all cameras together."""

    max_calls: Rate | None = None
    """The most detector calls a second for all live cameras. By default, what half of the cores can make."""
    threads: Count = 1
    """The threads for each call. More shorten a call, and fewer calls run at once."""
    provider: Text | None = None
    precision: Annotated[Precision, BeforeValidator(choice(Precision))] = Precision.AUTO
    nodes: Words = ()
    """The cluster's nodes that may run detectors. By default, those with a GPU are preferred."""
    replicas: Count | None = None
    """How many copies of the detectors run on a cluster. By default, each of those nodes has one."""
