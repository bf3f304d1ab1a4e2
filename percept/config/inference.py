"""The `inference` section: how neural detectors are run, for all cameras together."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

from pydantic import BeforeValidator

from percept.config.fields import Section
from percept.config.values import Count, Rate, Text, Words, choice


class Precision(StrEnum):
    AUTO = "auto"
    INT8 = "int8"
    FP32 = "fp32"


class InferenceConfig(Section):
    max_calls: Rate = 3.0
    """Calls a second. Raising it lets busy cameras look sooner, and leaves less CPU for the rest."""
    threads: Count = 1
    """For each call. Raising it shortens a call, and costs more CPU in all."""
    provider: Text | None = None
    precision: Annotated[Precision, BeforeValidator(choice(Precision))] = Precision.AUTO
    nodes: Words = ()
    """On a cluster, where detectors may run. With none, nodes that have a GPU are preferred."""
    replicas: Count | None = None
    """On a cluster, how many copies run. With none, each of those nodes has one."""
