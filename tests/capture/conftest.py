"""An evidence store, painted videos, and a way to play them into a capture."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from evidence import EvidenceStore
from percept.capture import Annotation, Capture
from percept.config import EvidenceConfig
from percept.sources import open_source
from percept.sources.base import Frame, Packet


@pytest.fixture
def store(tmp_path):
    with EvidenceStore(tmp_path / "evidence") as store:
        yield store


@pytest.fixture(scope="session")
def film(tmp_path_factory):
    """Writes a video of a textured ground with a white square on it, at `place(t)` across the picture."""

    def film(seconds, place, *, size=(320, 240), rate=10, gop=20, bframes=2):
        path = tmp_path_factory.mktemp("film") / "film.mp4"
        texture = np.random.default_rng(1).integers(20, 160, (45, 80, 3), np.uint8)
        ground, (width, height) = cv2.resize(texture, size), size
        options = {"preset": "ultrafast", "x264-params": f"keyint={gop}:scenecut=0:bframes={bframes}"}
        with av.open(path, "w") as container:
            stream = container.add_stream("libx264", rate=rate, options=options)
            stream.width, stream.height = size
            for number in range(seconds * rate):
                image = ground.copy()
                if (x := place(number / rate)) is not None:
                    image[height // 2 : height * 4 // 5, round(x * width) : round((x + 0.1) * width)] = 255
                planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
                frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
                frame.pts, frame.time_base = number, Fraction(1, rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        return path

    return film


@pytest.fixture(scope="session")
def read():
    def read(path):
        source = open_source(path, packets=True)
        try:
            return list(source)
        finally:
            source.close()

    return read


@pytest.fixture(scope="session")
def play():
    """Plays items into a capture, and returns what each episode's clip is.

    An episode is the time of an instant, or the times at which it begins, fires and ends.
    """

    def play(store, items, episodes, *, live=False, close=Capture.close, **settings):
        capture, steps = Capture(store, EvidenceConfig(**settings), live=live), []
        for episode in episodes:
            times = episode if isinstance(episode, tuple) else (episode,) * 3
            steps += [(t, step, f"at {episode}", times[0]) for step, t in enumerate(times)]
        steps.sort()
        for item in items:
            if isinstance(item, Packet):
                capture.add_packet(item)
            elif isinstance(item, Frame):
                while steps and item.t >= steps[0][0]:
                    t, step, name, began = steps.pop(0)
                    if step == 0:
                        capture.may_fire(name, began, None)
                    elif step == 1:
                        capture.incident(name, t, item, Annotation("visitor"), began)
                    else:
                        capture.episode_ended(name, t)
                capture.advance(item.t)
        close(capture)
        return [store.get(store.of_episode(f"at {episode}")["clip"]) for episode in episodes]

    return play
