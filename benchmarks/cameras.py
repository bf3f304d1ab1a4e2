"""Many mostly still 720p RTSP cameras in one watch: CPU, frames shed, and the delay of webhooks.

Run `python benchmarks/cameras.py`. It needs Linux, and `mediamtx` on the PATH. The footage is synthetic:
15 frames a second, a keyframe every 2 s, and a block that crosses a line once in 30 s. The `overloaded` run
has sensor noise, takes every frame, and confines the watch to one core. Server and publishers run here too.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.sources.live.rig import HOST, MISSING, Footage, Publisher, Server, Watcher, encode, until

WIDTH, HEIGHT, RATE, GOP = 1280, 720, 15, 30
STILL_GOPS, EVENT_GOPS = 12, 3
STEP, BLOCK = 16, (70, 180)
"""In pixels: how far the block moves in a frame, and its size."""
CROSSING = STILL_GOPS * GOP + (WIDTH // 2 + BLOCK[0] // 2) // STEP + 1
"""The first frame of the loop in which the block's middle is over the line."""
WARM_UP = 10.0


def pictures(noise: float) -> Iterator[av.VideoFrame]:
    random = np.random.default_rng(0)
    coarse = random.integers(90, 190, (HEIGHT // 40, WIDTH // 40), np.uint8)
    ground = cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC).astype(np.int16)
    ground += random.integers(-4, 5, ground.shape, np.int16)
    grain = (random.standard_normal((HEIGHT + 256, WIDTH + 256)) * noise).round().astype(np.int16)
    for number in range(-GOP, EVENT_GOPS * GOP):
        top, left = random.integers(0, 256, 2)
        planes = np.full((HEIGHT * 3 // 2, WIDTH), 128, np.uint8)
        planes[:HEIGHT] = (ground + grain[top : top + HEIGHT, left : left + WIDTH]).clip(0, 255)
        planes[400 : 400 + BLOCK[1], max(number * STEP - BLOCK[0], 0) : max(number * STEP, 0)] = 25
        yield av.VideoFrame.from_ndarray(planes, "yuv420p")


def footage(noise: float) -> Footage:
    coded = encode(pictures(noise), frames=1000, size=(WIDTH, HEIGHT), rate=RATE, gop=GOP).packets
    loop = coded[:GOP] * STILL_GOPS + coded[GOP:]
    packets = [(data, number, number, key) for number, (data, _, _, key) in enumerate(loop)]
    return Footage("h264", (WIDTH, HEIGHT), RATE, packets)


class WebhookServer(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__((HOST, 0), _Hook)
        self.crossings: list[tuple[str, float, float]] = []
        """The camera, the time of the frame that fired, and the time of the webhook."""
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Hook(BaseHTTPRequestHandler):
    server: WebhookServer

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        incident = body.get("data", body)
        if incident.get("goal") == "over":
            at = datetime.fromisoformat(incident["at"]).timestamp()
            self.server.crossings.append((incident["camera"], at, time.time()))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def config_for(server: Server, receiver: WebhookServer, names: list[str], fps: int) -> dict[str, object]:
    camera = {"fps": fps, "detector": "motion", "lines": {"middle": [[0.5, 0], [0.5, 1]]}}
    return {
        "cameras": {name: {"source": server.url(name), **camera} for name in names},
        "goals": {"over": {"when": "crosses", "line": "middle"}},
        "attention": {"per_minute": 1000},
        "notify": [{"webhook": f"http://{HOST}:{receiver.server_port}/"}],
    }


def confine(pid: int) -> None:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), {min(os.sched_getaffinity(0))})


def spread(delays: list[float]) -> str:
    if not delays:
        return "none"
    middle, high, most = np.percentile(delays, [50, 95, 100])
    return f"median {middle:.2f} s, 95% within {high:.2f} s, most {most:.2f} s"


def run(cameras: int, seconds: float, noise: float, *, overloaded: bool) -> None:
    names, loop = [f"camera{number}" for number in range(cameras)], footage(noise)
    sent: dict[str, list[float]] = {name: [] for name in names}

    def note(name: str, number: int) -> None:
        if number == CROSSING:
            sent[name].append(time.time())

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server, receiver = stack.enter_context(Server(folder)), stack.enter_context(WebhookServer())
        stack.callback(receiver.shutdown)
        for number, name in enumerate(names):
            start = number * len(loop.packets) // cameras
            stack.enter_context(Publisher(server.url(name), loop, start=start, on_sent=partial(note, name)))
        with Watcher(folder, config_for(server, receiver, names, RATE if overloaded else 5)) as watcher:
            until(lambda: watcher.usage() and watcher.log().count("connected") >= cameras, 60)
            time.sleep(WARM_UP)
            if overloaded:
                confine(watcher.process.pid)
            began, before = time.time(), watcher.usage()[0]
            time.sleep(seconds)
            ended, (cpu, megabytes, threads, _) = time.time(), watcher.usage()
            time.sleep(5)
        rows = watcher.funnel("over")
    due = [(name, when) for name in names for when in sent[name] if began <= when < ended]
    delays = [
        (hook - at, hook - when, at)
        for name, when in due
        for camera, at, hook in receiver.crossings
        if camera == name and -1 < at - when < 15
    ]
    rate = sum(len(packet[0]) for packet in loop.packets) * 8 * RATE / len(loop.packets) / 1e6
    print(f"{'overloaded' if overloaded else 'usual'}: {cameras} cameras at {rate:.1f} Mbit/s, {seconds:g} s")
    print(f"  {(cpu - before) / (ended - began):.2f} cores, {megabytes:.0f} MB, {threads} threads")
    skipped, dropped = (sum((Counter(row[key]) for row in rows), Counter()) for key in ("skipped", "dropped"))
    print(
        f"  frames: seen {sum(row['seen'] for row in rows)}, skipped {dict(skipped)}, dropped {dict(dropped)}"
    )
    print(f"  webhooks: {len(delays)} for {len(due)} crossings")
    print(f"  from the frame that fired: {spread([delay[0] for delay in delays])}")
    print(f"    in the last third: {spread([one[0] for one in delays if one[2] > ended - seconds / 3])}")
    print(
        f"  from sending the first frame over the line: {spread([delay[1] for delay in delays])}", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--noise", type=float, default=0, help="sensor noise of the usual run, in levels")
    parser.add_argument("--only", choices=("usual", "overloaded"))
    options = parser.parse_args()
    if MISSING:
        sys.exit(MISSING)
    if options.only != "overloaded":
        run(options.cameras, options.seconds, options.noise, overloaded=False)
    if options.only != "usual":
        run(options.cameras, options.seconds, 3, overloaded=True)


if __name__ == "__main__":
    main()
