"""Synthetic scenes, and the detector and graph run over them."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from percept.core.entities import EntityGraph
from percept.core.inputs import Dropped, Observation, Skipped
from percept.sources import ArrayFrame
from percept.vision.motion import MotionDetector

SIZE = (384, 216)
RED, BLUE, DARK = (40, 40, 190), (190, 70, 30), (30, 32, 28)


def ground(size=SIZE, seed=0):
    """Paving with broad patches and fine grain, as floats."""
    random = np.random.default_rng(seed)
    broad = cv2.resize(random.normal(0, 14, (6, 10, 1)), size, interpolation=cv2.INTER_CUBIC)
    fine = cv2.resize(random.normal(0, 6, (90, 160, 1)), size)
    return ((broad + fine)[..., None] + (125, 135, 130)).astype(np.float32)


def region(image, box):
    height, width = image.shape[:2]
    x1, y1, x2, y2 = np.round(np.clip(box, 0, 1) * (width, height, width, height)).astype(int)
    return image[y1:y2, x1:x2]


def block(image, box, colour):
    region(image, box)[:] = colour


def person_box(x, y=0.8):
    return x - 0.025, y - 0.3, x + 0.025, y


def person(image, x, y=0.8, coat=RED):
    block(image, (x - 0.012, y - 0.3, x + 0.012, y - 0.25), (60, 80, 130))
    block(image, (x - 0.025, y - 0.25, x + 0.025, y - 0.12), coat)
    block(image, (x - 0.02, y - 0.12, x + 0.02, y), DARK)


def car_box(x, y=0.7):
    return x - 0.11, y - 0.2, x + 0.11, y


def car(image, x, y=0.7):
    block(image, car_box(x, y), BLUE)
    block(image, (x - 0.07, y - 0.18, x + 0.07, y - 0.11), DARK)


def path(t, *stops):
    """The place at `t` on a straight way through (time, place) stops."""
    return float(np.interp(t, *zip(*stops, strict=True)))


def every(fps, until, start=0.0):
    return np.arange(start, until, 1 / fps).tolist()


@dataclass
class Run:
    inputs: list = field(default_factory=list)
    entities: list = field(default_factory=list)

    @property
    def numbers(self):
        return {entity.number for entities in self.entities for entity in entities}

    @property
    def dropped(self):
        return [item.t for item in self.inputs if isinstance(item, Dropped)]

    @property
    def uncovered(self):
        return [box for item in self.inputs if isinstance(item, Observation) for box in item.uncovered]

    def skipped_share(self, after):
        return np.mean([isinstance(item, Skipped) for item in self.inputs if item.t >= after])

    def seen(self, t):
        """The entities in sight at the frame nearest to `t`, from left to right."""
        index = min(range(len(self.inputs)), key=lambda i: abs(self.inputs[i].t - t))
        return sorted((e for e in self.entities[index] if e.seen), key=lambda e: e.box[0])


def watch(draw, times, size=SIZE, noise=1.5, ignore=(), detector=None, graph=None):
    """`draw(image, t)` paints on the ground, or returns another picture."""
    detector, graph, run = detector or MotionDetector(ignore), graph or EntityGraph(), Run()
    empty = ground(size)
    random = np.random.default_rng(1)
    grain = noise * random.standard_normal((size[1] + 64, size[0] + 64, 3), np.float32)
    for index, t in enumerate(times):
        image = empty.copy()
        image = image if (other := draw(image, t)) is None else other
        down, across = random.integers(64, size=2)
        image += grain[down : down + image.shape[0], across : across + image.shape[1]]
        item = detector.process(ArrayFrame(t, index, cv2.convertScaleAbs(image.clip(0))), graph.expected(t))
        if isinstance(item, Observation):
            graph.observe(item)
        elif isinstance(item, Skipped):
            graph.hold(t)
        else:
            graph.blind(t)
        run.inputs.append(item)
        run.entities.append(tuple(graph.entities))
    return run
