"""The Apprise channel, for phones, chat and mail."""

from __future__ import annotations

import logging
import mimetypes
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from percept.common.deadline import call_within
from percept.common.errors import InputError
from percept.common.extras import require
from percept.common.network import cause_of, silence_http_logs
from percept.common.times import timezone_of
from percept.config.notify import Priority
from percept.delivery.channel import Channel, ChannelContext, DeliveryError, PictureError, PictureLoss
from percept.delivery.channels.phones import PHONE_SERVICES
from percept.delivery.channels.wording import in_words
from percept.delivery.links import PATH, LinkAction
from percept.delivery.messages import Message, MessageType, is_health

if TYPE_CHECKING:
    from evidence import Artifact
    from percept.config import Config
    from percept.config.notify import ChannelConfig

log = logging.getLogger("percept.delivery")

DEFAULT_TIMEOUT = 30.0
"""Longer than a webhook's, since a service may take several requests for one message."""
_LABELS = {LinkAction.SNOOZE: "Snooze", LinkAction.FALSE_ALARM: "False alarm"}
_PICTURE_TRIES = 2
_FAILED = "the service could not be reached, or refused it"


class Apprise(Channel):
    """Sends each message as a title and a few lines to one Apprise service."""

    for_people = handles_lost_pictures = True

    def __init__(self, settings: ChannelConfig, config: Config) -> None:
        require("apprise", "an Apprise channel", "apprise")
        import apprise

        super().__init__(settings, config)
        self._tz, self._priority_of = timezone_of(config.timezone), config.priority_of
        self._context: ChannelContext | None = None
        # Apprise's own time limit would leave a late call running, on a thread that holds up the exit.
        self._asset = apprise.AppriseAsset(
            app_id="Percept", app_desc="Percept", image_url_mask="", async_mode=False, service_timeout=0
        )
        self._has_timeout = "timeout" in settings.model_fields_set
        self._timeout = settings.timeout if self._has_timeout else DEFAULT_TIMEOUT
        self._in_use = threading.Lock()
        self._open(settings.target)
        self.takes_pictures = bool(self._service.attachment_support)
        self._phone = PHONE_SERVICES.get(type(self._service).__name__)

    def _open(self, target: str | dict[str, Any]) -> None:
        import apprise

        self._services = apprise.Apprise(asset=self._asset)
        if not self._services.add(target):
            raise InputError("Apprise does not accept this URL", hint="Check it against Apprise's docs")
        if len(self._services) > 1:
            # A retry for one would repeat the alarm on the others.
            raise InputError("this holds several URLs", hint="Give each its own '- apprise:' line")
        self._service: Any = next(iter(self._services))
        # An optional service's failures would be reported as deliveries.
        self._service.optional = False
        self._notify, self._retries = self._service.notify, self._service.retry
        if not self._retries:
            self._service.wait = 0
        if self._has_timeout:
            self._service.socket_connect_timeout = self._service.socket_read_timeout = self._timeout

    def start(self, context: ChannelContext | None) -> None:
        self._context = context

    def _prepare(self, message: Message) -> list[str]:
        """Gives the service the message's priority, link and buttons. Returns as lines any it can't take."""
        from apprise.plugins import url_to_dict

        link, buttons, phone = message.data.get("url"), self._buttons(message), self._phone
        if phone:
            is_alarm = message.type is MessageType.FIRED
            priority = self._priority_of(message.data["goal"]) if is_alarm else Priority.NORMAL
            # Apprise takes these only when a service is made.
            typed = url_to_dict(self.settings.target)  # type: ignore[no-untyped-call]
            try:
                self._open(phone.arguments(typed, priority, link, buttons))
            except InputError:
                log.warning(
                    "%s: Apprise refused the priority or the link, so it goes without", self.settings.name
                )
                self._open(self.settings.target)
        lines = [link] if link and not (phone and phone.link and not typed.get(phone.link)) else []
        if not (phone and phone.buttons) and "buttons" in self.settings.model_fields_set:
            lines += [f"{label}: {url}" for label, url in buttons.items()]
        return lines

    def _buttons(self, message: Message) -> dict[str, str]:
        if not (
            self._context and self.public_url and self.settings.buttons and message.type is MessageType.FIRED
        ):
            return {}
        tokens = self._context.links.tokens(message.id, self._context.now())
        if is_health(message.data["goal"]):
            tokens.pop(LinkAction.FALSE_ALARM, None)
        return {_LABELS[action]: f"{self.public_url}{PATH}/{token}" for action, token in tokens.items()}

    def send(self, message: Message, picture: Artifact | None) -> None:
        from apprise import NotifyFormat, NotifyType

        title, body = in_words(message, self._tz)
        body = "\n".join([body, *self._prepare(message)])
        is_fault = message.type is MessageType.FIRED and is_health(message.data["goal"])
        tries = _Tries(self._try_once)
        with ExitStack() as files:
            attachment = None
            try:
                attachment = _as_file(picture, message.id, files) if picture else None
            except OSError as error:
                tries.lost = f"it could not be written to a temporary file: {cause_of(error)}"
            # Between its own retries, Apprise remembers which parts have reached whom. So where a service
            # posts the words first and then fails on the picture, the try without it repeats nothing.
            self._service.notify = tries.notify
            self._service.retry = self._retries + (0 if attachment is None else _PICTURE_TRIES)
            # Saying that it is text makes Apprise escape it for services that take markup.
            sent = self._services.notify(
                body=body,
                title=title,
                notify_type=NotifyType.WARNING if is_fault else NotifyType.INFO,
                body_format=NotifyFormat.TEXT,
                attach=attachment,
            )
        if not sent:
            raise DeliveryError(tries.error)
        if tries.lost:
            raise PictureError(tries.lost)
        # A service that takes pictures in one mode may ignore them in another, as Slack's webhooks do.
        if attachment is not None and attachment.download_path is None:
            raise PictureError("this service takes no pictures at such a URL", PictureLoss.UNSUPPORTED)

    def _try_once(self, arguments: dict[str, Any]) -> bool:
        notify = self._notify

        def work() -> bool:
            # A try that was given up may still be asleep inside the service.
            if not self._in_use.acquire(timeout=self._timeout):
                raise TimeoutError
            try:
                with silence_http_logs():
                    return bool(notify(**arguments))
            finally:
                self._in_use.release()

        # Despite its name, this is the pause in seconds that Apprise makes before each recipient.
        pauses = self._service.request_rate_per_sec * max(len(self._service), 1)
        return call_within(self._timeout + pauses, work)


class _Tries:
    """Stands in for a service's `notify` during one message, and leaves out a picture that keeps failing."""

    def __init__(self, try_once: Callable[[dict[str, Any]], bool]) -> None:
        self._try_once, self._with_picture = try_once, _PICTURE_TRIES
        self.error = _FAILED
        self.lost: str | None = None
        """Why the picture was left out, if it was."""

    def notify(self, **arguments: Any) -> bool:
        if arguments.get("attach") and self._with_picture <= 0:
            arguments["attach"] = None
            self.lost = self.lost or ("the service did not take it" if self.error == _FAILED else self.error)
        self._with_picture -= 1
        try:
            self.error = _FAILED
            return self._try_once(arguments)
        except TimeoutError as error:
            self.error, self._with_picture = cause_of(error), 0
            return False


def _as_file(picture: Artifact, name: str, files: ExitStack) -> Any:
    """Writes the picture to a private folder, since many services open an attachment by its path."""
    from apprise.attachment.file import AttachFile

    folder = files.enter_context(TemporaryDirectory(prefix="percept-", ignore_cleanup_errors=True))
    path = Path(folder, f"{name}{mimetypes.guess_extension(picture.media_type) or ''}")
    path.write_bytes(picture.data)
    return AttachFile(str(path), mimetype=picture.media_type)  # type: ignore[no-untyped-call]
