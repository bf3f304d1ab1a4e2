"""Measures how well appearance tells people and things apart, and what it costs.

python benchmarks/appearance.py SHARED_FOLDER means     # writes percept/appearance/means.json
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import percept.appearance
from percept.sources import open_source
from percept.vision.embedding.dino import Kind, shared_model

PERCEPT = [sys.executable, "-m", "percept"]
LABELLED = ("vtest/vtest.avi", "video/MOT17-09/video.mp4", "video/TUD-Stadtmitte/video.mp4")
ROADS = ("clips/motorway.mp4", "clips/highway.mp4", "clips/night-drive.mp4", "clips/shaking-road.mp4")


def mean_vector(video: Path, rows: Path, kind: Kind) -> np.ndarray:
    """Returns the mean over a frame a second of the boxes in a MOTChallenge file."""
    boxes, vectors = defaultdict(list), []
    for frame, _, x, y, width, height, counts, *_ in np.loadtxt(rows, delimiter=",", ndmin=2):
        if counts and min(x, y) >= 0 and max(width, height) >= 32:
            boxes[int(frame) - 1].append(np.s_[int(y) : int(y + height), int(x) : int(x + width)])
    last = -1.0
    for frame in open_source(video, fps=5):
        if boxes[frame.index] and frame.t - last >= 1:
            last = frame.t
            vectors += [shared_model().embed(frame.bgr()[box], kind) for box in boxes[frame.index][:4]]
    return np.mean(vectors, axis=0)


def write_means(data: Path) -> None:
    """None of this footage is in `people/` or `cars.mp4`, on which recognition is scored."""
    people = [mean_vector(data / each, (data / each).parent / "gt/gt.txt", Kind.PERSON) for each in LABELLED]
    things = []
    with tempfile.TemporaryDirectory() as scratch:
        for each in ROADS:
            rows = Path(scratch) / "tracks.txt"
            track = ["track", data / each, "--fps", "5", "--detector", "motion", "--out", rows]
            subprocess.run([*PERCEPT, *track], check=True)
            things.append(mean_vector(data / each, rows, Kind.THING))
    means = {Kind.PERSON: np.mean(people, axis=0), Kind.THING: np.mean(things, axis=0)}
    numbers = {kind: np.rint(mean * 10_000).astype(int).tolist() for kind, mean in means.items()}
    target = Path(percept.appearance.__file__).with_name("means.json")
    target.write_text(json.dumps(numbers, separators=(",", ":")) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("what", choices=["means"])
    given = parser.parse_args()
    {"means": write_means}[given.what](given.shared / "data")


if __name__ == "__main__":
    main()
