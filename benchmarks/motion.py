"""Errors, speed and memory of the motion detector on `vtest`, beside a plain MOG2 pass.

    python benchmarks/motion.py [SHARED_FOLDER]

Each row runs in a process of its own, held to one core where the system allows that.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np

from percept.core.entities import EntityGraph
from percept.core.inputs import Observation, Skipped
from percept.sources import Frame, open_source
from percept.vision.motion import MotionDetector

SHARED = Path(os.environ.get("PERCEPT_SHARED", Path(__file__).parents[2] / "shared"))
PEAK_UNIT = 1e6 if sys.platform == "darwin" else 1e3


def mog2_detections(video: Path) -> None:
    """Print MOG2's blobs as a detections file: full size, default settings, shadows left out."""
    model = cv2.createBackgroundSubtractorMOG2()
    for frame in open_source(str(video)):
        if not isinstance(frame, Frame):
            continue
        mask = (model.apply(frame.bgr()) == 255).view(np.uint8)
        mask = cv2.morphologyEx(cv2.medianBlur(mask, 3), cv2.MORPH_CLOSE, np.ones((9, 5), np.uint8))
        width, height = frame.size
        found = [
            {"label": "object", "score": 1, "box": [x / width, y / height, (x + w) / width, (y + h) / height]}
            for x, y, w, h, area in cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
            if area > 0.0005 * width * height
        ]
        print(json.dumps({"t": frame.t, "detections": found}))


def measure(*command: str | Path) -> tuple[str, float, float]:
    """What a Python command prints, its CPU seconds and its peak memory in MB."""
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return printed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / PEAK_UNIT


def watch(bench: ModuleType, folder: Path, source: Path, clips: bool) -> tuple[int, float, float]:
    """Incident errors, CPU seconds and peak memory of `percept watch`."""
    settings = bench.config(source, detector="motion") | {"evidence": {"clips": clips}}
    if source.suffix == ".jsonl":
        del settings["cameras"]["cam"]["detector"]
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "watch.yaml")
        config.write_text(json.dumps(settings))
        printed, cpu, peak = measure(
            "-m", "percept", "watch", config, "--state", f"{scratch}/state", "--json"
        )
    tally, _ = bench.score(bench.load(folder), [json.loads(line) for line in printed.splitlines()])
    return tally["missed"] + tally["duplicate"] + tally["false"], cpu, peak


def detector_costs(video: Path) -> dict[type, list[float]]:
    """The CPU milliseconds of each `process`, scaling included, by what it returned."""
    detector, graph = MotionDetector(), EntityGraph()
    costs: dict[type, list[float]] = {}
    for frame in open_source(str(video)):
        if not isinstance(frame, Frame):
            continue
        expected, began = graph.expected(frame.t), time.thread_time()
        item = detector.process(frame, expected)
        costs.setdefault(type(item), []).append(1e3 * (time.thread_time() - began))
        if isinstance(item, Observation):
            graph.observe(item)
        elif isinstance(item, Skipped):
            graph.hold(frame.t)
        else:
            graph.blind(frame.t)
    return costs


def main(shared: Path) -> None:
    sys.dont_write_bytecode = True
    sys.path.append(str(shared / "bench"))
    bench, folder = importlib.import_module("incidents"), shared / "data" / "vtest"
    video, sequence = folder / "vtest.avi", bench.load(folder)
    rows = {f"motion, clips {word}": watch(bench, folder, video, word == "on") for word in ("off", "on")}
    with tempfile.TemporaryDirectory() as scratch:
        blobs = Path(scratch, "blobs.jsonl")
        printed, cpu, peak = measure(__file__, "--mog2", video)
        blobs.write_text(printed)
        rows["MOG2 pass alone"] = watch(bench, folder, blobs, False)[0], cpu, peak
    print(f"{'':20}{'errors':>8}{'CPU s':>8}{'x real time':>13}{'peak MB':>9}")
    for name, (errors, cpu, peak) in rows.items():
        print(f"{name:20}{errors:8}{cpu:8.1f}{sequence.frames / sequence.rate / cpu:13.1f}{peak:9.0f}")
    for clip in (video, shared / "data" / "clips" / "cars.mp4"):
        for kind, costs in detector_costs(clip).items():
            print(f"{clip.name:12}{kind.__name__:12}{len(costs):5} frames, median {np.median(costs):.2f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", nargs="?", type=Path, default=SHARED)
    parser.add_argument("--mog2", type=Path, metavar="VIDEO", help="only print MOG2's blobs")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    if arguments.mog2:
        mog2_detections(arguments.mog2)
    else:
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        main(arguments.shared.resolve())
