"""The RTSP addresses of common makes of camera."""

from __future__ import annotations

from typing import NamedTuple


class Make(NamedTuple):
    """`paths` has the smaller stream first, which is enough to watch. `{n}` is a recorder's channel."""

    title: str
    paths: tuple[str, ...]
    note: str = ""
    port: int = 554


MAKES = {
    "hikvision": Make("Hikvision, Annke, HiLook", ("Streaming/Channels/{n}02", "Streaming/Channels/{n}01")),
    "dahua": Make(
        "Dahua, Amcrest", ("cam/realmonitor?channel={n}&subtype=1", "cam/realmonitor?channel={n}&subtype=0")
    ),
    "reolink": Make(
        "Reolink",
        ("Preview_{n:02}_sub", "h264Preview_{n:02}_sub"),
        "Turn RTSP on in the camera's network settings first. Battery cameras have none of their own.",
    ),
    "tapo": Make(
        "TP-Link Tapo",
        ("stream2", "stream1"),
        "Use the camera account that you make in the Tapo app's advanced settings, not your TP-Link login.",
    ),
    "axis": Make(
        "Axis", ("axis-media/media.amp?camera={n}&resolution=640x360", "axis-media/media.amp?camera={n}")
    ),
    "foscam": Make(
        "Foscam", ("videoSub", "videoMain"), "Some models use port 554: add :554 to the host.", 88
    ),
    "uniview": Make("Uniview", ("unicast/c{n}/s1/live", "unicast/c{n}/s0/live")),
}
