"""Makes HTTP requests to the judge, each bounded in size and in total time."""

from __future__ import annotations

import base64
import json
import re
import ssl
import time
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit, urlunsplit

import httpx

from percept.common.deadline import call_within
from percept.common.network import cause_of, retry_after, silence_http_logs, tls_context
from percept.core.questions import UnknownReason

if TYPE_CHECKING:
    from percept.config.judge import JudgeConfig

MAX_REPLY = 4_000_000
"""The most bytes of a reply. Long reasoning with token probabilities takes about half of it."""
_FILTERED = re.compile(r"content[_ ](?:policy|filter)|ResponsibleAI", re.IGNORECASE)


class CallError(Exception):
    """A call gave no reply. `status` is HTTP's, and `pause` the seconds that the server asked for."""

    def __init__(self, doubt: UnknownReason, text: str, status: int = 0, pause: float | None = None) -> None:
        super().__init__(text)
        self.doubt, self.status, self.pause = doubt, status, pause


class JudgeTransport:
    """Sends JSON to the configured server, and keeps its credentials out of messages."""

    def __init__(self, config: JudgeConfig, headers: dict[str, str]) -> None:
        self._config, self._url = config, urlsplit(config.url)
        self._headers = {"user-agent": "percept", "accept-encoding": "identity"} | headers
        user, password = unquote(self._url.username or ""), unquote(self._url.password or "")
        basic = base64.b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
        secrets = [config.api_key or "", basic, password or user, self._url.password or "", self._url.query]
        secrets += [value for _, value in parse_qsl(self._url.query) if len(value) >= 8]
        secrets += [part for part in self._url.path.split("/") if len(part) >= 16]
        self._secrets = sorted((secret for secret in secrets if len(secret) > 3), key=len, reverse=True)

    def redact(self, text: str) -> str:
        """Hides the credentials in a text.

        Servers repeat a wrong key, whole or with its middle starred out.
        """
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return re.sub(r"(?<![\w-])[\w-]+\*{4,}[\w-]*", "***", text)

    def exchange(self, path: str, body: dict[str, Any] | None, deadline: float) -> Any:
        """Returns the reply's JSON, or raises CallError, by the deadline on the monotonic clock."""
        left = max(deadline - time.monotonic(), 0.001)

        def run() -> Any:
            with silence_http_logs(), self._client(left) as client:
                return self._send(client, path, body)

        try:
            return call_within(left, run)
        except Exception as error:
            raise _as_call_error(error) from None

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        if self._url.scheme == "http":
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return tls_context(self._config.ca_file)

    def _client(self, timeout: float) -> httpx.Client:
        # A proxy from the environment may carry the picture only where it cannot read it.
        may_tunnel = self._url.scheme == "https" and not self._config.is_on_this_machine
        return httpx.Client(
            headers=self._headers,
            timeout=httpx.Timeout(timeout, connect=min(timeout / 2, 10.0)),
            verify=self._tls,
            follow_redirects=False,
            trust_env=may_tunnel,
        )

    def _address(self, path: str) -> str:
        """Returns the endpoint's URL, whether the config has the bare host, the base or a whole endpoint."""
        base = re.sub(r"/(?:chat/completions|messages)$", "", self._url.path.rstrip("/"))
        if not base or (self._config.effective_api == "anthropic" and not base.endswith("/v1")):
            base += "/v1"
        return urlunsplit(self._url._replace(path=f"{base}/{path}", fragment=""))

    def _send(self, client: httpx.Client, path: str, body: dict[str, Any] | None) -> Any:
        raw = bytearray()
        with client.stream("POST" if body else "GET", self._address(path), json=body) as response:
            for chunk in response.iter_raw():
                raw += chunk
                if len(raw) > MAX_REPLY:
                    raise CallError(UnknownReason.UNREADABLE, "the reply was too large")
        data = None
        with suppress(ValueError, RecursionError):
            data = json.loads(raw)
        # Gateways report a fault behind them with status 200.
        if not response.is_success or (isinstance(data, dict) and data.get("error")):
            raise self._http_error(response, data)
        if data is None:
            raise CallError(UnknownReason.UNREADABLE, "the reply was not JSON, so check the judge's 'url'")
        return data

    def _http_error(self, response: httpx.Response, data: Any) -> CallError:
        code = response.status_code
        if 300 <= code < 400:
            return CallError(
                UnknownReason.REJECTED, f"HTTP {code}: redirects are not followed, so give the final URL"
            )
        if code == 429:
            doubt = UnknownReason.RATE_LIMITED
        elif code in (408, 504):
            doubt = UnknownReason.TIMEOUT
        elif 400 <= code < 500:
            doubt = UnknownReason.REFUSED if _FILTERED.search(str(data)) else UnknownReason.REJECTED
        else:
            doubt = UnknownReason.SERVER_ERROR
        text = f"HTTP {code}: {self.redact(_error_message(data)) or httpx.codes.get_reason_phrase(code)}"
        return CallError(doubt, text, code, retry_after(response.headers.get("retry-after"), time.time()))


def _error_message(data: Any) -> str:
    if isinstance(data, list) and data:
        data = data[0]
    for key in ("error", "detail", "message"):
        if isinstance(data, dict) and data.get(key):
            data = data[key]
    # Some servers repeat the request, picture and all.
    return re.sub(r"[A-Za-z0-9+/]{400,}", "...", str(data or "")[:20_000])


def _as_call_error(error: Exception) -> CallError:
    if isinstance(error, CallError):
        return error
    is_late = isinstance(error, TimeoutError | httpx.TimeoutException)
    if is_late and not isinstance(error, httpx.ConnectTimeout):
        return CallError(UnknownReason.TIMEOUT, "no answer in time")
    if isinstance(error, httpx.RemoteProtocolError | httpx.ReadError | httpx.WriteError):
        return CallError(UnknownReason.SERVER_ERROR, "the server broke off without a whole answer")
    return CallError(UnknownReason.UNREACHABLE, f"cannot connect: {cause_of(error)}")
