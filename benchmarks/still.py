"""Measures what a still 1080p camera costs: CPU against a bare PyAV decode, and memory per further camera.

Run `python benchmarks/still.py`. It needs a Unix system. Its clips are synthetic, and kept in `--clips`.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

WIDTH, HEIGHT, RATE, GOP = 1920, 1080, 15, 30
EVENT = range(8, 20)
"""Frames of one GOP, so that no keyframe shows it."""
SCENES = {"smooth": (0, 0, False), "grainy": (4, 0, False), "clock": (0, 0, True), "noisy": (0, 2, False)}
"""Fixed texture and sensor noise, in levels, and whether a clock is burnt in."""
IGNORE = [[[0, 0], [0.3, 0], [0.3, 0.08], [0, 0.08]]]
BARE_DECODE = """
import sys, av
with av.open(sys.argv[1]) as container:
    container.streams.video[0].thread_count = 1
    for frame in container.decode(video=0):
        pass
"""


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_megabytes: float
    output: str


def write_clip(path: Path, scene: str, seconds: int) -> None:
    """Encodes eight GOPs, and repeats four of the still ones around the one with the event."""
    import av
    import cv2
    import numpy as np

    texture, noise, clock = SCENES[scene]
    random = np.random.default_rng(0)
    coarse = random.integers(70, 170, (HEIGHT // 60, WIDTH // 60), np.uint8)
    ground = cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC).astype(np.int16)
    ground += random.integers(-texture, texture + 1, ground.shape, np.int16)
    grain = (random.standard_normal((HEIGHT + 256, WIDTH + 256)) * noise).round().astype(np.int16)
    with av.open(path, "w", format="mp4") as container:
        parameters = f"keyint={GOP}:min-keyint={GOP}:scenecut=0:bframes=0"
        options = {"preset": "veryfast", "crf": "23", "x264-params": parameters}
        stream = container.add_stream("libx264", rate=RATE, options=options)
        stream.width, stream.height, stream.codec_context.thread_count = WIDTH, HEIGHT, 1
        packets = []
        for number in range(8 * GOP):
            top, left = random.integers(0, 256, 2)
            planes = np.full((HEIGHT * 3 // 2, WIDTH), 128, np.uint8)
            planes[:HEIGHT] = ground + grain[top : top + HEIGHT, left : left + WIDTH]
            if clock:
                text = f"12:00:{(number + 8) // RATE:02}"
                cv2.putText(planes, text, (30, 60), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (235,), 3)
            if number - 6 * GOP in EVENT:
                x = 600 + 15 * (number % GOP)
                planes[500:760, x : x + 100] = 25
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts = number
            packets += stream.encode(frame)
        packets += stream.encode(None)
        order = [2 + place % 4 for place in range(seconds * RATE // GOP)]
        order[len(order) // 2] = 6
        for number, old in enumerate(old for gop in order for old in packets[gop * GOP : (gop + 1) * GOP]):
            packet = av.Packet(bytes(old))
            packet.pts, packet.dts, packet.duration = number, number, 1
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, RATE), old.is_keyframe
            container.mux(packet)


def clip(folder: Path, scene: str, seconds: int) -> Path:
    path = folder / f"{scene}-{seconds}s.mp4"
    if not path.exists():
        # In a process of its own, since a child's peak memory starts at its parent's.
        run(__file__, "--write", str(path.with_suffix(".part")), "--scenes", scene, "--seconds", str(seconds))
        path.with_suffix(".part").rename(path)
    return path


def run(*arguments: str) -> Cost:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen([sys.executable, *arguments], stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            sys.exit(errors.read())
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(usage.ru_utime + usage.ru_stime, peak / 1e6, output.read())


def watch(path: Path, *, decode: str = "auto", cameras: int = 1) -> Cost:
    camera = {"source": str(path.resolve()), "detector": "motion", "decode": decode, "ignore": IGNORE}
    config = {"cameras": {f"c{n}": camera for n in range(cameras)}, "goals": {"seen": {"when": "appears"}}}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "watch.yaml")
        file.write_text(json.dumps(config))
        return run("-m", "percept", "watch", str(file), "--state", str(Path(folder, "state")), "--json")


def incidents(cost: Cost) -> list[tuple[float, list[float]]]:
    return [(incident["t"], incident["box"]) for incident in map(json.loads, cost.output.splitlines())]


def report_cpu(scene: str, path: Path) -> None:
    peer, lazy, full = run("-c", BARE_DECODE, str(path)), watch(path), watch(path, decode="all")
    print(f"{scene}: bare decode {peer.cpu_seconds:.2f} s")
    for name, cost in (("decode: auto", lazy), ("decode: all", full)):
        share = cost.cpu_seconds / peer.cpu_seconds
        print(f"  {name:13} {cost.cpu_seconds:6.2f} s  {share:.2f}x  incidents: {len(incidents(cost))}")
    if not incidents(lazy) or incidents(lazy) != incidents(full):
        sys.exit("the event was missed, or the incidents differ")


def report_memory(scene: str, path: Path) -> None:
    one, five = (watch(path, cameras=cameras).peak_megabytes for cameras in (1, 5))
    print(f"  peak RSS: {one:.0f} MB with 1 camera, {five:.0f} MB with 5: {(five - one) / 4:.0f} MB each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=300, help="the length of the clips for CPU")
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--clips", type=Path, default=Path(tempfile.gettempdir(), "percept-still"))
    parser.add_argument("--write", type=Path, help="only write the first scene's clip here")
    given = parser.parse_args()
    if given.write:
        write_clip(given.write, given.scenes[0], given.seconds)
        return
    given.clips.mkdir(parents=True, exist_ok=True)
    for scene in given.scenes:
        report_cpu(scene, clip(given.clips, scene, given.seconds))
        report_memory(scene, clip(given.clips, scene, 24))


if __name__ == "__main__":
    main()
