"""Claims, marks and visits in whole watches of real footage, with the real model."""

import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import islice

import cv2
import numpy as np
import pytest

from percept import Detection, watch
from percept.appearance.sightings import reading
from percept.store.history import History
from percept.store.state import State
from tests.delivery.rig import Inbox
from tests.judge.scheduling.scenes import picture
from tests.support import funnel_of, json_lines, percept
from tests.vision.footage import frames

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
SIGN = (0.533, 0.33, 0.585, 0.47)
"""The sign on the lamp post in `vtest`, before and behind which people pass."""


def relit(image, gain):
    return cv2.convertScaleAbs(image, alpha=gain)


def grey(image):
    return cv2.cvtColor(cv2.cvtColor(relit(image, 0.7), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def refused(state, reason):
    with History(State.at(state)) as history:
        return history.refused([reason], 100)


def test_a_claimed_car_is_silenced_in_other_light_and_no_other_car_is(shared, tmp_path):
    cars = [(frame.t, frame.bgr(480)) for frame in frames(shared / "data/clips/cars.mp4", None)]
    config = {
        "cameras": {"drive": "-"},
        "goals": {"car": {"when": "appears", "unless": "ours", "min_size": 0.3}},
    }
    state, trace = tmp_path / "state", tmp_path / "evening.trace"
    sports_car, *others = watch(config, source=cars[::2], state=state, start=NOON)
    assert len({each.appearance for each in (sports_car, *others)}) == 4

    claimed = percept("claim", sports_car.id, "--name", "Sam's car", "--state", state)
    assert "This silences: car" in claimed.stderr
    evening = [(t, relit(image, 0.8)) for t, image in cars[1::2]]
    found = list(watch(config, source=evening, state=state, start=NOON + timedelta(hours=6), record=trace))
    assert [each.t for each in found] == pytest.approx([each.t for each in others], abs=1)
    assert len(refused(state, "silenced_lookalike")) == 1

    no_model = {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "PERCEPT_CACHE": str(tmp_path)}
    assert json_lines(percept("replay", trace, "--json", env=no_model)) == [each.to_json() for each in found]

    percept("memory", "forget", "sam's car", "--state", state)
    assert json_lines(percept("claims", "--json", "--state", state))[0]["examples"] == []
    assert len(list(watch(config, source=evening[:70], state=state, start=NOON + timedelta(hours=7)))) == 1


class Path:
    """Twelve seconds of `vtest`, with its labelled people, and a detector that takes the sign for one."""

    def __init__(self, shared, state):
        self.state, self.boxes, self.hours = state, defaultdict(list), 0
        self.frames = [
            (each.index, each.bgr()) for each in islice(frames(shared / "data/vtest/vtest.avi", 5), 60)
        ]
        for frame, _, x, y, w, h, *_ in np.loadtxt(shared / "data/vtest/gt/gt.txt", delimiter=","):
            self.boxes[int(frame) - 1].append((x / 768, y / 576, (x + w) / 768, (y + h) / 576))

    def watch(self, change, people=True):
        boxes = iter([[SIGN, *self.boxes[index] * people] for index, _ in self.frames])
        self.hours += 1
        return list(
            watch(
                {"cameras": {"path": "-"}, "goals": {"person": {"when": "appears", "label": "person"}}},
                source=[(step / 5, change(image)) for step, (_, image) in enumerate(self.frames)],
                detector=lambda _: [Detection("person", 0.9, box) for box in next(boxes)],
                state=self.state,
                start=NOON + timedelta(hours=self.hours),
            )
        )


def test_a_false_alarm_never_alerts_again_and_a_person_in_its_place_does(shared, tmp_path):
    path = Path(shared, state := tmp_path / "state")
    before = path.watch(lambda image: image)
    (sign,) = (each for each in before if each.box == pytest.approx(SIGN, abs=0.01))
    marked = percept("memory", "mark", sign.id, "false-alarm", "--state", state)
    assert "won't alert again" in marked.stderr
    assert "ignore" not in marked.stdout

    people = [each.subject for each in before if each is not sign]
    assert len(people) >= 3
    for light in (lambda image: relit(image, 0.6), grey):
        assert sorted(each.subject for each in path.watch(light)) == sorted(people)
    assert funnel_of(state)["person"]["refusals"] == {"marked_false_alarm": 2}
    with State.at(state).read_evidence() as evidence:
        for episode in refused(state, "marked_false_alarm"):
            assert {"picture", "opening_picture"} & evidence.of_episode(episode.id).keys()

    def with_a_person(image):
        image, (left, top, right, bottom) = (
            image.copy(),
            np.rint(np.array(SIGN) * (768, 576, 768, 576)).astype(int),
        )
        person = cv2.imread(str(shared / "data/people/001/01_1.png"))
        image[top:bottom, left + 5 : right - 5] = cv2.resize(person, (right - left - 10, bottom - top))
        return image

    assert len(path.watch(with_a_person, people=False)) == 1
    assert path.watch(grey, people=False) == []
    why = percept("why", "--goal", "person", "--at", "2026-03-01T17:00:01Z", "--state", state).stdout
    assert f"marked as a false alarm in {sign.id}" in why
    percept("memory", "mark", sign.id, "none", "--state", state)
    assert len(path.watch(grey, people=False)) == 1
    with reading(State.at(state)) as sightings:
        assert sightings.db.execute("SELECT count(*) FROM marked").fetchone() == (0,)


def test_marking_a_removal_silences_nothing_and_says_so(tmp_path):
    boxes = iter([[Detection("suitcase", 0.9, (0.4, 0.4, 0.6, 0.6))]] * 25 + [[]] * 75)
    (gone,) = watch(
        {"cameras": {"hall": "-"}, "goals": {"gone": {"when": "removed", "label": "suitcase"}}},
        source=[(step / 5, picture(is_open=step < 25)) for step in range(100)],
        detector=lambda _: next(boxes),
        state=tmp_path,
    )
    assert "never silences" in percept("memory", "mark", gone.id, "false-alarm", "--state", tmp_path).stderr


def walk_past(shared, config, state, camera, people, seconds):
    """Watches people cross one camera's view, one every five seconds, and returns their incidents."""
    pictures, boxes = [], []
    for person in people:
        files = sorted((shared / "data/people" / person).glob(f"0{1 + (camera == 'porch')}_*.png"))
        for step in range(25):
            image, x = np.full((320, 480, 3), 110, np.uint8), 10 + step * 26
            if step < 16:
                image[80:272, x : x + 72] = cv2.resize(
                    cv2.imread(str(files[step * len(files) // 16])), (72, 192)
                )
            pictures.append((len(pictures) / 5, image))
            boxes.append([Detection("person", 0.9, (x / 480, 0.25, (x + 72) / 480, 0.85))] * (step < 16))
    config, found = config | {"cameras": {camera: {"source": "-", "appearance": True}}}, iter(boxes)
    start = NOON + timedelta(seconds=seconds)
    return list(watch(config, source=pictures, detector=lambda _: next(found), state=state, start=start))


def test_a_visit_is_one_story_and_one_message_and_its_views_go_with_its_evidence(shared, tmp_path):
    state, phone, hook = tmp_path / "state", Inbox(), Inbox()
    channels = [
        {"webhook": phone.url, "name": "phone", "once_a_visit": True},
        {"webhook": hook.url, "name": "all"},
    ]
    config = {"goals": {"visitor": {"when": "appears"}}, "notify": channels}
    try:
        ann, bob = walk_past(shared, config, state, "gate", ["085", "016"], 0)
        again, stranger = walk_past(shared, config, state, "porch", ["085", "042"], 20)
    finally:
        phone.close()
        hook.close()
    assert again.visit == ann.visit
    assert len({ann.visit, bob.visit, stranger.visit}) == 3
    assert [body["data"]["id"] for body in phone.bodies] == [ann.id, bob.id, stranger.id]
    assert [body["data"]["visit"] for body in hook.bodies] == [
        each.visit for each in (ann, bob, again, stranger)
    ]

    story = json.loads(percept("visits", again.id, "--state", state, "--json").stdout)
    assert story["route"] == ["gate", "porch"]
    assert [stop["confidence"] for stop in story["stops"]] == [None, again.visit_confidence]
    assert "gate > porch" in percept("visits", "--state", state).stdout

    percept("evidence", bob.id, "--erase", "--state", state)
    percept("memory", "forget", ann.subject, "--state", state)
    with reading(State.at(state)) as sightings:
        assert [(each.camera, each.subject) for each in sightings.where("true")] == [
            ("porch", stranger.subject)
        ]
