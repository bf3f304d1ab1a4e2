"""Keeps replays from piling up. Scrubbing and dragging ask often, and want only the last answer."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Annotated

from anyio import from_thread
from fastapi import Depends, HTTPException, Request

from percept.trace import TraceChunk

AT_ONCE = 2
_GAVE_UP = 499


class ReplayRequest:
    def __init__(self, request: Request) -> None:
        self._request = request

    async def check(self) -> None:
        if self._request.app.state.is_stopping():
            raise HTTPException(503, "Percept is stopping")
        if await self._request.is_disconnected():
            raise HTTPException(_GAVE_UP, "The browser no longer waits for this")

    def while_wanted(self, chunks: Iterable[TraceChunk]) -> Iterator[TraceChunk]:
        for chunk in chunks:
            from_thread.run(self.check)
            yield chunk


async def _turn(request: Request) -> AsyncIterator[ReplayRequest]:
    async with request.app.state.replays:
        replay = ReplayRequest(request)
        await replay.check()
        yield replay


ReplaySlot = Annotated[ReplayRequest, Depends(_turn)]
"""Name it after `Body`, since asking whether the browser still waits would use up the body."""
