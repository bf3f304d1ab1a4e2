"""Tests addresses, clocks and shedding, with no network and no real time."""

import random
from itertools import pairwise

import cv2
import numpy as np
import pytest

from percept.common.errors import InputError
from percept.core.inputs import Dropped, DropReason
from percept.sources import Encoding, Frame, Packet, open_source, probe
from percept.sources.decoding.codec import new_decoder
from percept.sources.decoding.decoder import StreamDecoder, VideoTrack
from percept.sources.live.address import parse_address
from percept.sources.live.connection import TIME_BASE, ReceivedPacket, StreamClock
from percept.sources.live.source import DECODE_WITHIN, LiveDecoder
from percept.sources.live.stream_reader import LostPackets, PacketQueue


@pytest.mark.parametrize(
    ("typed", "name", "opened"),
    [
        ("RTSP://cam.test/a b", "cam.test/a b", "cam.test/a%20b"),
        ("rtsp://me:p@s#s:%@cam.test:554/a?k=v", "cam.test:554/a", "me:p%40s%23s:%25@cam.test:554/a?k=v"),
        ("rtsp://me:12/34@cam/a", "cam/a", "me:12%2F34@cam/a"),
        ("rtsp://me:a@b/c@cam.test/a@1", "cam.test/a@1", "me:a%40b%2Fc@cam.test/a@1"),
        ("rtsp://me@home.test:x@cam.test/a", "cam.test/a", "me%40home.test:x@cam.test/a"),
        ("rtsp://me:a@b.c@cam/a", "cam/a", "me:a%40b.c@cam/a"),
        ("rtsp://cam.test:81/a?user=me@home.test", "cam.test:81/a", "cam.test:81/a?user=me@home.test"),
        ("rtsp://me@[::1]:554", "[::1]:554", "me:@[::1]:554"),
        ("rtsp://cam/user=me&password=x&c=1", "cam/user=me&password=***", "cam/user=me&password=x&c=1"),
    ],
)
def test_an_address_is_split_from_its_secrets(typed, name, opened):
    address = parse_address(typed)
    assert (address.name, address.urls) == (f"rtsp://{name}", (f"rtsp://{opened}",))
    assert "urls" not in repr(address)


@pytest.mark.parametrize("typed", ["rtsp://", "rtsp://me:hunter2", "http://me:hunter2@", "rtsp://cam:99999/"])
def test_an_address_without_a_host_is_refused_unquoted(typed):
    with pytest.raises(InputError, match="no usable host") as caught:
        open_source(typed)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("speed", [0.99, 1.0, 1.01])
def test_times_keep_the_spacing_of_frames_and_do_not_drift(speed):
    clock, jitter = StreamClock(), random.Random(0)
    times = [
        clock.time(n / 10 * speed, n / 10 + jitter.uniform(0, 0.09), keyframe=False) for n in range(36_000)
    ]
    assert all(abs(b - a - 0.1) < 0.007 for a, b in pairwise(times))
    assert times[-1] == pytest.approx(3599.9, abs=0.15)


@pytest.mark.parametrize(
    "stamp", [lambda n: n / 10 + n // 50 * 3600, lambda n: n % 50 / 10, lambda n: 7, None]
)
def test_a_camera_clock_that_jumps_or_stands_changes_nothing(stamp):
    clock = StreamClock()
    times = [clock.time(stamp and stamp(n), n / 10, keyframe=n % 10 == 0) for n in range(200)]
    assert times == pytest.approx([n / 10 for n in range(200)])


def received(footage, count):
    encoding = Encoding(footage.codec, None, footage.size, "yuv420p", TIME_BASE)
    for number in range(count):
        laps, place = divmod(number, len(footage.packets))
        data, pts, _, keyframe = footage.packets[place]
        t = (laps * len(footage.packets) + pts) / footage.rate
        yield ReceivedPacket(Packet(t, data, keyframe, encoding), number / footage.rate)


def play(entries, process=0.0, decode=0.0):
    """Returns each item with the time at which it came, if processing and decoding take so many seconds."""
    now, entries, items = [0.0], list(entries), []
    track = VideoTrack(new_decoder(entries[0].packet.encoding), TIME_BASE, 25, origin=0)
    live_decoder = LiveDecoder(StreamDecoder(track, "camera", fps=5, packets=False), lambda: now[0])
    for entry in entries:
        now[0] = max(now[0], entry.arrival)
        for item in live_decoder.take(entry):
            items.append((item, now[0]))
            if isinstance(item, Frame):
                now[0] += process
        now[0] += 0 if live_decoder._skipping else decode
    return items


@pytest.mark.parametrize(("process", "decode"), [(0.5, 0), (3, 0), (0.05, 0.2)])
def test_a_slow_loop_sheds_counts_and_stays_close_behind(footage, process, decode):
    items = play(received(footage["h264"], 900), process, decode)
    processed = [(item.t, now) for item, now in items if isinstance(item, Frame)]
    shed = [item for item, _ in items if item == Dropped(item.t, DropReason.SHED)]
    assert shed
    assert len(processed) + len(shed) == 300
    assert max(now - t for t, now in processed) <= DECODE_WITHIN
    assert max(b[0] - a[0] for a, b in pairwise(processed)) <= process + 3
    assert processed[-1][0] > 55


def test_a_loop_that_keeps_up_gets_each_frame_with_its_own_packet(footage):
    items = play(received(footage["h264"], 90), process=0.05)
    assert [(item.t, now) for item, now in items] == [(pytest.approx(n / 5),) * 2 for n in range(30)]


def test_a_frame_that_the_decoder_finds_damaged_spoils_those_up_to_the_keyframe(footage):
    entries = list(received(footage["h264"], 30))
    whole = entries[10].packet
    cut = Packet(whole.t, whole.data[: len(whole.data) // 2], True, whole.encoding)
    entries[10] = ReceivedPacket(cut, entries[10].arrival)
    dropped = [item for item, _ in play(entries) if not isinstance(item, Frame)]
    assert dropped == [Dropped(pytest.approx(n / 15), DropReason.DAMAGED) for n in (12, 15, 18)]


def test_jpegs_that_fps_throws_away_are_not_decoded():
    whole = cv2.imencode(".jpg", np.full((48, 64, 3), 99, np.uint8))[1].tobytes()
    encoding = Encoding("mjpeg", None, (64, 48), None, TIME_BASE)
    packets = [Packet(n / 30, b"decoding this fails" if n % 6 else whole, True, encoding) for n in range(60)]
    stream_decoder = StreamDecoder(
        VideoTrack(new_decoder(encoding), TIME_BASE, 25, origin=0), "a", fps=5, packets=False
    )
    live_decoder = LiveDecoder(stream_decoder, lambda: 0.0)
    items = [item for packet in packets for item in live_decoder.take(ReceivedPacket(packet, 0.0))]
    assert ([item.index for item in items], stream_decoder.damaged) == (list(range(0, 60, 6)), 0)


def test_a_full_queue_counts_what_it_lost(footage):
    queue, entries = PacketQueue(max_entries=5), list(received(footage["h264"], 20))
    for entry in entries:
        queue.put(entry)
    assert list(iter(lambda: queue.get(0), None)) == [LostPackets(0, 14 / 15, 15), *entries[15:]]
    heavy = PacketQueue(max_bytes=1)
    for entry in entries:
        heavy.put(entry)
    assert (heavy.get(0).count, heavy.get(0)) == (19, entries[-1])


def test_missing_hardware_falls_back_with_one_warning(shared, caplog):
    video = shared / "data/formats/media3_h265_bframes.mp4"
    source, plain = open_source(video, hardware="cuda:99"), list(open_source(video))
    for _ in range(2):
        assert all((a.bgr(64) == b.bgr(64)).all() for a, b in zip(source, plain, strict=True))
    assert caplog.text.count("decoding in software") == 1


def test_a_probe_of_files(shared):
    video = probe(shared / "data/vtest/vtest.avi", seconds=2)
    assert (video.live, video.size, video.rate) == (False, (768, 576), pytest.approx(10))
    portrait = probe(shared / "data/formats/media3_sample_portrait.mp4")
    assert portrait.codec == "h264"
    assert portrait.frame.bgr().shape[1::-1] == portrait.size
    assert portrait.size[0] < portrait.size[1]
    detections = probe(shared / "data/mot/TUD-Stadtmitte")
    assert (detections.codec, detections.frame, detections.rate) == (None, None, pytest.approx(25))
