"""MQTT topic names."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import quote


def level(name: str) -> str:
    """A name as one level of a topic. Percent-encoding keeps different names apart."""
    return "".join(
        quote(letter, safe="", errors="surrogatepass")
        if letter in "/+#%" or not letter.isprintable()
        else letter
        for letter in name
    )


@dataclass(frozen=True)
class Topics:
    prefix: str

    @property
    def available(self) -> str:
        return f"{self.prefix}/available"

    @property
    def mode(self) -> str:
        return f"{self.prefix}/mode"

    @property
    def command(self) -> str:
        return f"{self.prefix}/command"

    @property
    def test(self) -> str:
        return f"{self.prefix}/test"

    def events(self, camera: str) -> str:
        return f"{self.prefix}/{level(camera)}/events"

    def picture(self, camera: str) -> str:
        return f"{self.prefix}/{level(camera)}/picture"

    def count(self, camera: str, zone: str) -> str:
        return f"{self.prefix}/{level(camera)}/{level(zone)}/count"
