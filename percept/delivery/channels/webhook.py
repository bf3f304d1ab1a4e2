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

from percept.common.deadline import call_within
from percept.common.network import cause_of, retry_after, silence_http_logs
from percept.delivery.channel import Channel, DeliveryError, RejectedError, UnreachableError, channel_tls

if TYPE_CHECKING:
    from evidence import Artifact
    from percept.config import Config
    from percept.config.notify import ChannelConfig
    from percept.delivery.channel import ChannelContext
    from percept.delivery.messages import Message

MAX_RESPONSE = 64_000
_LONGEST_DRAIN = 1.0
_NOT_CONNECTED = httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError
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
        self._check_status(self._post(body, self._headers(message.id, body)))

    def _post(self, body: bytes, headers: dict[str, str]) -> httpx.Response:
        """Returns the answer, if its status and headers come within `timeout` of the start."""
        answers: list[httpx.Response] = []
        steps: list[str] = []

        def exchange() -> None:
            trace = {"trace": lambda step, _: steps.append(step)}
            request = self._client.stream("POST", self._url, content=body, headers=headers, extensions=trace)
            with silence_http_logs(), request as response:
                answers.append(response)
                _drain(response)

        try:
            call_within(self.settings.timeout, exchange)
        except (httpx.HTTPError, TimeoutError) as error:
            if answers:
                return answers[0]
            is_connected = "http11.send_request_headers.started" in steps
            if not is_connected or isinstance(error, _NOT_CONNECTED):
                raise UnreachableError(f"cannot connect: {cause_of(error)}") from None
            if isinstance(error, httpx.RemoteProtocolError):
                raise DeliveryError("the receiver gave no HTTP answer") from None
            raise DeliveryError(cause_of(error)) from None
        return answers[0]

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
        deadline = time.monotonic() + _LONGEST_DRAIN
        response.request.extensions["timeout"]["read"] = _LONGEST_DRAIN
        with suppress(httpx.HTTPError):
            for _ in response.iter_raw():
                if time.monotonic() > deadline:
                    break


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
