"""Scripted detections for the tracker's tests."""

import random

from msgspec.structs import replace

from percept.core.entities import EntityGraph
from percept.core.inputs import Detection, Observation

PERSON, CAR, CUP = (0.05, 0.2), (0.18, 0.12), (0.04, 0.06)
SIZES = {"person": PERSON, "object": PERSON, "car": CAR, "truck": CAR}


def thing(label, x, y=0.7, *, score=0.9, size=None, **more):
    """A detection whose feet are at (x, y)."""
    width, height = size or SIZES.get(label, CUP)
    return Detection(label, score, (x - width / 2, y - height, x + width / 2, y), **more)


class Stage:
    """Plays scripts to a graph as a detector would report them: jittered, and cut by the picture."""

    def __init__(self, fps=5, seed=0, jitter=0.002, **options):
        self.graph = EntityGraph(**options)
        self.fps, self.jitter, self.random = fps, jitter, random.Random(seed)
        self.t, self.departed, self.symbols = 0.0, [], set()

    def play(self, seconds, script=lambda s: [], **options):
        """`script` gives the detections for each second `s` of this part."""
        for frame in range(round(seconds * self.fps)):
            self.t += 1 / self.fps
            found = [seen for wanted in script(frame / self.fps) if (seen := self._detect(wanted))]
            self.departed += self.graph.observe(Observation(self.t, tuple(found), **options))
            self.symbols |= {entity.symbol for entity in self.graph.entities}
        return self

    def hold(self, seconds, step=0.2):
        for _ in range(round(seconds / step)):
            self.t += step
            self.departed += self.graph.hold(self.t)
        return self

    def blind(self, seconds):
        self.t += seconds
        self.graph.blind(self.t)
        return self

    def __getitem__(self, symbol):
        return {entity.symbol: entity for entity in self.graph.entities}[symbol]

    @property
    def gone(self):
        return [(departed.entity.symbol, departed.reason) for departed in self.departed]

    def _detect(self, wanted):
        box = tuple(min(max(side + self.random.gauss(0, self.jitter), 0.0), 1.0) for side in wanted.box)
        if box[2] - box[0] < 0.3 * (wanted.box[2] - wanted.box[0]):
            return None
        return replace(wanted, box=box)
