"""Runs the neural processor on drawn scenes, with a detector that tells labels by colour."""

from concurrent.futures import Future

import cv2
import numpy as np

from percept.core.core import Core
from percept.core.inputs import Detection, Observation
from percept.core.plan import CameraPlan
from percept.runtime.loop import process_item
from percept.sources import ArrayFrame
from percept.vision.detectors import Found
from percept.vision.scheduling import NeuralProcessor
from tests.support import fired

COLOURS = {"person": (20, 20, 235), "car": (235, 20, 20), "dog": (20, 235, 20)}
UNKNOWN = 230, 230, 230
GROUND = cv2.resize(
    np.random.default_rng(1).integers(90, 150, (36, 64, 1), np.uint8).repeat(3, 2), (640, 360)
)


def by_colour(image, pixels, t):
    found = []
    for label, colour in COLOURS.items():
        mask = cv2.inRange(image, tuple(c - 20 for c in colour), tuple(c + 20 for c in colour))
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(mask)[2][1:].tolist():
            box = np.divide((x, y, x + width, y + height), image.shape[1::-1] * 2)
            found.append(Detection(label, 0.9, tuple(box.tolist())))
    return Found(tuple(found), pixels)


def draw(actors, t):
    image = GROUND.copy()
    for thing in filter(None, (at(t) for at in actors)):
        corners = np.multiply(thing.box, (640, 360, 640, 360)).astype(int).reshape(2, 2)
        cv2.rectangle(image, *corners.tolist(), COLOURS.get(thing.label, UNKNOWN), -1)
        radius = int((corners[1] - corners[0]).min() / 4)
        cv2.circle(
            image,
            (corners[0] + (corners[1] - corners[0]) * (0.5, 0.35)).astype(int).tolist(),
            radius,
            (255,) * 3,
            -1,
        )
    return image


class Rig:
    """Runs a scene. Each call is answered `late` frames after it was asked for, and starts after `queued`."""

    def __init__(
        self, actors, until, *goals, budget=None, late=0, queued=0, detect=by_colour, light=None, restart=None
    ):
        plan = CameraPlan("cam", goals)
        self.asked, self.answered, self.inputs, self.records, waiting = [], [], [], [], []

        def ask(image, pixels):
            self.asked.append((index / 5, image.shape))
            since = waiting.pop()[0] if waiting else index
            waiting.append((since, future := Future(), image, pixels, index / 5))
            answer()
            return future

        def answer():
            for since, future, *question in waiting[:]:
                if index >= since + queued and not future.running():
                    future.set_running_or_notify_cancel()
                if index >= since + queued + late:
                    waiting.clear()
                    self.answered.append((index / 5, question[-1]))
                    try:
                        future.set_result(detect(*question))
                    except RuntimeError as error:
                        future.set_exception(error)

        def new_processor():
            return NeuralProcessor(plan, ask, frozenset([*COLOURS, "boat"]), budget)

        self.core, processor = Core("run", plan), new_processor()
        for index in range(until * 5):
            t = index / 5
            if t == restart:
                saved, processor = processor.checkpoint(), new_processor()
                processor.restore(saved, ())
                self.core = Core.restore(self.core.snapshot())
            image = draw(actors, t)
            answer()
            step = process_item(
                ArrayFrame(t, index, light(t, image) if light else image), processor, self.core
            )
            self.inputs += step.inputs
            self.records += step.records
        self.incidents = fired(self.records)
        self.denied = {given.denied for given in self.inputs if isinstance(given, Observation)} - {None}
