"""What a channel is. Other packages add theirs through the entry-point group `percept.channels`."""

from __future__ import annotations

import logging
import os
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from percept.common.errors import InputError
from percept.config.notify import ENTRY_POINTS
from percept.delivery.links import linked

if TYPE_CHECKING:
    from evidence import Artifact
    from percept.config import Config
    from percept.config.notify import ChannelConfig
    from percept.delivery.messages import Message
    from percept.store.site import Arming

_BUILT_IN = {"webhook": "Webhook", "mqtt": "Mqtt", "apprise": "Apprise"}


class DeliveryError(Exception):
    """This attempt failed, and the message is tried again. `retry_after` pauses the whole channel."""

    def __init__(self, reason: str, *, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class UnreachableError(DeliveryError):
    """No message would have got through."""


class RejectedError(DeliveryError):
    """Trying again would change nothing."""


@dataclass(frozen=True)
class ChannelContext:
    """What a channel may do in the watch that it serves."""

    identity: str
    """The same across restarts, and different for each machine, state and channel."""
    reachable: Callable[[], None]
    """Says that waiting messages are worth trying now."""
    set_arming: Callable[[Arming], None]
    now: Callable[[], float]


class Channel:
    """The constructor checks the settings, raises InputError, and connects to nothing. Only `send` waits."""

    public_url: str | None = None

    def __init__(self, settings: ChannelConfig, config: Config) -> None:
        self.settings = settings

    def start(self, link: ChannelContext | None) -> None:
        """Called before the first `send`. There is no link for a test message."""

    def send(self, message: Message, picture: Artifact | None) -> None:
        """Returns once the receiver has it, or raises DeliveryError, within about `settings.timeout`."""
        raise NotImplementedError

    def occupancy(self, camera: str, counts: Mapping[str, int]) -> None:
        """Called from a camera's thread when its counts change."""

    def mode(self, mode: str) -> None:
        """Called with `armed`, `snoozed` or `disarmed` when that changes."""

    def problem(self) -> str | None:
        """What is wrong even though nothing waits to be sent."""
        return None

    def close(self) -> None:
        """Called once, after the last `send`."""


def make_channel(settings: ChannelConfig, config: Config) -> Channel:
    try:
        if settings.kind in _BUILT_IN:
            kind = getattr(import_module(f"percept.delivery.{settings.kind}"), _BUILT_IN[settings.kind])
        else:
            kind = entry_points(group=ENTRY_POINTS)[settings.kind].load()
        with silence_http_logs():
            channel: Channel = kind(settings, config)
    except Exception as error:
        key = ("notify", list(config.channels).index(settings.name))
        if isinstance(error, InputError):
            raise config.error(key, without_secrets(error.message, settings), error.hint) from None
        raise config.error(key, f"the channel cannot be set up: {cause_of(error)}") from None
    channel.public_url = config.public_url
    return channel


def attempt(channel: Channel, message: Message, picture: Artifact | None) -> DeliveryError | None:
    """Sends once. The failure that it returns is fit to store and show."""
    try:
        with silence_http_logs():
            channel.send(linked(message, channel.public_url), picture)
    except DeliveryError as error:
        error.args = (without_secrets(str(error), channel.settings)[:300],)
        return error
    except Exception as error:
        return DeliveryError(f"the channel failed: {cause_of(error)}")
    return None


def cause_of(error: BaseException) -> str:
    """Libraries put URLs in their messages, so this goes by the kind of error alone."""
    link: BaseException | None = error
    for _ in range(10):
        if isinstance(link, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({link.verify_message})"
        if isinstance(link, ssl.SSLError):
            return f"TLS failed ({link.reason})"
        if isinstance(link, socket.gaierror):
            return "its host name was not found"
        if isinstance(link, TimeoutError):
            return "no answer in time"
        if isinstance(link, OSError) and link.errno:
            return os.strerror(link.errno).lower()
        link = link and (link.__cause__ or link.__context__)
    return type(error).__name__


def without_secrets(text: str, settings: ChannelConfig) -> str:
    secrets = [settings.target, settings.secret, settings.password]
    secrets += [*settings.headers.values(), *settings.options.values()]
    try:
        url = urlsplit(settings.target)
        secrets += [url.password, unquote(url.password or ""), url.path, url.query]
    except ValueError:
        pass
    for secret in sorted((secret for secret in secrets if secret and len(secret) > 3), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def trust(settings: ChannelConfig) -> ssl.SSLContext:
    """The channel's own authority, or else the system's and certifi's."""
    import certifi

    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise InputError(f"'ca_file' cannot be read as PEM certificates: {cause_of(error)}") from None
    if settings.ca_file is None:
        context.load_verify_locations(certifi.where())
    return context


class _Hush(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self.threads: set[int] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        # Apprise sends on threads of its own, so for it the thread says nothing.
        return record.thread not in self.threads if record.name == "httpx" else not self.threads


_HUSH = _Hush()


@contextmanager
def silence_http_logs() -> Iterator[None]:
    """These libraries log whole URLs, tokens included, so they are not heard while a channel works."""
    for name in ("httpx", "apprise", "urllib3.connectionpool"):
        logging.getLogger(name).addFilter(_HUSH)
    _HUSH.threads.add(threading.get_ident())
    try:
        yield
    finally:
        _HUSH.threads.discard(threading.get_ident())
