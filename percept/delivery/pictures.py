"""Finds or draws the picture that goes with a message."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evidence import Artifact, EvidenceHandle, EvidenceReader
from percept.common.network import cause_of
from percept.delivery.channel import Channel, PictureError, PictureLoss
from percept.delivery.messages import Message, MessageType

_Found = tuple[Artifact | None, PictureError | None]


@dataclass(frozen=True)
class MessagePictures:
    """Gives each message its picture, as it is sent."""

    evidence: EvidenceReader
    draw_chart: Callable[[dict[str, Any]], bytes]
    """Draws a summary's data as a PNG."""

    def of(self, message: Message, channel: Channel) -> _Found:
        """Returns the picture, or why it is gone. A message may also never have had one."""
        wanted = channel.settings.pictures
        # A chart shows nothing that a camera saw, so people get it without asking for pictures.
        if message.type is MessageType.SUMMARY and (
            wanted or (channel.for_people and channel.takes_pictures)
        ):
            return self._chart(message)
        if message.type is MessageType.FIRED and wanted:
            return self._picture(message, close_up=channel.for_people)
        return None, None

    def _chart(self, message: Message) -> _Found:
        try:
            return _artifact(EvidenceHandle("ev_chart"), "image/png", self.draw_chart(message.data)), None
        except Exception as error:
            return None, PictureError(f"the chart could not be drawn: {cause_of(error)}")

    def _picture(self, message: Message, *, close_up: bool) -> _Found:
        found = [self.evidence.get(handle) for handle in message.data.get("evidence", ())]
        images = [
            each for each in found if isinstance(each, Artifact) and each.media_type.startswith("image/")
        ]
        if not images:
            lost = next((each.failure for each in found if not isinstance(each, Artifact)), None)
            return None, PictureError(f"its evidence is {lost}", PictureLoss.MISSING) if lost else None
        picture, box = images[0], message.data.get("box")
        if close_up and box and len(images) > 1:
            from percept.capture.close_up import with_close_up

            picture = _artifact(
                picture.handle, "image/jpeg", with_close_up(picture.data, images[1].data, box)
            )
        return picture, None


def _artifact(handle: EvidenceHandle, media_type: str, data: bytes) -> Artifact:
    return Artifact(handle, media_type, data, hashlib.sha256(data).hexdigest())
