"""Watches the shared folder's videos, and scores the incidents with its scorers."""

import json
import runpy
import sys
import tempfile
from fractions import Fraction
from itertools import takewhile
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
from ruamel.yaml import YAML

from percept.sources import Frame, open_source
from tests.support import json_lines, percept

SAME_ON_EVERY_CPU = [
    sys.executable,
    "-c",
    "import runpy; from percept.vision.detectors.detr import detr_model; detr_model.weight_bits = lambda: 7; "
    "runpy.run_module('percept', run_name='__main__')",
]
"""The command, with the weights that every CPU can run, so that a result doesn't depend on the machine."""


def scorer(shared, name):
    return SimpleNamespace(**runpy.run_path(str(shared / "bench" / f"{name}.py")))


def case_config(shared, case, folder):
    """Writes that case's config without clips, which take much CPU and change no incident."""
    original = shared / "footage" / case / "watch.yaml"
    config = YAML(typ="safe").load(original) | {"evidence": {"clips": False}}
    for camera in config["cameras"].values():
        camera["source"] = str(original.parent / camera["source"])
    (folder / "watch.yaml").write_text(json.dumps(config))
    return folder / "watch.yaml"


def incidents(config, state, *options):
    return json_lines(
        percept("watch", config, "--state", state, "--json", *options, command=SAME_ON_EVERY_CPU)
    )


def problems(shared, case, found):
    lines = (shared / "footage" / case / "expected.jsonl").read_text().splitlines()
    return list(scorer(shared, "scenarios").problems(list(map(json.loads, lines)), found))


def errors(shared, video, scratch, **settings):
    """Missed, duplicate and false incidents together, against the labels beside the video."""
    bench, video, folder = (
        scorer(shared, "incidents"),
        shared / "data" / video,
        Path(tempfile.mkdtemp(dir=scratch)),
    )
    config = bench.config(video, **settings) | {"evidence": {"clips": False}}
    (folder / "watch.yaml").write_text(json.dumps(config))
    tally, _ = bench.score(bench.load(video.parent), incidents(folder / "watch.yaml", folder / "state"))
    return tally["missed"] + tally["duplicate"] + tally["false"]


def frames(path, fps):
    return (item for item in open_source(str(path), fps=fps) if isinstance(item, Frame))


def mirror(source, target, longest=480, fps=5, until=float("inf")):
    """A mirrored, smaller and coarser copy, at a lower rate."""
    with av.open(str(target), "w") as container:
        stream = container.add_stream(
            "libx264", fps, options={"crf": "27", "preset": "veryfast", "threads": "1"}
        )
        stream.codec_context.time_base = Fraction(1, 1000)
        for frame in takewhile(lambda frame: frame.t < until, frames(source, fps)):
            image = frame.bgr(longest)
            image = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2][:, ::-1]
            if not stream.codec_context.is_open:
                stream.height, stream.width = image.shape[:2]
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            picture.pts = round(frame.t * 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return target
