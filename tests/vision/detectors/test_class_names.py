"""Labels files, and COCO's names."""

import pytest

from percept.common.errors import InputError
from percept.vision.detectors.class_names import COCO_80, COCO_91, read_labels

NAMES = {0: "café", 1: "traffic light", 2: "no"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "Café\ntraffic light\nno",
        "\r\n# my classes\r\n café \r\n\r\ntraffic\xa0light\t\r\nno\r\n\r\n",
        "café, traffic light, no\n",
        "0 café\n2\tno\n1: traffic light\n",
        '["café", "traffic light", "no"]',
        '{\n\t"id2label": {"0": "café", "1": "traffic light", "2": "no"}\n}',
        "path: data\nnames:\n  0: café\n  1: traffic light\n  2: no\n",
        "nc: 3\nnames: ['café', 'traffic light', no]\n",
        "- café\n- traffic light\n- no\n",
    ],
)
def test_labels_are_read_as_people_save_them(tmp_path, text, encoding):
    (path := tmp_path / "labels").write_bytes(text.encode(encoding))
    assert read_labels(path) == NAMES


def test_an_unused_class_keeps_its_place(tmp_path):
    (path := tmp_path / "labels").write_text("__background__\ncat\nN/A\n2 wheeler\n")
    assert read_labels(path) == {1: "cat", 3: "2 wheeler"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no class names"),
        (b'["cat", ', "no class names"),
        (b"\x08\x07\x12\x07pytorch", "not a labels file"),
        (b"0 cat\n\n0 dog\n", "labels:3: class 0 is named twice"),
        (None, "can't read the labels file"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "labels").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path / "labels")


def test_cocos_two_numberings():
    assert (COCO_91[44], COCO_91[90], COCO_80[39], COCO_80[79]) == ("bottle", "toothbrush") * 2
