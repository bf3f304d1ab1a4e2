"""Defines the `notify` and `attention` sections: where messages go, and how many are sent.

No error message here repeats a URL or a secret.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from enum import StrEnum
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from percept.common.errors import suggest
from percept.common.ids import derive_id
from percept.config.errors import ConfigError
from percept.config.fields import (
    AboveZero,
    Duration,
    Flag,
    Rate,
    Section,
    Text,
    Words,
    choice,
    find_name,
    fold_case,
    normalize_key,
    text,
)
from percept.config.hours import Moments, Periods
from percept.config.locations import resolve_ca_file


# Which of the attention policy's limits a goal's incidents pass.
class Priority(StrEnum):
    LOW = "low"
    """It gets through only while less than half of the overall rate is used."""
    NORMAL = "normal"
    HIGH = "high"
    """It passes the overall rate and the overall quiet hours."""
    CRITICAL = "critical"
    """It also passes while the watch is snoozed or disarmed."""


PriorityValue = Annotated[Priority, BeforeValidator(choice(Priority))]


class AttentionConfig(Section):
    """The `attention` section: how many messages people get at once, and when they get none."""

    hints: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("rate", "limit", "max"), "Did you mean 'per_minute'?"),
        **dict.fromkeys(("goals", "priority"), "A goal takes 'priority', 'per_minute' and 'quiet_hours'"),
    }

    per_minute: Rate | None = None
    quiet_hours: Periods = ()
    digest_after: Annotated[Duration, AboveZero] = 60.0
    health_priority: PriorityValue = Priority.NORMAL


ENTRY_POINTS = "percept.channels"
MAX_CHANNELS = 50
HOME_ASSISTANT = "/home-assistant"
"""Added to an MQTT channel's name, this names the queue of what it passes on to Home Assistant."""
_SCHEMES = {"webhook": ("https", "http"), "mqtt": ("mqtt", "mqtts")}
_KIND_KEYS = {
    "webhook": ("secret", "headers", "ca_file"),
    "mqtt": ("username", "password", "topic", "discovery", "discovery_prefix", "commands", "ca_file"),
    "apprise": ("buttons",),
}
_EXAMPLE = "Start it with webhook, mqtt or apprise, as in '- webhook: https://example.com'"


def _topic(value: object) -> str:
    typed = text(value).strip("/")
    if not typed or re.search(r"^\$|[+#\x00-\x1f]", typed):
        raise ConfigError("this cannot start a topic", "Leave out '+', '#' and a leading '$'")
    return typed


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII) or not re.fullmatch(r"[ -~]+", value):
            raise ConfigError("a header takes one line of ASCII, and its name no spaces", at=(name,))
        if name.casefold().startswith(("webhook-", "content-", "transfer-")):
            raise ConfigError("Percept sets this header itself", at=(name,))
    return headers


class ChannelConfig(Section):
    """One entry under `notify`. `- webhook: URL` is read as `kind: webhook` and `target: URL`."""

    hints: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("images", "image", "snapshot", "attach"), "Did you mean 'pictures'?"),
        **dict.fromkeys(("retries", "attempts"), "Did you mean 'retry_for'?"),
        **dict.fromkeys(("once", "visit", "visits", "per", "once_per_visit"), "Did you mean 'once_a_visit'?"),
        "prefix": "Did you mean 'topic'?",
        **dict.fromkeys(("report", "daily", "weekly"), "Did you mean 'summary', as in 'summary: mon 08:00'?"),
    }

    kind: str
    target: str = Field(repr=False)
    name: Text = ""
    cameras: Words = ()
    goals: Words = ()
    ends: Flag = False
    pictures: Flag = False
    once_a_visit: Flag = False
    summary: Moments = ()
    buttons: Flag = True
    timeout: Annotated[Duration, AboveZero] = 10.0
    retry_for: Duration = 86400.0
    secret: Text | None = Field(None, repr=False)
    headers: Annotated[dict[str, Text], AfterValidator(_headers)] = Field(default_factory=dict, repr=False)
    ca_file: Annotated[Path, BeforeValidator(resolve_ca_file)] | None = None
    username: Text | None = Field(None, repr=False)
    password: Text | None = Field(None, repr=False)
    topic: Annotated[str, BeforeValidator(_topic)] = "percept"
    discovery: Flag = True
    discovery_prefix: Annotated[str, BeforeValidator(_topic)] = "homeassistant"
    commands: Flag = True
    options: dict[str, Text] = Field(default_factory=dict, repr=False)
    """Only a plug-in's channel reads these."""

    @classmethod
    def _as_mapping(cls, data: object) -> dict[str, object]:
        if not isinstance(data, dict) or not data:
            raise ConfigError("this names no kind of channel", _EXAMPLE)
        kinds = list(_KIND_KEYS)
        if not any(normalize_key(key) in kinds for key in data):
            kinds += entry_points(group=ENTRY_POINTS).names
        named = [key for key in data if normalize_key(key) in kinds]
        if not named:
            hint = suggest(next(iter(data)), kinds) or _EXAMPLE
            raise ConfigError("this names no kind of channel", hint)
        if len(named) > 1:
            raise ConfigError("this is a second channel", "Start it with a dash", at=(named[1],))
        try:
            target = _target(normalize_key(named[0]), text(data[named[0]]))
        except ConfigError as error:
            raise ConfigError(error.message, error.hint, at=(named[0],)) from None
        plural: dict[str, str] = {"camera": "cameras", "goal": "goals"}
        rest = {
            plural.get(normalize_key(key), str(key)): value for key, value in data.items() if key != named[0]
        }
        return {"kind": normalize_key(named[0]), "target": target} | rest

    _tallies: frozenset[str] = PrivateAttr(frozenset())

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        special = {"options"}.union(*_KIND_KEYS.values())
        for key in sorted(self.model_fields_set & special - set(_KIND_KEYS.get(self.kind, special))):
            raise ConfigError(f"'{key}' means nothing to a {self.kind} channel", "Remove it", at=(key,))
        if self.secret and self.secret.startswith("whsec_"):
            encoded = self.secret.removeprefix("whsec_").rstrip("=")
            if not re.fullmatch(r"[A-Za-z0-9+/]+", encoded) or len(encoded) % 4 == 1:
                raise ConfigError("what follows 'whsec_' is not base64", "Copy it again", at=("secret",))
        return self

    def covers(self, camera: str, goal: str) -> bool:
        """Tells whether the channel gets the incidents of this camera and goal."""
        wanted = goal in self.goals if self.goals else goal not in self._tallies
        return wanted and (not self.cameras or camera in self.cameras)

    @property
    def home_assistant(self) -> str | None:
        """Returns the name of the channel's queue for Home Assistant, if it has one."""
        return self.name + HOME_ASSISTANT if self.kind == "mqtt" and self.discovery else None

    def excluding_tallies(self, tallies: frozenset[str]) -> Self:
        """Returns a copy that leaves out these goals, which are only counted, unless it names them."""
        channel = self.model_copy()
        channel._tallies = tallies
        return channel


def _target(kind: str, url: str) -> str:
    if kind not in _SCHEMES:
        return url
    if kind == "mqtt" and "://" not in url:
        url = f"mqtt://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.hostname and parts.port != 0 and not re.search(r"\s", parts.netloc)
    except ValueError:
        valid = False
    if not valid or parts.scheme not in _SCHEMES[kind] or re.search(r"[\x00-\x1f]", url):
        hint = "Percent-encode a password, or put it in a variable" if "@" in url else None
        raise ConfigError(f"this is not a URL that starts with {' or '.join(_SCHEMES[kind])}", hint)
    if kind == "mqtt" and (parts.path.strip("/") or parts.query or parts.fragment):
        raise ConfigError("a broker's URL ends at its port", "Set a prefix for topics with 'topic'")
    return url


def _as_list(value: object) -> object:
    channels = value if isinstance(value, list) else [value]
    if len(channels) > MAX_CHANNELS:
        raise ConfigError(f"{len(channels)} channels are more than the limit of {MAX_CHANNELS}")
    return channels


Channels = Annotated[tuple[ChannelConfig, ...], BeforeValidator(_as_list)]


def _default_name(channel: ChannelConfig) -> str:
    if channel.kind in _SCHEMES:
        return f"{channel.kind}-{urlsplit(channel.target).hostname}"
    # In other URLs, what stands in the host's place is often a token.
    scheme = re.match(r"(\w+)://", channel.target)
    return f"{channel.kind}-{scheme[1]}" if scheme else channel.kind


def _resolve_names(typed: Sequence[str], names: Collection[str], what: str, index: int) -> tuple[str, ...]:
    for word in typed:
        if find_name(word, names) is None:
            at = ("notify", index, f"{what}s")
            raise ConfigError(f"there is no {what} '{word}'", suggest(word, names), at=at)
    return tuple(find_name(word, names) or word for word in typed)


def resolve_channels(
    channels: Sequence[ChannelConfig], cameras: Collection[str], goals: Collection[str]
) -> dict[str, ChannelConfig]:
    """Returns the channels by name, with cameras and goals spelled as in their own sections.

    A channel's name never depends on the order of the list.
    """
    shared = Counter(channel.name or _default_name(channel) for channel in channels)
    resolved: dict[str, ChannelConfig] = {}
    for index, channel in enumerate(channels):
        name = channel.name or _default_name(channel)
        if not channel.name and shared[name] > 1:
            name += f"-{derive_id('', channel.target, channel.cameras, channel.goals, channel.topic)[1:6]}"
        if fold_case(name) in map(fold_case, resolved):
            hint = "Remove one, or give each its own 'name'"
            raise ConfigError("this channel is listed twice", hint, at=("notify", index))
        resolved[name] = channel.model_copy(
            update={
                "name": name,
                "cameras": _resolve_names(channel.cameras, cameras, "camera", index),
                "goals": _resolve_names(channel.goals, goals, "goal", index),
            }
        )
    for index, name in enumerate(resolved):
        if any(name == other.home_assistant for other in resolved.values()):
            hint = "Give it another 'name'"
            raise ConfigError("Home Assistant's queue has this name already", hint, at=("notify", index))
    return resolved
