"""The evidence store of a watch, whose limits come from the config and follow its edits."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from evidence import EvidenceError, EvidenceStore, pins
from evidence.reader import FAULTS
from percept.common.errors import InputError
from percept.config.evidence import EvidenceConfig, Policy
from percept.store.state import State


class WatchEvidence(EvidenceStore):
    def __init__(self, state: State, limits: EvidenceConfig, on_loss: Callable[[str], None]) -> None:
        try:
            super().__init__(state.evidence, on_index_lost=on_loss, **_settings(limits))
        except EvidenceError as error:
            raise InputError(str(error)) from None

    def set_limits(self, limits: EvidenceConfig) -> None:
        """Applies other limits, and stores them for readers. After a disk error, the next start does that."""
        with self._lock, suppress(*FAULTS):
            vars(self).update(settings := _settings(limits))
            with self._transaction() as transaction:
                transaction.index.configure(**settings)
                transaction.index.order_by(weighed=self.weighed)
                transaction.index.limit_to(self.max_size)
                pins.release_excess(self.folder, transaction.index)
        self.sweep()


def _settings(limits: EvidenceConfig) -> dict[str, Any]:
    return {
        "max_size": limits.max_size,
        "keep_for": limits.keep_for,
        "episode_budget": limits.episode_budget,
        "weighed": limits.policy is Policy.SURPRISE,
        "pinned_share": limits.pinned_share,
    }
