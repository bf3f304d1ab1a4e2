import threading
from datetime import UTC, datetime

import numpy as np
import pytest

import percept
from percept.store.history import History
from percept.store.state import State
from tests.support import actor, observations, write_watch

WALKER = actor((0, 0.1), (16, 0.9))


def frames(seconds=8):
    for observation in observations([WALKER], seconds):
        image = np.full((180, 320, 3), 90, np.uint8)
        if observation.t >= 2:
            x1, y1, x2, y2 = (np.array(observation.detections[0].box) * (320, 180, 320, 180)).astype(int)
            image[y1:y2, x1:x2] = (30, 30, 240)
        yield observation.t, image


def test_a_callers_detections(tmp_path):
    pairs = ((observation.t, observation.detections) for observation in observations([WALKER], 8))
    (incident,) = percept.watch(source=pairs, state=tmp_path, start=datetime(2026, 3, 1, tzinfo=UTC))
    assert (incident.goal, incident.subject) == ("appears", "person-1")
    assert incident.at.startswith("2026-03-01T00:00:00.")


def test_a_callers_frames(tmp_path):
    (incident,) = percept.watch(source=frames(), state=tmp_path)
    assert incident.label == "object"
    assert State(tmp_path).read_evidence().get(incident.evidence[0]).media_type == "image/jpeg"


def test_a_callers_detector(tmp_path):
    def red_things(image):
        ys, xs = np.nonzero(image[..., 2] > 200)
        if len(xs):
            yield percept.Detection(
                "Fox", 0.9, (xs.min() / 320, ys.min() / 180, xs.max() / 320, ys.max() / 180)
            )

    config = {"cameras": {"yard": {"source": "-"}}, "goals": {"fox": {"when": "appears", "label": "fox"}}}
    (incident,) = percept.watch(config, source=frames(), detector=red_things, state=tmp_path)
    assert (incident.camera, incident.subject, incident.appearance) == ("yard", "fox-1", "look-1")


def test_a_recording_waits_so_that_an_assertion_lands_on_the_next_frame(tmp_path):
    goals = {"seen": {"when": "appears"}, "came": {"when": "enters", "zone": "middle", "label": "person"}}
    watch = percept.watch(write_watch(tmp_path, [WALKER], 16, goals), state=tmp_path / "state")
    names = []
    for incident in watch:
        names.append(incident.goal)
        assert watch.entities()[incident.subject].last_seen == incident.t
        assert watch.assert_attribute(incident.subject, "label", "Dog")
        assert not watch.assert_attribute("person-99", "label", "dog")
    assert names == ["seen"]


def test_leaving_the_loop_frees_the_state_and_a_rerun_goes_on_from_there(tmp_path):
    config = write_watch(tmp_path, [actor((t, 0.1), (t + 8, 0.9)) for t in (0, 10, 20)], 30)
    whole = [incident.id for incident in percept.watch(config, state=tmp_path / "whole")]
    with percept.watch(config, state=tmp_path / "parts") as watch:
        first = next(iter(watch))
    assert [first.id, *(incident.id for incident in percept.watch(config, state=tmp_path / "parts"))] == whole
    with History(State(tmp_path / "whole")) as one, History(State(tmp_path / "parts")) as other:
        assert one.funnel().rows() == other.funnel().rows()
        assert [(e.id, e.duration, e.ending) for e in one.episodes()] == [
            (e.id, e.duration, e.ending) for e in other.episodes()
        ]


def test_a_live_source_sheds_its_oldest_frames_and_counts_them(tmp_path):
    sent = threading.Event()

    def camera():
        yield from frames()
        sent.set()

    def slow_detector(image):
        sent.wait()
        return []

    assert not list(percept.watch(source=camera(), live=True, detector=slow_detector, state=tmp_path))
    with History(State(tmp_path)) as history:
        row = next(row for row in history.funnel().rows() if row.goal == "appears")
    assert row.seen == 40
    assert row.dropped["shed"] >= 35


def test_a_second_watch_on_one_state_is_refused(tmp_path):
    with percept.watch(source=[], state=tmp_path), pytest.raises(percept.InputError, match="another watch"):
        percept.watch(source=[], state=tmp_path)
