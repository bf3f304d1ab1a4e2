"""When the judge is asked, through the whole watch."""

from datetime import UTC, datetime

import cv2
import numpy as np

from percept import Detection
from percept.core.questions import UnknownReason
from tests.judge.fake import Fault
from tests.judge.scheduling.scenes import QUESTION, config, frames, opened, picture, verdicts_in, watched


def test_a_zone_that_returns_to_a_judged_state_costs_nothing(fake, tmp_path):
    incidents = watched(config(fake), tmp_path, frames(opened((4, 8), (12, 16), (20, 24)), 24))
    assert [int(incident.t) for incident in incidents] == [4, 12, 20]
    assert len(fake.calls) == 2


def test_a_still_scene_under_changing_light_takes_only_its_heartbeats(fake, tmp_path):
    noise = np.random.default_rng(2).integers(0, 6, (7, 180, 320, 3), np.uint8)

    def paint(t):
        return picture(light=1 - 0.6 * t / 3600) + noise[int(t) % 7]

    assert not watched(config(fake), tmp_path, frames(paint, 3600, fps=0.1))
    assert len(fake.calls) == 10


def test_a_lamp_is_no_change(fake, tmp_path):
    watched(config(fake), tmp_path, frames(lambda t: picture(light=1.0 if t < 3 else 0.5), 10))
    assert len(fake.calls) == 1


def test_a_passer_by_who_hides_the_zone_is_not_asked_about(fake, tmp_path):
    def paint(t):
        return picture(t >= 2, walker=(t - 6) / 12 if t >= 6 else None)

    assert len(watched(config(fake), tmp_path, frames(paint, 22))) == 1
    assert len(fake.calls) == 2


def test_a_small_parcel_that_a_passer_by_leaves_in_a_wide_view_is_noticed(fake, tmp_path):
    def paint(t):
        image = picture()
        if t >= 4:
            image[120:134, 150:166] = 20, 200, 20
        walker = picture(walker=(t - 2) / 4)
        return np.where(walker != picture(), walker, image)

    fake.default = lambda call: "yes" if cv2.resize(call.image, (320, 180))[127, 158, 1] > 180 else "no"
    goals = {"parcel": {"when": "ask", "question": "Is there a parcel?"}}
    (incident,) = watched(config(fake, goals), tmp_path, frames(paint, 11))
    assert (incident.t < 9, len(fake.calls)) == (True, 2)


def test_what_never_settles_is_asked_about_and_then_ever_more_rarely(fake, tmp_path):
    generator = np.random.default_rng(3)

    def paint(t):
        image = picture(t >= 2)
        if t >= 2:
            image[62:80, 136:184] = generator.integers(0, 2, (3, 8, 1)).repeat(6, 0).repeat(6, 1) * 250
        return image

    (incident,) = watched(config(fake), tmp_path, frames(paint, 90, fps=2))
    assert incident.t <= 7
    assert 3 <= len(fake.calls) <= 6


def test_questions_about_one_zone_share_a_call(fake, tmp_path):
    fake.default = ["yes", "no"]
    goals = {name: {"when": "ask", "question": f"Is it {name}?", "zone": "gate"} for name in ("shut", "wet")}
    assert [incident.goal for incident in watched(config(fake, goals), tmp_path, frames(opened(), 3))] == [
        "shut"
    ]
    assert [call.questions for call in fake.calls] == [["Is it shut?", "Is it wet?"]]


def test_a_flip_without_a_change_is_asked_again_soon(fake, tmp_path):
    fake.script("no", "yes", "no", "yes", "yes")
    record = tmp_path / "trace"
    (incident,) = watched(config(fake, heartbeat=10), tmp_path, frames(opened(), 30, fps=2), record=record)
    times = [verdict.asked for verdict in verdicts_in(record)]
    assert np.diff(times).tolist() == [10, 2, 10, 2]
    assert incident.t == times[-1]
    assert [verdict.tokens for verdict in verdicts_in(record)] == [302] * 5


def test_a_failed_call_is_unknown_and_is_tried_again(fake, tmp_path):
    fake.script("no", Fault(500), Fault(500))
    (incident,) = watched(config(fake), tmp_path, frames(opened((2, 99)), 25), record=tmp_path / "trace")
    doubts = [verdict.doubt for verdict in verdicts_in(tmp_path / "trace")]
    assert doubts == [None, UnknownReason.SERVER_ERROR, UnknownReason.SERVER_ERROR, None]
    assert 17 <= incident.t <= 19


def test_a_recording_is_paced_by_its_own_time(fake, tmp_path):
    settings = config(fake, per_hour=4)
    (incident,) = watched(settings, tmp_path, frames(opened((60, 9999)), 1200, fps=0.1))
    assert 900 <= incident.t <= 930
    assert len(fake.calls) == 2


def test_a_goal_with_a_label_is_asked_only_while_one_is_there(fake, tmp_path):
    def detector(image):
        return [Detection("car", 0.9, (0.42, 0.34, 0.58, 0.66))] * int(image[90, 160, 1] == 200)

    goals = {"open": {"when": "ask", "question": QUESTION, "zone": "gate", "label": "car"}}
    (incident,) = watched(config(fake, goals), tmp_path, frames(opened((3, 9)), 6), detector=detector)
    assert incident.subject == "car-1"
    assert ["car-1" in call.prompt for call in fake.calls] == [True]


def test_nothing_is_asked_off_schedule_and_the_opening_fires(fake, tmp_path):
    goals = {"open": {"when": "ask", "question": QUESTION, "zone": "gate", "schedule": "09:00-17:00"}}
    settings, start = config(fake, goals) | {"timezone": "UTC"}, datetime(2026, 3, 2, 8, 59, 55, tzinfo=UTC)
    (incident,) = watched(settings, tmp_path, frames(opened((2, 99)), 8), start=start)
    assert 5 <= incident.t <= 6
    assert len(fake.calls) == 1
