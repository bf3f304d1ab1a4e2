"""What routes share: JSON in and out, and the things that a request names."""

from __future__ import annotations

from typing import Annotated, TypeVar

import msgspec
from fastapi import Depends, HTTPException, Request, Response

from percept.common.errors import InputError
from percept.store.history import Filter
from percept.times import parse_time
from visualizer.viewed_state import ViewedState

MAX_BODY = 1_000_000
T = TypeVar("T")


def as_json(document: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(document), status, headers, "application/json")


def error_response(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return as_json({"error": message}, status, headers)


def decoded(body: bytes, kind: type[T]) -> T:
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


async def _archive(request: Request) -> ViewedState:
    viewed: ViewedState = request.app.state.viewed
    return viewed


async def _wanted(
    camera: str = "", goal: str = "", label: str = "", since: str = "", until: str = ""
) -> Filter:
    first, end = (parse_time(text) if text else None for text in (since, until))
    if first is not None and end is not None and first >= end:
        raise InputError("the range must begin before it ends")
    return Filter(camera or None, goal or None, None, label or None, first, end)


Body = Annotated[bytes, Depends(_body)]
Viewed = Annotated[ViewedState, Depends(_archive)]
QueryFilter = Annotated[Filter, Depends(_wanted)]
