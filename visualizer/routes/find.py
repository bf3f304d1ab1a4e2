"""Routes that search stored pictures, by a description, an incident or an uploaded image."""

from __future__ import annotations

from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from percept.core.headlines import headline_of
from percept.find.background import BackgroundFinder
from percept.find.queries import FindQuery, Scope
from visualizer.web import Body, QueryFilter, Viewed, decode_body, json_response

router = APIRouter()

WAIT = 1.5
"""Seconds after which a request answers with its progress. The page then asks again."""
_Limit = Annotated[int, Query(ge=1, le=200)]


class _ImageBody(msgspec.Struct, frozen=True):
    image: bytes
    """The file, in base64. It is not stored."""


def _finder(request: Request, viewed: Viewed) -> BackgroundFinder:
    if viewed.trace:
        raise HTTPException(409, "Pictures are searched in a state, and this is a trace")
    finder: BackgroundFinder = request.app.state.finder
    return finder


_Finder = Annotated[BackgroundFinder, Depends(_finder)]


@router.get("/find")
def get_find(
    finder: _Finder,
    filters: QueryFilter,
    text: str | None = None,
    like: str | None = None,
    limit: _Limit = 24,
) -> Response:
    return _answer(finder, FindQuery(text, like, Scope(filters.camera, filters.since, filters.until), limit))


@router.post("/find")
def post_find(finder: _Finder, filters: QueryFilter, body: Body, limit: _Limit = 24) -> Response:
    image = decode_body(body, _ImageBody).image
    return _answer(finder, FindQuery(None, image, Scope(filters.camera, filters.since, filters.until), limit))


def _answer(finder: BackgroundFinder, query: FindQuery) -> Response:
    found, progress = finder.ask(query, WAIT)
    return json_response(
        {
            "matches": [
                match.to_json() | {"headline": headline_of(match.incident)} for match in found.matches
            ],
            "searched": found.searched,
            "without_picture": found.without_picture,
            "not_indexed": found.not_indexed,
            "progress": progress and {**progress._asdict(), "words": progress.words},
        }
    )
