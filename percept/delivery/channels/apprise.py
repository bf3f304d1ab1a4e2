"""The Apprise channel, for phones, chat and mail."""

from __future__ import annotations

import mimetypes
from typing import TYPE_CHECKING

from percept.common.errors import InputError
from percept.common.extras import require
from percept.common.times import timezone_of
from percept.delivery.channel import Channel, DeliveryError
from percept.delivery.channels.wording import in_words
from percept.delivery.messages import Message, MessageType, is_health

if TYPE_CHECKING:
    from evidence import Artifact
    from percept.config import Config
    from percept.config.notify import ChannelConfig


class Apprise(Channel):
    """Sends each message as a title and a few lines to one Apprise service."""

    def __init__(self, settings: ChannelConfig, config: Config) -> None:
        require("apprise", "an Apprise channel", "apprise")
        import apprise

        super().__init__(settings, config)
        self._tz = timezone_of(config.timezone)
        asset = apprise.AppriseAsset(app_id="Percept", app_desc="Percept", async_mode=False)
        self._services = apprise.Apprise(asset=asset)
        if not self._services.add(settings.target):
            raise InputError("Apprise does not accept this URL", hint="Check it against Apprise's docs")
        if len(self._services) > 1:
            # A retry for one would repeat the alarm on the others.
            raise InputError("this holds several URLs", hint="Give each its own '- apprise:' line")
        self._service = next(iter(self._services))
        if "timeout" in settings.model_fields_set:
            self._service.socket_connect_timeout = self._service.socket_read_timeout = settings.timeout

    def send(self, message: Message, picture: Artifact | None) -> None:
        from apprise import NotifyFormat, NotifyType
        from apprise.attachment.memory import AttachMemory

        title, body = in_words(message, self._tz)
        is_fault = message.type is MessageType.FIRED and is_health(message.data["goal"])
        attachment = None
        if picture and self._service.attachment_support:
            name = f"{message.id}{mimetypes.guess_extension(picture.media_type) or ''}"
            attachment = AttachMemory(picture.data, name, picture.media_type)  # type: ignore[no-untyped-call]
        # Saying that it is text makes Apprise escape it for services that take markup.
        if not self._services.notify(
            body=body,
            title=title,
            notify_type=NotifyType.WARNING if is_fault else NotifyType.INFO,
            body_format=NotifyFormat.TEXT,
            attach=attachment,
        ):
            raise DeliveryError("the service could not be reached, or refused it")
