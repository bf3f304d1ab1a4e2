"""Holds the errors down on simulated crowds, so that a loss of accuracy shows without the shared footage.

People walk, pause, turn back and hide one another. Each limit is four to seven errors above what the code
makes, which leaves room for a change that only moves a few borderline cases.
"""

import random
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from percept.common.geometry import iou
from percept.config import parse_config
from percept.core.core import Core
from percept.core.inputs import Detection, Observation
from percept.vision.detectors import Found
from tests.support import fired, run
from tests.vision.scheduling.rig import GROUND, Rig

LINES = {"left": 0.3, "middle": 0.5, "right": 0.7}
GOALS = {"appears": {"when": "appears", "label": "person"}} | {
    name: {"when": "crosses", "line": name, "label": "person"} for name in LINES
}
CAMERA = {"source": "-", "lines": {name: [[x, 0], [x, 1]] for name, x in LINES.items()}}
PLAN = parse_config({"cameras": {"cam": CAMERA}, "goals": GOALS}).plan("cam")
COATS = [(b, g, r) for b in (20, 235) for g in (20, 235) for r in (20, 235)][1:-1]
SLACK = 2.0


@dataclass(frozen=True)
class Walker:
    stops: list
    """Times and places, with a straight walk from each to the next."""
    y: float
    coat: tuple

    @property
    def size(self):
        return 0.075 * self.y, 0.4 * self.y

    def box(self, t):
        x, (width, height) = float(np.interp(t, *zip(*self.stops, strict=True))), self.size
        return x - width / 2, self.y - height, x + width / 2, self.y

    def edges(self):
        """Each goal that it should fire, with the earliest and the latest time."""
        yield "appears", self.stops[0][0], self.stops[-1][0]
        for (t0, x0), (t1, x1) in pairwise(self.stops):
            for name, x in LINES.items():
                if min(x0, x1) < x < max(x0, x1):
                    t = t0 + (t1 - t0) * (x - x0) / (x1 - x0)
                    yield name, t - SLACK, t + SLACK


def crowd(seed, people, every):
    """Walkers from the farthest to the nearest, and the time by which all have left."""
    rng, walkers = random.Random(seed), []
    for number in range(people):
        start, end = rng.sample((-0.05, 1.05), 2)
        halfway, speed = rng.choice((0.2, 0.4, 0.6, 0.8)), rng.uniform(0.06, 0.14)
        stops = [(1 + (number + rng.random()) * every, start)]
        stops.append((stops[-1][0] + abs(halfway - start) / speed, halfway))
        if rng.random() < 0.4:
            stops.append((stops[-1][0] + rng.uniform(1, 4), halfway))
            end = rng.choice((start, end))
        stops.append((stops[-1][0] + abs(end - halfway) / speed, end))
        walkers.append(Walker(stops, rng.uniform(0.6, 0.95), COATS[number % len(COATS)]))
    return sorted(walkers, key=lambda each: each.y), int(max(each.stops[-1][0] for each in walkers)) + 2


def errors(walkers, incidents):
    """Missed, duplicate and false incidents together."""
    edges = [(walker, *edge) for walker in walkers for edge in walker.edges()]
    fits = np.array(
        [
            goal == each.goal and since <= each.t <= until and iou(each.box, walker.box(each.t)) >= 0.3
            for walker, goal, since, until in edges
            for each in incidents
        ]
    ).reshape(len(edges), len(incidents))
    return len(edges) + len(incidents) - 2 * int(fits[linear_sum_assignment(fits, maximize=True)].sum())


def detections(walkers, t, rng):
    """What a detector reports: boxes that jitter, misses that grow with occlusion, and a few false ones."""
    boxes = [each.box(t) for each in walkers if each.stops[0][0] <= t <= each.stops[-1][0]]
    for index, box in enumerate(boxes):
        hidden = max((iou(box, nearer) for nearer in boxes[index + 1 :]), default=0.0)
        width = box[2] - box[0]
        seen = np.clip([side + rng.gauss(0, 0.07 * width) for side in box], 0, 1).tolist()
        if rng.random() > 0.08 + 2.5 * hidden and seen[2] - seen[0] > 0.4 * width:
            yield Detection("person", rng.uniform(0.7, 0.95) - hidden, tuple(seen))
    if rng.random() < 0.05:
        x, y = rng.uniform(0, 0.9), rng.uniform(0.2, 0.7)
        yield Detection("person", rng.uniform(0.4, 0.7), (x, y, x + 0.05, y + 0.25))


def picture(walkers, t):
    image = GROUND.copy()
    for walker in walkers:
        x1, y1, x2, y2 = np.multiply(walker.box(t), image.shape[1::-1] * 2).astype(int).tolist()
        cv2.rectangle(image, (x1, y1), (x2, y2), walker.coat, -1)
        cv2.circle(image, ((x1 + x2) // 2, (2 * y1 + y2) // 3), (x2 - x1) // 4, (255,) * 3, -1)
    return image


def by_coat(image, pixels, t):
    """Finds the visible part of each coat, unless it is only a sliver."""
    found = []
    for coat in COATS:
        x, y, width, height = cv2.boundingRect(cv2.inRange(image, np.subtract(coat, 20), np.add(coat, 20)))
        if height > width > 0.15 * height:
            box = np.divide((x, y, x + width, y + height), image.shape[1::-1] * 2)
            found.append(Detection("person", 0.9, tuple(box.tolist())))
    return Found(tuple(found), pixels)


@pytest.mark.parametrize(("fps", "most"), [(5, 10), (2, 56)])
def test_errors_from_detections(fps, most):
    total = 0
    for seed in range(3):
        (walkers, until), rng = crowd(seed, people=30, every=1.5), random.Random(seed)
        times = np.arange(0, until, 1 / fps).tolist()
        inputs = (Observation(t, tuple(detections(walkers, t, rng))) for t in times)
        total += errors(walkers, fired(run(Core("run", PLAN), inputs)))
    assert total <= most


def test_errors_from_pixels_with_few_calls():
    """With 2.5 s from call to call, people are followed mostly by their pixels."""
    total = 0
    for seed in range(4):
        walkers, until = crowd(seed, people=len(COATS), every=0.7)
        scene = {"light": lambda t, _, walkers=walkers: picture(walkers, t), "detect": by_coat}
        total += errors(walkers, Rig([], until, *PLAN.goals, budget=0.4, **scene).incidents)
    assert total <= 22
