"""The command `track`, which writes a source's tracks as MOTChallenge rows."""

from __future__ import annotations

import re
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from percept.cli.options import FpsOption, JsonOption, positive
from percept.cli.output import note, say_json
from percept.common.errors import InputError
from percept.common.units import counted

if TYPE_CHECKING:
    from percept.runtime.camera import OpenCamera

NOMINAL_SIZE = 1920, 1080
"""The size in pixels that rows are written in when the source has no pictures."""


def track(
    source: Annotated[str, typer.Argument(help="A video, a folder of segments or images, or detections.")],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="Where the rows go.")],
    detector: Annotated[str, typer.Option("--detector", metavar="NAME", help="As in a config.")] = "auto",
    label: Annotated[
        list[str] | None, typer.Option("--label", metavar="NAME", help="A label or group; may be repeated.")
    ] = None,
    fps: FpsOption = None,
    budget: Annotated[
        float | None,
        typer.Option(
            "--budget", metavar="N", help="The most neural detector calls a second.", callback=positive
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write the tracks of a source as MOTChallenge rows."""
    from percept.config import parse_config
    from percept.runtime.processors import ProcessorFactory
    from percept.runtime.recordings import files_of, open_dated_camera

    settings = {"source": "-", "detector": detector} | ({"budget": budget} if budget else {})
    goal = {"when": "appears"} | ({"label": label} if label else {})
    try:
        config = parse_config({"cameras": {"camera": settings}, "goals": {"track": goal}})
        config = config.override(source=source, fps=fps)
        camera = open_dated_camera(config, "camera", ProcessorFactory())
    except InputError as error:
        # The user typed flags, and has never seen the config that stands for them.
        error.message = re.sub(r"^(cameras\.camera|goals\.track)\.", "--", error.message)
        raise
    with closing(camera.source):
        inputs = files_of(config, "camera") or [Path(source)]
        if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
            raise InputError("--out would overwrite the source", file=out)
        try:
            with out.open("w") as rows:
                frames = _write_tracks(camera, rows)
        except OSError as error:
            raise InputError(f"cannot write here: {error.strerror}", file=out) from None
    for warning in camera.source.warnings():
        note(f"warning: {warning}")
    if as_json:
        calls, pixels = camera.processor.detector_usage() if camera.processor else (0, 0)
        cpu = round(time.process_time(), 3)
        say_json({"frames": frames, "detector_calls": calls, "detector_pixels": pixels, "cpu_seconds": cpu})
    else:
        note(f"Wrote the tracks of {counted(frames, 'frame')} to {out}")


def _write_tracks(camera: OpenCamera, rows: TextIO) -> int:
    from percept.cli.progress import progress_bars
    from percept.cli.signals import stop_on_signals
    from percept.core.core import Core
    from percept.runtime.executor import Progress
    from percept.runtime.loop import process_item
    from percept.sources.base import Detected, Frame
    from percept.sources.feed import feed

    info, goal = camera.source.info, camera.plan.goals[0]
    core, frames, stop = Core("", camera.plan), 0, threading.Event()
    with (
        stop_on_signals(stop.set),
        progress_bars() as show,
        closing(feed(camera.source)) as arrivals,
    ):
        for arrival in arrivals:
            if stop.is_set():
                break
            if arrival is not None:
                process_item(arrival, camera.processor, core)
            if not isinstance(arrival, Frame | Detected):
                continue
            frames += 1
            show(lambda: [Progress("", info.name, info.fingerprint is not None, info, t=core.t)])
            width, height = (info.size or NOMINAL_SIZE) if isinstance(arrival, Detected) else arrival.size
            for entity in core.graph.entities:
                if entity.reported and core.evaluator(goal.name).goal.has_label(entity):
                    x1, y1, x2, y2 = entity.box
                    box = (
                        f"{x1 * width:.2f},{y1 * height:.2f},{(x2 - x1) * width:.2f},{(y2 - y1) * height:.2f}"
                    )
                    rows.write(f"{arrival.index + 1},{entity.number},{box},{entity.score:.2f},-1,-1,-1\n")
    return frames
