"""The hard cases in the shared folder, as they are and in forms that the tracker was not built on."""

import json
import random
import runpy

import msgspec
import pytest
from msgspec.structs import replace

from percept.config import load_config
from percept.core.core import Core
from percept.core.inputs import Blind, BlindCause, Detection, Observation
from percept.core.plan import Direction
from tests.support import fired, json_lines, percept, run

NAMES = [
    "behind-a-pillar",
    "blind-is-not-empty",
    "cat-on-porch",
    "crossing-paths",
    "fast-cyclists",
    "ghosts",
    "left-bag",
    "on-the-border",
    "on-the-line",
    "one-after-another",
    "parked-car",
    "passing-cars",
    "queue",
    "statue-person",
    "two-cups",
    "uneven-clock",
]
OPPOSITE = {Direction.LEFT: Direction.RIGHT, Direction.RIGHT: Direction.LEFT}


@pytest.fixture(scope="module")
def problems(shared):
    return runpy.run_path(str(shared / "bench" / "scenarios.py"))["problems"]


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def flip(points):
    return points and tuple((1 - x, y) for x, y in points)


def mirrored_and_retimed(goal, pace):
    return replace(
        goal,
        polygon=flip(goal.polygon),
        segment=flip(goal.segment),
        direction=OPPOSITE.get(goal.direction, goal.direction),
        hold=goal.hold and goal.hold * pace,
    )


def mirrored_and_degraded(observations, pace, drop):
    dice, before = random.Random(1), 0.0
    for observation in observations:
        if observation["t"] - before > 4:
            yield Blind(observation["t"] * pace, BlindCause.NO_INPUT)
        before, found = observation["t"], []
        for detection in observation["detections"]:
            x1, y1, x2, y2 = detection["box"]
            box = tuple(side + dice.gauss(0, 0.008 * (y2 - y1)) for side in (1 - x2, y1, 1 - x1, y2))
            if dice.random() >= drop:
                found.append(Detection(detection["label"], detection["score"], box))
        yield Observation(observation["t"] * pace, tuple(found))


@pytest.mark.parametrize("name", NAMES)
def test_the_scenario_holds_through_the_command(name, shared, problems, tmp_path):
    folder = shared / "scenarios" / name
    incidents = json_lines(percept("watch", folder / "watch.yaml", "--state", tmp_path, "--json"))
    assert list(problems(lines_of(folder / "expected.jsonl"), incidents)) == []


@pytest.mark.parametrize(("pace", "stride", "drop"), [(0.7, 1, 0.05), (1.4, 1, 0.05), (1.0, 2, 0.0)])
@pytest.mark.parametrize("name", NAMES)
def test_the_scenario_holds_mirrored_retimed_and_degraded(name, pace, stride, drop, shared, problems):
    folder = shared / "scenarios" / name
    plan = load_config(folder / "watch.yaml").plan("cam")
    goals = tuple(mirrored_and_retimed(goal, pace) for goal in plan.goals)
    core = Core(name, replace(plan, goals=goals, ignore=tuple(map(flip, plan.ignore))))
    records = run(core, mirrored_and_degraded(lines_of(folder / "detections.jsonl")[::stride], pace, drop))
    # Waits such as `gap` are in seconds and don't stretch with the pace, hence the wider windows.
    expected = [
        row | {"from": row["from"] * pace - 1, "to": row["to"] * pace + 1.5}
        for row in lines_of(folder / "expected.jsonl")
    ]
    assert list(problems(expected, msgspec.to_builtins(fired(records)))) == []
