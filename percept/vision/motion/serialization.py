"""Encodes checkpoints as bytes that carry their kind, version and checksum."""

from __future__ import annotations

import zlib
from typing import TypeVar

import cv2
import msgspec
import numpy as np

from percept.vision.motion.canvas import Pixels

_Record = TypeVar("_Record", bound=msgspec.Struct)


def pack(header: bytes, record: msgspec.Struct) -> bytes:
    body = msgspec.msgpack.encode(record)
    return header + _checksum(body) + body


def unpack(header: bytes, data: bytes, kind: type[_Record]) -> _Record:
    """Decodes a record.

    It raises ValueError for one that is damaged, of another kind or of another version.
    """
    start = len(header) + 4
    body = data[start:]
    if data[:start] != header + _checksum(body):
        raise ValueError("not a whole checkpoint of this kind and version")
    try:
        return msgspec.msgpack.decode(body, type=kind)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from error


def to_png(pixels: Pixels) -> bytes:
    """Encodes a mask or planes without loss."""
    return cv2.imencode(".png", np.ascontiguousarray(pixels).reshape(-1, pixels.shape[-1]))[1].tobytes()


def from_png(data: bytes, *shape: int) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE) if data else None
    if pixels is None or pixels.shape[-1] != shape[-1]:
        raise ValueError("not a picture of that shape")
    return pixels.reshape(shape)


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "big")
