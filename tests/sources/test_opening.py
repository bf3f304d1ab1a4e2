import os
import random

import pytest

from percept.common.errors import InputError
from percept.sources import open_source


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.jsonl", b"\n \n", "is empty"),
        ("a.mp4", b"<html>Not found</html>", "not a video"),
        ("a.txt", b"Dear diary\n" * 500, "not a video"),
        pytest.param("a.avi", random.Random(0).randbytes(50_000), "not a video", id="noise"),
        ("a.h264", b"hello", "no frame|not a video"),
        ("a.log", b'{"t": 0, "detections": []}', "ends in .jsonl"),
        ("det.txt", b"1,-1,1,1,1,1,1", "Name the folder"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_is_no_source_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as caught:
        open_source(tmp_path / name)
    assert caught.value.file == tmp_path / name


def test_a_missing_file_suggests_a_near_one(tmp_path):
    (tmp_path / "garden.mp4").touch()
    with pytest.raises(InputError, match=r"no such file.*Did you mean 'garden.mp4'"):
        open_source(tmp_path / "gardn.mp4")
    with pytest.raises(InputError, match=r"no images.*garden.mp4"):
        open_source(tmp_path)


def test_a_pipe_is_not_waited_on_as_a_video(tmp_path):
    os.mkfifo(tmp_path / "a.mp4")
    with pytest.raises(InputError, match="pipe"):
        open_source(tmp_path / "a.mp4")


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_fps_must_be_positive(fps):
    with pytest.raises(InputError, match="fps"):
        open_source("-", fps=fps)


def test_an_unknown_scheme_is_refused_without_its_password():
    with pytest.raises(InputError, match="nothing:// sources") as caught:
        open_source("nothing://me:secret@camera.invalid/")
    assert "secret" not in str(caught.value)


def test_a_package_can_register_a_scheme(tmp_path, monkeypatch):
    (tmp_path / "own_source.py").write_text(
        "from percept.sources import IterableSource\n"
        "def open_url(url, *, fps, packets):\n"
        "    return IterableSource([(0, []), (0.5, []), (1, [])], name=url, fps=fps)\n"
    )
    (info := tmp_path / "own_source-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: own-source\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[percept.sources]\nown = own_source:open_url\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert [item.t for item in open_source("OWN://door", fps=1)] == [0, 1]


def test_what_the_system_refuses_to_read_is_explained(tmp_path):
    (tmp_path / "det" / "det.txt").mkdir(parents=True)
    (tmp_path / "seqinfo.ini").write_text("frameRate=1\nimWidth=1\nimHeight=1\n")
    with pytest.raises(InputError, match=r"det\.txt: can't be read"):
        open_source(tmp_path)
