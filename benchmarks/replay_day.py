"""How long a day of a typical camera takes to replay, and how large its trace is.

    python benchmarks/replay_day.py

The day has five frames a second, a walker every two minutes, and a car that stands through the evening.
Frames in which nothing moves are skipped, as the motion detector would have them.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import street

from percept.config import parse_config
from percept.core.core import Core
from percept.core.inputs import ClockSync, Detection, Input, Observation, Skipped
from percept.trace import TraceChunk, TracedSource
from percept.trace.file_writer import TraceFile


class Line(msgspec.Struct):
    detections: tuple[Detection, ...]


def day() -> list[Input]:
    lines = {round(t - street.EPOCH, 1): line for t, line in street.lines(street.DAY, every=120, rate=5)}
    inputs: list[Input] = [ClockSync(0, street.EPOCH)]
    for t in (frame / 5 for frame in range(street.DAY * 5)):
        if t in lines and t % 120 < street.WALK + 10:
            inputs.append(Observation(t, msgspec.json.decode(lines[t], type=Line).detections))
        else:
            inputs.append(Skipped(t))
    return inputs


def main() -> None:
    plan = parse_config({"cameras": {"cam": street.CAMERA | {"source": "-"}}, "goals": street.GOALS}).plan(
        "cam"
    )
    inputs, start = day(), Core("run", plan).snapshot()
    with tempfile.TemporaryDirectory() as scratch:
        trace = TraceFile(Path(scratch, "day.trace"))
        about = "cam", "run", street.EPOCH, TracedSource("street", "", live=True), tuple(street.GOALS)
        for first in range(0, len(inputs), 5):
            trace.add(TraceChunk(*about, inputs[first : first + 5], [], None if first else start))
        trace.close()
        began = time.monotonic()
        subprocess.run(
            [sys.executable, "-m", "percept", "replay", trace.path], check=True, stdout=subprocess.DEVNULL
        )
        print(f"{time.monotonic() - began:.1f} s, from a trace of {trace.size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
