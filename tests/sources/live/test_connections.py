"""Tests live sources against servers that are slow, silent or wrong, MJPEG cameras, and devices."""

import base64
import re
import threading
from contextlib import closing
from itertools import islice

import cv2
import pytest

from percept.common.errors import InputError
from percept.core.inputs import Blind, BlindCause
from percept.sources import Frame, open_source, probe
from percept.sources.feed import feed
from percept.sources.live import connection
from percept.sources.live.address import parse_address
from percept.sources.live.connection import ConnectionSettings, device_input
from percept.sources.live.source import LiveSource
from percept.sources.live.stream_reader import FIRST_PAUSE, next_pause
from tests.sources.live.rig import HOST, free_port, pictures_of, until
from tests.sources.live.servers import answering, mjpeg, serving, silent, trickling


@pytest.fixture(scope="module")
def jpegs(shared):
    pictures = islice(pictures_of(shared / "data/vtest/vtest.avi"), 12)
    return [cv2.imencode(".jpg", picture.to_ndarray(format="bgr24"))[1].tobytes() for picture in pictures]


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
@pytest.mark.parametrize("talk", [silent, trickling])
def test_opening_times_out(scheme, talk):
    with serving(talk) as port, pytest.raises(InputError, match="timed out"):
        probe(f"{scheme}://{HOST}:{port}/", timeout=0.4)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (("200 OK", "text/html", b"<html>Please log in</html>"), "not a video stream"),
        (("404 Not Found", "text/html", b""), "no such path"),
        (("403 Forbidden", "text/html", b""), "access denied"),
        (("503 Busy", "text/html", b""), "rejected"),
    ],
)
def test_a_wrong_answer_is_explained(answer, cause):
    with serving(answering(*answer)) as port, pytest.raises(InputError, match=cause):
        probe(f"http://{HOST}:{port}/video")


def test_a_download_is_no_stream(shared):
    video = (shared / "data/clips/waving-trees.mkv").read_bytes()
    with (
        serving(answering("200 OK", "video/x-matroska", video)) as port,
        pytest.raises(InputError, match="a recording"),
    ):
        probe(f"http://{HOST}:{port}/trees.mkv")


@pytest.mark.parametrize("lengths", [True, False])
def test_mjpeg_is_read_until_it_times_out_and_then_again(jpegs, reader, lengths):
    with serving(mjpeg(jpegs, 20, lengths=lengths)) as port:
        read = reader(
            LiveSource(
                ConnectionSettings(parse_address(f"http://{HOST}:{port}/video"), timeout=0.7), fps=10_000
            )
        )
        items = read(lambda items: getattr(items[-1], "detail", "") == "timed out")
        frames = [item for item in items if isinstance(item, Frame)]
        assert len(frames) >= len(jpegs) - 1
        assert {frame.size for frame in frames} == {(768, 576)}
        assert read(lambda items: isinstance(items[-1], Frame))[-1].t > frames[-1].t


def test_nothing_is_contacted_before_iterating_and_closing_ends_an_open_under_way():
    clients, items = [], []
    with serving(lambda connection, stop: (clients.append(connection), stop.wait())) as port:
        source = LiveSource(
            ConnectionSettings(parse_address(f"rtsp://me:secret@{HOST}:{port}/a?b=c"), timeout=120)
        )
        assert (source.info.name, source.info.live, clients) == (f"rtsp://{HOST}:{port}/a", True, [])
        loop = threading.Thread(target=lambda: items.extend(feed(source)), daemon=True)
        loop.start()
        until(lambda: clients and None in items)
        source.close()
        loop.join(20)
        assert not loop.is_alive()


def test_a_camera_that_was_never_there_is_blind_on_the_resumed_clock():
    with closing(open_source(f"rtsp://{HOST}:{free_port()}/")) as source:
        source.resume(86_400.0)
        first, second = islice((item for item in source if "waiting" not in item.detail), 2)
    assert second == Blind(second.t, BlindCause.LINK_LOST, "connection refused")
    assert 86_400 <= first.t <= second.t - 0.99


def test_pauses_grow_to_ten_seconds_and_start_again_after_a_good_connection():
    pauses = [0.0]
    for _ in range(7):
        pauses.append(next_pause(pauses[-1], lasted=1))
    assert pauses[1:] == [0.5, 1, 2, 4, 8, 10, 10]
    assert next_pause(10, lasted=60) == FIRST_PAUSE


def test_a_device_that_is_not_there_is_explained():
    assert device_input("2", "linux")[:2] == ("v4l2", "/dev/video2")
    with pytest.raises(InputError, match="camera 987: no such device"):
        probe("987")


def test_a_device_with_raw_frames_is_watched(monkeypatch, reader, tmp_path):
    (tmp_path / "device").write_bytes(bytes([200, 128]) * 320 * 240 * 10)
    raw_file = "rawvideo", str(tmp_path / "device"), {"video_size": "320x240", "pixel_format": "yuyv422"}
    monkeypatch.setattr(connection, "device_input", lambda device, platform: raw_file)
    image = reader(open_source("987"))(lambda items: isinstance(items[-1], Frame))[-1].bgr()
    assert image.shape == (240, 320, 3)
    assert 210 < image.min() <= image.max() < 218


@pytest.mark.parametrize(("scheme", "protocol"), [("rtsp", b"RTSP/1.0"), ("http", b"HTTP/1.1")])
def test_a_password_with_a_colon_reaches_the_camera_as_typed(scheme, protocol):
    """MediaMTX itself refuses such a password."""
    logins = set()

    def challenge(client, stop):
        while request := client.recv(4096):
            logins.update(map(base64.b64decode, re.findall(rb"Authorization: Basic (\S+)", request)))
            number = b"".join(re.findall(rb"CSeq: \d+\r\n", request))
            demand = b'WWW-Authenticate: Basic realm="x"\r\nContent-Length: 0\r\n\r\n'
            client.sendall(protocol + b" 401 Unauthorized\r\n" + number + demand)

    with serving(challenge) as port, pytest.raises(InputError, match="wrong user name or password"):
        probe(f"{scheme}://me:a:b@c#d%e+f é@{HOST}:{port}/")
    assert logins == {"me:a:b@c#d%e+f é".encode()}
