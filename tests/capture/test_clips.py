"""Which footage a clip holds, and why one may be missing."""

import base64
import io
import threading
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from evidence import Artifact, EvidenceStore, LossReason
from percept.capture import clips, transcode
from percept.capture.footage import PacketRing
from percept.capture.making import ClipMaker
from percept.sources.base import Frame, Packet
from percept.sources.iterable import ArrayFrame
from tests.browser import chromium


def walk(t):
    return t / 40


@pytest.fixture(scope="module")
def footage(film, read):
    return read(film(30, walk))


def frames_of(clip):
    assert isinstance(clip, Artifact), clip
    with av.open(io.BytesIO(clip.data)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt.replace("j", "")) == ("h264", "yuv420p")
        return [
            (frame.time, np.rot90(frame.to_ndarray(format="bgr24"), frame.rotation // 90))
            for frame in container.decode(video=0)
        ]


def filmed_at(image):
    """The source's time, read from where the square stands."""
    white = np.flatnonzero(image[image.shape[0] * 2 // 3].min(axis=1) > 215)
    return ((white.mean() + 0.5) / image.shape[1] - 0.05) * 40


def span(clip):
    frames = frames_of(clip)
    return pytest.approx((filmed_at(frames[0][1]), filmed_at(frames[-1][1])), abs=0.3)


def is_copied(clip, items):
    return any(item.data[-40:] in clip.data for item in items if isinstance(item, Packet) and item.keyframe)


COPIED_AND_ENCODED = pytest.mark.parametrize("size", [None, 300])


@COPIED_AND_ENCODED
@pytest.mark.parametrize("gop", [1, 20, 1000])
def test_an_instant_is_shown_from_before_to_after_in_real_time(store, film, read, play, gop, size):
    items = read(film(25, walk, gop=gop))
    (clip,) = play(store, items, [18], clip_size=size)
    frames = frames_of(clip)
    assert 59 <= len(frames) <= 61
    assert [t for t, _ in frames] == pytest.approx(np.arange(len(frames)) / 10)
    assert [filmed_at(image) - t for t, image in frames] == pytest.approx([15] * len(frames), abs=0.25)
    assert (frames[0][1].shape[1], is_copied(clip, items)) == (size or 320, size is None)
    assert clip.data.index(b"moov") < clip.data.index(b"mdat")


@COPIED_AND_ENCODED
def test_a_clip_follows_its_episode_for_the_longest_length_at_most(store, footage, play, size):
    shown = {
        0: (0, 2),
        29: (28, 29.9),
        (4, 4.5, 12): (3, 14),  # A visit.
        (2, 16, 17): (1, 19),  # A dwell whose start is in reach.
        (5, 6, 99): (4, 24),  # It never ends.
        (1, 24, 26): (23, 28),  # A dwell whose start is out of reach.
        (1, 25, 25): (24, 27),  # It fires as it ends.
    }
    made = play(store, footage, shown, clip_before=1, clip_after=2, clip_max_length=20, clip_size=size)
    assert [span(clip) for clip in made] == list(shown.values())


def test_a_crowd_is_encoded_once(store, footage, play, monkeypatch):
    upright, encoded = transcode._upright, []
    monkeypatch.setattr(transcode, "_upright", lambda *call: encoded.append(1) or upright(*call))
    crowd = [(t, t + 0.5, t + 2 + 5 * (t % 3)) for t in range(3, 14)]
    made = play(store, footage, crowd, clip_size=160)
    assert [span(clip) for clip in made] == [(began - 3, ended + 3) for began, _, ended in crowd]
    assert len(encoded) <= 300


@COPIED_AND_ENCODED
def test_clips_are_the_same_however_far_the_reader_runs_ahead(store, footage, play, tmp_path, size):
    episodes = [1, 6, (7, 8, 14), 11, 26]
    with EvidenceStore(tmp_path / "other") as other:
        ahead = play(
            other, sorted(footage, key=lambda item: isinstance(item, Frame)), episodes, clip_size=size
        )
    assert [clip.sha256 for clip in play(store, footage, episodes, clip_size=size)] == [
        clip.sha256 for clip in ahead
    ]


def test_damaged_footage_is_encoded(store, footage, play):
    items = [
        replace(one, damaged=True) if isinstance(one, Packet) and one.t == 10 else one for one in footage
    ]
    assert [is_copied(clip, items) for clip in play(store, items, [10, 20])] == [False, True]


def test_a_clip_starts_where_the_footage_does_after_an_outage(store, footage, play):
    items = [item for item in footage if not 6 <= item.t < 16]
    across, after = play(store, items, [(4, 4, 18), 17])
    assert [span(across), span(after)] == [(1, 21), (16, 20)]
    assert frames_of(across)[-1][0] == pytest.approx(20, abs=0.3)


def test_every_format_gives_a_clip_that_shows_what_the_watch_saw(shared, read, play, tmp_path):
    paths = sorted((shared / "data" / "formats").iterdir())
    assert paths
    for path in paths:
        items = [item for item in read(path) if item.t < 5]
        with EvidenceStore(tmp_path / path.name) as store:
            frames = frames_of(*play(store, items, [0]))
        seen = [item for item in items if isinstance(item, Frame) and item.t <= 3]
        assert frames[-1][0] == pytest.approx(seen[-1].t, abs=0.2), path.name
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
        short, long = play(store, footage, [10, (4, 5, 25)])
        assert len(frames_of(short)) > 10
        assert frames_of(long)[-1][0] > 26


def test_a_missing_clip_says_why(store, footage, play, tmp_path):
    no_packets = [item for item in footage if isinstance(item, Frame)]
    garbled = [replace(item, data=b"junk") if isinstance(item, Packet) else item for item in footage]
    assert play(store, no_packets, [5])[0].reason is LossReason.NO_FOOTAGE
    assert play(store, garbled, [6])[0].reason is LossReason.ENCODING_FAILED
    with EvidenceStore(tmp_path / "small", episode_budget=4000) as small:
        assert play(small, footage, [7])[0].reason is LossReason.OVER_BUDGET


@pytest.mark.parametrize("bound", [("MOST_JOBS", 1), ("MOST_JOB_BYTES", 1)])
def test_a_live_camera_never_waits_for_clips(store, footage, play, monkeypatch, bound):
    release, make = threading.Event(), ClipMaker.make
    monkeypatch.setattr(clips, *bound)
    monkeypatch.setattr(ClipMaker, "make", lambda *call: release.wait() and make(*call))
    made = play(store, footage, [1, 11, 21], live=True, close=lambda one: (release.set(), one.close()))
    assert [getattr(clip, "reason", None) for clip in made] == [None] + [LossReason.BUSY] * 2


def test_a_hurried_close_keeps_what_is_encoded_if_that_shows_the_incident(store, footage, play, monkeypatch):
    add, recorders = transcode.Transcoder._add, []

    def slow_add(self, packet):
        if packet.t > 12:
            recorders[0]._worker._hurried.set()
        add(self, packet)

    def close(capture):
        recorders.append(capture._clips)
        capture.close()

    monkeypatch.setattr(transcode.Transcoder, "_add", slow_add)
    early, late = play(store, footage, [(5, 6, 99), (20, 21, 99)], close=close, clip_size=300)
    assert (span(early), late.reason) == ((2, 11.9), LossReason.INTERRUPTED)


def test_a_stopped_watch_keeps_the_clip_so_far(store, footage, play, monkeypatch):
    monkeypatch.setattr(clips, "_GRACE", 60)
    assert span(*play(store, footage, [(20, 21, 99)], close=lambda one: one.close(wait=False))) == (17, 29.9)


def test_a_clip_is_pending_until_it_is_made_or_a_killed_watch_starts_again(store, footage, play, tmp_path):
    (clip,) = play(store, footage, [(20, 21, 99)], close=lambda capture: None)
    assert (clip.reason, store.usage().refusals) == (LossReason.PENDING, {})
    with EvidenceStore(store.folder) as restarted:
        assert restarted.get(clip.handle).reason is LossReason.INTERRUPTED
        assert restarted.usage().refusals == {LossReason.INTERRUPTED: 1}


@pytest.mark.parametrize("bounds", [{"most_bytes": 60_000}, {"most_seconds": 5}])
def test_the_ring_is_bounded_and_starts_at_a_keyframe(footage, bounds):
    ring = PacketRing(**bounds)
    for packet in (replace(item, data=bytes(1000)) for item in footage if isinstance(item, Packet)):
        ring.add(packet)
        held = ring.since(-1)
        assert held[0].keyframe
        assert len(held) <= 53


def test_a_stream_too_heavy_for_the_ring_gives_a_shorter_clip_with_its_start(
    store, footage, play, monkeypatch
):
    heavy = sum(len(item.data) + 200 for item in footage if isinstance(item, Packet) and 6 <= item.t < 16)
    monkeypatch.setattr(clips, "PacketRing", lambda: PacketRing(most_bytes=heavy * 0.9))
    frames = frames_of(*play(store, footage, [(10, 10, 99)]))
    assert filmed_at(frames[0][1]) == pytest.approx(7, abs=0.3)
    assert 3 < frames[-1][0] < 8


PLAY = """async source => {
    const video = Object.assign(document.createElement("video"), {src: source, muted: true});
    document.body.append(video);
    const until = event => new Promise((done, fail) => {
        video.addEventListener(event, done);
        video.onerror = () => fail(video.error.message);
    });
    const look = () => {
        const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
        canvas.getContext("2d").drawImage(video, 0, 0);
        return [...canvas.getContext("2d").getImageData(0, video.videoHeight * 2 / 3, canvas.width, 1).data];
    };
    await Promise.all([until("loadeddata"), new Promise(done => video.requestVideoFrameCallback(done))]);
    const first = look();
    video.playbackRate = 8;
    await Promise.all([until("ended"), video.play()]);
    return [video.videoWidth, video.videoHeight, video.duration, first, look()];
}"""


def test_copied_and_encoded_clips_play_in_a_browser(film, read, play, tmp_path):
    items = read(film(20, walk, gop=100))
    with chromium() as browser:
        page = browser.new_page()
        for size in (320, 240):
            with EvidenceStore(tmp_path / str(size)) as store:
                _, clip = play(store, items, [8, 10], clip_size=size)
            assert is_copied(clip, items) == (size == 320)
            source = "data:video/mp4;base64," + base64.b64encode(clip.data).decode()
            *shape, first, last = page.evaluate(PLAY, source)
            assert shape == pytest.approx([size, size * 3 / 4, 6], abs=0.25)
            assert filmed_at(np.reshape(first, (1, -1, 4))) == pytest.approx(7, abs=0.3)
            assert filmed_at(np.reshape(last, (1, -1, 4))) > 11
