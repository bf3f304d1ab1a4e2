"""Reads `location`, the site's place on the Earth, from which sunrise and sunset follow."""

from __future__ import annotations

import re
from typing import Annotated

from pydantic import BeforeValidator

from percept.common.sun import Location
from percept.config.errors import ConfigError
from percept.config.fields import normalize_key, text

LOCATION_HINT = "Give the latitude and the longitude in degrees, as in 'location: [52.5, 13.4]'"
_DEGREES = r"([-+]?\d+(?:\.\d+)?)\s*°?\s*"
_PAIR = re.compile(rf"{_DEGREES}([ns]?)[\s,;]+{_DEGREES}([ew]?)")


def _location(value: object) -> Location:
    if isinstance(value, dict):
        named = {normalize_key(key)[:3].replace("lng", "lon"): each for key, each in value.items()}
        value = [named["lat"], named["lon"]] if named.keys() == {"lat", "lon"} else []
    typed = ", ".join(map(text, value)) if isinstance(value, list) else text(value)
    if not (found := _PAIR.fullmatch(typed.casefold().replace("\u2212", "-"))):
        raise ConfigError("this is not a latitude and a longitude", LOCATION_HINT)
    north = -abs(float(found[1])) if found[2] == "s" else float(found[1])
    east = -abs(float(found[3])) if found[4] == "w" else float(found[3])
    if abs(north) > 90 or abs(east) > 180:
        raise ConfigError("a latitude goes up to 90 degrees, and a longitude up to 180", LOCATION_HINT)
    # Traces hold it. A tenth of a degree gives the sun to half a minute, and does not give away an address.
    return round(north, 1), round(east, 1)


SiteLocation = Annotated[Location, BeforeValidator(_location)]
