"""The doctor's checks of a config: sources, models, zone pictures and load."""

import json
import os
import threading

import cv2
import numpy as np
import pytest

from percept.common.errors import InputError
from percept.config import parse_config
from percept.doctor import DoctorOptions, examine
from percept.doctor.load_checks import CpuLoad, assess_load
from percept.store.state import State
from tests.sources.live.servers import answering, mjpeg, serving
from tests.support import percept

GREY = np.full((180, 320, 3), 100, np.uint8)
ZONE = [[0.5, 0.5], [1, 0.5], [1, 1], [0.5, 1]]


@pytest.fixture
def check(tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), GREY)

    def run(cameras, goal="appears", **options):
        config = parse_config({"cameras": cameras, "goals": {"goal": goal}}, tmp_path)
        report = examine(State(tmp_path / "state"), config, DoctorOptions(**options))
        return {(finding.topic, finding.subject): finding for finding in report.findings}

    return run


def test_cameras_are_opened_at_once_and_a_dead_one_hides_no_other(check):
    all_called = threading.Barrier(3)

    def together(talk):
        return lambda connection, stop: (all_called.wait(20), talk(connection, stop))

    stream = mjpeg([cv2.imencode(".jpg", GREY)[1].tobytes()] * 200, 10)
    with serving(together(stream)) as good, serving(together(answering("404 No", "text/plain", b""))) as bad:
        ports = {"good": good, "bad": bad, "worse": bad}
        found = check(
            {name: f"http://u:hunter2@127.0.0.1:{port}/?key=hunter2" for name, port in ports.items()}
        )
    assert not all_called.broken
    assert found["source", "good"].message.startswith("mjpeg, 320x180")
    assert (found["source", "bad"].level, found["source", "worse"].level) == ("fault", "fault")
    assert found["load", None].details["motion"] > 0
    assert "hunter2" not in repr(found)


def test_a_pipe_is_left_unread(check, tmp_path):
    os.mkfifo(tmp_path / "detections.jsonl")
    found = check({"a": "-", "b": "detections.jsonl"})
    assert [found["source", name].level for name in "ab"] == ["ok", "ok"]


def test_a_snapshot_shows_the_zone_where_it_is(check, tmp_path):
    check({"../Tür": {"source": "still.png", "zones": {"z": ZONE}}}, snapshots=tmp_path / "out")
    (path,) = (tmp_path / "out").iterdir()
    picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    assert picture.shape == (720, 1280, 3)
    assert picture[180, 320].tolist() == [100, 100, 100] != picture[680, 1210].tolist()


def test_a_model_is_not_downloaded_unasked(check, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    found = check({"a": "still.png"}, {"when": "appears", "label": "person"})
    assert (found["model", "detr"].level, found["model", "detr"].message) == ("warning", "not downloaded yet")


def test_a_broken_model_is_a_fault(check, tmp_path):
    (tmp_path / "m.onnx").write_bytes(b"half a model")
    found = check({"a": {"source": "still.png", "detector": "m.onnx"}})
    assert [it.topic for it in found.values() if it.level == "fault"] == ["model"]


@pytest.mark.parametrize("detector", ["motion", "detr"])
def test_a_label_that_can_never_be_seen_is_a_wrong_config(check, detector):
    with pytest.raises(InputError, match="can't produce the label"):
        check({"a": {"source": "still.png", "detector": detector}}, {"when": "appears", "label": "persn"})


def test_an_overloaded_machine_is_told_its_largest_cost():
    assert assess_load(CpuLoad(0.5, 0.2, 0.3), 2, live=True).level == "ok"
    assert "sub-streams" in assess_load(CpuLoad(1.5, 0.2, 0.3), 2, live=True).advice
    assert assess_load(CpuLoad(0.5, 0.5, 1), 2, live=True).level == "ok"
    assert assess_load(CpuLoad(9, 9, 9), 2, live=False).level == "ok"


@pytest.mark.parametrize(
    ("name", "text", "status"),
    [
        ("w.yaml", "cameras: {a: gone.mp4}", 1),
        ("w.yaml", "camera: 1", 2),
        ("rtsp:/u:hunter2@h.example", "", 2),
    ],
)
def test_json_is_always_one_document(tmp_path, name, text, status):
    (tmp_path / "w.yaml").write_text(text)
    done = percept("doctor", name, "--state", tmp_path, "--json", cwd=tmp_path, status=status)
    document = json.loads(done.stdout)
    assert (document["ok"], document["funnel"]) == (False, [])
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("camera", "label", "message"),
    [
        ({"detector": "motion"}, "package", "not downloaded yet; it names parcel"),
        ({"second_opinion": True}, "person", "not downloaded yet; it gives second opinions"),
        ({}, "person", None),
    ],
)
def test_the_naming_model_is_checked_where_it_is_needed(check, tmp_path, monkeypatch, camera, label, message):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    found = check({"a": {"source": "still.png", **camera}}, {"when": "appears", "label": label})
    assert [it.message for key, it in found.items() if key == ("model", "siglip")] == [message] * bool(
        message
    )
