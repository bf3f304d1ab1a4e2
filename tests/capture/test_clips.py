"""Which footage a clip holds, and why one may be missing."""

import base64
import io
import shutil
import threading
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from evidence import Artifact, EvidenceStore, LossReason
from percept.capture import clips, transcode
from percept.capture.footage import PacketRing
from percept.sources.base import Frame, Packet
from percept.sources.iterable import ArrayFrame


def walk(t):
    return t / 40


@pytest.fixture(scope="module")
def footage(film, read):
    return read(film(30, walk))


def frames_of(clip):
    assert isinstance(clip, Artifact), clip
    with av.open(io.BytesIO(clip.data)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]


def filmed_at(image):
    """The source's time, read from where the square stands."""
    white = np.flatnonzero(image[image.shape[0] * 2 // 3].min(axis=1) > 215)
    return ((white.mean() + 0.5) / image.shape[1] - 0.05) * 40


def span(clip):
    frames = frames_of(clip)
    return pytest.approx((filmed_at(frames[0][1]), filmed_at(frames[-1][1])), abs=0.3)


@pytest.mark.parametrize("gop", [1, 20, 1000])
def test_a_clip_runs_from_before_the_event_to_after_it_in_real_time(store, film, read, play, gop):
    (clip,) = play(store, read(film(25, walk, gop=gop)), [18])
    frames = frames_of(clip)
    assert [t for t, _ in frames] == pytest.approx(np.arange(61) / 10)
    assert [filmed_at(image) - t for t, image in frames] == pytest.approx([15] * 61, abs=0.25)
    assert clip.data.index(b"moov") < clip.data.index(b"mdat")


def test_close_incidents_share_a_clip_and_the_ends_give_what_there_is(store, footage, play):
    first, one, other, last = play(store, footage, [0, 10, 13, 29])
    assert one.sha256 == other.sha256
    assert [span(first), span(one), span(last)] == [(0, 3), (7, 16), (26, 29.9)]


def test_clips_are_the_same_however_far_the_reader_runs_ahead(store, footage, play, tmp_path):
    times = [1, 6, 11, 16, 21, 26]
    with EvidenceStore(tmp_path / "other") as other:
        ahead = play(other, sorted(footage, key=lambda item: isinstance(item, Frame)), times)
    assert [clip.sha256 for clip in play(store, footage, times)] == [clip.sha256 for clip in ahead]


def test_every_format_gives_a_clip_that_shows_what_the_watch_saw(shared, read, play, tmp_path):
    paths = sorted((shared / "data" / "formats").iterdir())
    assert paths
    for path in paths:
        items = [item for item in read(path) if item.t < 5]
        with EvidenceStore(tmp_path / path.name) as store:
            frames = frames_of(*play(store, items, [0]))
        seen = [item for item in items if isinstance(item, Frame) and item.t <= 3]
        assert frames[-1][0] == pytest.approx(seen[-1].t, abs=0.07), path.name
        # A clip may end on a frame that the container's edit list hides from the watch.
        frames = [frame for frame in frames if frame[0] <= seen[-1].t + 0.002]
        for t, image in (frames[0], frames[len(frames) // 2], frames[-1]):
            source = min(seen, key=lambda frame: abs(frame.t - t))
            assert source.t == pytest.approx(t, abs=0.002), path.name
            assert image.shape[1] / image.shape[0] == pytest.approx(source.size[0] / source.size[1], rel=0.02)
            small = [
                cv2.resize(one, (32, 32), interpolation=cv2.INTER_AREA) for one in (image, source.bgr(512))
            ]
            assert cv2.absdiff(*small).mean() < 6, path.name


def test_a_clip_carries_on_across_a_change_of_size(store, film, read, play):
    before = read(film(5, walk))
    after = [
        replace(item, t=item.t + 5) if isinstance(item, Packet) else ArrayFrame(item.t + 5, 0, item.bgr())
        for item in read(film(5, lambda t: walk(t + 5), size=(640, 360)))
    ]
    frames = frames_of(*play(store, before + after, [4]))
    assert {image.shape for _, image in frames} == {(240, 320, 3)}
    assert (frames[-1][0], filmed_at(frames[-1][1])) == pytest.approx((6, 7), abs=0.25)
    assert frames[-1][1][:20].max() < 20


def test_a_clip_shrinks_to_what_is_left_of_the_budget(tmp_path, footage, play):
    with EvidenceStore(tmp_path, episode_budget=20_000) as store:
        assert len(frames_of(*play(store, footage, [10]))) > 10


def test_a_missing_clip_says_why(store, footage, play, tmp_path):
    no_packets = [item for item in footage if isinstance(item, Frame)]
    garbled = [replace(item, data=b"junk") if isinstance(item, Packet) else item for item in footage]
    assert play(store, no_packets, [5])[0].reason is LossReason.NO_FOOTAGE
    assert play(store, garbled, [6])[0].reason is LossReason.ENCODING_FAILED
    with EvidenceStore(tmp_path / "small", episode_budget=4000) as small:
        assert play(small, footage, [7])[0].reason is LossReason.OVER_BUDGET


def test_a_live_camera_never_waits_for_clips(store, footage, play, monkeypatch):
    release, make_clip = threading.Event(), transcode.make_clip
    monkeypatch.setattr(transcode, "make_clip", lambda *call: release.wait() and make_clip(*call))
    made = play(store, footage, [1, 6, 11, 16, 21], live=True, close=lambda one: (release.set(), one.close()))
    assert [getattr(clip, "reason", None) for clip in made] == [None] * 3 + [LossReason.BUSY] * 2


def test_a_hurried_close_gives_up_with_a_reason(store, footage, play, monkeypatch):
    monkeypatch.setattr(transcode, "make_clip", lambda job, limit, abandoned: abandoned.wait())
    made = play(store, footage, [1, 6, 11, 29], close=lambda capture: capture.close(wait=False))
    assert {clip.reason for clip in made} == {LossReason.INTERRUPTED}


@pytest.mark.parametrize("bounds", [{"most_bytes": 60_000}, {"most_seconds": 5}])
def test_the_ring_is_bounded_and_starts_at_a_keyframe(footage, bounds):
    ring = PacketRing(**bounds)
    for packet in (replace(item, data=bytes(1000)) for item in footage if isinstance(item, Packet)):
        ring.add(packet)
        held = ring.between(-1, 99)
        assert held[0].keyframe
        assert len(held) <= 53


def test_a_stream_too_heavy_for_the_ring_gives_a_shorter_clip_with_its_start(
    store, footage, play, monkeypatch
):
    heavy = sum(len(item.data) + 200 for item in footage if isinstance(item, Packet) and 6 <= item.t < 16)
    monkeypatch.setattr(clips, "PacketRing", lambda: PacketRing(most_bytes=heavy * 0.9))
    frames = frames_of(play(store, footage, [10, 13])[0])
    assert filmed_at(frames[0][1]) == pytest.approx(7, abs=0.3)
    assert 3 < frames[-1][0] < 8


PLAY = """async source => {
    const video = Object.assign(document.createElement("video"), {src: source, muted: true});
    document.body.append(video);
    video.playbackRate = 8;
    await new Promise((done, fail) => {
        video.onended = done;
        video.onerror = fail;
        video.play().catch(fail);
    });
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    canvas.drawImage(video, 0, 0);
    const square = canvas.getImageData(video.videoWidth * 0.375, video.videoHeight * 0.65, 1, 1).data;
    return [video.videoWidth, video.videoHeight, video.duration, Math.min(...square)];
}"""


def test_a_clip_plays_in_a_browser(store, footage, play):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    playwright = pytest.importorskip("playwright.sync_api")
    (clip,) = play(store, footage, [10])
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        *shape, square = page.evaluate(PLAY, "data:video/mp4;base64," + base64.b64encode(clip.data).decode())
    assert shape == pytest.approx([320, 240, 6.1], abs=0.05)
    assert square > 215
