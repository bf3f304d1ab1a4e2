"""Whatever limits Frigate's alerts is carried over or named, and no camera is swapped for another."""

import json

import pytest

from percept.config import load_config
from percept.scaffold import from_frigate, save

SQUARE, CORNER = "0,0,0.5,0,0.5,0.5,0,0.5", "0.5,0.5,1,0.5,1,1"
ZONES = {"porch": {"coordinates": SQUARE}, "street": {"coordinates": CORNER}}
CAMERA, PORCH = "rtsp://camera.example/1", {"required_zones": ["porch"]}
STREET = {"required_zones": "street"}


@pytest.fixture
def convert(tmp_path):
    def convert(shared=None, path=CAMERA, **own):
        camera = {"ffmpeg": {"inputs": [{"path": path}]}} | own
        (tmp_path / "frigate.json").write_text(json.dumps({"cameras": {"a": camera}} | (shared or {})))
        scaffold = from_frigate(tmp_path / "frigate.json")
        save(scaffold, tmp_path / "watch.yaml", replace=True)
        config = load_config(tmp_path / "watch.yaml")
        goals = {goal.name: goal for goal in config.plan("a").goals}
        return config.cameras["a"], goals, {each.key: each.adds_alerts for each in scaffold.left_out}

    return convert


@pytest.mark.parametrize(
    ("model", "track", "labels"),
    [
        ({}, ["car"], ("car", "truck")),
        ({}, ["car", "truck"], ("car", "truck")),
        ({"labelmap": {"7": "truck"}}, ["car"], ("car",)),
        ({"labelmap": {"2": "vehicle", "5": "vehicle"}}, ["vehicle"], ("car", "bus")),
        ({"labelmap_path": "/labelmap/coco-80.txt"}, ["car"], ("car", "bus", "truck")),
    ],
)
def test_a_label_covers_what_it_does_in_frigate(convert, model, track, labels):
    _, goals, _ = convert({"model": model, "objects": {"track": track}})
    assert [set(goal.labels) for goal in goals.values()] == [set(labels)]


@pytest.mark.parametrize(
    ("host", "go2rtc", "is_followed"),
    [
        ("127.0.0.1:8554", {}, True),
        ("user:secret@LOCALHOST:8554", {}, True),
        ("ccab4aaf-frigate:8554", {}, True),
        ("127.0.0.1:9554", {"rtsp": {"listen": ":9554"}}, True),
        ("127.0.0.1:8554", {"rtsp": {"listen": ":9554"}}, False),
        ("other.example:8554", {}, False),
        ("127.0.0.1.example:8554", {}, False),
        ("127.0.0.1:8554", {"streams": {"live": f"ffmpeg:{CAMERA}#video=h264#rotate=90"}}, False),
    ],
)
def test_only_frigates_own_restream_is_followed(convert, host, go2rtc, is_followed):
    path = f"rtsp://{host}/live"
    camera, _, _ = convert({"go2rtc": {"streams": {"live": CAMERA}} | go2rtc}, path)
    assert camera.source == (CAMERA if is_followed else path)


def test_a_stream_is_not_swapped_for_its_microphone_or_for_a_namesake(convert):
    remote = "rtsp://other.example:8554/door"
    streams = {"live": ["ffmpeg:door#audio=aac", remote], "door": CAMERA}
    assert convert({"go2rtc": {"streams": streams}}, "rtsp://127.0.0.1:8554/live")[0].source == remote


@pytest.mark.parametrize(
    ("shared", "own", "names"),
    [
        ({}, {"record": {"events": PORCH}}, "a_porch"),
        ({}, {"clips": PORCH}, "a_porch"),
        ({}, {"mqtt": PORCH}, "a_porch"),
        ({"snapshots": PORCH}, {}, "a_porch"),
        ({"snapshots": STREET}, {"snapshots": PORCH}, "a_porch"),
        ({"snapshots": PORCH}, {"snapshots": {"required_zones": []}}, "a a_porch a_street"),
        ({}, {"record": {"events": PORCH}, "snapshots": STREET}, "a_porch a_street"),
        ({"review": {"alerts": STREET}}, {"record": {"events": PORCH}}, "a_porch"),
        ({}, {"review": {"alerts": PORCH}, "snapshots": STREET}, "a_porch"),
        ({"review": {"alerts": {"required_zones": ["lawn"]}}}, {}, ""),
        ({"review": {"alerts": {"enabled": False}}}, {}, ""),
        ({"detect": {"enabled": False}}, {"detect": {"enabled": True}}, "a a_porch a_street"),
        ({"review": {"alerts": {"labels": []}}}, {}, ""),
    ],
)
def test_goals_are_only_where_frigate_alerted(convert, shared, own, names):
    assert list(convert(shared, zones=ZONES, **own)[1]) == names.split()


def test_loitering_does_not_make_a_zone_required_and_inertia_is_a_time(convert):
    zones = {"porch": ZONES["porch"] | {"inertia": 20}, "street": ZONES["street"] | {"loitering_time": 9}}
    _, goals, _ = convert({"detect": {"fps": 10}}, zones=zones, review={"alerts": PORCH})
    assert {name: goal.hold for name, goal in goals.items()} == {"a_porch": 2}


@pytest.mark.parametrize(
    "limit",
    [
        {"review": {"alerts": {"labels": ["person"]}}},
        {"record": {"events": {"objects": ["person"]}}},
        {"review": {"detections": {"enabled": False}}},
        {"review": {"detections": {"labels": ["cat"]}}},
    ],
)
def test_a_label_that_did_not_alert_gets_no_goal(convert, limit):
    _, goals, _ = convert({"objects": {"track": ["person", "dog"]}} | limit)
    assert [goal.labels for goal in goals.values()] == [("person",)]


def test_named_masks_add_up_and_a_mask_of_one_label_is_named(convert):
    shared = {"mask": {"road": {"coordinates": SQUARE}}, "track": ["person", "dog"]}
    own = {"mask": {"tree": {"coordinates": CORNER}}, "filters": {"dog": {"mask": "0,0,1,0,1,0.1"}}}
    camera, _, named = convert({"objects": shared}, objects=own)
    assert (len(camera.ignore), named) == (2, {"cameras.a.objects.filters.dog.mask": True})


def test_a_limit_that_is_not_understood_is_named_by_itself(convert):
    shared = {
        "record": {"retain": {"days": 3}, "alerts": {"only_if": "moon"}},
        "snapshots": {"enabled": False} | PORCH,
        "birdseye": {"mode": "objects"},
    }
    zones = {"porch": ZONES["porch"] | {"speed_threshold": 20, "filters": {"person": {"max_area": 9}}}}
    profiles = {"home": {"enabled": False, "objects": {"track": []}}}
    _, _, named = convert(shared, zones=zones, profiles=profiles)
    assert {key for key, adds_alerts in named.items() if adds_alerts} == {
        "record.alerts.only_if",
        "snapshots.required_zones",
        "cameras.a.zones.porch.speed_threshold",
        "cameras.a.zones.porch.filters.person.max_area",
        "cameras.a.profiles.home.enabled",
        "cameras.a.profiles.home.objects.track",
    }
    assert named["birdseye"] is named["record.retain"] is False


def test_what_a_newer_frigate_does_by_default_is_named(convert):
    _, goals, named = convert({"version": "0.17-0", "objects": {"track": ["dog"]}})
    assert (list(goals), named) == (["a"], {"cameras.a": True, "objects.track": True})


@pytest.mark.parametrize(("threshold", "min_score", "is_named"), [(0.45, 0, True), (0.8, 0.8, False)])
def test_a_threshold_that_would_do_nothing_is_named_instead(convert, threshold, min_score, is_named):
    filters = {"person": {"threshold": threshold, "min_score": 0.3}}
    _, goals, named = convert({"objects": {"filters": filters}})
    assert goals["a"].min_score == min_score
    assert named == ({"objects.filters.person.threshold": False} if is_named else {})
