"""Measures what a quiet camera costs: CPU against a bare PyAV decode, and memory per further camera.

    python benchmarks/still.py [SHARED_FOLDER]

It needs a Unix system and the shared data's `night-drive.mp4`. The `person` row needs the default detector.
A shared machine's speed can halve from one run to the next. So the bare decode runs at the same time as each
watch, on the same core where the system allows that, and the watch's CPU time is counted in its frames.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

SHARED = Path(os.environ.get("PERCEPT_SHARED", Path(__file__).parents[2] / "shared"))
QUIET_SECONDS = 60
LEAD_IN_SECONDS = 10
"""A watch of these seconds before the quiet minute is taken off, as the cost of starting up."""
BARE_DECODE = """
import select, sys, time, av
frames, began = 0, time.process_time()
print(flush=True)
while True:
    with av.open(sys.argv[1]) as container:
        container.streams.video[0].thread_count = 1
        for frame in container.decode(video=0):
            frames += 1
            if frames % 30 == 0 and select.select([sys.stdin], [], [], 0)[0]:
                print((time.process_time() - began) / frames)
                sys.exit()
"""
"""Decodes a file again and again until its stdin is closed, and then prints the CPU seconds of one frame."""


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_megabytes: float


def cut(source: Path, target: Path, last: float, without: float = 0.0) -> Path:
    """Copies the `last` seconds, from the keyframe before them, and `without` so many at the end."""
    import av

    with av.open(source) as given, av.open(target, "w") as written:
        video = given.streams.video[0]
        stream = written.add_stream_from_template(video)
        packets = [packet for packet in given.demux(video) if packet.size]
        left = [float((packets[-1].pts - packet.pts) * video.time_base) for packet in packets]
        start = max(n for n, packet in enumerate(packets) if packet.is_keyframe and left[n] >= last)
        for packet, seconds in zip(packets[start:], left[start:], strict=True):
            if seconds >= without:
                packet.stream = stream
                written.mux(packet)
    return target


def run(*arguments: str) -> Cost:
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        if child.returncode:
            sys.exit(errors.read())
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(usage.ru_utime + usage.ru_stime, peak / 1e6)


def watch(path: Path, label: str | None = None, *, clips: bool = True, cameras: int = 1) -> Cost:
    camera: dict[str, Any] = {"source": str(path), "fps": 5} | ({} if label else {"detector": "motion"})
    config = {
        "cameras": {f"c{n}": camera for n in range(cameras)},
        "goals": {"seen": {"when": "appears"} | ({"label": label} if label else {})},
        "evidence": {"clips": clips},
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "watch.yaml")
        file.write_text(json.dumps(config))
        return run("-m", "percept", "watch", str(file), "--state", str(Path(folder, "state")), "--json")


def frame_count(path: Path) -> int:
    import av

    with av.open(path) as container:
        return container.streams.video[0].frames


def cost_in_frames(path: Path, label: str | None, clips: bool) -> float:
    """Returns how many frames a bare decode gets through in the CPU time of one watch."""
    command = [sys.executable, "-c", BARE_DECODE, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bare:
        assert bare.stdout
        bare.stdout.readline()
        seconds = watch(path, label, clips=clips).cpu_seconds
        return seconds / float(bare.communicate()[0])


def report(name: str, ratios: list[float]) -> None:
    runs = " ".join(f"{ratio:.2f}" for ratio in ratios)
    print(f"{name:36}{median(ratios):5.2f}x a bare decode   ({runs})", flush=True)


def whole_clip(clip: Path, repeats: int) -> None:
    for word in ("off", "on"):
        costs = [cost_in_frames(clip, None, word == "on") for _ in range(repeats)]
        report(f"whole clip, motion, clips {word}", [cost / frame_count(clip) for cost in costs])


def quiet_minute(longer: Path, lead_in: Path, repeats: int) -> None:
    frames = frame_count(longer) - frame_count(lead_in)
    for label in (None, "person"):
        costs = [
            cost_in_frames(longer, label, True) - cost_in_frames(lead_in, label, True) for _ in range(repeats)
        ]
        report(f"quiet minute, {label or 'motion'}", [cost / frames for cost in costs])


def memory(clip: Path) -> None:
    one, five = (watch(clip, cameras=cameras).peak_megabytes for cameras in (1, 5))
    print(f"peak RSS: {one:.0f} MB with 1 camera, {five:.0f} MB with 5: {(five - one) / 4:.0f} MB each")


def main() -> None:
    parts = "whole", "quiet", "memory"
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", nargs="?", type=Path, default=SHARED)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    clip = given.shared.resolve() / "data" / "clips" / "night-drive.mp4"
    with tempfile.TemporaryDirectory() as folder:
        seconds = QUIET_SECONDS + LEAD_IN_SECONDS
        longer = cut(clip, Path(folder, "longer.mp4"), seconds)
        lead_in = cut(clip, Path(folder, "lead-in.mp4"), seconds, without=QUIET_SECONDS)
        if "whole" in given.parts:
            whole_clip(clip, given.repeats)
        if "quiet" in given.parts:
            quiet_minute(longer, lead_in, given.repeats)
        if "memory" in given.parts:
            memory(lead_in)


if __name__ == "__main__":
    main()
