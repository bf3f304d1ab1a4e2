"""Measures errors from pixels, detector calls and CPU, beside the same model on every frame taken.

    python benchmarks/neural.py SHARED_FOLDER [--detector D] [--budgets N...] [--mirrored] [--plot FILE.svg]

Everything runs at 5 frames a second. The baseline's CPU is that of decoding and detecting alone, and its
errors are those of its boxes in Percept's tracker. Percept's CPU is that of the whole watch, with clips off.
`--peers PYTHON` also gives the baseline's boxes to the peers. That Python needs `pip install trackers scipy`.
"""

from __future__ import annotations

import argparse
import json
import resource
import runpy
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.peer_trackers import best_peer, mot_rows
from percept.sources import open_source
from percept.trace import Trace
from percept.vision.detectors import open_model

FPS = 5
SETS = {
    "video/*": ("video/MOT17-09/video.mp4", "video/TUD-Stadtmitte/video.mp4"),
    "vtest": ("vtest/vtest.avi",),
}
BASELINE, DEFAULT = "every frame", "default"


@dataclass
class Result:
    errors: int = 0
    calls: int = 0
    seconds: float = 0.0
    cpu: float = 0.0


def mirror(source: Path, target: Path) -> Path:
    """Writes a mirrored copy of the frames that are taken, without loss beyond that of the colours."""
    with av.open(str(target), "w") as container:
        stream = container.add_stream("libx264", FPS, options={"crf": "10", "preset": "veryfast"})
        stream.codec_context.time_base = Fraction(1, 1000)
        for frame in open_source(source, fps=FPS):
            if not stream.codec_context.is_open:
                stream.width, stream.height = frame.size
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame.bgr()[:, ::-1]), "bgr24")
            picture.pts = round(frame.t * 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return target


def detect_every_frame(video: Path, detector: str, target: Path) -> tuple[int, float]:
    """Writes the people in each frame as JSON Lines, and returns the calls and the CPU seconds."""
    began, lines = time.process_time(), []
    model = open_model(detector)
    for frame in open_source(video, fps=FPS):
        found = [d for d in model.detect(frame.bgr()).detections if d.label == "person"]
        detections = [{"label": d.label, "score": d.score, "box": d.box} for d in found]
        lines.append(json.dumps({"t": frame.t, "detections": detections}) + "\n")
    target.write_text("".join(lines))
    return len(lines), time.process_time() - began


def watch(config: dict) -> tuple[list[dict], int, float]:
    """Returns the incidents, the detector calls and the CPU seconds, start-up included."""
    with tempfile.TemporaryDirectory() as scratch:
        file, trace = Path(scratch, "watch.yaml"), Path(scratch, "watch.trace")
        file.write_text(json.dumps(config | {"evidence": {"clips": False}}))
        words = "watch", file, "--state", Path(scratch, "state"), "--record", trace, "--json"
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run([sys.executable, "-m", "percept", *words], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        calls = sum(chunk.calls for chunk in Trace(trace).chunks())
    return [json.loads(line) for line in done.stdout.splitlines()], calls, cpu


def measure(videos: list[Path], scorer: SimpleNamespace, args: argparse.Namespace) -> dict[str, Result]:
    budgets = {DEFAULT: None} | {f"budget: {budget:g}": budget for budget in args.budgets}
    results = {name: Result() for name in (BASELINE, *budgets)}
    detected = {}
    for original in videos:
        sequence, video = scorer.load(original.parent), original
        with tempfile.TemporaryDirectory() as scratch:
            if args.mirrored:
                video = mirror(original, Path(scratch, "mirrored.mp4"))
                for track in sequence.tracks.values():
                    track.box[:, [0, 2]] = 1 - track.box[:, [2, 0]]
            boxes = Path(scratch, "boxes.jsonl")
            cost = detect_every_frame(video, args.detector, boxes)
            detected[original.parent] = mot_rows(boxes, sequence)
            runs = {BASELINE: (watch(scorer.config(boxes))[0], *cost)}
            for name, budget in budgets.items():
                runs[name] = watch(scorer.config(video, fps=FPS, detector=args.detector, budget=budget))
        for name, (incidents, calls, cpu) in runs.items():
            tally, result = scorer.score(sequence, incidents)[0], results[name]
            result.errors += tally["missed"] + tally["duplicate"] + tally["false"]
            result.calls, result.cpu = result.calls + calls, result.cpu + cpu
            result.seconds += sequence.frames / sequence.rate
    if args.peers:
        errors, peer = best_peer(args.peers, args.shared, detected, FPS)
        print(f"{'':8} {'best peer':12} errors={errors} ({peer})", flush=True)
    return results


def plot(sets: dict[str, dict[str, Result]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, results in sets.items():
        points = {run: (each.calls / each.seconds, each.errors) for run, each in results.items()}
        baseline = points.pop(BASELINE)
        (line,) = axes.plot(*zip(*sorted(points.values()), strict=True), marker="o", label=name)
        axes.plot(*baseline, "x", color=line.get_color(), markersize=9, label=f"{name}, {BASELINE}")
        axes.annotate(DEFAULT, points[DEFAULT], (-8, -14), textcoords="offset points", ha="right")
    axes.set(xlabel="detector calls a second", ylabel="errors", xlim=(0, None), ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "percept"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--detector", default="detr")
    parser.add_argument("--budgets", type=float, nargs="*", default=[0.5, 1, 2])
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--mirrored", action="store_true")
    either.add_argument("--peers", type=Path, metavar="PYTHON")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    shared = args.shared.resolve()
    if Path(args.detector).exists():
        args.detector = str(Path(args.detector).resolve())
    open_model(args.detector)  # Downloads and converts it, if this machine has not.
    scorer, sets = SimpleNamespace(**runpy.run_path(str(shared / "bench" / "incidents.py"))), {}
    for name, videos in SETS.items():
        sets[name] = results = measure([shared / "data" / video for video in videos], scorer, args)
        for run, each in results.items():
            cost = f"cpu={each.cpu:.1f}s share={each.cpu / results[BASELINE].cpu:.2f}"
            calls = f"calls={each.calls} ({each.calls / each.seconds:.1f} a second)"
            print(f"{name:8} {run:12} errors={each.errors} {calls} {cost}", flush=True)
    if args.plot:
        plot(sets, args.plot)


if __name__ == "__main__":
    main()
