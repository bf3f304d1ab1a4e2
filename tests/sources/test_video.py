import os
import wave
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest

from percept.common.errors import InputError
from percept.core.inputs import Blind, Dropped, DropReason
from percept.sources import Frame, Packet, open_source
from percept.sources.decoding.codec import new_decoder, padded_packet
from percept.sources.file_reading import hash_file

KINDS = [
    ("a.mp4", "libx264", "yuv420p"),
    ("a.mkv", "libx264", "yuv420p10le"),
    ("a.mov", "libx264", "gray"),
    ("a.ts", "libx264", "yuv420p"),
    ("a.avi", "libx264", "yuv420p"),
    ("a.flv", "libx264", "yuv420p"),
    ("a.h264", "libx264", "yuv420p"),
    ("a.mpg", "mpeg2video", "yuv420p"),
    ("a.wmv", "wmv2", "yuv420p"),
    ("a.webm", "libvpx", "yuv420p"),
    ("a.avi", "mpeg4", "yuv420p"),
    ("a.avi", "mjpeg", "yuvj420p"),
    ("a.avi", "rawvideo", "yuv420p"),
    ("a.avi", "huffyuv", "yuv422p"),
]


def frames(source):
    return [item for item in source if isinstance(item, Frame)]


def times(path, **options):
    return [frame.t for frame in frames(open_source(path, **options))]


def packet_places(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize(("name", "codec", "pixels"), KINDS)
def test_frames_come_in_order_and_on_time(write_video, number_of, name, codec, pixels):
    source = open_source(write_video(name, codec=codec, pixels=pixels, rate=25))
    items = list(source)
    assert [number_of(frame.bgr()) for frame in items] == [frame.index for frame in items] == list(range(30))
    assert [frame.t for frame in items] == pytest.approx([n / 25 for n in range(30)])
    assert (source.info.size, source.info.rate, source.warnings()) == ((160, 96), 25, [])


@pytest.mark.parametrize(("name", "codec", "pixels"), KINDS)
def test_packets_come_first_and_decode_from_any_keyframe(write_video, number_of, name, codec, pixels):
    packets = []
    for item in open_source(write_video(name, codec=codec, pixels=pixels, rate=25), packets=True):
        if isinstance(item, Packet):
            packets.append(item)
        else:
            assert item.t in [packet.t for packet in packets]
    keyframes = [place for place, packet in enumerate(packets) if packet.keyframe]
    assert len(packets) == 30
    assert len(keyframes) >= 3
    for start in keyframes:
        decoder = new_decoder(packets[start].encoding)
        pictures = [p for packet in packets[start:] for p in decoder.decode(padded_packet(packet.data))]
        numbers = [number_of(p.to_ndarray(format="bgr24")) for p in pictures + decoder.decode(None)]
        assert numbers == list(range(round(packets[start].t * 25), 30))


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.avi", "a.h264"])
def test_reordered_packets_carry_the_time_of_their_own_picture(write_video, number_of, name):
    packets = [
        item for item in open_source(write_video(name), packets=True, fps=1) if isinstance(item, Packet)
    ]
    decoder, pictures = new_decoder(packets[0].encoding), []
    for packet in packets:
        coded = padded_packet(packet.data)
        coded.pts = round(packet.t * 10)
        pictures += decoder.decode(coded)
    shown = [(p.pts, number_of(p.to_ndarray(format="bgr24"))) for p in pictures + decoder.decode(None)]
    assert shown == [(n, n) for n in range(30)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.flv"])
def test_a_wiped_part_is_warned_of_and_the_rest_is_read(write_video, number_of, name):
    path = write_video(name, 70, options={"cluster_time_limit": "500"} if name == "a.mkv" else None)
    data, places = bytearray(path.read_bytes()), packet_places(path)
    start, end = places[25][0], places[35][0]
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    source = open_source(path)
    last = frames(source)[-1]
    assert number_of(last.bgr()) == 69
    assert last.t == pytest.approx(6.9)
    assert "frame" in source.warnings()[0]


@pytest.mark.parametrize("name", ["a.mp4", "a.webm"])
@pytest.mark.parametrize(("fps", "step"), [(30, 1), (29, 2), (15, 2), (7, 5), (5, 6), (100, 1)])
def test_a_constant_rate_is_thinned_to_every_nth_frame(write_video, name, fps, step):
    path = write_video(name, 60, rate=30, codec="libvpx" if name.endswith("webm") else "libx264")
    assert [frame.index for frame in open_source(path, fps=fps)] == list(range(0, 60, step))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_keeps_its_times_and_is_thinned_by_them(write_video, name):
    given = [n / 10 for n in range(20)] + [2 + n / 2 for n in range(10)]
    path = write_video(name, times=given)
    assert times(path) == pytest.approx(given)
    assert times(path, fps=2) == pytest.approx([n / 2 for n in range(14)])


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_a_pause_in_a_recording_is_blind(write_video, name):
    items = list(open_source(write_video(name, times=[n / 10 + 60 * (n >= 10) for n in range(20)])))
    assert [item.t for item in items if isinstance(item, Blind)] == [61.0]


@pytest.mark.parametrize("second_starts", [0, 1, 40_000])
def test_joined_streams_carry_on_across_a_new_clock_and_size(write_video, tmp_path, second_starts):
    first, second = (
        write_video("a.ts"),
        write_video("b.ts", size=(96, 128), options={"output_ts_offset": str(second_starts)}),
    )
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    items = list(open_source(tmp_path / "both.ts", packets=True))
    assert [frame.t for frame in frames(items)] == pytest.approx([n / 10 for n in range(60)])
    assert [frame.bgr(64).shape for frame in frames(items)] == [(38, 64, 3)] * 30 + [(64, 48, 3)] * 30
    assert [p.encoding.size for p in items if isinstance(p, Packet)] == [(160, 96)] * 30 + [(96, 128)] * 30


def test_a_transport_stream_clock_may_wrap(write_video):
    path = write_video("a.ts", options={"output_ts_offset": str(2**33 / 90_000 - 1.5)})
    assert times(path) == pytest.approx([n / 10 for n in range(30)])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_the_display_matrix_is_applied(write_video, turns, mirrored):
    plain = frames(open_source(write_video("plain.mp4", 9)))[-1].bgr()
    path = write_video(
        "a.mp4", 9, prepare=lambda _, stream: stream.set_display_rotation(90 * turns, hflip=mirrored)
    )
    items = list(open_source(path, packets=True))
    expected = np.rot90(plain, turns)[:, :: -1 if mirrored else 1]
    assert np.array_equal(frames(items)[-1].bgr(), expected)
    assert frames(items)[-1].size == expected.shape[1::-1]
    assert (items[0].encoding.quarter_turns, items[0].encoding.mirrored) == (turns, mirrored)


def test_wide_pixels_are_made_square(write_video):
    path = write_video(
        "a.mp4", prepare=lambda _, s: setattr(s.codec_context, "sample_aspect_ratio", Fraction(2))
    )
    frame = frames(open_source(path))[0]
    assert (frame.size, frame.bgr().shape, frame.bgr(80).shape) == ((320, 96), (96, 320, 3), (24, 80, 3))


def test_pictures_are_read_only_cached_and_the_same_on_any_thread(write_video):
    path = write_video("a.mp4")
    expected = [frame.bgr(51) for frame in open_source(path)]
    taken = frames(open_source(path))
    with ThreadPoolExecutor(4) as pool:
        converted = list(pool.map(lambda frame: frame.bgr(51), taken))
    assert np.array_equal(converted, expected)
    assert taken[0].bgr(51) is converted[0]
    assert converted[0].flags.c_contiguous
    assert not converted[0].flags.writeable


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("into_packet", [0, 20])
def test_a_truncated_video_yields_what_is_there(write_video, name, into_packet):
    path = write_video(name, codec="mpeg4", options={"movflags": "faststart"} if name == "a.mp4" else None)
    os.truncate(path, packet_places(path)[15][0] + into_packet)
    source = open_source(path)
    assert [frame.t for frame in frames(source)][:15] == pytest.approx([n / 10 for n in range(15)])
    assert "cut short" in source.warnings()[-1]
    assert "frames missing" in source.warnings()[-1]


@pytest.mark.parametrize(("name", "codec", "pixels"), [KINDS[0], KINDS[11]])
def test_damaged_frames_are_dropped_in_their_place(write_video, number_of, name, codec, pixels):
    path = write_video(name, codec=codec, pixels=pixels)
    data = bytearray(path.read_bytes())
    start, size = packet_places(path)[13]
    data[start : start + size] = b"\x7f" * size
    path.write_bytes(data)
    source = open_source(path)
    items = list(source)
    assert [item.t for item in items] == pytest.approx([n / 10 for n in range(30)])
    assert [item.reason for item in items if isinstance(item, Dropped)] == [DropReason.DAMAGED]
    assert (items[-1].index, number_of(items[-1].bgr())) == (29, 29)
    assert source.warnings() == [f"{path}: skipped 1 damaged frame of 30"]


@pytest.mark.parametrize(("name", "codec", "pixels"), KINDS[:11])
def test_random_damage_never_crashes_or_turns_time_back(write_video, name, codec, pixels):
    path = write_video(name, codec=codec, pixels=pixels, rate=25)
    clean, random, read = path.read_bytes(), np.random.default_rng(1), 0
    for _ in range(10):
        data = bytearray(clean)
        for start in random.integers(0, len(data) - 40, 4):
            data[start : start + 40] = random.bytes(40)
        path.write_bytes(data)
        try:
            items = [item for item in open_source(path, packets=True) if not isinstance(item, Packet)]
        except InputError:
            continue
        assert [item.t for item in items] == sorted(item.t for item in items)
        read += sum(frame.bgr(32).size > 0 for frame in frames(items))
    assert read > 30


@pytest.mark.parametrize("name", ["12:30:00.mp4", "100%d.mp4", "concat:a|b.mp4", "tür 1.MP4", "~draft.mp4"])
def test_any_file_name_works(write_video, tmp_path, monkeypatch, name):
    write_video("a.mp4", 3).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert len(times(name)) == 3


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\na.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile a.ts\n",
    ],
)
def test_playlists_are_refused(write_video, tmp_path, name, text):
    write_video("a.ts")
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="playlist"):
        open_source(tmp_path / name)


def test_sound_is_refused_with_or_without_cover_art(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000))
    with av.open(tmp_path / "a.flac", "w") as container, av.open(tmp_path / "a.wav") as plain:
        audio, cover = container.add_stream("flac", rate=8000), container.add_stream("png")
        cover.width, cover.height, cover.pix_fmt = 16, 16, "rgb24"
        cover.disposition = av.stream.Disposition.attached_pic.value
        container.mux(
            cover.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))) + cover.encode()
        )
        container.mux([p for frame in [*plain.decode(), None] for p in audio.encode(frame)])
    for name in ("a.wav", "a.flac"):
        with pytest.raises(InputError, match="sound but no video"):
            open_source(tmp_path / name)


def test_an_unfinished_mp4_says_so(write_video):
    path = write_video("a.mp4")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match="index is missing"):
        open_source(path)


def test_a_picture_past_the_limit_is_refused(write_video):
    with pytest.raises(InputError, match="16400x16 is too large"):
        open_source(write_video("a.mkv", 1, codec="ffv1", size=(16400, 16)))


@pytest.mark.parametrize(
    ("written", "started"),
    [("2020-01-01T00:00:00Z", 1577836800), ("1970-01-01T00:00:09Z", None), ("2999-01-01T00:00:00Z", None)],
)
def test_only_a_plausible_creation_time_is_used(write_video, written, started):
    path = write_video(
        "a.mkv", 2, prepare=lambda container, _: container.metadata.update(creation_time=written)
    )
    assert open_source(path).info.started == started


def test_the_fingerprint_follows_the_content(write_video):
    prints = [
        open_source(write_video(f"{n}.mp4", count)).info.fingerprint for n, count in enumerate((5, 5, 6))
    ]
    assert prints[0] == prints[1] != prints[2]


def test_a_huge_file_is_sampled_from_end_to_end(tmp_path):
    path, hashes = tmp_path / "huge", set()
    for start in range(0, 2**22, 2**19):
        path.write_bytes(bytes(start) + b"x" * 2**19 + bytes(2**22 - start - 2**19))
        hashes.add(hash_file(path, budget=2**20))
    assert len(hashes) == 8


@pytest.mark.parametrize(
    ("name", "size", "count", "last"),
    [
        ("derived_annexb.h264", (768, 432), 30, 2.9),
        ("derived_gray_h264.mp4", (384, 216), 30, 2.9),
        ("derived_mjpeg.avi", (384, 216), 30, 2.9),
        ("derived_raw.mjpeg", (384, 216), 30, 1.16),
        ("dvrscan_traffic_camera_vfr.mp4", (1280, 720), 576, 34.48),
        ("media3_bear-vp9-odd-dimensions.webm", (161, 121), 30, 0.968),
        ("media3_bt601.mov", (640, 428), 30, 0.968),
        ("media3_dolbyVision-hdr.MOV", (720, 1280), 4, 0.1),
        ("media3_h265_bframes.mp4", (854, 480), 30, 0.967),
        ("media3_h265_with_metadata_track.mp4", (1080, 1920), 3, 0.067),
        ("media3_sample_h264.ts", (854, 480), 30, 0.967),
        ("media3_sample_h265.ts", (854, 480), 30, 0.967),
        ("media3_sample_portrait.mp4", (720, 1080), 30, 0.968),
        ("media3_sample_rotate_and_reflect.mp4", (720, 1080), 30, 0.968),
        ("moonfire_clip.mp4", (320, 240), 10, 9.0),
        ("moviepy_no_duration.webm", (1280, 720), 74, 4.872),
        ("torchcodec_av1_video.mkv", (640, 360), 125, 4.96),
        ("torchcodec_h265_10bits.mp4", (200, 200), 30, 0.967),
    ],
)
def test_ordinary_files(shared, name, size, count, last):
    source = open_source(shared / "data" / "formats" / name)
    seen = [(frame.t, frame.size, max(frame.bgr(64).shape)) for frame in source]
    assert seen[0] == (0, size, 64)
    assert seen == sorted(set(seen))
    assert (len(seen), seen[-1][0], source.warnings()) == (count, pytest.approx(last, abs=0.001), [])
