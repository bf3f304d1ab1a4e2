"""Which addresses a Frigate camera reads."""

from __future__ import annotations

import re

from percept.config.camera import is_url
from percept.sources.opening import is_live
from percept.starter.frigate.settings import Camera, Setting

_RESTREAM = re.compile(r"rtsp://(?:[^/]*@)?[^/@]+:8554/(?P<name>[^/?]+)/?(?:\?.*)?")
_GO2RTC_OPTIONS = re.compile(r"#[^@]*$")
_MOST_HOPS = 4


def streams_of(camera: Camera) -> tuple[str | None, str | None]:
    """The addresses for detecting and for recording. The second is None where it is the first."""
    inputs = camera.own["ffmpeg.inputs"].children()
    roles = {role: each["path"] for each in reversed(inputs) for role in each["roles"].words()}
    # Frigate gives a lone input every role.
    detect = roles.get("detect") or (inputs[0]["path"] if inputs else camera.own["ffmpeg.input"])
    record = roles.get("record") or roles.get("clips")
    source = _address(detect, camera.root)
    main = _address(record, camera.root) if record else None
    if source is None:
        return main, None
    if record and main and main != source and not all(is_live(it) or it[0] == "$" for it in (source, main)):
        record.note("only a live camera has a main stream")
        return source, None
    return source, None if main == source else main


def _address(path: Setting, root: Setting) -> str | None:
    address = path.text()
    streams = {stream.name: stream for stream in root["go2rtc.streams"].children()}
    if (restream := _RESTREAM.fullmatch(address)) and restream["name"] in streams:
        if direct := _behind(streams, restream["name"], _MOST_HOPS):
            return direct
        path.note("only go2rtc can read this camera, so it has to keep running")
    if is_url(address) and not is_live(address):
        path.note(f"Percept does not read {address.partition('://')[0]}:// streams; use the RTSP address")
        return None
    return address or None


def _behind(streams: dict[str, Setting], name: str, hops: int) -> str | None:
    """The camera's own address, so that it can be watched with Frigate switched off."""
    for typed in streams[name].texts():
        source = _GO2RTC_OPTIONS.sub("", typed).removeprefix("ffmpeg:")
        source = re.sub(r"^rtspx://", "rtsps://", source)
        restream = _RESTREAM.fullmatch(source)
        other = restream["name"] if restream and restream["name"] in streams else source
        if other in streams:
            if hops and other != name and (direct := _behind(streams, other, hops - 1)):
                return direct
        elif is_url(source) and is_live(source):
            return source
    return None
