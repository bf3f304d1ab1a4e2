import json
from pathlib import Path

import av
import msgspec
import numpy as np
import pytest

from percept.common.errors import InputError
from percept.common.geometry import contains
from percept.config import load_config
from replay.scenes import load_scene, render

DEMO = Path(__file__).parents[2] / "fixtures/demo"


@pytest.fixture(scope="module")
def scene():
    return load_scene(DEMO / "scene.yaml")


@pytest.fixture(scope="module")
def video(scene, tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "demo.mp4"
    render(scene, path)
    return path


def changed(video, t, box):
    """The number of pixels in the box that differ from the empty scene."""
    left, top, right, bottom = box
    with av.open(str(video)) as container:
        frames = container.decode(video=0)
        pair = next(frames), next(frame for frame in frames if frame.time >= t)
        empty, then = (frame.to_ndarray(format="rgb24")[top:bottom, left:right].astype(int) for frame in pair)
    return int((np.abs(then - empty).max(axis=2) > 40).sum())


def test_a_browser_can_play_it(scene, video):
    with av.open(str(video)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, (codec.width, codec.height)) == ("h264", "yuv420p", scene.size)
        times = [frame.time for frame in container.decode(video=0)]
    assert times == pytest.approx(np.arange(scene.duration * scene.fps) / scene.fps)
    data = video.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


def test_the_bytes_are_the_same_each_time(scene, video, tmp_path):
    render(scene, tmp_path / "new" / "other.mp4")
    assert [path.read_bytes() for path in (tmp_path / "new").iterdir()] == [video.read_bytes()]


def test_the_pillar_hides_the_passer_by(video):
    pavement = (300, 262, 480, 350)
    before, behind, after = (changed(video, t, pavement) for t in (21.5, 22.6, 23.7))
    assert min(before, after) > 400
    assert behind == 0


def test_the_expected_incidents_follow_from_the_script(scene):
    goals = {goal.name: goal for goal in load_config(DEMO / "watch.yaml").plan("garden").goals}
    rows = [json.loads(line) for line in (DEMO / "expected.jsonl").read_text().splitlines()]
    assert sorted(row["goal"] for row in rows) == sorted(goals)
    for row in rows:
        goal, actor = goals[row["goal"]], scene.actors[row["subject"]]
        times = np.arange(0, scene.duration, 0.1)
        entered = next(t for t in times if contains(goal.polygon, np.divide(actor.place(t)[0], scene.size)))
        assert row["from"] <= entered + (goal.hold or 0.5) <= row["to"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("version: 1", "version: 2", "version 2"),
        ("fps: 10", "fsp: 10", "fsp"),
        ("fps: 10", "fps: [10", "not valid YAML"),
        ("{t: 5.6,", "{t: 1,", "must rise"),
        ("#d8452f", "red", "colour"),
    ],
)
def test_a_broken_script(tmp_path, old, new, words):
    path = tmp_path / "scene.yaml"
    path.write_text((DEMO / "scene.yaml").read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        load_scene(path)


def test_a_place_that_cannot_be_written(scene, tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(InputError, match="can't write"):
        render(msgspec.structs.replace(scene, duration=1, props=()), tmp_path / "taken")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
