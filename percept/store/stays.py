"""Reads stays: which entity was where, and when. The memory's facts about visits are built from them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple


class Stay(NamedTuple):
    """An entity's time in view or in a zone."""

    id: str
    camera: str
    run: str
    subject: str
    label: str
    score: float
    appearance: str | None
    zone: str | None
    """None is the camera's whole view."""
    stands: bool
    """Whether this is the time for which it stood still there."""
    since: float
    until: float | None = None
    """When it was last seen there."""
    noticed: float | None = None
    """When it was seen to be gone."""
    ending: str | None = None


STAY_COLUMNS = ", ".join(Stay._fields)


class StayReader:
    """The queries on stays. `History.stays` gives one."""

    def __init__(self, rows: Callable[..., Iterator[Any]]) -> None:
        """`rows` runs a query with its values."""
        self._rows = rows

    def after(self, seq: int, limit: int) -> dict[int, Stay]:
        """Returns the stays that were added or changed after `seq`, by their own `seq`."""
        query = f"SELECT seq, {STAY_COLUMNS} FROM stays WHERE seq > ? ORDER BY seq LIMIT ?"
        return {number: Stay(*row) for number, *row in self._rows(query, seq, limit)}

    def ongoing(self) -> list[Stay]:
        return [Stay(*row) for row in self._rows(f"SELECT {STAY_COLUMNS} FROM stays WHERE ending IS NULL")]

    def runs_with(self, symbol: str) -> dict[str, str]:
        """Returns, for each camera that has seen this entity or appearance, the latest run that did."""
        column = "appearance" if symbol.startswith("look-") else "subject"
        return dict(self._rows(f"SELECT camera, run FROM stays WHERE {column} = ? ORDER BY seq", symbol))

    def appearances(self) -> list[str]:
        return [
            row[0] for row in self._rows("SELECT DISTINCT appearance FROM stays WHERE appearance NOTNULL")
        ]

    def cited_for(self, stay: Stay, most: int) -> tuple[list[str], float | None]:
        """Returns the ids of the stay's episodes, incidents and pictures, and their highest surprise."""
        found = self._rows(
            "SELECT surprise, episodes.id, incident, json_extract(CAST(body AS TEXT), '$.evidence[0]')"
            " FROM episodes LEFT JOIN incidents ON incidents.id = incident"
            " WHERE episodes.camera = ? AND episodes.subject = ? AND episodes.epoch <= ? + 1"
            " AND (ending IS NULL OR episodes.epoch + duration >= ? - 1) ORDER BY incident IS NULL LIMIT ?",
            *(stay.camera, stay.subject, 1e18 if stay.until is None else stay.until, stay.since, most),
        )
        rows = list(found)
        surprise = max((row[0] for row in rows if row[0] is not None), default=None)
        return [name for row in rows for name in row[1:] if name], surprise
