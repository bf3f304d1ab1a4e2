"""Opens a watch's evidence store with the config's limits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from evidence import EvidenceError, EvidenceStore
from percept.common.errors import InputError
from percept.config.evidence import EvidenceConfig, Policy
from percept.store.state import State


def open_evidence(state: State, limits: EvidenceConfig, on_loss: Callable[[str], None]) -> EvidenceStore:
    try:
        return EvidenceStore(state.evidence, on_index_lost=on_loss, **store_limits(limits))
    except EvidenceError as error:
        raise InputError(str(error)) from None


def store_limits(limits: EvidenceConfig) -> dict[str, Any]:
    return {
        "max_size": limits.max_size,
        "keep_for": limits.keep_for,
        "episode_budget": limits.episode_budget,
        "weighed": limits.policy is Policy.SURPRISE,
        "pinned_share": limits.pinned_share,
    }
