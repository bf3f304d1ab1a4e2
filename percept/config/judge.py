"""Defines the `judge` section. No error message here repeats the URL or the key."""

from __future__ import annotations

import ipaddress
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, model_validator

from percept.config.errors import ConfigError
from percept.config.fields import AboveZero, Count, Duration, Rate, Section, Text, choice, number, text
from percept.config.locations import resolve_ca_file

LONGEST_TIMEOUT = 3600.0
_EXAMPLE = "Give the server's base, as in 'url: http://localhost:11434/v1'"


# The protocol that the judge's server speaks.
class Api(StrEnum):
    OPENAI = "openai"
    ANTHROPIC = "anthropic"


class Unreachable(StrEnum):
    """What becomes of an incident that the judge could not be asked to confirm."""

    PASS = "pass"
    REFUSE = "refuse"


def _url(value: object) -> str:
    url = text(value)
    try:
        parts = urlsplit(url)
        valid = parts.hostname and parts.port != 0 and parts.scheme in ("http", "https")
    except ValueError:
        valid = False
    # A password with a raw slash would make its first half pass for the host.
    if not valid or re.search(r"[\s\x00-\x1f]", url) or "@" in parts.path + parts.query + parts.fragment:
        hint = "Percent-encode a password, or put it in a variable" if "@" in url else _EXAMPLE
        raise ConfigError("this is not a URL that starts with http or https", hint)
    return url


def _key(value: object) -> str | None:
    """Reads an API key. An empty one is no key, so that `${KEY:-}` suits servers with and without."""
    if value == "":
        return None
    key = re.sub(r"(?i)^bearer\s+", "", text(value))
    if not re.fullmatch(r"[!-~]+", key):
        raise ConfigError("a key is ASCII without spaces", "Copy it again")
    return key


def _price(value: object) -> float:
    if (price := number(text(value).strip("$€£ "))) < 0:
        raise ConfigError("this cannot be less than 0")
    return price


_Money = Annotated[float, BeforeValidator(_price)]


class JudgeConfig(Section):
    """The vision model that answers questions, with the limits on what it may cost."""

    hints: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("base_url", "endpoint", "host", "api_base"), "Did you mean 'url'?"),
        **dict.fromkeys(("key", "token"), "Did you mean 'api_key'?"),
        **dict.fromkeys(("max_calls", "per_minute"), "Did you mean 'per_hour'?"),
        "budget": "Did you mean 'per_hour', 'spend_per_day' or 'tokens_per_day'?",
        "provider": "Did you mean 'api'?",
    }

    url: Annotated[str, BeforeValidator(_url)] = Field(repr=False, description=_EXAMPLE)
    model: Text = Field(description="Name a model that takes pictures, as the server calls it")
    api_key: Annotated[str | None, BeforeValidator(_key)] = Field(None, repr=False)
    api: Annotated[Api, BeforeValidator(choice(Api))] | None = None
    ca_file: Annotated[Path, BeforeValidator(resolve_ca_file)] | None = None
    timeout: Annotated[Duration, AboveZero] = 60.0
    """This limits a whole call. A local server may first have to load the model."""
    per_hour: Count = 240
    tokens_per_day: Rate | None = None
    spend_per_day: Annotated[_Money, AboveZero] | None = None
    input_price: _Money | None = None
    """Both prices are for a million tokens."""
    output_price: _Money | None = None
    unreachable: Annotated[Unreachable, BeforeValidator(choice(Unreachable))] = Unreachable.PASS
    heartbeat: Annotated[Duration, AboveZero] = 360.0

    @model_validator(mode="after")
    def _check_timeout_and_prices(self) -> Self:
        if self.timeout > LONGEST_TIMEOUT:
            raise ConfigError("this is longer than the limit of 1h", at=("timeout",))
        prices = {"input_price": self.input_price, "output_price": self.output_price}
        missing = [key for key, price in prices.items() if price is None]
        if len(missing) == 1 or (missing and self.spend_per_day):
            hint = "Give 'input_price' and 'output_price', each for a million tokens"
            raise ConfigError(f"spending cannot be counted without '{missing[0]}'", hint)
        return self

    @property
    def host(self) -> str:
        """Returns the host and port, the only part of the URL that may be shown."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_on_this_machine(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost"
        return address.is_loopback or address.is_unspecified

    @property
    def effective_api(self) -> Api:
        """Returns `api`, or else the API that the URL suggests."""
        parts = urlsplit(self.url)
        path = parts.path.rstrip("/")
        is_anthropic = f".{parts.hostname}".endswith(".anthropic.com") or "anthropic" in path.split("/")
        if path.endswith("/messages") or (is_anthropic and not path.endswith("/chat/completions")):
            return self.api or Api.ANTHROPIC
        return self.api or Api.OPENAI

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * (self.input_price or 0.0) + output_tokens * (self.output_price or 0.0)) / 1e6
