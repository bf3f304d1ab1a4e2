"""Tests HTTP streams whose video starts after their sound."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest

from percept.common.errors import InputError
from percept.sources import Frame, probe
from percept.sources.live.address import parse_address
from percept.sources.live.connection import ConnectionSettings
from percept.sources.live.source import LiveSource
from tests.sources.live.rig import HOST
from tests.sources.live.servers import serving

RATE = 10


def muxed(kind, *, start=0, seconds, video_from=None, size=(64, 48)):
    """Returns a stream of silence, which has a video track unless `video_from` is None."""
    file, options = io.BytesIO(), {"movflags": "frag_every_frame+empty_moov"} if kind == "mp4" else {}
    with av.open(file, "w", format=kind, container_options=options) as output:
        sound = output.add_stream("aac", rate=8000, layout="mono")
        if video_from is not None:
            video = output.add_stream("libx264", rate=RATE, options={"tune": "zerolatency", "g": "5"})
            video.codec_context.width, video.codec_context.height = size
        for number in range(start * RATE, (start + seconds) * RATE):
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts, silence.time_base = 8000, number * 800, Fraction(1, 8000)
            output.mux(sound.encode(silence))
            if video_from is not None and number >= video_from * RATE:
                picture = av.VideoFrame.from_ndarray(np.full((*size[::-1], 3), 99, np.uint8), "bgr24")
                picture.pts = number
                output.mux(video.encode(picture))
    return file.getvalue()


def joined(kind, first, second):
    """Continues one stream with another, as a relay does."""
    return first + (second[13:] if kind == "flv" else second)


def streaming(data):
    def talk(connection, stop):
        connection.recv(4096)
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + data)
        stop.wait()

    return talk


def first_frames(reader, port, enough):
    source = LiveSource(ConnectionSettings(parse_address(f"http://{HOST}:{port}/live")), fps=10_000)
    items = reader(source)(lambda items: isinstance(items[-1], Frame) and enough(items[-1]))
    return [item for item in items if isinstance(item, Frame)]


@pytest.mark.parametrize("kind", ["flv", "mpegts"])
@pytest.mark.parametrize("late", [1, 6])
def test_a_video_track_that_is_announced_late_is_found(reader, kind, late):
    data = joined(kind, muxed(kind, seconds=late), muxed(kind, start=late, seconds=12, video_from=0))
    with serving(streaming(data)) as port:
        assert first_frames(reader, port, lambda frame: frame.index >= 9)[-1].size == (64, 48)


@pytest.mark.parametrize("kind", ["flv", "mpegts", "matroska", "mp4"])
def test_a_video_track_that_starts_late_is_waited_for(reader, kind):
    with serving(streaming(muxed(kind, seconds=14, video_from=2))) as port:
        assert first_frames(reader, port, lambda frame: frame.index >= 9)[-1].size == (64, 48)


def test_a_new_header_in_mid_stream_is_used(reader):
    small, large = (
        muxed("flv", seconds=1, video_from=0),
        muxed("flv", start=1, seconds=2, video_from=0, size=(96, 64)),
    )
    with serving(streaming(joined("flv", small, large))) as port:
        taken = first_frames(reader, port, lambda frame: frame.size == (96, 64))
    assert [frame.size for frame in taken] == [(64, 48)] * 10 + [(96, 64)]


def test_sound_alone_is_explained():
    with (
        serving(streaming(muxed("flv", seconds=14))) as port,
        pytest.raises(InputError, match="has no video"),
    ):
        probe(f"http://{HOST}:{port}/live")
