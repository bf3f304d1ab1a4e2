"""Measures a neural detector's calls, and calibrates DETR's int8 graph.

python benchmarks/detector.py measure SEQUENCE ... [--detector D ...] [--precision P ...] [--pixels N ...]
python benchmarks/detector.py calibrate VIDEO ... > percept/vision/detectors/detr/ranges.json
"""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path

import av
import numpy as np

from percept.common.geometry import Box, iou
from percept.core.entities.initiation import CREATE_SCORE
from percept.core.inputs import Detection
from percept.sources.base import Image
from percept.vision.detectors import DEFAULT_PIXELS, Model, open_model

MATCH_IOU = 0.5
LEAST_VISIBLE = 0.4
"""A person who shows less than this share need not be found, and a box on them is not wrong."""
BANDS = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0)


def frames(video: Path, wanted: int) -> Iterator[tuple[int, Image]]:
    """Yields evenly spread frames, each with its number from 1."""
    with av.open(video) as container:
        total = sum(1 for packet in container.demux(video=0) if packet.size)
    chosen = {int((n + 0.5) * total / wanted) for n in range(wanted)}
    with av.open(video) as container:
        for index, frame in enumerate(container.decode(video=0)):
            if index in chosen:
                yield index + 1, frame.to_ndarray(format="bgr24")


@dataclass(frozen=True)
class LabelledFrame:
    image: Image
    people: list[Box]
    optional: list[Box]
    """Hidden people, and look-alikes such as reflections."""


def labelled_frames(sequence: Path, wanted: int) -> Iterator[LabelledFrame]:
    """Reads a MOTChallenge folder that holds a video. Its pixels count from 1."""
    rows = np.loadtxt(sequence / "gt" / "gt.txt", delimiter=",")
    required = rows[:, 6] > 0
    # MOT17 has a class and a visibility where MOT15 has three world coordinates.
    if rows.shape[1] == 9:
        required &= rows[:, 8] >= LEAST_VISIBLE
    corners = np.column_stack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]) - 1
    video = next(path for path in sequence.iterdir() if path.suffix in (".avi", ".mp4"))
    for number, image in frames(video, wanted):
        boxes, here = (corners / (image.shape[1::-1] * 2)).clip(0, 1), rows[:, 0] == number
        people, optional = ([tuple(box) for box in boxes[here & kind]] for kind in (required, ~required))
        yield LabelledFrame(image, people, optional)


def matches(found: tuple[Detection, ...], frame: LabelledFrame) -> Iterator[tuple[float, float]]:
    """Yields each person box's score and IoU, which is 0 for a wrong one. Better boxes choose first."""
    free = list(frame.people)
    for each in (each for each in found if each.label == "person"):
        ious = [iou(each.box, box) for box in free]
        if max(ious, default=0) >= MATCH_IOU:
            free.pop(int(np.argmax(ious)))
            yield each.score, max(ious)
        elif all(iou(each.box, box) < MATCH_IOU for box in frame.optional):
            yield each.score, 0.0


def figures(model: Model, pixels: int, labelled: list[LabelledFrame]) -> list[str]:
    model.detect(labelled[0].image, pixels=pixels)
    start = time.process_time()
    results = [model.detect(frame.image, pixels=pixels) for frame in labelled]
    cost = (time.process_time() - start) / len(results)
    pairs = zip(results, labelled, strict=True)
    scores, ious = (
        np.array([m for found, frame in pairs for m in matches(found.detections, frame)]).reshape(-1, 2).T
    )
    right, sure = ious > 0, scores >= CREATE_SCORE
    recall = (right & sure).sum() / sum(len(frame.people) for frame in labelled)
    bands = [right[(scores >= low) & ((scores < high) | (high == 1))] for low, high in pairwise(BANDS)]
    means = [f"{each.mean():.2f}" if each.size else "" for each in (right[sure], ious[right & sure])]
    by_band = [f"{band.mean():.2f} of {band.size}" if band.size else "" for band in bands]
    return [f"{results[0].pixels:,}", f"{cost * 1000:.0f}", f"{recall:.2f}", *means, *by_band]


def measure(arguments: argparse.Namespace) -> None:
    heads = ["sequence", "detector", "precision", "pixels", "CPU ms a call", "recall", "right", "mean IoU"]
    heads += [f"right at {low} to {high}" for low, high in pairwise(BANDS)]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for sequence in arguments.sequences:
        labelled = list(labelled_frames(sequence, arguments.frames))
        for detector, precision in product(arguments.detector, arguments.precision):
            model = open_model(detector, precision=precision, threads=arguments.threads)
            for pixels in arguments.pixels[: 1 if model.intake and model.intake.fixed else None]:
                row = [sequence.name, model.name, precision, *figures(model, pixels, labelled)]
                print(f"| {' | '.join(row)} |", flush=True)


def calibrate(arguments: argparse.Namespace) -> None:
    """Each activation's range leaves out its rarest values, so that the common ones get finer steps."""
    from percept.vision.detectors.detr.backbone import FloatOps, backbone
    from percept.vision.detectors.detr.convert import picture_input, read_weights
    from percept.vision.detectors.detr.detr_model import pinned_weights
    from percept.vision.detectors.detr.preprocessing import graph_inputs
    from percept.vision.networks.graph_builder import GraphBuilder
    from percept.vision.networks.onnx_session import OnnxSession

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
    measuring = commands.add_parser("measure", help="cost and accuracy on MOTChallenge folders with a video")
    measuring.add_argument("sequences", nargs="+", type=Path)
    measuring.add_argument("--detector", nargs="+", default=["detr"])
    measuring.add_argument("--precision", nargs="+", default=["auto"])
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
