"""Fetches one picture at a time from a camera's snapshot address, within a size and a deadline."""

from __future__ import annotations

import re
import threading
from collections.abc import Generator
from contextlib import closing

import httpx

from percept.common.network import silence_http_logs
from percept.sources.live.connection import ConnectionSettings
from percept.sources.live.failures import StreamError, StreamFailure, classify_error, login_failure

MAX_BYTES = 32_000_000
JPEG, PNG = b"\xff\xd8\xff", b"\x89PNG"
_MAX_REDIRECTS = 5
_HEADERS = {
    "Accept-Encoding": "identity",
    "Cache-Control": "no-cache",
    "Connection": "close",
    "User-Agent": "percept",
}
_NEXT_JPEG = re.compile(rb"\xff\xd9\s{0,4}\xff\xd8\xff")
_BY_STATUS = {403: StreamFailure.FORBIDDEN, 404: StreamFailure.NO_PATH}


class _Login(httpx.Auth):
    """Answers the camera's challenge with Digest or Basic, and goes on using what worked."""

    def __init__(self, logins: list[tuple[bytes, bytes]]) -> None:
        self._logins = logins
        self._working = httpx.Auth()

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        response = yield next(self._working.auth_flow(request))
        for login in self._logins:
            if response.status_code != httpx.codes.UNAUTHORIZED:
                return
            response = yield self._answer(request, response, login)

    def _answer(
        self, request: httpx.Request, refusal: httpx.Response, login: tuple[bytes, bytes]
    ) -> httpx.Request:
        offered = refusal.headers.get_list("www-authenticate")
        digests = [challenge for challenge in offered if challenge.lower().startswith("digest ")]
        for challenge in digests:
            self._working = httpx.DigestAuth(*login)
            next(flow := self._working.auth_flow(request))
            try:
                return flow.send(
                    httpx.Response(401, headers={"www-authenticate": challenge}, request=request)
                )
            except (KeyError, ValueError, NotImplementedError, httpx.ProtocolError):
                self._working = httpx.Auth()
        if digests and not any(challenge.lower().startswith("basic") for challenge in offered):
            raise StreamError(StreamFailure.DIGEST_ALGORITHM)
        self._working = httpx.BasicAuth(*login)
        return next(self._working.auth_flow(request))


class SnapshotClient:
    """Keeps the login between pictures, so that each takes one request."""

    def __init__(self, settings: ConnectionSettings) -> None:
        self._settings = settings
        self._login = _Login(settings.address.logins)
        self._client: httpx.Client | None = None

    def fetch(self) -> bytes:
        """Returns the bytes of a JPEG or PNG, which may be damaged, or raises `StreamError`."""
        if self._client is None or self._client.is_closed:
            self._client = self._connect()
        client = self._client
        # httpx limits only each single wait. Closing it ends an answer that trickles.
        deadline = threading.Timer(self._settings.timeout, client.close)
        deadline.daemon = True
        deadline.start()
        try:
            with silence_http_logs():
                return self._get(client)
        except (httpx.HTTPError, httpx.InvalidURL, OSError, RuntimeError, ValueError) as error:
            failure = StreamFailure.TIMED_OUT if client.is_closed else self._classify(error)
        finally:
            deadline.cancel()
        raise StreamError(failure)

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def _connect(self) -> httpx.Client:
        return httpx.Client(
            headers=_HEADERS,
            timeout=self._settings.timeout,
            verify=self._settings.trust.context(),
            trust_env=False,
            # Many cameras hang up after each picture without saying so.
            limits=httpx.Limits(max_keepalive_connections=0),
            event_hooks={"response": [_discard_error_page]},
        )

    def _get(self, client: httpx.Client) -> bytes:
        request = client.build_request("GET", self._settings.address.url_without_login)
        camera = request.url.host
        for _ in range(_MAX_REDIRECTS + 1):
            # Followed here, since a Digest login is for one path, and no other host may get the login.
            login = self._login if request.url.host == camera else None
            with closing(client.send(request, auth=login, stream=True)) as response:
                if response.is_success:
                    return _read_picture(response)
            if response.next_request is None:
                break
            request = response.next_request
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise StreamError(login_failure(self._settings.address))
        raise StreamError(_BY_STATUS.get(response.status_code, StreamFailure.REJECTED))

    def _classify(self, error: Exception) -> StreamFailure:
        if isinstance(error, httpx.TimeoutException):
            return StreamFailure.TIMED_OUT
        if isinstance(error, httpx.RemoteProtocolError | httpx.ReadError | httpx.WriteError):
            return StreamFailure.ENDED
        cause: BaseException = error
        while not isinstance(cause, OSError) and (deeper := cause.__cause__ or cause.__context__):
            cause = deeper
        return classify_error(cause, self._settings.address)


def _discard_error_page(response: httpx.Response) -> None:
    """Keeps httpx from reading the body of a refusal, which it would do without a limit."""
    if not response.is_success and isinstance(response.stream, httpx.SyncByteStream):
        response.stream.close()
        response.stream = httpx.ByteStream(b"")


def _read_picture(response: httpx.Response) -> bytes:
    """Goes by the bytes, since cameras send any Content-Type. It stops once they prove to be a stream."""
    data, may_be_endless = bytearray(), "content-length" not in response.headers
    for chunk in response.iter_raw():
        searched = max(len(data) - 8, 0)
        data += chunk
        if len(data) >= len(PNG) and not data.startswith((JPEG, PNG)):
            break
        if may_be_endless and data.startswith(JPEG) and _NEXT_JPEG.search(data, searched):
            raise StreamError(StreamFailure.NOT_VIDEO)
        if len(data) > MAX_BYTES:
            raise StreamError(StreamFailure.TOO_LARGE)
    if not data.startswith((JPEG, PNG)):
        raise StreamError(StreamFailure.NOT_VIDEO)
    return bytes(data)
