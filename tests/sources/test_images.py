import struct

import cv2
import numpy as np
import pytest

from percept.common.errors import InputError
from percept.core.inputs import Dropped, DropReason
from percept.sources import open_source


def save(path, shade=0):
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(path), np.full((20, 30, 3), shade, np.uint8))


def test_images_come_in_natural_order_and_strays_are_passed_over(tmp_path):
    for number, name in enumerate(["a1.png", "A2.JPG", "a9.bmp", "a10.webp", "a11.tif", "b.ppm"]):
        save(tmp_path / name, 40 * number)
    for name in (".DS_Store", "Thumbs.db", "._a1.png", "notes.txt"):
        (tmp_path / name).write_text("stray")
    source = open_source(tmp_path)
    assert [(frame.t, round(frame.bgr().mean() / 40)) for frame in source] == [(n, n) for n in range(6)]
    assert [frame.index for frame in open_source(tmp_path, fps=0.5)] == [0, 2, 4]
    assert source.warnings() == []


def test_names_that_are_times_sort_as_numbers(tmp_path):
    for number, name in enumerate(["9.75", "12", "12.25", "12.5"]):
        save(tmp_path / f"{name}.png", number)
    assert [frame.bgr().max() for frame in open_source(tmp_path)] == [0, 1, 2, 3]


@pytest.mark.parametrize("named", [".", "img1"])
def test_seqinfo_gives_the_rate(tmp_path, named):
    save(tmp_path / "img1" / "1.png")
    save(tmp_path / "img1" / "2.png")
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nimDir=img1\nframeRate=4\n")
    assert [frame.t for frame in open_source(tmp_path / named)] == [0, 0.25]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_agrees_with_opencv(tmp_path, orientation):
    image = np.zeros((32, 48, 3), np.uint8)
    image[:8, :16] = 255
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, orientation, 0)
    path = tmp_path / "photo.jpg"
    path.write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    (frame,) = open_source(path)
    assert np.array_equal(frame.bgr() > 128, cv2.imread(str(path)) > 128)


def test_a_damaged_image_keeps_its_place(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    jpeg = cv2.imencode(".jpg", noise)[1].tobytes()
    for number, data in enumerate([b"", jpeg, jpeg[: len(jpeg) // 2], jpeg]):
        (tmp_path / f"{number}.jpg").write_bytes(data)
    source = open_source(tmp_path)
    items = list(source)
    assert items[::2] == [Dropped(0, DropReason.DAMAGED), Dropped(2, DropReason.DAMAGED)]
    assert [frame.index for frame in items[1::2]] == [1, 3]
    assert "skipped 2 damaged" in source.warnings()[0]
    with pytest.raises(InputError, match="damaged"):
        open_source(tmp_path / "2.jpg")


def test_the_fingerprint_follows_content_not_names(tmp_path):
    for name, shade in (("a/1.png", 0), ("b/2.png", 0), ("c/1.png", 1)):
        save(tmp_path / name, shade)
    a, b, c = (open_source(tmp_path / name).info.fingerprint for name in "abc")
    assert a == b != c
