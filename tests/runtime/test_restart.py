import json
import subprocess
import threading
import time

import pytest

import percept as api
from percept.runtime import runs
from percept.sources.feed import FrameQueue
from percept.store.history import History
from percept.store.state import State
from tests.runtime.piped import CAME, Piped, write_config
from tests.sources.live.rig import free_port, until
from tests.support import PERCEPT, actor, funnel_of, json_lines, observations, percept, write_watch

CAR = actor((0, 0.1), (4, 0.5), (5000, 0.5), (5005, 0.9), label="car", size=(0.15, 0.12))
GOALS = CAME | {
    "stayed": {"when": "dwells", "zone": "middle", "for": 10},
    "went": {"when": "leaves", "zone": "middle"},
}


def test_after_a_kill_the_parked_car_does_not_arrive_again_and_its_visit_goes_on(tmp_path):
    write_config(tmp_path, GOALS)
    with Piped(tmp_path) as watch:
        watch.feed([CAR], 0, 14)
        came, stayed = watch.incident(), watch.incident()
    with Piped(tmp_path) as watch:
        watch.feed([CAR], 4990, 5006)
        (went,) = watch.finish()

    assert [(i["goal"], i["subject"]) for i in (came, stayed, went)] == [(goal, "car-1") for goal in GOALS]
    with History(State(tmp_path / "state")) as history:
        (blind,) = history.blind()
        assert [episode.duration for episode in history.episodes()] == [pytest.approx(4998, abs=1)] * 3
    assert (blind.cause, blind.until - blind.since) == ("watch_down", pytest.approx(4976, abs=2))


def test_a_stream_whose_clock_starts_again_is_a_new_run(tmp_path):
    write_config(tmp_path)
    found = []
    for _ in range(2):
        with Piped(tmp_path) as watch:
            watch.feed([CAR], 0, 10)
            found += watch.finish()
    assert len({incident["id"] for incident in found}) == 2
    episodes = json_lines(percept("episodes", "--state", tmp_path / "state", "--json"))
    assert sorted(str(episode["ending"]) for episode in episodes) == ["None", "watch_ended"]


def test_a_recording_that_is_killed_again_and_again_ends_as_one_that_was_not(tmp_path):
    config = write_watch(tmp_path, [actor((t, 0.1), (t + 8, 0.9)) for t in range(0, 400, 10)], 400)
    flags = "--json", "--start", "2026-03-01T08:00Z"
    whole = json_lines(percept("watch", config, "--state", tmp_path / "whole", *flags))
    printed = []
    for lines in 1, 4, 7:
        command = [*PERCEPT, "watch", config, "--state", tmp_path / "cut", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            printed += [json.loads(process.stdout.readline() or "null") for _ in range(lines)]
            process.kill()
    printed += json_lines(percept("watch", config, "--state", tmp_path / "cut", *flags))

    ids = [incident["id"] for incident in printed if incident]
    assert len(ids) == len(set(ids))
    assert json_lines(percept("incidents", "--state", tmp_path / "cut", "--json")) == whole
    assert funnel_of(tmp_path / "cut") == funnel_of(tmp_path / "whole")


def test_a_step_of_the_wall_clock_moves_at_and_no_duration(tmp_path, monkeypatch):
    class Stepped:
        step = 0
        monotonic = staticmethod(time.monotonic)

        def time(self):
            return time.time() + self.step

    monkeypatch.setattr(runs, "time", clock := Stepped())
    monkeypatch.setattr(runs, "FLUSH_EVERY", 0)
    monkeypatch.setitem(FrameQueue.__init__.__kwdefaults__, "size", 1000)

    stepped = threading.Event()

    def camera():
        for observation in observations([actor((0, 0.5), (60, 0.5))], 40):
            if observation.t == 10:
                stepped.wait()
            yield observation.t, observation.detections

    config = {"cameras": {"cam": "-"}, "goals": {"seen": "appears", "stayed": {"when": "dwells", "for": 30}}}
    found = []
    for incident in api.watch(config, source=camera(), live=True, state=tmp_path):
        found.append(incident)
        clock.step = -3600
        stepped.set()
    seen, stayed = found
    assert stayed.t == 30
    assert stayed.epoch - seen.epoch == pytest.approx(stayed.t - seen.t - 3600, abs=0.5)


def test_lines_that_are_sent_again_repeat_nothing_and_a_kill_keeps_the_time_of_an_absence(tmp_path):
    porch = {"when": "absent", "label": "person", "for": 40}
    write_config(tmp_path, CAME | {"empty": porch})
    with Piped(tmp_path) as watch:
        watch.feed([CAR], 0, 35)
        assert watch.incident()["goal"] == "came"
        until(lambda: funnel_of(tmp_path / "state")["came"]["seen"] == 175)
    with Piped(tmp_path) as watch:
        watch.feed([CAR], 30, 60)
        assert [(i["goal"], i["t"]) for i in watch.finish()] == [("empty", pytest.approx(41.5, abs=1.6))]
    assert funnel_of(tmp_path / "state")["came"]["seen"] == 300


def test_a_camera_that_fails_beside_another_is_reported_at_once_and_one_that_is_removed_is_no_fault(tmp_path):
    cameras = {"cam": {"source": "-"}, "dead": {"source": f"http://127.0.0.1:{free_port()}/"}}
    write_config(tmp_path, {"any": "appears"}, cameras=cameras)
    with Piped(tmp_path) as watch:
        watch.process.stdin.write("oops\n")
        watch.process.stdin.flush()
        assert ":1:" in watch.logs("cam has stopped")
        assert watch.incident()["goal"] == "camera_lost"
    write_config(tmp_path)
    with Piped(tmp_path) as watch:
        watch.logs("Watching")
        percept("doctor", "--state", tmp_path / "state")
