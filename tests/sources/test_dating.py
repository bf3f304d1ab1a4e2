"""A recording is dated by what it says of itself."""

import os
import time
from datetime import datetime
from pathlib import PurePath
from zoneinfo import ZoneInfo

import cv2
import pytest

from percept.config import config_for_source
from percept.runtime.processors import ProcessorFactory
from percept.runtime.recordings import open_dated_camera
from percept.sources.base import DateBasis
from percept.sources.file_names import read_name
from tests.sources.recorder import T0, scene, write, write_dahua

BERLIN = ZoneInfo("Europe/Berlin")
NAME, NAMED = "20250601_120000", datetime(2025, 6, 1, 12, tzinfo=BERLIN).timestamp()
MODIFIED = T0 - 10**6


def date_of(path):
    config = config_for_source(str(path))
    info = open_dated_camera(config, next(iter(config.cameras)), ProcessorFactory(), tz=BERLIN).source.info
    assert info.date is None or info.started == info.date.started
    return info.date


@pytest.mark.parametrize(
    ("path", "moment"),
    [
        ("2025-03-09/14/door/00.10.mp4", "2025-03-09 14:00:10+00:00"),
        ("2025-03-09/001/dav/14/14.00.10-14.15.00[R][0@0][0].dav", "2025-03-09 14:00:10"),
        ("2024-01-01/NVR_ch1_main_20250309140010_20250309141500.dav", "2025-03-09 14:00:10"),
        ("192.168.1.64_01_20250309140010123.mp4", "2025-03-09 14:00:10.123000"),
        ("FILE250309-140010F.MP4", "2025-03-09 14:00:10"),
        ("2025/03/09/14/00-10.mp4", "2025-03-09 14:00:10"),
        ("20250309/14/05.mp4", "2025-03-09 14:05:00"),
        ("2025-03-09_14-00-10/clip.mp4", "2025-03-09 14:00:10"),
        ("yard-2025-03-09T14:00:10+05:30.mp4", "2025-03-09 14:00:10+05:30"),
        ("Yard 2025-03-09 at 02.00.10 PM.mov", "2025-03-09 14:00:10"),
        ("2025-03-09T14:00:10-05:00.mp4", "2025-03-09 14:00:10-05:00"),
        ("2025-03-09_14-00-10-0500.mp4", "2025-03-09 14:00:10"),
        ("Yard 2025-03-09 at 2.00.10\u202fPM.mov", "2025-03-09 14:00:10"),
        ("2025Y03M09D14H/00M10S60.mp4", "2025-03-09 14:00:10"),
        ("2025030914/00M10S_1741528810.mp4", "2025-03-09 14:00:10"),
        ("Door 3-19-2025, 2.00.10pm GMT-5 - 3-19-2025, 2.05.10pm GMT-5.mp4", "2025-03-19 14:00:10-05:00"),
        ("09.03.2025 14-00-10.mp4", "2025-03-09 14:00:10"),
        ("03-09-2025 14-00-10.mp4", "None"),
        ("front-1741528810.mp4", "2025-03-09 14:00:10+00:00"),
        ("2025-03-09/0001.mp4", "2025-03-09 00:00:00"),
        ("20250231_140000.mp4", "None"),
        ("ch01_00000000123000000.mp4", "None"),
        ("MOT17-09/1920x1080.mp4", "None"),
    ],
)
def test_the_date_in_a_path(path, moment):
    assert str(read_name(PurePath("/mnt", path)).moment) == moment


@pytest.mark.parametrize(
    ("name", "written", "started", "basis", "doubt"),
    [
        (f"{NAME}.mkv", {"tag": T0, "stamp": T0 + 500}, T0, DateBasis.TAG, None),
        (f"{NAME}.mkv", {"stamp": T0}, T0, DateBasis.TIMESTAMPS, None),
        (f"{NAME}.mp4", {}, NAMED, DateBasis.NAME, None),
        ("2025-06-01/a.mp4", {}, NAMED - 12 * 3600, DateBasis.DAY, None),
        ("2025-06-01/a.mp4", {"modified": NAMED + 4}, NAMED, DateBasis.MODIFIED, None),
        ("a.mp4", {}, MODIFIED - 4, DateBasis.MODIFIED, None),
        (f"{NAME}.mkv", {"tag": 9}, NAMED, DateBasis.NAME, "never set"),
        (f"{NAME}.mkv", {"tag": time.time() + 7200}, NAMED, DateBasis.NAME, "future"),
        ("20990101_000000.mp4", {}, MODIFIED - 4, DateBasis.MODIFIED, "future"),
        ("19700101_020000.mp4", {}, MODIFIED - 4, DateBasis.MODIFIED, "never set"),
    ],
)
def test_the_best_date_that_can_be_right_is_taken(tmp_path, name, written, started, basis, doubt):
    date = date_of(write(tmp_path / name, **{"modified": MODIFIED} | written))
    assert (date.started, date.basis) == (pytest.approx(started, abs=0.01), basis)
    assert doubt in date.doubt if doubt else date.doubt is None


@pytest.mark.parametrize("modified", [0, 4e9])
def test_without_any_usable_date_it_ends_now(tmp_path, modified):
    before = time.time()
    date = date_of(write(tmp_path / "a.mp4", modified=modified))
    assert before <= date.started + 4 <= time.time() and "modification time" in date.doubt


def test_a_dahua_clock_that_matches_the_name_is_the_sites(tmp_path):
    assert date_of(write_dahua(tmp_path / "export.dav", T0)).started == T0
    assert date_of(write_dahua(tmp_path / f"ch1_{NAME}.dav", NAMED + 7200)).started == NAMED


def test_the_hour_that_repeats_is_told_by_the_modification_time(tmp_path):
    for fold in 0, 1:
        began = datetime(2025, 10, 26, 2, 30, tzinfo=BERLIN, fold=fold).timestamp()
        assert date_of(write(tmp_path / "20251026_023000.mp4", modified=began + 4)).started == began


@pytest.mark.parametrize(("name", "started"), [(NAME, NAMED), ("plain", MODIFIED - 2)])
def test_images_and_detections_are_dated_too(tmp_path, name, started):
    images, mot, lines = tmp_path / "images" / name, tmp_path / "mot" / name, tmp_path / f"{name}.jsonl"
    images.mkdir(parents=True)
    (mot / "det").mkdir(parents=True)
    for number in range(3):
        cv2.imwrite(str(images / f"{number:06}.png"), scene(0))
    (mot / "seqinfo.ini").write_text("frameRate=1\nimWidth=100\nimHeight=100\n")
    (mot / "det/det.txt").write_text("2,-1,10,10,10,10,0.9\n")
    lines.write_text('{"t": 0, "detections": []}\n{"t": 2, "detections": []}\n')
    for path in images / "000002.png", mot / "det/det.txt", lines:
        os.utime(path, (MODIFIED, MODIFIED))
    assert [date_of(path).started for path in (images, mot, lines)] == [started] * 3
    lines.write_text(f'{{"t": {T0}, "detections": []}}\n')
    assert date_of(lines) is None
