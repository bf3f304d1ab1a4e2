"""Copies H.264 packets into an MP4 that browsers play, without decoding them."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import cast

import av

from percept.sources.base import Packet
from percept.sources.decoding.codec import padded_packet

TICKS = 90_000
TIME_BASE = Fraction(1, TICKS)
_START_CODE = b"\0\0\0\1"
_IDR_SLICE, _SEQUENCE_PARAMETERS, _PICTURE_PARAMETERS = 5, 7, 8
_PLAYABLE_PROFILES = (66, 77, 100)
"""Baseline, Main and High, which have 8 bits and 4:2:0 colour."""
_LARGEST_SIDE = 4096


def index_bytes(frames: int) -> int:
    """Returns the room for the index. Left ahead of the pictures, it lets a browser start at once."""
    return 1500 + 32 * (frames + 2)


def is_playable(packets: Sequence[Packet]) -> bool:
    """Tells whether these are one undamaged stream of a kind that browsers show as the watch saw it."""
    encoding = packets[0].encoding
    if (
        encoding.codec != "h264"
        or encoding.pixel_format == "gray"
        or encoding.mirrored
        or abs(encoding.pixel_aspect - 1) > 0.01
        or max(encoding.size) > _LARGEST_SIDE
        or any(packet.damaged or packet.encoding != encoding for packet in packets)
    ):
        return False
    try:
        first = _parameter_sets(encoding.extradata) + _units(packets[0])
        later = [unit for packet in packets[1:] if packet.keyframe for unit in _units(packet)]
    except ValueError:
        return False
    # A camera may announce other parameters than it sends. The last before the first picture count.
    parameters = [unit for unit in first if _kind(unit) == _SEQUENCE_PARAMETERS][-1:]
    return (
        {_IDR_SLICE, _SEQUENCE_PARAMETERS, _PICTURE_PARAMETERS} <= set(map(_kind, first))
        and any(profile in _PLAYABLE_PROFILES for profile in parameters[0][1:2])
        and all(unit in parameters for unit in later if _kind(unit) == _SEQUENCE_PARAMETERS)
    )


def remux(packets: Sequence[Packet], start: float) -> bytes:
    """Returns an MP4 that plays from `start`. Its edit list hides the packets that only lead up to that.

    It raises ValueError if a packet is malformed.
    """
    encoding = packets[0].encoding
    origin = min(packet.t for packet in packets if packet.t >= start - 1 / TICKS)
    shown, decoded = _timestamps([round((packet.t - origin) * TICKS) for packet in packets])
    # The last frame lasts as long as most others do.
    steps = [later - earlier for earlier, later in pairwise(decoded)]
    steps.append(sorted(steps)[len(steps) // 2] if steps else TICKS)
    file = io.BytesIO()
    options = {"moov_size": str(index_bytes(len(packets)))}
    with av.open(file, "w", format="mp4", container_options=options) as container:
        width, height = encoding.size
        stream = cast(av.VideoStream, container.add_mux_stream("h264", width=width, height=height))
        stream.time_base = TIME_BASE
        if encoding.quarter_turns:
            stream.set_display_rotation(90 * encoding.quarter_turns)
        for packet, data, pts, dts, step in zip(
            packets, _annex_b(packets), shown, decoded, steps, strict=True
        ):
            coded = padded_packet(data)
            coded.stream, coded.time_base, coded.is_keyframe = stream, TIME_BASE, packet.keyframe
            coded.pts, coded.dts, coded.duration = pts, dts, step
            container.mux(coded)
    return file.getvalue()


def _timestamps(ticks: list[int]) -> tuple[list[int], list[int]]:
    """Returns distinct times at which to show the packets, and rising times at which to decode them."""
    shown, rising = list(ticks), list[int]()
    for place in sorted(range(len(ticks)), key=ticks.__getitem__):
        shown[place] = max(ticks[place], rising[-1] + 1) if rising else ticks[place]
        rising.append(shown[place])
    delay = max(slot - pts for slot, pts in zip(rising, shown, strict=True))
    return shown, [slot - delay for slot in rising]


def _annex_b(packets: Sequence[Packet]) -> Iterator[bytes]:
    """Yields the packets with start codes. The muxer takes the parameter sets from the first."""
    for number, packet in enumerate(packets):
        units = _units(packet)
        if number == 0:
            sent = set(map(_kind, units))
            announced = _parameter_sets(packet.encoding.extradata)
            units = [unit for unit in announced if _kind(unit) not in sent] + units
        if not units:
            raise ValueError("a packet is empty")
        yield _START_CODE + _START_CODE.join(units)


def _kind(unit: bytes) -> int:
    return unit[0] & 0x1F


def _units(packet: Packet) -> list[bytes]:
    """Returns a packet's NAL units. In MP4 and Matroska each follows its length, elsewhere a start code."""
    data, header = packet.data, packet.encoding.extradata or b""
    if not _is_avc_record(header):
        return _split_at_start_codes(data)
    units, at, width = [], 0, (header[4] & 3) + 1
    while at < len(data):
        unit, at = _sized_unit(data, at, width)
        units.append(unit)
    return units


def _parameter_sets(header: bytes | None) -> list[bytes]:
    if not header or not _is_avc_record(header):
        return _split_at_start_codes(header or b"")
    units, at = [], 5
    for mask in (0x1F, 0xFF):
        count, at = int.from_bytes(header[at : at + 1]) & mask, at + 1
        for _ in range(count):
            unit, at = _sized_unit(header, at, 2)
            units.append(unit)
    return units


def _is_avc_record(header: bytes) -> bool:
    return len(header) > 6 and header[0] == 1


def _split_at_start_codes(data: bytes) -> list[bytes]:
    return [unit for part in data.split(_START_CODE[1:])[1:] if (unit := part.rstrip(b"\0"))]


def _sized_unit(data: bytes, at: int, width: int) -> tuple[bytes, int]:
    """Returns the unit whose length stands at `at`, and where it ends."""
    end = at + width + int.from_bytes(data[at : at + width])
    if not at + width < end <= len(data):
        raise ValueError("a NAL unit has a wrong length")
    return data[at + width : end], end
