"""Labels files, and COCO's names."""

import pytest

from percept.common.errors import InputError
from percept.vision.detectors.class_names import COCO_80, COCO_91, labels_for, read_labels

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


WITH_GAPS = [COCO_91.get(number, "N/A") for number in range(1, 91)]
FILLED = [COCO_91.get(number, f"spare {number}") for number in range(1, 92)]
COCO_LISTS = {
    "from 0": list(COCO_80.values()),
    "from 1": ["background", *COCO_80.values()],
    "gaps, from 0": WITH_GAPS,
    "gaps, from 1": ["N/A", *WITH_GAPS],
    "filled gaps, from 0": FILLED,
    "filled gaps, from 1": ["unlabelled", *FILLED],
}


@pytest.mark.parametrize("own", [COCO_80, COCO_91], ids=["80", "91"])
@pytest.mark.parametrize("style", COCO_LISTS)
def test_any_list_of_coco_fits_any_model_of_coco(tmp_path, caplog, style, own):
    (path := tmp_path / "labels").write_text("\n".join(COCO_LISTS[style]).replace("truck", "car"))
    expected = {number: name.replace("truck", "car") for number, name in own.items()}
    assert expected.items() <= labels_for(path, max(own) + 1).items()
    assert not caplog.text


def test_a_translated_list_is_known_by_its_gaps(tmp_path):
    (path := tmp_path / "labels").write_text("".join(f"{n - 1} ding{n}\n" for n in COCO_91))
    assert labels_for(path, 91) == {n: f"ding{n}" for n in COCO_91}


def test_coco_with_further_classes_keeps_its_numbers(tmp_path):
    names = [*COCO_80.values(), *(f"part {n}" for n in range(11))]
    (path := tmp_path / "labels").write_text("\n".join(names))
    assert labels_for(path, 91) == dict(enumerate(names))


def test_where_the_spare_class_is_can_be_said_and_is_else_assumed_aloud(tmp_path, caplog):
    path = tmp_path / "labels"
    for text, names in {
        "N/A\na\nb": {1: "a", 2: "b"},
        "a\nb\nN/A": {0: "a", 1: "b"},
        "a\nN/A\nN/A": {0: "a"},
    }.items():
        path.write_text(text)
        assert labels_for(path, 3) == names
    assert not caplog.text
    path.write_text("a\nb")
    assert labels_for(path, 3) == {0: "a", 1: "b"}
    assert "the last is taken for the background" in caplog.text


def test_a_model_that_hides_its_classes_takes_an_unusual_numbering_with_a_warning(tmp_path, caplog):
    (path := tmp_path / "labels").write_text("\n".join(COCO_LISTS["from 0"]))
    assert (labels_for(path, None), caplog.text) == (COCO_80, "")
    path.write_text("\n".join(COCO_LISTS["gaps, from 1"]))
    assert labels_for(path, None) == COCO_91
    assert "from 0 to 79" in caplog.text


def test_cocos_two_numberings():
    assert (COCO_91[44], COCO_91[90], COCO_80[39], COCO_80[79]) == ("bottle", "toothbrush") * 2
