"""The stored form of a core's whole state, from which restarts, traces and failover start."""

from __future__ import annotations

import msgspec
from msgspec import field

from percept.common.errors import InputError, PerceptError
from percept.core.entities import GraphState
from percept.core.episodes import EpisodeLogState
from percept.core.evaluator import EvaluatorState
from percept.core.modes import AWAY
from percept.core.plan import CameraPlan

SNAPSHOT_VERSION = 1


class NewerSnapshotError(InputError):
    """The snapshot was written by a newer Percept."""


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class Snapshot(_Versioned, frozen=True):
    """A core's state. Each field gives its stored name, which must never change."""

    run: str = field(name="run")
    plan: CameraPlan = field(name="plan")
    t: float | None = field(name="t")
    origin: float = field(name="origin")
    watched: float = field(name="watched")
    down_since: float | None = field(name="down_since")
    graph: GraphState = field(name="graph")
    log: EpisodeLogState = field(name="log")
    evaluators: dict[str, EvaluatorState] = field(name="sentries")
    mode: str = AWAY


def decode_snapshot(data: bytes) -> Snapshot:
    """Reads a snapshot, and refuses one that is damaged or has a newer format."""
    try:
        version = msgspec.msgpack.decode(data, type=_Versioned).version
        if version > SNAPSHOT_VERSION:
            raise NewerSnapshotError(
                f"the snapshot has format {version}, and this Percept reads up to {SNAPSHOT_VERSION}",
                hint="Upgrade Percept",
            )
        return msgspec.msgpack.decode(data, type=Snapshot)
    except msgspec.DecodeError as error:
        raise PerceptError(f"the snapshot is damaged: {error}") from None
