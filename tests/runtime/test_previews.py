import errno
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest

import percept
from percept.common.errors import InputError
from percept.core.plan import When
from percept.runtime.recorders import UNWANTED_EVERY, PreviewRecorder
from percept.store.previews import MAX_FORMER, Previews
from percept.store.state import State
from tests.support import MIDDLE, actor, core_for, observations, write_watch


@pytest.fixture
def previews(tmp_path):
    previews = Previews(State(tmp_path))
    previews.begin(None, ["cam"])
    return previews


def updates(previews, seconds):
    core, recorder, seen = core_for(When.APPEARS), PreviewRecorder(previews, live=True), {}
    for observation in observations([actor((0, 0.1), (20, 0.9))], seconds, fps=8):
        core.step(observation)
        recorder.update(core, observation.t)
        latest = previews.latest("cam")
        seen[latest.t] = latest
    return list(seen.values())


def test_updates_come_only_while_someone_is_viewing(previews, monkeypatch):
    assert [each.t for each in updates(previews, UNWANTED_EVERY + 2)] == [0, UNWANTED_EVERY]
    monkeypatch.setattr("percept.store.previews.WANTED_FOR", 3600)
    previews.want()
    shown = updates(previews, 10)
    assert len(shown) == 40
    (person,) = shown[-1].entities
    assert (person.symbol, person.seen, len(person.trail)) == ("person-1", True, 20)
    assert person.trail[0][0] < person.trail[-1][0]


def test_a_run_leaves_its_last_picture(tmp_path):
    frames = [(n / 5, np.full((720, 1280, 3), 40 if n < 9 else 200, np.uint8)) for n in range(10)]
    list(percept.watch(source=frames, state=tmp_path))
    previews = Previews(State(tmp_path))
    latest = previews.latest("camera")
    picture = cv2.imdecode(np.frombuffer(latest.jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert (picture.shape, round(picture.mean()), latest.t, latest.ended) == ((540, 960, 3), 200, 1.8, True)
    assert (previews.cameras(), previews.config_path()) == (["camera"], None)


def test_detections_have_a_plan_and_no_picture(tmp_path):
    config = write_watch(tmp_path, [], 2)
    list(percept.watch(config, state=tmp_path / "state"))
    previews = Previews(State(tmp_path / "state"))
    assert (previews.latest("cam").jpeg, previews.latest("cam").plan.zones) == (None, {"middle": MIDDLE})
    assert previews.config_path() == config


def test_a_full_disk_keeps_the_last_preview(previews, tmp_path, monkeypatch):
    def fill_up(path, content):
        path.write_text("a part")
        raise OSError(errno.ENOSPC, "No space left on device")

    (before,) = updates(previews, 1)
    (file,) = (tmp_path / "previews").glob("*.preview")
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    previews.put(msgspec.structs.replace(before, t=9))
    assert previews.latest("cam") == before
    assert not list(file.parent.glob("*.tmp"))


def test_former_cameras_do_not_pile_up(previews):
    (preview,) = updates(previews, 1)
    for number in range(40):
        previews.put(msgspec.structs.replace(preview, camera=str(number)))
    previews.begin(None, ["cam"])
    assert "cam" in previews.cameras()
    assert len(previews.cameras()) == MAX_FORMER + 1


def test_damaged_and_newer_files(previews, tmp_path):
    updates(previews, 1)
    (file,) = (tmp_path / "previews").glob("*.preview")
    file.write_bytes(file.read_bytes()[:40])
    assert previews.cameras() == []
    file.write_bytes(msgspec.msgpack.encode({"version": 2, "body": None}))
    with pytest.raises(InputError, match="newer"):
        previews.latest("cam")
