import json
import queue
import signal
import sys
import threading
from contextlib import closing

import pytest

from percept.runtime.config_file import config_version, is_being_written
from percept.runtime.config_follower import ConfigFollower, OvertakenError
from percept.store.history import History
from percept.store.state import State
from percept.vision.networks.preparing import Preparing, being_prepared, preparing
from tests.runtime.piped import CAME, Piped, receiver, write_config
from tests.support import MIDDLE, actor, as_line, observations

STANDING = [actor((0, 0.5), (99, 0.5))]


def test_sighup_takes_a_good_config_and_keeps_running_on_a_bad_one(tmp_path):
    write_config(tmp_path)
    with Piped(tmp_path) as watch, receiver() as (url, bodies):
        watch.feed(STANDING, 0, 5)
        assert watch.incident()["goal"] == "came"

        write_config(tmp_path, {"came": {"when": "enters", "zone": "midle"}})
        watch.process.send_signal(signal.SIGHUP)
        assert "Did you mean 'middle'" in watch.logs("not reloaded")
        watch.feed(STANDING, 5, 10)

        write_config(tmp_path, CAME | {"stayed": {"when": "dwells", "for": 10}}, notify=[{"webhook": url}])
        watch.process.send_signal(signal.SIGHUP)
        watch.logs("reloaded the config")
        watch.feed(STANDING, 10, 30)
        assert [(i["goal"], i["subject"]) for i in watch.finish()] == [("stayed", "person-1")]
        assert bodies.get(timeout=30)["data"]["goal"] == "stayed"


def test_a_reload_that_changes_ignore_takes_effect_on_a_stream_that_cannot_be_reopened(tmp_path):
    write_config(tmp_path)
    with Piped(tmp_path) as watch:
        watch.feed(STANDING, 0, 5)
        assert watch.incident()["goal"] == "came"
        write_config(
            tmp_path, cameras={"cam": {"source": "-", "zones": {"middle": MIDDLE}, "ignore": [MIDDLE]}}
        )
        watch.process.send_signal(signal.SIGHUP)
        watch.logs("reloaded the config")
        watch.feed([*STANDING, actor((5, 0.1), (15, 0.9), y=0.3)], 5, 20)
        assert watch.finish() == []


def test_an_edit_needs_no_signal_and_an_ended_recording_is_watched_again_beside_a_stream(tmp_path):
    (tmp_path / "old.jsonl").write_text("".join(map(as_line, observations(STANDING, 10))))
    cameras = {"cam": {"source": "-"}, "old": {"source": "old.jsonl"}}
    write_config(tmp_path, {"came": "appears"}, cameras=cameras)
    with Piped(tmp_path) as watch:
        assert watch.incident()["camera"] == "old"
        write_config(tmp_path, {"came": "appears", "stayed": {"when": "dwells", "for": 3}}, cameras=cameras)
        assert watch.incident()["goal"] == "stayed"
        watch.logs("reloaded the config")

        write_config(
            tmp_path,
            {},
            cameras={"cam": cameras["cam"]},
            evidence={"max_size": "50MB"},
            history={"trace": False},
        )
        watch.logs("only at the next start")
        watch.logs("reloaded the config")
        with History(state := State(tmp_path / "state")) as history, state.read_evidence() as evidence:
            assert (history.cameras(), evidence.usage().max_size) == ([], 50_000_000)
        assert watch.finish() == []


def test_a_later_edit_overtakes_one_that_is_slow_to_apply(tmp_path):
    path, events, go_on = tmp_path / "watch.yaml", queue.Queue(), threading.Event()

    def apply(confirm):
        if (text := path.read_text()) == "slow":
            events.put("waiting")
            go_on.wait()
        try:
            confirm()
            events.put(text)
        except OvertakenError:
            events.put("overtaken")

    with closing(ConfigFollower(path, config_version(path), apply)):
        for text, event in ("slow", "waiting"), ("quick", "quick"):
            path.write_text(text)
            assert events.get(timeout=30) == event
        go_on.set()
        assert events.get(timeout=30) == "overtaken"


def test_the_version_follows_a_symlink_and_the_secrets(tmp_path):
    link, target = tmp_path / "watch.yaml", tmp_path / "real.yaml"
    link.symlink_to(target)
    versions = [config_version(link)]
    for number, name in enumerate(("real.yaml", "real.yaml", "watch.yaml.secrets", "real.yaml.secrets")):
        (tmp_path / name).write_text(json.dumps(number))
        versions.append(config_version(link))
    target.touch()
    assert len({*versions, config_version(link)}) == len(versions)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_a_file_that_is_still_open_for_writing_is_known(tmp_path):
    with (path := tmp_path / "watch.yaml").open("w"):
        assert is_being_written(path)
    assert not is_being_written(path)


def test_a_download_shows_before_the_conversion_that_waits_for_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PERCEPT_CACHE", str(tmp_path))
    with preparing("converting"):
        with preparing("downloading", 100) as publish:
            publish(100)
            assert being_prepared() == Preparing("downloading", 100, 100)
        assert being_prepared() == Preparing("converting")
    (tmp_path / "preparing/killed.json").write_text('{"words": "left behind"}')
    assert being_prepared() is None
