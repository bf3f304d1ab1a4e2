"""The tracker's CPU time beside ByteTrack's, and how its time and memory grow with the crowd.

    python benchmarks/tracking.py [--fps N] [MOT_FOLDER...]

The comparison needs `pip install trackers`, best in an environment of its own, since that brings a
second OpenCV. Without folders, only the growth is measured.
"""

from __future__ import annotations

import argparse
import configparser
import math
import random
import time
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from percept.core.entities import EntityGraph
from percept.core.inputs import Detection, Observation

ROUNDS = 5
CROWDS = (20, 50, 100, 200)


def read(folder: Path, fps: float) -> tuple[list[Observation], float, tuple[int, int]]:
    """A sequence's observations, their rate, and the picture's size."""
    ini = configparser.ConfigParser()
    ini.read_string((folder / "seqinfo.ini").read_text())
    info = ini["Sequence"]
    rate, width, height = float(info["frameRate"]), int(info["imWidth"]), int(info["imHeight"])
    rows, stride, observations = (
        np.loadtxt(folder / "det" / "det.txt", delimiter=","),
        math.ceil(rate / fps),
        [],
    )
    for frame in range(1, int(info["seqLength"]) + 1, stride):
        found = tuple(
            Detection("person", score, (x / width, y / height, (x + w) / width, (y + h) / height))
            for x, y, w, h, score in rows[rows[:, 0] == frame, 2:7].tolist()
        )
        observations.append(Observation((frame - 1) / rate, found, width / height))
    return observations, rate / stride, (width, height)


def follow(observations: Sequence[Observation]) -> int:
    """Track, and read the entities after each frame as goals do. Returns how many there are at the end."""
    graph, count = EntityGraph(), 0
    for observation in observations:
        graph.observe(observation)
        count = len(graph.entities)
    return count


def bytetrack(observations: Sequence[Observation], rate: float, size: tuple[int, int]) -> Callable[[], None]:
    """A run of ByteTrack at its defaults, with its inputs built beforehand."""
    import supervision
    import trackers

    inputs = [
        supervision.Detections(
            np.array([d.box for d in observation.detections]).reshape(-1, 4) * (size * 2),
            confidence=np.array([d.score for d in observation.detections]),
            class_id=np.zeros(len(observation.detections), int),
        )
        for observation in observations
    ]

    def run() -> None:
        tracker = trackers.ByteTrackTracker(frame_rate=rate)
        for found in inputs:
            tracker.update(found)

    return run


def cpu_seconds(*runs: Callable[[], object]) -> list[float]:
    """The least time of each. They take turns, so that a busy machine slows all alike."""
    best = [math.inf] * len(runs)
    for _ in range(ROUNDS):
        for index, run in enumerate(runs):
            began = time.process_time()
            run()
            best[index] = min(best[index], time.process_time() - began)
    return best


def compare(folders: Sequence[Path], fps: float) -> None:
    rows = []
    for folder in folders:
        observations, rate, size = read(folder, fps)
        rows.append(
            (
                folder.name,
                len(observations),
                *cpu_seconds(partial(follow, observations), bytetrack(observations, rate, size)),
            )
        )
    rows.append(("all", *(sum(column) for column in list(zip(*rows, strict=True))[1:])))
    print(f"{'ms a frame':18}{'Percept':>9}{'ByteTrack':>11}{'ratio':>7}")
    for name, frames, ours, theirs in rows:
        print(f"{name:18}{1e3 * ours / frames:9.3f}{1e3 * theirs / frames:11.3f}{ours / theirs:7.2f}")


def crowd(count: int) -> list[Observation]:
    """30 s at 5 fps of people who stroll in circles, each missed in one frame of ten."""
    dice = random.Random(count)
    people = [
        (dice.uniform(0.1, 0.9), dice.uniform(0.15, 0.9), dice.uniform(0, math.tau)) for _ in range(count)
    ]
    observations = []
    for frame in range(150):
        found = []
        for x, y, phase in people:
            x += 0.05 * math.cos(phase + frame / 25) + dice.gauss(0, 0.0005)
            y += 0.05 * math.sin(phase + frame / 25) + dice.gauss(0, 0.001)
            if dice.random() > 0.1:
                found.append(Detection("person", 0.9, (x - 0.008, y - 0.07, x + 0.008, y)))
        observations.append(Observation(frame / 5, tuple(found)))
    return observations


def growth() -> None:
    print(f"{'people':>6}{'entities':>10}{'ms a frame':>12}{'µs each':>9}{'peak kB':>9}")
    for count in CROWDS:
        observations = crowd(count)
        frame = cpu_seconds(partial(follow, observations))[0] / len(observations)
        tracemalloc.start()
        entities = follow(observations)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{count:6}{entities:10}{1e3 * frame:12.2f}{1e6 * frame / count:9.1f}{peak / 1e3:9.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, help="MOTChallenge sequences")
    parser.add_argument("--fps", type=float, default=5, help="most frames taken a second (default: 5)")
    arguments = parser.parse_args()
    if arguments.folders:
        compare(arguments.folders, arguments.fps)
    growth()
