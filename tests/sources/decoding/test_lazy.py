"""A lazy source must show the core all that a full decode shows it."""

from dataclasses import dataclass

import av
import cv2
import numpy as np
import pytest

from percept.config import parse_config
from percept.core.core import Core
from percept.core.inputs import Observation
from percept.core.records import Fired
from percept.runtime.camera import open_camera
from percept.runtime.loop import process_item
from percept.runtime.processors import ProcessorFactory
from percept.sources import Frame, Packet, Undecoded
from percept.sources.decoding import lazy

WIDTH, HEIGHT, RATE, FRAMES = 384, 216, 15, 330
X264 = "scenecut=0:keyint=30:bframes=0"
X265 = "log-level=0:pools=none:frame-threads=1:scenecut=0:keyint=30:open-gop=0"
CBR = ":bitrate=300:vbv-maxrate=300:vbv-bufsize=300:nal-hrd=cbr"


def write(path, parameters, *, seed=0, noise=0.0, clock=False, events=None):
    """Writes a still scene with two short events, each of random moment, size, contrast and speed."""
    random = np.random.default_rng(seed)
    ground = cv2.resize(random.integers(80, 150, (14, 24), np.uint8), (WIDTH, HEIGHT)).astype(np.int16)
    grain = (random.standard_normal((HEIGHT + 99, WIDTH + 99)) * noise).round().astype(np.int16)
    if events is None:
        events = [(start, *random.integers((0, 8, 9, 28, 0), (20, 16, 30, 70, 3))) for start in (120, 240)]
    name = "x265" if "pools" in parameters else "x264"
    with av.open(path, "w") as container:
        options = {"preset": "veryfast" if name == "x264" else "ultrafast", f"{name}-params": parameters}
        stream = container.add_stream(f"lib{name}", rate=RATE, options=options)
        stream.width, stream.height, stream.codec_context.thread_count = WIDTH, HEIGHT, 1
        for number in range(FRAMES):
            top, left = random.integers(0, 99, 2)
            luma = ground + grain[top : top + HEIGHT, left : left + WIDTH]
            for start, delay, length, side, contrast, speed in events:
                if 0 <= (age := number - start - delay) < length:
                    x = start + speed * age
                    luma[100 : 100 + side, x : x + side] += contrast
            planes = np.full((HEIGHT * 3 // 2, WIDTH), 128, np.uint8)
            planes[:HEIGHT] = luma
            if clock:
                cv2.putText(planes, str((number + 12) // RATE), (8, 20), 0, 0.5, (235,))
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@dataclass
class Watched:
    frames: list
    packets: list
    observations: list
    incidents: list


def watch(path, decode, **settings):
    """Returns what must not depend on `decode`, and the numbers of the frames that stayed undecoded."""
    camera = {"source": str(path), "detector": "motion", "decode": decode, **settings}
    config = parse_config({"cameras": {"c": camera}, "goals": {"seen": {"when": "appears"}}})
    opened = open_camera(config, "c", ProcessorFactory(), packets=True)
    core, watched, undecoded = Core("", opened.plan), Watched([], [], [], []), []
    for item in opened.source:
        if isinstance(item, Packet):
            watched.packets.append(item)
            continue
        step = process_item(item, opened.processor, core)
        watched.frames.append((item.t, item.index) if isinstance(item, Frame | Undecoded) else item)
        watched.observations += [given for given in step.inputs if isinstance(given, Observation)]
        watched.incidents += [record.incident for record in step.records if isinstance(record, Fired)]
        if isinstance(item, Undecoded):
            assert step.records[0].skipped == "not_decoded"
            undecoded.append(item.index)
    return watched, undecoded


def undecoded_without_loss(path, **settings):
    (full, none), (lazily, undecoded) = watch(path, "all", **settings), watch(path, "auto", **settings)
    assert not none
    assert lazily == full
    assert any(observation.detections for observation in full.observations)
    return undecoded


@pytest.mark.parametrize(
    ("seed", "name", "parameters"),
    [
        (1, "a.mp4", X264),
        (2, "a.ts", X264 + ":keyint=20:slices=2"),
        (3, "a.mkv", X264 + ":bframes=3:b-adapt=0"),
        (4, "a.mp4", X264 + ":keyint=60:bframes=2:crf=32"),
        (5, "a.mp4", X265 + ":bframes=0"),
        (6, "a.ts", X265 + ":bframes=3"),
    ],
)
def test_still_periods_stay_undecoded_and_nothing_is_lost(tmp_path, seed, name, parameters):
    assert undecoded_without_loss(write(tmp_path / name, parameters, seed=seed))


@pytest.mark.parametrize(
    ("name", "parameters", "noise"),
    [
        ("a.mp4", X264, 3),
        ("a.ts", X264 + CBR, 2),
        ("a.mp4", X264 + ":keyint=1", 0),
        ("a.mp4", X264 + ":keyint=1000", 0),
        ("a.mp4", X264 + ":intra-refresh=1", 0),
        ("a.mp4", X264 + ":bframes=3:b-adapt=0:open-gop=1:keyint=31", 0),
        ("a.h264", X264 + ":bframes=3:b-adapt=0", 0),
    ],
)
def test_streams_whose_sizes_say_nothing_are_decoded_in_full(tmp_path, name, parameters, noise):
    assert not undecoded_without_loss(write(tmp_path / name, parameters, noise=noise))


@pytest.mark.parametrize(
    ("parameters", "noise"), [(X264 + CBR, 0), (X264, 0.7), (X265, 2), (X265 + ":open-gop=1", 0)]
)
def test_borderline_streams_lose_nothing(tmp_path, parameters, noise):
    undecoded_without_loss(write(tmp_path / "a.ts", parameters, seed=7, noise=noise))


def test_undecoded_frames_obey_fps(tmp_path):
    undecoded = undecoded_without_loss(write(tmp_path / "a.mp4", X264, seed=1), fps=7.5)
    assert {index % 2 for index in undecoded} == {0}


def test_an_event_that_hides_in_the_ticks_of_an_ignored_clock_is_found(tmp_path):
    path = write(tmp_path / "a.mp4", X264, clock=True, events=[(150, 3, 15, 12, 50, 0)])
    assert undecoded_without_loss(path, ignore=[[[0, 0], [0.2, 0], [0.2, 0.2], [0, 0.2]]])


def test_an_audit_finds_changes_that_packet_sizes_hide(tmp_path, monkeypatch):
    monkeypatch.setattr(lazy, "AUDIT_EVERY", 2)
    monkeypatch.setattr(lazy.EmptyPacketSize, "limit", lambda *_: 1e9)
    events = [(start, 8, 12, 20, 60, 1) for start in (90, 120, 150)]
    watched, undecoded = watch(write(tmp_path / "a.mp4", X264, events=events), "auto")
    assert watched.incidents
    assert 0 < max(undecoded) < 180
