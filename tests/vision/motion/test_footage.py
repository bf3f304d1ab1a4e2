"""The motion detector on real video, through the command line."""

import pytest

from percept.config import load_config
from percept.core.entities import EntityGraph
from percept.core.inputs import Observation
from percept.vision.motion import MotionDetector
from tests.vision.footage import case_config, errors, frames, incidents, mirror, problems

MOST_VTEST_ERRORS = 25
CASES = (
    "brightness-change",
    "cars",
    "doorbell-feet",
    "headlights",
    "left-briefcase",
    "six-visitors",
    "waving-trees",
)
LONG = ("left-briefcase", "six-visitors")


def test_a_folder_of_segments_is_one_recording(shared, tmp_path):
    found = incidents(shared / "footage/segment-folder/watch.yaml", tmp_path)
    assert problems(shared, "segment-folder", found) == []
    assert all(each["at"].startswith("2025-03-09T14:00:") for each in found)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_the_case_holds(shared, tmp_path, case, mirrored):
    folder, options = shared / "footage" / case, ["--fps", "5"] if case in LONG else []
    if mirrored:
        source = load_config(folder / "watch.yaml").cameras["cam"].source
        options = ["--source", mirror(source, tmp_path / "mirrored.mp4")]
    found = incidents(case_config(shared, case, tmp_path), tmp_path / "state", *options)
    assert problems(shared, case, found) == []


def test_errors_on_a_busy_path_stay_under_the_target(shared, tmp_path):
    assert errors(shared, "vtest/vtest.avi", tmp_path, detector="motion") <= MOST_VTEST_ERRORS


def test_each_of_three_bottles_is_uncovered_once(shared):
    detector, graph, places = MotionDetector(), EntityGraph(), []
    for frame in frames(shared / "data" / "clips" / "three-bottles.mp4", fps=5):
        item = detector.process(frame, graph.expected(frame.t))
        if isinstance(item, Observation):
            graph.observe(item)
            places += [(frame.t, (box[0] + box[2]) / 2) for box in item.uncovered]
        else:
            graph.hold(frame.t)
    assert [t for t, _ in places] == pytest.approx([8, 19, 33], abs=1.5)
    assert [x for _, x in places] == pytest.approx([0.14, 0.5, 0.85], abs=0.05)
