from pathlib import Path

import pytest

from percept.common.errors import InputError
from percept.config import load_config
from percept.scaffold import from_frigate, save

SAMPLE = Path(__file__).with_name("frigate.yml")


@pytest.fixture
def scaffold():
    return from_frigate(SAMPLE)


@pytest.fixture
def config(scaffold, tmp_path, monkeypatch):
    for name in scaffold.variables:
        monkeypatch.setenv(name, name.lower())
    save(scaffold, tmp_path / "watch.yaml")
    return load_config(tmp_path / "watch.yaml")


def test_streams_lead_to_the_cameras_themselves(config, scaffold):
    assert {name: (camera.source, camera.main_stream) for name, camera in config.cameras.items()} == {
        "front": (
            "http://front.example/flv?stream=sub&user=admin&password=front_password",
            "rtsp://admin:front_password_2@front.example:554/main",
        ),
        "back": ("rtsp://viewer:frigate_rtsp_password@back.example/live", None),
        "bell": ("rtsp://localhost:8554/bell", None),
    }
    assert "hunter2" not in repr(scaffold)
    assert "ss#word" not in repr(scaffold)


def test_shapes_become_fractions(config):
    front, back = config.cameras["front"], config.cameras["back"]
    assert (front.fps, back.fps) == (5, 7)
    assert front.zones["porch"] == ((0.1, 0.5), (0.5, 0.5), (0.5, 1), (0.1, 1))
    assert front.ignore == (((0, 0), (0.3, 0), (0.3, 0.1), (0, 0.1)),)
    assert back.zones == {"lawn": ((0, 0.5), (1, 0.5), (0.5, 1))}
    assert back.ignore == (((0.5, 0), (1, 0), (1, 0.5)), ((0, 0), (0.1, 0), (0.1, 0.1)))


def test_tracked_objects_become_goals(config):
    goals = [goal for camera in config.cameras for goal in config.plan(camera).goals]
    assert [(g.name, g.when, g.labels, g.hold, g.min_score, g.min_size) for g in goals] == [
        ("front_porch", "dwells", ("person",), 30, 0.8, 0),
        ("back", "appears", ("dog",), None, 0, 0.1),
        ("back_lawn", "enters", ("dog",), None, 0, 0.1),
        ("bell_person", "appears", ("person",), None, 0.8, 0),
        ("bell_car", "appears", ("car", "truck"), None, 0, 0),
    ]


def test_all_the_rest_is_listed(scaffold):
    assert [(each.line, each.key) for each in scaffold.left_out] == [
        (1, "mqtt"),
        (14, "objects.track"),
        (18, "objects.filters.person.max_ratio"),
        (31, "cameras.front.motion.mask.tree"),
        (42, "cameras.front.zones.street"),
        (45, "cameras.front.zones.knot.coordinates"),
        (70, "cameras.bell.ffmpeg.inputs.0.path"),
        (73, "cameras.bell.zones.step.coordinates"),
        (74, "cameras.attic"),
    ]


def test_the_oldest_form(tmp_path):
    (tmp_path / "old.yml").write_text(
        "cameras:\n  a:\n    ffmpeg: {input: 'rtsp://a.example/1'}\n    width: 100\n    height: 50\n"
        "    mask: poly,0,0,50,0,50,50\n"
    )
    assert "- [[0, 0], [0.5, 0], [0.5, 1]]" in from_frigate(tmp_path / "old.yml").text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a Frigate config"),
        ("cameras: [a]", "not a Frigate config"),
        ("cameras:\n  a: {source: a.mp4}", "no ffmpeg input"),
        ("cameras:\n  a: {ffmpeg: {input: 'rtmp://u:secret@a.example'}}", "does not read rtmp://"),
        ("cameras:\n  a: {ffmpeg: {input: a.mp4}}\ndetect:\n  fps: fast", r"f.yml:4: detect.fps"),
        ("cameras: {a", "f.yml:1"),
    ],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "f.yml").write_text(text)
    with pytest.raises(InputError, match=message) as caught:
        from_frigate(tmp_path / "f.yml")
    assert "secret" not in str(caught.value)
