"""Which files of a folder make one recording, and the frames that it gives."""

import os
import shutil
import time
from datetime import UTC
from itertools import pairwise

import pytest

from percept.core.inputs import Blind
from percept.sources import Frame
from percept.sources.joining import group_recordings
from percept.sources.recordings import recordings_in
from percept.sources.segments import JoinedSource
from tests.sources.recorder import RATE, T0, named, write, write_dahua


def recordings(folder, **options):
    return group_recordings(recordings_in(str(folder)), UTC, **options)


def lengths(folder, **options):
    return [len(each.files) for each in recordings(folder, **options)]


def times(recording, **options):
    return [item.t for item in JoinedSource(recording, **options) if isinstance(item, Frame)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("%Y-%m-%d/%H/door/%M.%S.mp4", "%Y-%m-%d/%H/yard/%M.%S.mp4"),
        ("cam1-%Y-%m-%d_%H-%M-%S.mkv", "cam2-%Y-%m-%d_%H-%M-%S.mkv"),
        ("%Y/%m/%d/Cam_00_%Y%m%d%H%M%S.mp4", "%Y/%m/%d/Cam_01_%Y%m%d%H%M%S.mp4"),
        ("%Y-%m-%d/001/dav/%H/%H.%M.%S-%H.%M.59[R][0@0][{n}].mp4", "%Y-%m-%d/002/dav/%H/%H.%M.%S[M].mp4"),
        ("NVR_ch1_main_%Y%m%d%H%M%S_%Y%m%d%H%M59.mp4", "NVR_ch2_main_%Y%m%d%H%M%S_%Y%m%d%H%M59.mp4"),
        ("%Y-%m-%d/RecM01_%Y%m%d_%H%M%S_%H%M59_6D28808_1A46{n}F9.mp4", "RecM02_%Y%m%d_%H%M%S.mp4"),
        ("%Y_%m%d_%H%M%S_{n:03}F.MP4", "%Y_%m%d_%H%M%S_{n:03}R.MP4"),
        ("%Y%m%dT%H%M%SZ-front.ts", "%Y%m%dT%H%M%SZ-back.ts"),
    ],
)
def test_a_cameras_files_join_over_midnight_and_not_with_anothers(tmp_path, one, other):
    for number in range(6):
        write(tmp_path / named(one if number < 4 else other, T0 + 4 * number, number), 4 * number)
    found = sorted(recordings(tmp_path), key=lambda each: each.date.started)
    assert [(len(each.files), each.date.started) for each in found] == [(4, T0), (2, T0 + 16)]
    assert lengths(tmp_path, join=False) == [1] * 6


@pytest.mark.parametrize(
    ("name", "clock"),
    [
        ("out{n}.mp4", lambda t: {"tag": T0 + t}),
        ("out{n}.ts", lambda t: {"stamp": 2 + t}),
        ("out{n}.mkv", lambda t: {"stamp": T0 + t}),
        ("out{n}.mp4", lambda t: {"modified": T0 + t + 6.3}),
        ("2025-03-09/{n:06}.mp4", lambda t: {"modified": T0 + t + 6}),
        ("%Y%m%d-%H%M%S.mp4", lambda t: {"tag": T0 - 9999}),
    ],
)
def test_any_clock_joins_and_a_gap_parts(tmp_path, name, clock):
    for number, t in enumerate((0, 6, 12, 23, 29)):
        write(tmp_path / named(name, T0 + t, number), t, 6, **clock(t))
    assert lengths(tmp_path) == [3, 2]


def test_pieces_that_were_cut_in_one_go_end_when_they_were_written(tmp_path):
    for number in range(3):
        write(tmp_path / f"out{number}.ts", stamp=2 + 4 * number, modified=T0)
    assert [each.date.started for each in recordings(tmp_path)] == [pytest.approx(T0 - 12)]


def test_dahua_files_join_by_their_timestamps(tmp_path):
    for number in range(3):
        write_dahua(tmp_path / f"export{number}.dav", T0 + 4 * number)
    (recording,) = recordings(tmp_path)
    assert recording.date.started == T0
    assert times(recording) == pytest.approx([n / RATE for n in range(60)], abs=0.01)


def test_files_without_times_or_that_overlap_stay_apart(tmp_path):
    for number, t in enumerate((0, 0, 4, 4, 8, 8)):
        write(tmp_path / f"copied/out{number}.mp4", t, modified=T0)
        write(tmp_path / f"mixed/out{number}.mp4", t, tag=T0 + t)
        write(tmp_path / "channels" / named(f"%Y%m%d%H%M%S_{number % 2 + 1}01.mp4", T0 + t), t)
    assert lengths(tmp_path / "copied") == lengths(tmp_path / "mixed") == [1] * 6
    assert lengths(tmp_path / "channels") == [3, 3]


def test_where_names_say_nothing_the_view_decides(tmp_path):
    for number, (name, view) in enumerate([("first", 0), ("second", 0), ("elsewhere", 1)]):
        write(tmp_path / f"{name}.mp4", tag=T0 + 4 * number, view=view)
    assert [each.name for each in recordings(tmp_path)] == ["elsewhere.mp4", "first.mp4 to second.mp4"]


def test_rounded_names_and_fps_leave_no_seam(tmp_path):
    for number in range(5):
        write(tmp_path / named("%Y%m%d-%H%M%S.mp4", T0 + int(2.6 * number)), seconds=2.6)
    (recording,) = recordings(tmp_path)
    assert times(recording) == [n / RATE for n in range(65)]
    frames = [item for item in JoinedSource(recording, fps=2) if isinstance(item, Frame)]
    assert [frame.index for frame in frames] == list(range(0, 65, 3))


@pytest.mark.parametrize("step", [3, 5])
def test_time_keeps_to_the_recorders_clock(tmp_path, step):
    for number in range(10):
        write(tmp_path / f"{number}.mp4", tag=T0 + step * number)
    (recording,) = recordings(tmp_path)
    found = times(recording)
    assert len(found) == 200 and all(a < b for a, b in pairwise(found))
    assert found[-20] == pytest.approx(9 * step, abs=3.01)


@pytest.mark.parametrize(("suffix", "share"), [("mp4", 0.5), ("mp4", 0), ("ts", 0.4), ("mkv", 0.7)])
def test_a_damaged_file_is_a_gap_in_its_recording(tmp_path, suffix, share):
    names = [named(f"%Y%m%d-%H%M%S.{suffix}", T0 + 10 * number) for number in range(4)]
    paths = [write(tmp_path / name, seconds=10) for name in names]
    os.truncate(paths[2], int(paths[2].stat().st_size * share))
    recording, *others = recordings(tmp_path)
    assert [each.name for each in others if each.damage] == [names[2]] * (suffix == "mp4")
    items = list(JoinedSource(recording))
    assert [item.t for item in items if isinstance(item, Blind)] == [30]
    assert items[-1].t == pytest.approx(39.8)


def test_an_unfinished_last_file_is_left_for_later(tmp_path, caplog):
    paths = [write(tmp_path / named("%Y%m%d-%H%M%S.mp4", T0 + 4 * number)) for number in range(3)]
    os.truncate(paths[2], 500)
    assert lengths(tmp_path) == [2] and "still recording" in caplog.text
    os.utime(paths[2], (time.time() - 3600,) * 2)
    assert "index is missing" in recordings(tmp_path)[1].damage


def test_files_that_vanish_meanwhile_are_named(tmp_path):
    paths = [write(tmp_path / f"{number}.mp4", tag=T0 + 4 * number) for number in range(4)]
    (recording,) = recordings(tmp_path)
    paths[0].unlink()
    source = JoinedSource(recording)
    paths[2].unlink()
    assert [item.t for item in source if isinstance(item, Frame)][::20] == [4, 12]
    assert [text.split(".mp4")[0][-1] for text in source.warnings()] == ["0", "2"]


def test_copies_of_segments_are_left_out(tmp_path, caplog):
    caplog.set_level("INFO", "percept")
    for number in range(3):
        write(tmp_path / f"cam/{number}.mp4", tag=T0 + 4 * number)
    shutil.copytree(tmp_path / "cam", tmp_path / "backup", ignore=shutil.ignore_patterns("0.mp4"))
    shutil.copy(tmp_path / "cam/0.mp4", tmp_path / "a visitor.mp4")
    assert [each.name for each in recordings(tmp_path)] == ["cam/0.mp4 to 2.mp4"]
    assert "Skipping 3 files that are copies of others" in caplog.text
