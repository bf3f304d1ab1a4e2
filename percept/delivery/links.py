"""Signs and checks the links behind a notification's buttons, which act without the pages' token."""

from __future__ import annotations

import hmac
import logging
import secrets
from base64 import urlsafe_b64encode
from enum import StrEnum
from typing import NamedTuple

from percept.common.files import write_atomically
from percept.store.state import State

log = logging.getLogger("percept.delivery")

PATH = "/act"
SNOOZE_FOR = 1800.0
_KEY_BYTES = 32


class LinkAction(StrEnum):
    SNOOZE = "snooze"
    FALSE_ALARM = "false-alarm"


LIFETIMES = {LinkAction.SNOOZE: 3600, LinkAction.FALSE_ALARM: 86400}
"""Seconds from sending. Whoever can read the notification can use its links, so a snooze's is short."""


class SignedLink(NamedTuple):
    action: LinkAction
    incident: str
    expires: int


class ActionLinks:
    """Makes and reads tokens with the state's key. Deleting `link.key` withdraws all that were sent."""

    def __init__(self, state: State) -> None:
        self._path = state.folder / "link.key"

    def tokens(self, incident: str, now: float) -> dict[LinkAction, str]:
        """Returns a token for each action, or none if there is no key and none can be stored."""
        if (key := self._key()) is None:
            try:
                write_atomically(self._path, key := secrets.token_bytes(_KEY_BYTES), private=True)
            except OSError as error:
                log.warning("a message goes without its buttons: %s: %s", self._path, error.strerror)
                return {}
        claims = {action: f"{action}.{incident}.{round(now) + life}" for action, life in LIFETIMES.items()}
        return {action: f"{claim}.{_signature(key, claim)}" for action, claim in claims.items()}

    def read(self, token: str) -> SignedLink | None:
        """Returns what the token stands for, expired or not, or None if it was not signed here."""
        (claim, _, signature), key = token.rpartition("."), self._key()
        if key is None or not token.isascii() or not hmac.compare_digest(signature, _signature(key, claim)):
            return None
        action, incident, expires = claim.split(".")
        return SignedLink(LinkAction(action), incident, int(expires))

    def _key(self) -> bytes | None:
        try:
            key = self._path.read_bytes()
        except OSError:
            return None
        return key if len(key) == _KEY_BYTES else None


def _signature(key: bytes, claim: str) -> str:
    return urlsafe_b64encode(hmac.digest(key, claim.encode(), "sha256")[:18]).decode()
