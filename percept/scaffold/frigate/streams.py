"""Finds a Frigate camera's addresses, and follows Frigate's own restream back to the camera."""

from __future__ import annotations

import re
from urllib.parse import unquote

from percept.config.locations import is_live, is_url
from percept.scaffold.frigate.settings import FrigateCamera, FrigateSetting

_RTSP = re.compile(
    r"rtsp://(?:[^/]*@)?(?P<host>[^/@]+):(?P<port>\d+)/(?P<name>[^?]+?)/?(?:\?.*)?", re.IGNORECASE
)
# The names are those of Frigate's container and of its Home Assistant add-ons.
_OWN_HOST = re.compile(r"localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?]|frigate|ccab4aaf-frigate[a-z-]*")
_DEFAULT_PORT = "8554"
_GO2RTC_OPTIONS = re.compile(r"#[^@]*$")
_CHANGES_PICTURE = re.compile(r"#(?:rotate|raw|drawtext)=")
_MAX_HOPS = 4


def stream_addresses(camera: FrigateCamera) -> tuple[str | None, str | None]:
    """Returns the addresses for detecting and for recording. The second is None if it equals the first."""
    inputs = camera.own["ffmpeg.inputs"].children()
    roles = {role: each["path"] for each in reversed(inputs) for role in each["roles"].words()}
    # Frigate gives a lone input every role.
    detect = roles.get("detect") or (inputs[0]["path"] if inputs else camera.own["ffmpeg.input"])
    record = roles.get("record") or roles.get("clips")
    restream = _Restream(camera.root["go2rtc"])
    source = _address(detect, restream)
    main = _address(record, restream) if record else None
    if source is None:
        return main, None
    if record and main and main != source and not all(is_live(it) or it[0] == "$" for it in (source, main)):
        record.note("only a live camera has a main stream")
        return source, None
    return source, None if main == source else main


def _address(path: FrigateSetting, restream: _Restream) -> str | None:
    address = path.text()
    if name := restream.own_stream(address):
        if direct := restream.direct_address(name):
            return direct
        path.note(
            "only go2rtc gives this picture, so it has to keep running, at an address that Percept reaches"
        )
    elif restream.resembles(address):
        path.note(
            "kept as it is, since its host is not known to be Frigate; if it is, go2rtc has to keep running"
        )
    if is_url(address) and not is_live(address):
        path.note(f"Percept does not read {address.partition('://')[0]}:// streams; use the RTSP address")
        return None
    return address or None


class _Restream:
    """The go2rtc inside Frigate. Cameras and other recorders use its port too, so the host has to match."""

    def __init__(self, go2rtc: FrigateSetting) -> None:
        self._streams = {stream.name: stream for stream in go2rtc["streams"].children()}
        self._port = go2rtc["rtsp.listen"].text().rpartition(":")[2] or _DEFAULT_PORT

    def own_stream(self, address: str) -> str | None:
        """Returns the stream's name, if the address is one of this go2rtc's."""
        found = _RTSP.fullmatch(address)
        if found and found["port"] == self._port and _OWN_HOST.fullmatch(found["host"].casefold()):
            return unquote(found["name"])
        return None

    def resembles(self, address: str) -> bool:
        found = _RTSP.fullmatch(address)
        return found is not None and found["port"] == self._port and unquote(found["name"]) in self._streams

    def direct_address(self, name: str, hops: int = _MAX_HOPS) -> str | None:
        """Follows the streams to the camera's own address, which works with Frigate switched off.

        Only a stream's first source of video counts, since a later one may be another device.
        """
        for typed in self._streams[name].texts() if name in self._streams else ():
            bare = _GO2RTC_OPTIONS.sub("", typed)
            source = re.sub(r"^rtspx://", "rtsps://", bare.removeprefix("ffmpeg:"))
            other, options = self.own_stream(source) or source, typed.removeprefix(bare)
            if other == name or _is_only_sound(bare, options):
                continue
            if _CHANGES_PICTURE.search(options):
                return None
            if other != source or other in self._streams:
                return self.direct_address(other, hops - 1) if hops else None
            return source if is_url(source) and is_live(source) else None
        return None


def _is_only_sound(source: str, options: str) -> bool:
    if source.startswith("ffmpeg:") and "#audio" in options:
        return "#video" not in options
    return "#media=" in options and "video" not in options
