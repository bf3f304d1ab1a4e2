"""The neural watch beside two baselines, on one labelled video, in one run.

    python benchmarks/neural.py SHARED_FOLDER [--budget N]

`every frame` is DETR at full precision on each frame, with ByteTrack. `on motion` is our rendering of the
method in Frigate's docs: five frames a second, and the same detector on each of those that has motion.
Both need `pip install trackers`, best in an environment of its own, since that brings a second OpenCV.
"""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from percept.config.inference import Precision
from percept.sources import open_source
from percept.vision.detectors import open_model

CHANGED_LEVELS, CHANGED_AREA, BACKGROUND_RATE = 30, 10, 0.01
"""Frigate's documented defaults for motion, on a picture 100 pixels high."""


@dataclass
class Baseline:
    name: str
    step: int
    cpu: float = 0.0
    calls: int = 0
    pixels: int = 0
    rows: list = field(default_factory=list)


class FrameDifference:
    def __init__(self) -> None:
        self._mean = None

    def moved(self, frame) -> bool:
        small = frame.bgr(longest=round(100 * frame.size[0] / frame.size[1]))
        grey = cv2.GaussianBlur(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), (3, 3), 1).astype(np.float32)
        first = self._mean is None
        self._mean = grey.copy() if first else cv2.accumulateWeighted(grey, self._mean, BACKGROUND_RATE)
        changed = cv2.dilate((cv2.absdiff(grey, self._mean) > CHANGED_LEVELS).view(np.uint8), None)
        return first or cv2.connectedComponentsWithStats(changed)[2][1:, 4].max(initial=0) > CHANGED_AREA


def detect(video: Path, rate: float) -> list[Baseline]:
    """Both baselines' detections. A call that both need is made once and charged to each."""
    began = time.process_time()
    model, motion = open_model("detr", precision=Precision.FP32), FrameDifference()
    every, gated = Baseline("every frame", 1), Baseline("on motion", int(np.ceil(rate / 5)))
    in_calls = 0.0
    for frame in open_source(video):
        start = time.process_time()
        wanted = frame.index % gated.step == 0 and motion.moved(frame)
        asked = time.process_time()
        found = model.detect(frame.bgr())
        in_calls += time.process_time() - start
        gated.cpu += asked - start
        for baseline in (every, gated) if wanted else (every,):
            baseline.cpu += time.process_time() - asked
            baseline.calls, baseline.pixels = baseline.calls + 1, baseline.pixels + found.pixels
            for person in (d for d in found.detections if d.label == "person" and d.score >= 0.5):
                x1, y1, x2, y2 = np.multiply(person.box, frame.size * 2)
                # The peers do best when all that passes the threshold counts as sure.
                baseline.rows.append((frame.index + 1, -1, x1, y1, x2 - x1, y2 - y1, 0.99))
    for baseline in every, gated:
        baseline.cpu += time.process_time() - began - in_calls
    return [every, gated]


def percept(*words: object) -> tuple[str, float]:
    """Its output and CPU seconds, start-up included."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "percept", *map(str, words), "--json"]
    out = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return out, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--budget", type=float, default=1.0)
    args = parser.parse_args()
    sys.path.insert(0, str(args.shared / "bench"))
    import incidents
    import peers
    import tracks

    folder = (args.shared / "data" / "vtest").resolve()
    sequence, video = incidents.load(folder), folder / "vtest.avi"

    def report(name: str, calls: int, pixels: int, found: list, hota: float, cpu: float) -> None:
        tally, _ = incidents.score(sequence, found)
        errors = tally["missed"] + tally["duplicate"] + tally["false"]
        cost = f"cpu={cpu:.1f}s share={cpu / baselines[0].cpu:.3f}"
        print(f"{name:18} calls={calls} megapixels={pixels / 1e6:.1f} errors={errors} hota={hota:.1f} {cost}")

    baselines = detect(video, sequence.rate)
    for peer in baselines:
        frames = list(peers.run(peers.PEERS["ByteTrack"], sequence, peer.step, np.array(peer.rows)))
        peer.cpu += sum(seconds for *_, seconds in frames)
        rows = peers.as_rows(frames)
        hota = tracks.hota(sequence, rows, peer.step)[0]
        report(peer.name, peer.calls, peer.pixels, peers.debounced(sequence, rows), hota, peer.cpu)

    with tempfile.TemporaryDirectory() as scratch:
        out, config = Path(scratch, "tracks.txt"), Path(scratch, "watch.yaml")
        options = "--detector", "detr", "--label", "person", "--budget", args.budget
        percept("track", video, "--out", out, *options)  # Converts the model, if this machine has not.
        cost = json.loads(percept("track", video, "--out", out, *options)[0])
        hota = tracks.hota(sequence, np.loadtxt(out, delimiter=","))[0]
        for clips in False, True:
            settings = incidents.config(video, detector="detr", budget=args.budget)
            config.write_text(json.dumps(settings | {"evidence": {"clips": clips}}))
            printed, cpu = percept("watch", config, "--state", Path(scratch, f"state-{clips}"))
            found = [json.loads(line) for line in printed.splitlines()]
            name = "Percept, clips on" if clips else "Percept"
            report(name, cost["detector_calls"], cost["detector_pixels"], found, hota, cpu)


if __name__ == "__main__":
    main()
