import numpy as np
import pytest

import percept
from percept.capture.subjects import subject_of
from percept.store.state import State

CONFIG = {"cameras": {"yard": {"source": "-"}}, "goals": {"seen": {"when": "appears"}}}
BOXES = {
    "middle": (0.4, 0.3, 0.6, 0.7),
    "thin": (0.5, 0.1, 0.55, 0.9),
    "corner": (0.0, 0.6, 0.3, 1.0),
    "speck": (0.9, 0.05, 0.925, 0.1),
}


def red_box(state, box, size):
    width, height = size
    image = np.random.default_rng(0).integers(0, 60, (height, width, 3), np.uint8)
    x1, y1, x2, y2 = np.rint(np.multiply(box, size * 2)).astype(int)
    image[y1:y2, x1:x2] = 0, 0, 255
    frames, found = [(t / 5, image) for t in range(8)], [percept.Detection("box", 0.9, box)]
    (incident,) = percept.watch(CONFIG, source=frames, detector=lambda _: found, state=state)
    return incident, (x2 - x1) / (y2 - y1)


@pytest.mark.parametrize(
    ("box", "size"),
    list(zip(BOXES.values(), [(640, 480), (360, 640), (800, 200), (1920, 1080)], strict=True)),
)
def test_the_subject_is_its_box_and_no_more(box, size, tmp_path):
    incident, shape = red_box(tmp_path, box, size)
    with State(tmp_path).read_evidence() as evidence:
        subject = subject_of(incident, evidence)
        assert (subject[..., 2] > 150).mean() > 0.9
        assert subject.shape[1] / subject.shape[0] == pytest.approx(shape, rel=0.1)
        evidence.erase(incident.evidence[1])
        assert subject_of(incident, evidence) is None
