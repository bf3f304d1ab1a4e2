"""Decoding on a GPU or a video engine, where there is one."""

from __future__ import annotations

import logging

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.video.codeccontext import VideoCodecContext

from percept.sources.base import Encoding
from percept.sources.packets import new_decoder

AUTO = "auto"
_log = logging.getLogger(__name__)


class Hardware:
    """`wanted` is `auto`, a kind of device such as `cuda`, or a kind and a device, as in `cuda:1`."""

    def __init__(self, wanted: str, source: str) -> None:
        self._wanted, self._source = wanted, source
        self._warned = False

    def decoder(self, encoding: Encoding) -> VideoCodecContext | None:
        """None where software has to do it. The first time, that is logged."""
        kind, _, device = self._wanted.partition(":")
        offered = hwdevices_available()
        for candidate in offered if kind == AUTO else [kind]:
            try:
                decoder = new_decoder(encoding, HWAccel(candidate, device or None))
            except (av.FFmpegError, ValueError, RuntimeError):
                continue
            if decoder.is_hwaccel:
                return decoder
        if not self._warned:
            self._warned = True
            why = f"no such device can decode {encoding.codec} here"
            if kind not in (AUTO, *offered):
                why = f"this build of PyAV offers only {', '.join(offered) or 'software'}"
            _log.warning("%s: decoding in software, not with '%s': %s", self._source, self._wanted, why)
        return None
