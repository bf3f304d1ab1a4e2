"""What each phone service calls a priority, a link to tap and a button, as arguments of its Apprise class."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from percept.config.notify import Priority


class PhoneService(NamedTuple):
    """One service's arguments. A `normal` priority is always the service's default."""

    priority: str
    low: str
    high: str
    critical: str
    link: str | None = None
    buttons: str | None = None

    def arguments(
        self, typed: Mapping[str, Any], priority: Priority, link: str | None, buttons: Mapping[str, str]
    ) -> dict[str, Any]:
        """Adds to those `typed` in the URL. They stand, but a critical alarm is always the loudest."""
        added: dict[str, str | None] = {self.priority: getattr(self, priority, None)}
        if self.link:
            added[self.link] = link
        if self.buttons and buttons:
            actions = ({"action": "http", "label": label, "url": url} for label, url in buttons.items())
            added[self.buttons] = json.dumps([action | {"clear": True} for action in actions])
        given = {**typed, **{key: value for key, value in added.items() if value and not typed.get(key)}}
        return given | ({self.priority: self.critical} if priority is Priority.CRITICAL else {})


PHONE_SERVICES = {
    "NotifyNtfy": PhoneService("priority", "low", "high", "max", "click", "actions"),
    "NotifyPushover": PhoneService("priority", "-1", "1", "2", "supplemental_url"),
    "NotifyGotify": PhoneService("priority", "moderate", "high", "emergency"),
    "NotifyBark": PhoneService("level", "passive", "timeSensitive", "critical", "click"),
}
"""By the name of the Apprise class."""
