import json
import subprocess
import threading
import time

import cv2
import numpy as np
import pytest

import percept as api
from percept.config import parse_config
from percept.core.core import Core
from percept.core.inputs import Observation
from percept.runtime import runs
from percept.runtime.loop import process_item
from percept.runtime.recorders import ProcessorCheckpoints
from percept.sources.feed import FrameQueue
from percept.sources.iterable import ArrayFrame
from percept.store.checkpoints import CheckpointFiles
from percept.store.history import History
from percept.store.state import State
from percept.vision.processor import MotionProcessor
from tests.runtime.piped import CAME, Piped, write_config
from tests.sources.live.rig import free_port, until
from tests.support import (
    MIDDLE,
    PERCEPT,
    actor,
    as_line,
    fired,
    funnel_of,
    json_lines,
    observations,
    percept,
    write_watch,
)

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


@pytest.mark.parametrize("resent_from", [0, 20])
def test_a_line_that_is_dated_years_ahead_costs_later_watches_nothing(tmp_path, resent_from):
    def watch(start, end, *stray):
        walkers = [actor((t, 0.1), (t + 8, 0.9)) for t in range(0, 60, 10)]
        pairs = [(1.7e9 + each.t, each.detections) for each in observations(walkers, end, start)]
        lines = "".join(as_line(Observation(*pair)) for pair in [*pairs, *stray])
        return percept("watch", tmp_path / "watch.yaml", "--state", tmp_path, "--json", input=lines)

    write_config(tmp_path)
    assert len(json_lines(watch(0, 20, (1.7e9 + 10 * 365 * 86_400, ())))) == 2
    done = watch(resent_from, 40)
    assert len(json_lines(done)) == 2
    assert ("passed over 100 frames" in done.stderr) == (resent_from == 0)
    with History(State(tmp_path)) as history:
        assert history.funnel().bounds() == ({} if resent_from else {"cam": {"frame_sent_again": 100}})


@pytest.mark.parametrize(("first", "second"), [(None, 2), (2, None), (1, 2.5)])
def test_a_recording_is_not_counted_again_at_another_fps(tmp_path, first, second):
    def watch(fps):
        new = list(api.watch(config, fps=fps, state=tmp_path))
        with History(State(tmp_path)) as history:
            return len(new), history.funnel().rows(), list(history.episodes())

    config = write_watch(tmp_path, [actor((0, 0.3), (20, 0.55))], 19.9)
    count, *stored = watch(first)
    assert (count, watch(second)) == (1, (0, *stored))


def test_a_thing_that_parks_soon_after_the_stream_came_does_not_leave_after_a_kill(tmp_path):
    def camera(start, end):
        for t in np.arange(start, end, 0.2):
            image = backdrop + rng.integers(0, 3, backdrop.shape, np.uint8)
            x = round(np.interp(t, [3, 7], [-60, 130]))
            cv2.rectangle(image, (x, 90), (x + 60, 130), (30, 30, 200), -1)
            yield ArrayFrame(float(t), round(t * 5), image)

    def watch(core, processor, frames):
        records = []
        for frame in frames:
            records += process_item(frame, processor, core).records
            checkpoints.save(processor, core.t)
        return [each.goal for each in fired(records)]

    rng = np.random.default_rng(0)
    backdrop = cv2.resize(rng.integers(90, 170, (18, 32, 3), np.uint8), (320, 180))
    config = parse_config({"cameras": {"cam": {"source": "-", "zones": {"middle": MIDDLE}}}, "goals": GOALS})
    core, processor = Core("run", config.plan("cam")), MotionProcessor(config.plan("cam"))
    checkpoints = ProcessorCheckpoints(CheckpointFiles(tmp_path), "cam")
    checkpoints.save(processor, 0.0)  # While there is no stream yet.
    assert watch(core, processor, camera(0.2, 10)) == ["came"]
    checkpoints.restore(processor := MotionProcessor(config.plan("cam")), ())
    assert watch(Core.restore(core.snapshot()), processor, camera(10, 30)) == ["stayed"]
