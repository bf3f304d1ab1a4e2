"""The neural processor, with a detector that tells labels by colour. The real model is in test_neural."""

from concurrent.futures import Future

import cv2
import numpy as np
import pytest

from percept.common.geometry import iou
from percept.core.core import Core
from percept.core.inputs import Detection, Dropped, DropReason
from percept.core.plan import CameraPlan, GoalPlan, When
from percept.runtime.loop import process_item
from percept.sources import ArrayFrame
from percept.vision.detectors import Found
from percept.vision.scheduling import NeuralProcessor
from tests.support import MIDDLE, actor, fired

COLOURS = {"person": (20, 20, 235), "car": (235, 20, 20), "dog": (20, 235, 20)}
GROUND = cv2.resize(
    np.random.default_rng(1).integers(90, 150, (36, 64, 1), np.uint8).repeat(3, 2), (640, 360)
)
PEOPLE = {"labels": ("person",)}


def by_colour(image, pixels):
    found = []
    for label, colour in COLOURS.items():
        mask = cv2.inRange(image, tuple(c - 20 for c in colour), tuple(c + 20 for c in colour))
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(mask)[2][1:].tolist():
            box = np.divide((x, y, x + width, y + height), image.shape[1::-1] * 2)
            found.append(Detection(label, 0.9, tuple(box.tolist())))
    return Found(tuple(found), pixels)


class Rig:
    """Runs a scene. Each detector call is answered `late` frames after it was asked for."""

    def __init__(self, actors, until, *goals, budget=1.0, late=0, detect=by_colour):
        plan = CameraPlan("cam", goals)
        self.asked, self.inputs, self.records, waiting = [], [], [], []

        def ask(image, pixels):
            self.asked.append((index / 5, image.shape))
            waiting.append((index + late, future := Future(), image, pixels))
            answer()
            return future

        def answer():
            while waiting and waiting[0][0] <= index:
                _, future, *question = waiting.pop(0)
                try:
                    future.set_result(detect(*question))
                except RuntimeError as error:
                    future.set_exception(error)

        self.core, processor = Core("run", plan), NeuralProcessor(plan, ask, frozenset(COLOURS), budget)
        for index in range(until * 5):
            image = GROUND.copy()
            for thing in filter(None, (at(index / 5) for at in actors)):
                corners = np.multiply(thing.box, (640, 360, 640, 360)).astype(int).reshape(2, 2)
                cv2.rectangle(image, *corners.tolist(), COLOURS[thing.label], -1)
                cv2.circle(image, corners.mean(0).astype(int).tolist(), 6, (255, 255, 255), -1)
            answer()
            step = process_item(ArrayFrame(index / 5, index, image), processor, self.core)
            self.inputs += step.inputs
            self.records += step.records
        self.incidents = fired(self.records)


def test_a_walker_is_named_once_with_few_calls_and_a_crop():
    rig = Rig([actor((3, -0.02), (23, 1.02))], 26, GoalPlan("seen", When.APPEARS, **PEOPLE))
    assert [incident.subject for incident in rig.incidents] == ["person-1"]
    assert len(rig.asked) <= 8
    assert rig.asked[1][1][1] < 320


def test_a_still_scene_costs_one_call_and_what_stands_in_it_stays():
    car = actor((0, 0.5), (100, 0.5), label="car", size=(0.2, 0.15))
    rig = Rig([car], 100, GoalPlan("parked", When.DWELLS, labels=("car",), hold=90))
    assert (len(rig.asked), len(rig.incidents)) == (1, 1)


def test_a_car_that_stood_from_the_start_keeps_its_name_when_it_drives_off():
    car = actor((0, 0.5), (10, 0.5), (18, 1.15), label="car", size=(0.2, 0.15))
    goals = (GoalPlan(when, when, "middle", MIDDLE, labels=("car",)) for when in (When.ENTERS, When.LEAVES))
    rig = Rig([car], 22, *goals, GoalPlan("seen", When.APPEARS, labels=("car",)))
    assert sorted((i.goal, i.subject) for i in rig.incidents) == [
        (g, "car-1") for g in ("enters", "leaves", "seen")
    ]
    assert rig.incidents[-1].t == pytest.approx(13.7, abs=1)


def test_an_object_that_is_taken_away_is_removed_as_soon_as_detections_confirm_it():
    car = actor((0, 0.5), (10, 0.5), label="car", size=(0.2, 0.15))
    (incident,) = Rig([car], 20, GoalPlan("gone", When.REMOVED, labels=("car",))).incidents
    assert 10 < incident.t < 15


def test_motion_far_from_every_goal_costs_no_call():
    corner = ((0.9, 0.9), (1, 0.9), (1, 1))
    rig = Rig(
        [actor((3, 0.05), (13, 0.4), y=0.3)], 14, GoalPlan("seen", When.ENTERS, "corner", corner, **PEOPLE)
    )
    assert len(rig.asked) == 1


def test_the_budget_holds_and_a_burst_leaves_no_blind_spell():
    crowd = [actor((t / 2, -0.02), (t / 2 + 8, 1.02), y=0.25 + 0.24 * (t % 4)) for t in range(6, 46, 3)]
    times = [t for t, _ in Rig(crowd, 30, GoalPlan("seen", When.APPEARS, **PEOPLE), budget=0.5).asked]
    assert all(
        j - i + 1 <= 2 + 0.5 * (times[j] - times[i]) + 1e-6 for j in range(len(times)) for i in range(j)
    )
    assert max(np.diff([t for t in times if 3 < t < 22])) < 4.5


def test_a_late_answer_is_merged_at_its_own_time_and_an_earlier_crossing_counts():
    walker = actor((5, 0.3), (11, 0.9))
    gate = GoalPlan("out", When.CROSSES, line="gate", segment=((0.36, 0), (0.36, 1)), **PEOPLE)
    (incident,) = Rig([walker], 10, gate, late=10).incidents
    assert incident.t > 7
    assert iou(incident.box, walker(incident.t).box) > 0.5


def test_motion_that_the_budget_left_unnamed_is_not_absence():
    dog, person = actor((1, 0.02), (4, 0.3), label="dog"), actor((6, 0.42), (30, 0.58))
    rig = Rig([dog, person], 30, GoalPlan("empty", When.ABSENT, hold=15, **PEOPLE), budget=0.01)
    assert not rig.incidents
    assert DropReason.OVER_BUDGET in {given.reason for given in rig.inputs if isinstance(given, Dropped)}


def test_a_failing_detector_is_counted_and_the_watch_recovers():
    failures = iter(range(4))

    def flaky(*question):
        if next(failures, None) is not None:
            raise RuntimeError("out of memory")
        return by_colour(*question)

    rig = Rig([actor((0, 0.5), (20, 0.5))], 12, GoalPlan("seen", When.APPEARS, **PEOPLE), detect=flaky)
    assert DropReason.DETECTOR_FAILED in {given.reason for given in rig.inputs if isinstance(given, Dropped)}
    assert len(rig.incidents) == 1
