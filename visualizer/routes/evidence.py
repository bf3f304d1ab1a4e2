"""The route that serves evidence by its handle: the bytes, or one of the four failures."""

from __future__ import annotations

import re
from typing import Annotated

from fastapi import APIRouter, Header, Response

from evidence import Failure, FailureKind
from evidence.handles import is_handle
from visualizer.artifacts import MEDIA_TYPES
from visualizer.web import Viewed, error_response, json_response

router = APIRouter()

_STATUS = {
    FailureKind.EXPIRED: 410,
    FailureKind.UNAVAILABLE: 404,
    FailureKind.DENIED: 403,
    FailureKind.CORRUPT: 500,
}


@router.api_route("/evidence/{handle}", methods=["GET", "HEAD"])
def get_evidence(viewed: Viewed, handle: str, part: Annotated[str, Header(alias="Range")] = "") -> Response:
    found = viewed.evidence.get(handle)
    if isinstance(found, Failure):
        return json_response(found.to_json(), _STATUS[found.failure])
    media_type = found.media_type if found.media_type in MEDIA_TYPES else "application/octet-stream"
    name = f"{handle if is_handle(handle) else 'evidence'}.{MEDIA_TYPES.get(media_type, 'bin')}"
    headers = {"Accept-Ranges": "bytes", "Content-Disposition": f'inline; filename="{name}"'}
    size = len(found.data)
    if (span := _byte_range(part, size)) is None:
        return Response(found.data, 200, headers, media_type)
    if not span:
        return error_response(416, "That range lies beyond the end", {"Content-Range": f"bytes */{size}"})
    headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    return Response(found.data[span.start : span.stop], 206, headers, media_type)


def _byte_range(header: str, size: int) -> range | None:
    """Reads a Range header. None means the whole, as anything but one well-formed range does."""
    found = re.fullmatch(r"bytes=([0-9]{0,18})-([0-9]{0,18})", header.strip())
    if not found or not any(found.groups()):
        return None
    first, last = found.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)
