"""Measures a neural detector's calls, and calibrates DETR's int8 graph.

python benchmarks/detector.py measure SEQUENCE [--detector detr] [--precision fp32 int8] [--pixels N ...]
python benchmarks/detector.py calibrate VIDEO ... > percept/vision/detectors/detr/ranges.json
"""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from scipy.optimize import linear_sum_assignment

from percept.common.geometry import Box, iou
from percept.sources.base import Image
from percept.vision.detectors import DEFAULT_PIXELS, open_model


def frames(video: Path, wanted: int) -> Iterator[tuple[int, Image]]:
    """Yields evenly spread frames, each with its number from 1."""
    with av.open(video) as container:
        total = sum(1 for packet in container.demux(video=0) if packet.size)
    chosen = {int((n + 0.5) * total / wanted) for n in range(wanted)}
    with av.open(video) as container:
        for index, frame in enumerate(container.decode(video=0)):
            if index in chosen:
                yield index + 1, frame.to_ndarray(format="bgr24")


def boxes_in(rows: np.ndarray, number: int, image: Image) -> list[Box]:
    """Reads a frame's boxes from MOTChallenge rows, whose pixels count from 1."""
    height, width = image.shape[:2]
    return [
        ((x - 1) / width, (y - 1) / height, (x - 1 + w) / width, (y - 1 + h) / height)
        for x, y, w, h in rows[rows[:, 0] == number, 2:6]
    ]


def matches(found: list[Box], truth: list[Box]) -> list[float]:
    """Returns the IoU of each pair that reaches 0.5, matched one to one."""
    ious = np.array([[iou(a, b) for b in truth] for a in found]).reshape(len(found), len(truth))
    return [each for each in ious[linear_sum_assignment(ious, maximize=True)] if each >= 0.5]


def measure(arguments: argparse.Namespace) -> None:
    rows = np.loadtxt(arguments.sequence / "gt" / "gt.txt", delimiter=",")
    pictures = list(frames(next(arguments.sequence.glob("*.avi")), arguments.frames))
    truths = [boxes_in(rows, number, image) for number, image in pictures]
    print("| precision | pixels | CPU ms a call | recall | boxes that are right | mean IoU |")
    print("|---|---|---|---|---|---|")
    for precision in arguments.precision:
        model = open_model(arguments.detector, precision=precision, threads=arguments.threads)
        for pixels in arguments.pixels:
            start = time.process_time()
            results = [model.detect(image, pixels=pixels) for _, image in pictures]
            cost = (time.process_time() - start) / len(results)
            people = [
                [d.box for d in result.detections if d.label == "person" and d.score >= 0.5]
                for result in results
            ]
            ious = [each for pair in zip(people, truths, strict=True) for each in matches(*pair)]
            recall, right = len(ious) / sum(map(len, truths)), len(ious) / max(sum(map(len, people)), 1)
            figures = f"{cost * 1000:.0f} | {recall:.3f} | {right:.3f} | {np.mean(ious):.3f}"
            print(f"| {precision} | {results[0].pixels:,} | {figures} |", flush=True)


def calibrate(arguments: argparse.Namespace) -> None:
    """Each activation's range leaves out its rarest values, so that the common ones get finer steps."""
    from percept.vision.detectors.detr.backbone import FloatOps, backbone
    from percept.vision.detectors.detr.convert import picture_input, read_weights
    from percept.vision.detectors.detr.detr_model import pinned_weights
    from percept.vision.detectors.detr.graph_builder import GraphBuilder
    from percept.vision.detectors.detr.preprocessing import graph_inputs
    from percept.vision.detectors.onnx_session import OnnxSession

    ops = FloatOps(GraphBuilder())
    backbone(ops, read_weights(pinned_weights()), picture_input(ops.graph))
    for name, tensor in ops.activations.items():
        ops.graph.output(name, tensor)
    session = OnnxSession(ops.graph.serialise())
    seen: dict[str, list[np.ndarray]] = {name: [] for name in ops.activations}
    for video in arguments.videos:
        for _, image in frames(video, arguments.frames):
            for name, values in session.run({"picture": graph_inputs(image, (448, 320))["picture"]}).items():
                seen[name].append(np.quantile(values, [arguments.clip, 1 - arguments.clip]))
    lines = [
        f"  {json.dumps(name)}: [{min(np.min(ends), 0):.4g}, {np.max(ends):.4g}]"
        for name, ends in seen.items()
    ]
    print("{\n" + ",\n".join(lines) + "\n}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    measuring = commands.add_parser("measure", help="cost and accuracy on a MOTChallenge folder with a video")
    measuring.add_argument("sequence", type=Path)
    measuring.add_argument("--detector", default="detr")
    measuring.add_argument("--precision", nargs="+", default=["fp32", "int8"])
    measuring.add_argument("--pixels", nargs="+", type=int, default=[DEFAULT_PIXELS])
    measuring.add_argument("--threads", type=int, default=1)
    measuring.add_argument("--frames", type=int, default=40)
    measuring.set_defaults(command=measure)
    calibrating = commands.add_parser("calibrate", help="the ranges of DETR's activations")
    calibrating.add_argument("videos", nargs="+", type=Path)
    calibrating.add_argument("--frames", type=int, default=2, help="from each video")
    calibrating.add_argument(
        "--clip", type=float, default=1e-5, help="the share of values left out at each end"
    )
    calibrating.set_defaults(command=calibrate)
    arguments = parser.parse_args()
    arguments.command(arguments)


if __name__ == "__main__":
    main()
