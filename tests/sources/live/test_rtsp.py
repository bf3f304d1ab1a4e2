import io
import logging
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest

from evidence import EvidenceStore, handle_for
from percept.capture import Annotation, Capture
from percept.common.errors import InputError
from percept.config import EvidenceConfig
from percept.core.inputs import Blind, BlindCause, Dropped, DropReason
from percept.sources import Frame, Packet, open_source, probe
from percept.sources.live import main_stream
from percept.sources.live.address import parse_address
from percept.sources.live.connection import ConnectionSettings
from percept.sources.live.source import LiveSource
from tests.sources.live.rig import HOST, MISSING, Publisher, Server, Watcher, until
from tests.sources.live.servers import Relay, serving

pytestmark = pytest.mark.skipif(bool(MISSING), reason=str(MISSING))


def frames(items):
    return [item for item in items if isinstance(item, Frame)]


def frames_come(count):
    return lambda items: len(frames(items)) >= count


def blind_because(cause):
    return lambda items: isinstance(items[-1], Blind) and items[-1].detail == cause


def clean_pictures(footage):
    decoder = av.CodecContext.create(footage.codec, "r")
    packets = [*(av.Packet(packet[0]) for packet in footage.packets), None]
    return [frame.to_ndarray(format="bgr24") for packet in packets for frame in decoder.decode(packet)]


def number_of(frame, pictures):
    """Returns which of the pictures the frame is. It fails on a frame that is smeared."""
    errors = [cv2.norm(frame.bgr(), picture, cv2.NORM_INF) for picture in pictures]
    assert min(errors) <= 8
    return int(np.argmin(errors))


@pytest.mark.parametrize(
    ("path", "transport"), [("h264", "tcp"), ("hevc", "tcp"), ("hevc", "udp"), ("reordered", "udp")]
)
def test_every_frame_comes_whole_and_in_order(server, footage, reader, path, transport):
    source = open_source(server.url(path), transport=transport, fps=1000)
    source.resume(5000.0)
    taken, pictures = frames(reader(source)(frames_come(14))), clean_pictures(footage[path])
    assert {(b - a) % 30 for a, b in pairwise(number_of(frame, pictures) for frame in taken)} == {1}
    assert all(5000 <= a.t <= b.t < 5060 for a, b in pairwise(taken))
    assert f"reading from path '{path}', with {transport.upper()}" in server.log.read_text()


def test_it_outlasts_a_server_that_is_killed(footage, reader, tmp_path, caplog):
    caplog.set_level(logging.INFO, "percept")
    with Server(tmp_path) as server, Publisher(server.url("yard"), footage["h264"]):
        read = reader(open_source(server.url("yard")))
        items = read(frames_come(2))
        server.kill()
        items += read(blind_because("connection refused")) + read(blind_because("connection refused"))
        server.start()
        items += read(frames_come(2))
    assert all(a.t <= b.t for a, b in pairwise(items))
    assert all(a.index < b.index for a, b in pairwise(frames(items)))
    assert {item.cause for item in items if isinstance(item, Blind)} == {BlindCause.LINK_LOST}
    assert (caplog.text.count("connected"), caplog.text.count("connection refused")) == (2, 1)


@pytest.mark.parametrize(("path", "transport"), [("h264", "udp"), ("hevc", "udp"), ("h264", "tcp")])
def test_frames_after_a_lost_packet_are_dropped_until_a_keyframe(server, footage, reader, path, transport):
    relay, doomed = Relay(server.port), [True]
    with serving(relay) as port:
        read = reader(open_source(f"rtsp://{HOST}:{port}/{path}", transport=transport, fps=1000))
        items = read(frames_come(2))
        # Parameter sets are repeated, so the loss of a small packet may cost nothing.
        relay.passes = lambda packet: not (len(packet) > 200 and doomed and doomed.pop())
        items += read(lambda items: isinstance(items[-1], Dropped))
        after = read(frames_come(3))
    pictures = clean_pictures(footage[path])
    assert {item.reason for item in items + after if isinstance(item, Dropped)} == {DropReason.DAMAGED}
    assert len([number_of(frame, pictures) for frame in frames(items + after)]) >= 5
    assert number_of(frames(after)[0], pictures) % 10 == 0


@pytest.mark.parametrize("chatter", [None, b"\x80\xc9\0\1\0\0\0\1"], ids=["silent", "only reports"])
def test_a_camera_that_stops_sending_video_times_out_and_returns(server, reader, chatter):
    relay = Relay(server.port)
    with serving(relay) as port:
        read = reader(LiveSource(ConnectionSettings(parse_address(f"rtsp://{HOST}:{port}/h264"), timeout=1)))
        read(frames_come(1))
        relay.passes, relay.instead = lambda packet: False, chatter
        read(blind_because("timed out"))
        relay.passes = lambda packet: True
        assert frames(read(frames_come(2)))[-1].size == (384, 288)


@pytest.mark.parametrize("login", ["odd:p@ss#1%/?x", "odd:p%40ss%231%25%2F%3Fx", "literal:a%41b"])
def test_odd_passwords_work(server, login):
    assert probe(server.url("locked", login), seconds=0.1).name == server.url("locked")


@pytest.mark.parametrize(
    ("path", "login", "cause"),
    [
        ("locked", "", "a user name and password are needed"),
        ("locked", "odd:hunter2", "wrong user name or password"),
        ("nowhere?key=hunter2", "", "no such path"),
    ],
)
def test_causes_are_plain_and_secrets_stay_out_of_every_log(server, caplog, monkeypatch, path, login, cause):
    caplog.set_level(1)
    monkeypatch.setattr(logging.getLogger("libav"), "propagate", True)
    av.logging.set_level(av.logging.TRACE)
    try:
        with pytest.raises(InputError, match=cause) as caught:
            probe(server.url(path, login))
    finally:
        av.logging.set_level(None)
    assert caught.value.hint
    assert caught.value.__context__ is None
    assert "hunter2" not in f"{caught.value}{caplog.text}"


def test_a_probe_measures_the_stream(server):
    found = probe(server.url("hevc"), seconds=2)
    assert (found.live, found.codec, found.size, found.frame.size) == (True, "hevc", (384, 288), (384, 288))
    assert found.rate * found.keyframe_interval == pytest.approx(10, rel=0.3)
    assert found.decode_cost > 0


@pytest.mark.parametrize(("main", "size"), [("large", (768, 576)), ("nowhere", (384, 288))])
def test_evidence_comes_from_the_main_stream_if_it_can(server, reader, tmp_path, monkeypatch, main, size):
    monkeypatch.setattr(main_stream, "PICTURE_WITHIN", 30)
    read = reader(open_source(server.url("h264"), main_stream=server.url(main), packets=True))
    read(lambda items: isinstance(items[-1], Packet) and items[-1].encoding.size == size)
    items, store = read(frames_come(8)), EvidenceStore(tmp_path)
    capture, frame = Capture(store, EvidenceConfig()), items[-1]
    for packet in items:
        if isinstance(packet, Packet):
            capture.add_packet(packet)
    picture, *_ = capture.incident("ep_1", frame.t, frame, Annotation("thing"))
    capture.close()
    assert frame.size == (384, 288)
    assert cv2.imdecode(np.frombuffer(store.get(picture).data, np.uint8), 1).shape[1::-1] == size
    with av.open(io.BytesIO(store.get(handle_for("ep_1", "clip")).data)) as clip:
        assert clip.streams.video[0].width == size[0]
    store.close()


def test_a_watch_sees_beside_a_dead_camera_and_keeps_its_password(server, tmp_path, monkeypatch):
    monkeypatch.setenv("YARD_PASSWORD", "p@ss#1%/?x")
    with serving(lambda connection, stop: stop.wait()) as port:
        cameras = {
            "dead": f"rtsp://odd:${{YARD_PASSWORD}}@{HOST}:{port}/",
            "yard": server.url("locked", "odd:${YARD_PASSWORD}"),
        }
        with Watcher(tmp_path, {"cameras": cameras, "goals": {"thing": {"when": "appears"}}}) as watcher:
            until(lambda: any(incident["goal"] == "thing" for incident in watcher.incidents()), 60)
    assert watcher.process.returncode == 0
    assert "locked: connected, h264 at 384x288" in watcher.log()
    for file in tmp_path.rglob("*"):
        assert file.is_dir() or not any(secret in file.read_bytes() for secret in (b"ss#1", b"ss%231"))
