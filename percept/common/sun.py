"""The times of sunrise and sunset at a place."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache

Location = tuple[float, float]
"""Degrees north and east."""

_HALF_A_DAY = 12 * 3600


@lru_cache(maxsize=256)
def daylight(location: Location, day: date, tz: tzinfo) -> tuple[float, float]:
    """Returns when the sun rises and sets on a calendar day. In the far north it may set after midnight.

    Where it does not rise, or does not set, the day or the night lasts a moment.
    """
    from astral import Observer, sun

    # By the sun's own clock, both always fall on the day of their noon.
    observer, solar = Observer(*location), timezone(timedelta(minutes=round(4 * location[1])))
    noon = datetime.combine(datetime.combine(day, time(12), tz).astimezone(solar).date(), time(12), solar)
    try:
        rise, set_ = (event(observer, noon.date(), solar) for event in (sun.sunrise, sun.sunset))
    except ValueError:
        half = _HALF_A_DAY - 0.001 if sun.elevation(observer, noon + timedelta(hours=6)) > 0 else 0.001
        return noon.timestamp() - half, noon.timestamp() + half
    return rise.timestamp(), set_.timestamp()
