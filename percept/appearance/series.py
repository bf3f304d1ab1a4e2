"""Gives out the series in which appearances are numbered, so that no name stands for two looks."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable

from percept.appearance.sightings import Sightings
from percept.core.entities.recognition import parse_look

SITE = "site"
"""The owner of the series in which sightings are numbered. Any other owner numbers colours."""
MAX_SERIES = 100_000
_SPARE_FROM = 10**9


def series_of(sightings: Sightings, owner: str, earlier_names: Callable[[], Iterable[str]]) -> int:
    """Returns the owner's series. The first of a new database follows the names that the state has used."""
    db = sightings.db
    if known := db.execute("SELECT number FROM series WHERE owner = ?", (owner,)).fetchone():
        return int(known[0])
    number = None
    if not db.execute("SELECT 1 FROM series").fetchone():
        number = 1 + max((look[0] for look in map(parse_look, earlier_names()) if look), default=0)
    number = db.execute("INSERT INTO series VALUES (?, ?)", (number, owner)).lastrowid or 0
    db.execute("DELETE FROM series WHERE number <= ? AND owner != ?", (number - MAX_SERIES, SITE))
    return number


def spare_series(owner: str) -> int:
    """Returns a series far beyond those that are given out, for when the database can't give one."""
    return _SPARE_FROM + zlib.crc32(owner.encode())


def site_series(sightings: Sightings) -> int | None:
    row = sightings.db.execute("SELECT number FROM series WHERE owner = ?", (SITE,)).fetchone()
    return row and int(row[0])


def sighting_numbers(sightings: Sightings, names: Iterable[str]) -> dict[str, int]:
    """Returns the number of each name that is in the site's series. Its sighting may be gone."""
    series = site_series(sightings)
    return {name: look[1] for name in names if (look := parse_look(name)) and look[0] == series}
