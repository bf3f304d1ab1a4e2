"""The base class of channels. Other packages add theirs through the entry-point group `percept.channels`."""

from __future__ import annotations

import random
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module
from importlib.metadata import entry_points
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from percept.common.errors import InputError
from percept.common.network import cause_of, silence_http_logs, tls_context
from percept.config.notify import ENTRY_POINTS
from percept.delivery.messages import Message, with_links

if TYPE_CHECKING:
    from evidence import Artifact
    from percept.config import Config
    from percept.config.notify import ChannelConfig
    from percept.core.scene_relations import Occupancy
    from percept.delivery.links import ActionLinks
    from percept.store.site import Arming

FIRST_DELAY = 0.5
"""Seconds before the first retry."""
_BUILT_IN = {"webhook": "Webhook", "mqtt": "Mqtt", "apprise": "Apprise"}


class DeliveryError(Exception):
    """This attempt failed, and the message is tried again. `retry_after` pauses the whole channel."""

    def __init__(self, reason: str, *, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class UnreachableError(DeliveryError):
    """The channel is down, so no other message would have got through either."""


class RejectedError(DeliveryError):
    """The receiver refused this message, and trying again would change nothing."""


class PictureLoss(StrEnum):
    """Why a message went without its picture."""

    FAILED = "failed"
    UNSUPPORTED = "unsupported"
    """The service takes no pictures at all."""
    MISSING = "missing"
    """The evidence store no longer has it."""


class PictureError(DeliveryError):
    """The receiver has the message but not its picture. That is a delivery, so nothing is tried again."""

    def __init__(self, reason: str, loss: PictureLoss = PictureLoss.FAILED) -> None:
        super().__init__(reason)
        self.loss = loss


@dataclass(frozen=True)
class ChannelContext:
    """What a channel may know of, and do in, the watch that it serves."""

    identity: str
    """The same across restarts, and different for each machine, state and channel."""
    reachable: Callable[[], None]
    """Tells the sender that waiting messages are worth trying at once."""
    set_arming: Callable[[Arming], None]
    now: Callable[[], float]
    set_site_mode: Callable[[str], None]
    """Takes text such as `night` or `away in 2m`, or raises InputError."""
    links: ActionLinks


class Channel:
    """A way to send messages.

    The constructor checks the settings, may raise InputError, and connects to nothing. Only `send` may wait.
    """

    public_url: str | None = None
    takes_pictures = True
    for_people = False
    """Whether its pictures get a close-up of a small subject, and its summaries a chart."""
    handles_lost_pictures = False
    """Whether `send` itself gets a message through when its picture fails, and then raises PictureError."""

    def __init__(self, settings: ChannelConfig, config: Config) -> None:
        self.settings = settings

    def start(self, context: ChannelContext | None) -> None:
        """Called before the first `send`. A test message has no context."""

    def send(self, message: Message, picture: Artifact | None) -> None:
        """Returns once the receiver has it, or raises DeliveryError, within about `settings.timeout`."""
        raise NotImplementedError

    def occupancy(self, camera: str, counts: Mapping[str, int]) -> None:
        """Called from a camera's thread when its counts change."""

    def full_occupancy(self, camera: str, occupancy: Occupancy) -> None:
        """Like `occupancy`, with the counts by label and whether the camera sees."""
        if occupancy.totals:
            self.occupancy(camera, occupancy.totals)

    def mode(self, mode: str) -> None:
        """Called with `armed`, `snoozed` or `disarmed` when that changes."""

    def site_mode(self, mode: str) -> None:
        """Called with the site's mode, such as `away`, when that changes."""

    def problem(self) -> str | None:
        """Returns what is wrong even though nothing waits to be sent, if anything."""
        return None

    def close(self) -> None:
        """Called once, after the last `send`."""


def make_channel(settings: ChannelConfig, config: Config) -> Channel:
    """Makes the channel, or raises an InputError that names its line in the config and no secret."""
    try:
        if settings.kind in _BUILT_IN:
            kind = getattr(
                import_module(f"percept.delivery.channels.{settings.kind}"), _BUILT_IN[settings.kind]
            )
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


def attempt(
    channel: Channel, message: Message, picture: Artifact | None, *, can_wait: bool = False
) -> DeliveryError | None:
    """Sends the message, and returns any failure, without secrets, so that it can be stored and shown.

    If the picture may be why it failed, it is sent again without. With `can_wait` that is done only after a
    rejection, so that a passing fault does not cost the picture.
    """
    if picture and not channel.takes_pictures:
        unsupported = PictureError("this service takes no pictures", PictureLoss.UNSUPPORTED)
        return _send(channel, message, None) or unsupported
    failure = _send(channel, message, picture)
    if failure is None or picture is None or channel.handles_lost_pictures:
        return failure
    if isinstance(failure, UnreachableError | PictureError) or failure.retry_after:
        return failure
    if can_wait and not isinstance(failure, RejectedError):
        return failure
    return _send(channel, message, None) or PictureError(str(failure))


def _send(channel: Channel, message: Message, picture: Artifact | None) -> DeliveryError | None:
    try:
        with silence_http_logs():
            channel.send(with_links(message, channel.public_url), picture)
    except DeliveryError as error:
        error.args = (without_secrets(str(error), channel.settings)[:300],)
        return error
    except Exception as error:
        return DeliveryError(f"the channel failed: {cause_of(error)}")
    return None


def backoff(failures: int, longest: float) -> float:
    """Returns the seconds to wait after this many failures in a row. It doubles, with some jitter."""
    return min(longest, FIRST_DELAY * 2.0 ** min(failures - 1, 30)) * random.uniform(0.8, 1.0)


def without_secrets(text: str, settings: ChannelConfig) -> str:
    """Masks the channel's address, passwords, headers and options wherever they occur in the text."""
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


def channel_tls(settings: ChannelConfig) -> ssl.SSLContext:
    """Returns a TLS context that trusts the channel's `ca_file`, or else the usual authorities."""
    try:
        return tls_context(settings.ca_file)
    except OSError as error:
        raise InputError(f"'ca_file' cannot be read as PEM certificates: {cause_of(error)}") from None
