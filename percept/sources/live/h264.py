"""Reads the frame numbers of an H.264 stream, by clauses 7.3.2.1.1 and 7.3.3 of the standard.

FFmpeg's decoder fills in for a frame that is missing, and tells nobody.
"""

from __future__ import annotations

import re
from contextlib import suppress

_START_CODE = re.compile(b"\0\0\1(.)", re.DOTALL)
_SLICE, _IDR_SLICE, _SEQUENCE_PARAMETERS = 1, 5, 7
_PROFILES_WITH_CHROMA_FORMAT = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
_PARAMETER_BYTES, _SLICE_HEADER_BYTES = 2048, 24
_LONGEST_CODE = 32


class _Bits:
    """Reads the fields of a NAL unit, and raises ValueError where it can't."""

    def __init__(self, unit: bytes) -> None:
        plain = unit.replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(plain), 8 * len(plain)

    def take(self, count: int) -> int:
        self._left -= count
        return (self._value >> self._left) & ((1 << count) - 1)

    def unsigned(self) -> int:
        """Reads an Exp-Golomb code."""
        for zeros in range(_LONGEST_CODE):
            if self.take(1):
                return (1 << zeros) - 1 + self.take(zeros)
        raise ValueError("not an Exp-Golomb code")

    def signed(self) -> int:
        code = self.unsigned()
        return (code + 1) // 2 if code % 2 else -(code // 2)


class FrameNumbers:
    """Follows `frame_num`, which rises by one after each frame that others may refer to."""

    def __init__(self, extradata: bytes | None) -> None:
        self._width = 0
        """The bits of a frame number, or 0 while that is unknown."""
        self._plane_bits = 0
        self._last_reference: int | None = None
        self.skips(extradata or b"")

    def skips(self, packet: bytes) -> bool:
        """Takes the next packet, in Annex B form, and tells whether it skips a reference frame."""
        # What can't be read here is left for the decoder to judge.
        with suppress(ValueError):
            for unit in _START_CODE.finditer(packet):
                header, start = unit[1][0], unit.end()
                if header & 0x1F == _SEQUENCE_PARAMETERS:
                    self._read_parameters(_Bits(packet[start : start + _PARAMETER_BYTES]))
                elif header & 0x1F in (_SLICE, _IDR_SLICE) and self._width:
                    return self._read_slice(header, _Bits(packet[start : start + _SLICE_HEADER_BYTES]))
        return False

    def _read_slice(self, header: int, bits: _Bits) -> bool:
        for _ in ("first_mb_in_slice", "slice_type", "pic_parameter_set_id"):
            bits.unsigned()
        bits.take(self._plane_bits)
        number, before = bits.take(self._width), self._last_reference
        if header & 0x60:
            self._last_reference = number
        return header & 0x1F == _SLICE and before is not None and (number - before) % (1 << self._width) > 1

    def _read_parameters(self, bits: _Bits) -> None:
        self._width = self._plane_bits = 0
        profile = bits.take(24) >> 16
        bits.unsigned()  # seq_parameter_set_id
        if profile in _PROFILES_WITH_CHROMA_FORMAT:
            full_chroma = bits.unsigned() == 3
            self._plane_bits = 2 * bits.take(1) if full_chroma else 0
            for _ in ("bit_depth_luma_minus8", "bit_depth_chroma_minus8"):
                bits.unsigned()
            bits.take(1)  # qpprime_y_zero_transform_bypass_flag
            if bits.take(1):
                _pass_scaling_lists(bits, 12 if full_chroma else 8)
        width = bits.unsigned() + 4
        self._width = width if width <= 16 else 0


def _pass_scaling_lists(bits: _Bits, count: int) -> None:
    for number in range(count):
        scale = 8
        for _ in range((16 if number < 6 else 64) * bits.take(1)):
            if not (scale := (scale + bits.signed()) % 256):
                break
