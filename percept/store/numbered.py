"""Reads incidents by their `seq` in `watch.db`, for whoever keeps something about each of them."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import msgspec

from percept.core.incidents import Incident
from percept.store.history import EVERYTHING, Filter, History

_LISTED = "IN (SELECT value FROM json_each(?))"


class NumberedHistory(History):
    """A `History` that also gives and takes those numbers."""

    def numbers(
        self, wanted: Filter = EVERYTHING, after: int = 0, among: Collection[str] | None = None
    ) -> list[int]:
        """Returns the incidents after a `seq` that have the wanted camera, exactly, and time."""
        tests: dict[str, object] = {
            "seq > ?": after or None,
            "camera = ?": wanted.camera,
            "epoch >= ?": wanted.since,
            "epoch < ?": wanted.until,
            f"id {_LISTED}": None if among is None else _listed(among),
        }
        tests = {test: value for test, value in tests.items() if value is not None}
        query = f"SELECT json_group_array(seq) FROM incidents WHERE {' AND '.join(tests) or 1}"
        ((found,),) = self._rows(query, *tests.values())
        return msgspec.json.decode(found, type=list[int])

    def numbered(self, seqs: Sequence[int]) -> dict[int, Incident]:
        """Returns those of the incidents that are still stored, in the order given."""
        bodies = dict(self._rows(f"SELECT seq, body FROM incidents WHERE seq {_LISTED}", _listed(seqs)))
        return {seq: msgspec.json.decode(bodies[seq], type=Incident) for seq in seqs if seq in bodies}

    def ids_of(self, seqs: Collection[int]) -> dict[int, str]:
        return dict(self._rows(f"SELECT seq, id FROM incidents WHERE seq {_LISTED}", _listed(seqs)))

    def incident_cameras(self) -> list[str]:
        """Returns the cameras that have incidents, also those that the config has dropped."""
        return sorted(camera for (camera,) in self._rows("SELECT DISTINCT camera FROM incidents"))


def _listed(values: Collection[object]) -> str:
    return msgspec.json.encode(list(values)).decode()
