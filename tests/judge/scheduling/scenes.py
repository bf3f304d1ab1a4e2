"""Painted scenes, and judges that answer from the picture that they are sent."""

import cv2
import numpy as np

import percept
from percept.core.inputs import JudgeVerdict
from percept.trace import Trace

GATE = [[0.4, 0.3], [0.6, 0.3], [0.6, 0.7], [0.4, 0.7]]
QUESTION = "Is the gate open?"
_GROUND = cv2.resize(np.random.default_rng(1).integers(70, 150, (18, 32, 1), np.uint8), (320, 180))


def picture(is_open=False, walker=None, light=1.0, colour=(200, 60, 20)):
    """An open gate is green. `walker` is the x of someone who is tall enough to hide it."""
    image = np.repeat(_GROUND[..., None], 3, axis=2)
    if is_open:
        image[62:118, 136:184] = 20, 200, 20
    if walker is not None:
        x = round(walker * 320)
        image[45:150, max(x - 30, 0) : max(x + 30, 0)] = colour
    return (image * light).clip(0, 255).astype(np.uint8)


def frames(paint, until, start=0, fps=5):
    for number in range(round(start * fps), round(until * fps)):
        yield number / fps, paint(number / fps)


def opened(*spans):
    return lambda t: picture(any(start <= t < end for start, end in spans))


def sees_green(call):
    """A few pixels are not enough, since the marks that are drawn have colours too."""
    blue, green, red = cv2.split(call.image.astype(np.int16))
    return "yes" if ((green > 2 * blue + 30) & (green > 2 * red + 30)).mean() > 0.2 else "no"


def config(fake, goals=None, source="-", **judge):
    return {
        "cameras": {"cam": {"source": str(source), "detector": "motion", "zones": {"gate": GATE}}},
        "goals": goals or {"open": {"when": "ask", "question": QUESTION, "zone": "gate"}},
        "judge": {"url": fake.url, "model": "fake", **judge},
        "evidence": {"clips": False},
    }


def watched(settings, state, source=None, **keys):
    return list(percept.watch(settings, source=source, state=state, **keys))


def write_video(path, paint, until):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 5, (320, 180))
    for _, image in frames(paint, until):
        writer.write(image)
    writer.release()
    return path


def verdicts_in(trace):
    inputs = (given for chunk in Trace(trace).chunks() for given in chunk.inputs)
    return [given for given in inputs if isinstance(given, JudgeVerdict)]
