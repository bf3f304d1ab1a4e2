"""The names of the MQTT topics."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import quote


@dataclass(frozen=True)
class Topics:
    """The topic names under one prefix."""

    prefix: str

    @property
    def available(self) -> str:
        return self._under("available")

    @property
    def mode(self) -> str:
        return self._under("mode")

    @property
    def site_mode(self) -> str:
        return self._under("site_mode")

    @property
    def command(self) -> str:
        return self._under("command")

    @property
    def test(self) -> str:
        return self._under("test")

    @property
    def summary(self) -> str:
        return self._under("summary")

    @property
    def home_assistant_available(self) -> str:
        return self._under("available", "home-assistant")

    def events(self, camera: str) -> str:
        return self._under(camera, "events")

    def picture(self, camera: str) -> str:
        return self._under(camera, "picture")

    def camera_available(self, camera: str) -> str:
        return self._under(camera, "available")

    def count(self, camera: str, zone: str, label: str | None = None) -> str:
        return self._under(camera, zone, label, "count") if label else self._under(camera, zone, "count")

    def occupied(self, camera: str, zone: str) -> str:
        return self._under(camera, zone, "occupied")

    def home_assistant_incident(self, camera: str) -> str:
        return self._under(camera, "home-assistant", "incident")

    def home_assistant_image(self, camera: str) -> str:
        return self._under(camera, "home-assistant", "image")

    def _under(self, *names: str) -> str:
        return "/".join((self.prefix, *map(_topic_level, names)))


def _topic_level(name: str) -> str:
    """Returns a name as one level of a topic. Percent-encoding keeps different names apart."""
    return "".join(
        quote(char, safe="", errors="surrogatepass") if char in "/+#%" or not char.isprintable() else char
        for char in name
    )
