"""How many calls real footage costs, and how soon they find each visitor."""

import json
from statistics import median

import cv2
import numpy as np
import pytest

from tests.judge.fake import FakeJudge
from tests.judge.scheduling.scenes import watched

TABLE = [[0.42, 0.1], [0.75, 0.1], [0.75, 0.85], [0.42, 0.85]]


class ByDifference:
    """Says yes where the middle of the picture is unlike the first that it was sent: the empty room."""

    empty = None

    def __call__(self, call):
        middle = cv2.resize(call.image, (48, 48), interpolation=cv2.INTER_AREA)[10:36, 14:36].astype(np.int16)
        self.empty = middle if self.empty is None else self.empty
        return "yes" if (np.abs(middle - self.empty).max(axis=2) > 50).mean() > 0.15 else "no"


@pytest.mark.parametrize("zone", [None, "table"])
def test_six_visitors_are_each_found_once_soon_and_cheaply(shared, tmp_path, zone):
    lines = (shared / "footage/six-visitors/expected.jsonl").read_text().splitlines()
    came = [visit for visit in map(json.loads, lines) if visit["goal"] == "visitor"]
    goal = {"when": "ask", "question": "Is someone standing at the table?"} | ({"zone": zone} if zone else {})
    camera = {"source": str(shared / "data/clips/six-visitors.mp4"), "fps": 5, "zones": {"table": TABLE}}
    with FakeJudge(ByDifference()) as fake:
        settings = {"cameras": {"cam": camera}, "goals": {"at_table": goal}, "evidence": {"clips": False}}
        settings["judge"] = {"url": fake.url, "model": "fake"}
        incidents = watched(settings, tmp_path / "state")
    assert len(incidents) == len(came) == 6
    # A label is the window in which the visitor comes into view, which is before they reach the table.
    delays = [one.t - (visit["from"] + visit["to"]) / 2 for one, visit in zip(incidents, came, strict=True)]
    assert all(-2 < delay < 6 for delay in delays)
    assert median(delays) < 3
    assert len(fake.calls) <= 20
