"""The motion detector on real video, through the command line."""

import importlib.util
import json
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest

from percept.config import load_config
from percept.core.entities import EntityGraph
from percept.core.inputs import Observation
from percept.sources import Frame, open_source
from percept.vision.motion import MotionDetector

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


def scorer(shared, name, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    spec = importlib.util.spec_from_file_location(name, shared / "bench" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def incidents(config, state, *options):
    command = [sys.executable, "-m", "percept", "watch", config, "--state", state, "--json", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def frames(path, fps):
    return (item for item in open_source(str(path), fps=fps) if isinstance(item, Frame))


def mirror(source, target, longest=480, fps=5):
    """A mirrored, smaller and coarser copy, at a lower rate."""
    with av.open(str(target), "w") as container:
        stream = container.add_stream(
            "libx264", fps, options={"crf": "27", "preset": "veryfast", "threads": "1"}
        )
        stream.codec_context.time_base = Fraction(1, 1000)
        for frame in frames(source, fps):
            image = frame.bgr(longest)
            image = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2][:, ::-1]
            if not stream.codec_context.is_open:
                stream.height, stream.width = image.shape[:2]
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            picture.pts = round(frame.t * 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return target


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_the_case_holds(shared, tmp_path, monkeypatch, case, mirrored):
    folder, options = shared / "footage" / case, ["--fps", "5"] if case in LONG else []
    if mirrored:
        source = load_config(folder / "watch.yaml").cameras["cam"].source
        options = ["--source", mirror(source, tmp_path / "mirrored.mp4")]
    found = incidents(folder / "watch.yaml", tmp_path / "state", *options)
    expected = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    assert list(scorer(shared, "scenarios", monkeypatch).problems(expected, found)) == []


def test_errors_on_a_busy_path_stay_under_the_target(shared, tmp_path, monkeypatch):
    bench, folder = scorer(shared, "incidents", monkeypatch), shared / "data" / "vtest"
    config = bench.config(folder / "vtest.avi", detector="motion") | {"evidence": {"clips": False}}
    (tmp_path / "watch.yaml").write_text(json.dumps(config))
    tally, _ = bench.score(bench.load(folder), incidents(tmp_path / "watch.yaml", tmp_path / "state"))
    assert tally["missed"] + tally["duplicate"] + tally["false"] <= MOST_VTEST_ERRORS, tally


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
