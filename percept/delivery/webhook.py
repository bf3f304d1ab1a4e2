"""Webhooks, as the Standard Webhooks specification describes them."""

from __future__ import annotations

import base64
import ipaddress
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

import httpx

from percept.delivery.channel import Channel, DeliveryError, RejectedError, UnreachableError, cause_of, trust
from percept.delivery.signing import signers

if TYPE_CHECKING:
    from evidence import Artifact
    from percept.config import Config
    from percept.config.notify import ChannelConfig
    from percept.delivery.channel import ChannelContext
    from percept.delivery.messages import Message

MAX_RESPONSE = 64_000
_PASSING = (408, 409, 423, 425, 429)


class Webhook(Channel):
    def __init__(self, settings: ChannelConfig, config: Config) -> None:
        super().__init__(settings, config)
        self._url = httpx.URL(settings.target)
        self._signers = signers(settings.secret) if settings.secret else []
        self._now = time.time
        self._client = httpx.Client(
            headers={"user-agent": "percept", "content-type": "application/json"},
            timeout=settings.timeout,
            verify=trust(settings),
            follow_redirects=False,
            trust_env=not _is_this_machine(self._url.host),
            # A kept connection may have been dropped unseen, which would cost an alarm its first attempt.
            limits=httpx.Limits(max_keepalive_connections=0),
        )
        self._client.headers.update(settings.headers)

    def start(self, link: ChannelContext | None) -> None:
        if link:
            self._now = link.now

    def send(self, message: Message, picture: Artifact | None) -> None:
        body = message.body()
        if picture:
            encoded = base64.b64encode(picture.data).decode()
            body = message.body(picture={"media_type": picture.media_type, "base64": encoded})
        headers = self._headers(message.id, body)
        try:
            with self._client.stream("POST", self._url, content=body, headers=headers) as response:
                _skim(response)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise UnreachableError(f"cannot connect: {cause_of(error)}") from None
        except httpx.RemoteProtocolError:
            raise DeliveryError("the receiver gave no HTTP answer") from None
        except httpx.HTTPError as error:
            raise DeliveryError(cause_of(error)) from None
        self._judge(response)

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

    def _judge(self, response: httpx.Response) -> None:
        code = response.status_code
        if response.is_success:
            return
        # The receiver's own wording may repeat the URL.
        answer = f"HTTP {code} {httpx.codes.get_reason_phrase(code)}".strip()
        if 300 <= code < 400:
            raise RejectedError(f"{answer}: redirects are not followed, so give the final URL")
        if code < 500 and code not in _PASSING:
            raise RejectedError(answer)
        raise DeliveryError(answer, retry_after=retry_after(response.headers.get("retry-after"), self._now()))


def retry_after(header: str | None, now: float) -> float | None:
    """Seconds to wait, from a number of seconds or an HTTP date."""
    if not header:
        return None
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(header)
        return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now)
    return None


def _skim(response: httpx.Response) -> None:
    """Only the status counts. A short body is read so that the receiver sees no broken pipe."""
    length = response.headers.get("content-length", "")
    if length.isdecimal() and int(length) <= MAX_RESPONSE:
        deadline = time.monotonic() + 1
        with suppress(httpx.HTTPError):
            for _ in response.iter_raw():
                if time.monotonic() > deadline:
                    break


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
