"""`when: ask` beside percept-vision 1.1, with one scripted judge on the same clips.

percept-vision also imports as `percept`, so it needs an environment of its own:

    python -m venv ../peer && ../peer/bin/pip install 'percept-vision[video]==1.1.0'
    python -m benchmarks.judge_peer ../peer/bin/python

Its timers follow the wall clock, so its side runs on a simulated one. The judge takes no time for either.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import logging
import os
import selectors
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

SHARED = Path(os.environ.get("PERCEPT_SHARED", Path(__file__).parents[2] / "shared"))
CLIPS = {"visitors": SHARED / "data/clips/six-visitors.mp4", "vtest": SHARED / "data/vtest/vtest.avi"}
SCENES = (*CLIPS, "still")
ZONE = ((0.42, 0.05), (0.75, 0.05), (0.75, 0.95), (0.42, 0.95))
FPS, SMALL = 5, (192, 108)
PEER_SETTINGS = {
    "defaults": ({}, {}),
    "60 a minute, clears on one no": ({"max_requests_per_min": 60}, {"clear_after_no": 1}),
    "the same, rechecks every 3 s": (
        {"max_requests_per_min": 60},
        {"clear_after_no": 1, "recheck_every_s": 3},
    ),
}
"""For the monitor and the condition."""


def frames(scene):
    """At half size, which keeps the peer's side to a few minutes."""
    if scene == "still":
        random, room = np.random.default_rng(0), cv2.resize(next(frames("visitors"))[1], (256, 144))
        noisy = [np.clip(room + random.normal(0, 2, room.shape), 0, 255).astype(np.uint8) for _ in range(31)]
        yield from ((float(second), noisy[second % len(noisy)]) for second in range(3600))
        return
    clip, number = cv2.VideoCapture(str(CLIPS[scene])), 0
    rate = clip.get(cv2.CAP_PROP_FPS)
    while (image := clip.read()[1]) is not None:
        if number % round(rate / FPS) == 0:
            yield number / rate, cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        number += 1


def zones_of(scene):
    return ("whole", "zone") if scene == "visitors" else ("whole",)


class Script:
    """Says yes when the table's top is hidden. It sees only the picture that it is sent."""

    def __init__(self):
        self._empty, self._places = self._grey(next(frames("visitors"))[1], SMALL), {}

    @staticmethod
    def _grey(image, size):
        return cv2.cvtColor(cv2.resize(image, size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)

    def _place(self, image):
        """Where a crop lies in the room. The first of each shape shows the room empty."""
        fits = []
        for height in range(SMALL[1] // 2, SMALL[1] + 1):
            size = min(round(height * image.shape[1] / image.shape[0]), SMALL[0]), height
            errors = cv2.matchTemplate(self._empty, self._grey(image, size), cv2.TM_SQDIFF_NORMED)
            error, _, corner, _ = cv2.minMaxLoc(errors)
            fits.append((error, corner, size))
        return min(fits)[1:]

    def sees(self, image):
        if image.shape not in self._places:
            self._places[image.shape] = self._place(image)
        (x, y), (width, height) = self._places[image.shape]
        room = self._empty.copy()
        room[y : y + height, x : x + width] = self._grey(image, (width, height))
        return bool((cv2.absdiff(room, self._empty)[25:45, 100:122] > 30).mean() > 0.3)

    def answer(self, scene, image):
        return "yes" if scene == "visitors" and self.sees(image) else "no"


def visits(script):
    """By the same script, shown every frame."""
    seen = [(t, script.sees(image)) for t, image in frames("visitors")]
    spans = [[t for t, _ in run] for is_there, run in groupby(seen, lambda pair: pair[1]) if is_there]
    return [(span[0], span[-1]) for span in spans if span[-1] - span[0] > 2]


def run_ours(scene, zone):
    """When it called, to within the few frames that it reads ahead, and when it fired."""
    import percept
    from tests.judge.fake import FakeJudge

    def judge(call):
        calls.append(times[-1])
        return script.answer(scene, call.image)

    def play():
        for t, image in frames(scene):
            times.append(t)
            yield t, image

    script, calls, times = Script(), [], []
    goal = {"when": "ask", "question": "Is someone standing at the table?"}
    config = {
        "cameras": {"cam": {"source": "-", "detector": "motion", "zones": {"table": list(map(list, ZONE))}}},
        "goals": {"at_table": goal | ({"zone": "table"} if zone == "zone" else {})},
        "evidence": {"clips": False},
    }
    with FakeJudge(judge) as fake, tempfile.TemporaryDirectory() as state:
        config["judge"] = {"url": fake.url, "model": "fake"}
        with percept.watch(config, source=play(), state=state) as watch:
            return calls, [incident.t for incident in watch]


class SimulatedLoop(asyncio.SelectorEventLoop):
    """Time passes only while there is nothing to do, so a busy machine changes no result."""

    def __init__(self):
        self.now, self.is_storing, loop = 0.0, bool, self

        class Skipping(selectors.DefaultSelector):
            def select(self, timeout=None):
                if timeout is None or (timeout and loop.is_storing()):
                    return super().select(0.01)
                # The microsecond brings on a timer that is only a rounding error away.
                loop.now += timeout + 1e-6
                return super().select(0)

        super().__init__(Skipping())

    def time(self):
        return self.now

    def run_in_executor(self, executor, function, *arguments):
        done = self.create_future()
        done.set_result(function(*arguments))
        return done


async def run_peer(scene, zone, for_monitor, for_condition):
    """Runs in the peer's environment, and returns when it called and when it fired."""
    import percept

    def judge(request):
        calls.append(time.time() - began)
        return {"at_table": (script.answer(scene, request.images[-1]), 0.95, "scripted")}

    async def play():
        for t, image in frames(scene):
            await asyncio.sleep(began + t - time.time())
            source.push(image)
        source.close()

    script, calls, began, source = Script(), [], time.time(), percept.PushSource("cam")
    for_condition = for_condition | {"zones": (ZONE,) if zone == "zone" else ()}
    condition = percept.Condition("at_table", "someone is standing at the table", **for_condition)
    scripted = percept.judges.FakeJudge(judge, record_requests=False)
    async with percept.Monitor(scripted, [condition], store=percept.MemoryStore(), **for_monitor) as monitor:
        asyncio.get_running_loop().is_storing = lambda: monitor._writer.pending
        playing = asyncio.create_task(play())
        decisions = [delivery.decision async for delivery in monitor.watch(source, fps=None)]
        await playing
    return calls, [decision.t_decided - began for decision in decisions if decision.type == "met"]


def peer_main(scene):
    logging.disable(logging.WARNING)
    loop = SimulatedLoop()
    time.monotonic, time.time = loop.time, lambda: 1e6 + loop.time()
    for zone in zones_of(scene):
        for label in PEER_SETTINGS if scene == "visitors" else ["defaults"]:
            calls, fired = loop.run_until_complete(run_peer(scene, zone, *PEER_SETTINGS[label]))
            print(json.dumps([zone, label, calls, fired]), flush=True)


def scored(fired, truth):
    """A fire belongs to the visit that it falls in, give or take a second before and two after."""
    each = [[t - start for t in fired if start - 1 <= t <= end + 2] for start, end in truth]
    delays = [min(found) for found in each if found]
    twice, wrong = sum(len(found) > 1 for found in each), len(fired) - sum(map(len, each))
    delay = f"{statistics.median(delays):.1f} s (at most {max(delays):.1f})" if delays else "none"
    return f"found {len(delays)} of {len(truth)}, twice {twice}, false {wrong}, median delay {delay}"


def report(scene, zone, name, calls, fired, truth):
    line = f"{scene}, {zone}, {name}: {len(calls)} calls"
    if scene == "visitors":
        line += f", {scored(fired, truth)}"
    elif scene == "vtest":
        line += f", at {' '.join(f'{t:.0f}' for t in calls)} s"
    print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", nargs="?", help="The Python that has percept-vision. Without it, only ours.")
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=SCENES)
    options, truth = parser.parse_args(), visits(Script())
    print("visits:", ", ".join(f"{start:.1f}-{end:.1f}" for start, end in truth))
    for scene in options.scenes:
        for zone in zones_of(scene):
            report(scene, zone, "Percept", *run_ours(scene, zone), truth)
        if options.peer:
            command = [options.peer, "-I", __file__, "--as-peer", scene]
            for line in subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines():
                zone, label, calls, fired = json.loads(line)
                report(scene, zone, f"percept-vision, {label}", calls, fired, truth)


if __name__ == "__main__":
    peer_main(sys.argv[2]) if sys.argv[1:2] == ["--as-peer"] else main()
