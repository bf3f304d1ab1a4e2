"""What the routes share: JSON in and out, and the FastAPI dependencies that read a request."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Annotated, TypeVar

import msgspec
from anyio import from_thread
from fastapi import Depends, HTTPException, Request, Response

from percept.common.errors import InputError
from percept.common.periods import parse_range
from percept.store.history import Filter
from percept.trace import TraceChunk
from visualizer.viewed_state import ViewedState

MAX_BODY = 1_000_000
T = TypeVar("T")
MAX_CONCURRENT_REPLAYS = 2
_CLIENT_CLOSED = 499


def json_response(document: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(document), status, headers, "application/json")


def error_response(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return json_response({"error": message}, status, headers)


def decode_body(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"the request is not valid: {error}") from None


async def _body(request: Request) -> bytes:
    # No form can send this type, and another site's script can't without asking first.
    if request.headers.get("content-type", "").split(";")[0].strip().casefold() != "application/json":
        raise HTTPException(415, "Send application/json")
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise HTTPException(413, f"A request may hold {MAX_BODY:,} bytes")
    return body


Body = Annotated[bytes, Depends(_body)]


async def _viewed(request: Request) -> ViewedState:
    viewed: ViewedState = request.app.state.viewed
    return viewed


Viewed = Annotated[ViewedState, Depends(_viewed)]


async def _may_set_up(request: Request) -> bool:
    return bool(request.scope["role"] == "setup")


MaySetUp = Annotated[bool, Depends(_may_set_up)]


def _query_filter(
    viewed: Viewed, camera: str = "", goal: str = "", label: str = "", since: str = "", until: str = ""
) -> Filter:
    """Reads the filters of the query. A time without an offset is the site's."""
    first = end = None
    if since or until:
        first, end = parse_range(since or None, until or None, time.time(), viewed.timezone())
    if first is not None and end is not None and first >= end:
        raise InputError("the range must begin before it ends")
    return Filter(camera or None, goal or None, None, label or None, first, end)


QueryFilter = Annotated[Filter, Depends(_query_filter)]


class ReplayRequest:
    """A request that replays a trace, and stops once nobody waits for it.

    Scrubbing and dragging send many such requests and want only the last answer, so they must not pile up.
    """

    def __init__(self, request: Request) -> None:
        self._request = request

    async def check(self) -> None:
        if self._request.app.state.is_stopping():
            raise HTTPException(503, "Percept is stopping")
        if await self._request.is_disconnected():
            raise HTTPException(_CLIENT_CLOSED, "The browser no longer waits for this")

    def while_connected(self, chunks: Iterable[TraceChunk]) -> Iterator[TraceChunk]:
        for chunk in chunks:
            from_thread.run(self.check)
            yield chunk


async def _replay_slot(request: Request) -> AsyncIterator[ReplayRequest]:
    async with request.app.state.replays:
        replay = ReplayRequest(request)
        await replay.check()
        yield replay


ReplaySlot = Annotated[ReplayRequest, Depends(_replay_slot)]
"""Waits for one of the replay slots. Name it after `Body`, since checking the connection uses up the body."""
