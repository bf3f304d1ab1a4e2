"""The webhook channel, which follows the Standard Webhooks specification."""

from __future__ import annotations

import base64
import ipaddress
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import httpx
import standardwebhooks

from percept.common.network import cause_of, retry_after
from percept.delivery.channel import Channel, DeliveryError, RejectedError, UnreachableError, channel_tls

if TYPE_CHECKING:
    from evidence import Artifact
    from percept.config import Config
    from percept.config.notify import ChannelConfig
    from percept.delivery.channel import ChannelContext
    from percept.delivery.messages import Message

MAX_RESPONSE = 64_000
_TEMPORARY = (408, 409, 423, 425, 429)
"""The 4xx statuses that are worth a retry."""


class Webhook(Channel):
    """POSTs each message to a URL, signed if there is a secret."""

    def __init__(self, settings: ChannelConfig, config: Config) -> None:
        super().__init__(settings, config)
        self._url = httpx.URL(settings.target)
        self._signers = signers(settings.secret) if settings.secret else []
        self._now = time.time
        self._client = httpx.Client(
            headers={"user-agent": "percept", "content-type": "application/json"},
            timeout=settings.timeout,
            verify=channel_tls(settings),
            follow_redirects=False,
            trust_env=not _is_loopback(self._url.host),
            # A kept connection may have been dropped unseen, which would cost an alarm its first attempt.
            limits=httpx.Limits(max_keepalive_connections=0),
        )
        self._client.headers.update(settings.headers)

    def start(self, context: ChannelContext | None) -> None:
        if context:
            self._now = context.now

    def send(self, message: Message, picture: Artifact | None) -> None:
        body = message.body()
        if picture:
            encoded = base64.b64encode(picture.data).decode()
            body = message.body(picture={"media_type": picture.media_type, "base64": encoded})
        headers = self._headers(message.id, body)
        try:
            with self._client.stream("POST", self._url, content=body, headers=headers) as response:
                _drain(response)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise UnreachableError(f"cannot connect: {cause_of(error)}") from None
        except httpx.RemoteProtocolError:
            raise DeliveryError("the receiver gave no HTTP answer") from None
        except httpx.HTTPError as error:
            raise DeliveryError(cause_of(error)) from None
        self._check_status(response)

    def close(self) -> None:
        self._client.close()

    def _headers(self, message_id: str, body: bytes) -> dict[str, str]:
        now = int(self._now())
        headers = {"webhook-id": message_id, "webhook-timestamp": str(now)}
        if self._signers:
            moment = datetime.fromtimestamp(now, UTC)
            signatures = (signer.sign(message_id, moment, body.decode()) for signer in self._signers)
            headers["webhook-signature"] = " ".join(signatures)
        return headers

    def _check_status(self, response: httpx.Response) -> None:
        code = response.status_code
        if response.is_success:
            return
        # The receiver's own wording may repeat the URL.
        answer = f"HTTP {code} {httpx.codes.get_reason_phrase(code)}".strip()
        if 300 <= code < 400:
            raise RejectedError(f"{answer}: redirects are not followed, so give the final URL")
        if code < 500 and code not in _TEMPORARY:
            raise RejectedError(answer)
        raise DeliveryError(answer, retry_after=retry_after(response.headers.get("retry-after"), self._now()))


def signers(secret: str) -> list[standardwebhooks.Webhook]:
    """Returns a signer for each reading of the secret. Without `whsec_`, it may be text or bare base64."""
    if secret.startswith("whsec_"):
        return [standardwebhooks.Webhook(secret)]
    keys = [secret.encode(errors="surrogateescape")]
    with suppress(ValueError):
        keys.append(base64.b64decode(secret, validate=True))
    return [standardwebhooks.Webhook(key) for key in keys if key]


def _drain(response: httpx.Response) -> None:
    """Reads and drops a short body, so that the receiver sees no broken pipe. Only the status counts."""
    length = response.headers.get("content-length", "")
    if length.isdecimal() and int(length) <= MAX_RESPONSE:
        deadline = time.monotonic() + 1
        with suppress(httpx.HTTPError):
            for _ in response.iter_raw():
                if time.monotonic() > deadline:
                    break


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
