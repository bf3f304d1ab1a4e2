"""A camera that shows the demo's garden, and those who come to it."""

from dataclasses import replace
from pathlib import Path

import av
import msgspec
import numpy as np

from replay.scenes import load_scene
from replay.scenes.script import SceneActor, Waypoint
from replay.scenes.video import frames
from tests.sources.live.rig import Publisher, encode

GARDEN = load_scene(Path(__file__).parents[2] / "fixtures/demo/scene.yaml")
RATE, PASSWORD = 5, "p@ss#1"
ZONES = {
    "porch": ((0.22, 0.56), (0.48, 0.56), (0.48, 0.76), (0.22, 0.76)),
    "drive": ((0.66, 0.6), (0.95, 0.6), (0.95, 0.76), (0.66, 0.76)),
}


def car(colour):
    stops = ((0, 720), (1.5, 520), (3, 520), (4.5, 740))
    return SceneActor("car", 62, colour, tuple(Waypoint(t, (x, 246)) for t, x in stops))


OURS, STRANGERS = car("#245fa8"), car("#c02020")
# The detector knows this drawn figure only while it stands before the door.
VISITOR = SceneActor("person", 130, "#d8452f", (Waypoint(0, (226, 255)), Waypoint(5, (226, 255))))


def pictures(actors, seconds, light=1.0):
    cast = {str(number): actor for number, actor in enumerate(actors)}
    scene = msgspec.structs.replace(GARDEN, actors=cast, fps=RATE, duration=seconds)
    return (av.VideoFrame.from_ndarray((each * light).astype(np.uint8), "rgb24") for each in frames(scene))


def record(path, *visits, light=1.0):
    """Writes a video of the empty garden, and then of each list of actors. A watch of it races nothing."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=RATE, width=GARDEN.size[0], height=GARDEN.size[1])
        for actors, seconds in ((), 2), *((each, 9) for each in visits):
            for picture in pictures(actors, seconds, light):
                container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


class Camera(Publisher):
    """Loops over one second of the garden. Whoever it shows stays, however slow the machine is."""

    def __init__(self, url):
        self.show()
        super().__init__(url, replace(self._second, packets=list(self._second.packets)), on_sent=self._turn)

    def show(self, *actors):
        self._second = encode(pictures(actors, 1), frames=RATE, size=GARDEN.size, rate=RATE, gop=RATE)

    def _turn(self, number):
        if number == RATE - 1:
            self._footage.packets[:] = self._second.packets
