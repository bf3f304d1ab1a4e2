"""Many simulated live cameras under `percept watch --cluster local`: what the writer and the workers cost.

Run `python benchmarks/fleet.py`. It needs Linux and the `cluster` extra. The cameras give detections. At any
time a person is passing on a tenth of them, and sets off two incidents; a quarter show a parked car.
Evidence, traces and the memory are on, as by default.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import simulated, street
from benchmarks.cameras import spread
from percept.store.history import History
from percept.store.state import State
from tests.runtime.fleet.rig import descendants, title
from tests.sources.live.rig import until

WARM_UP = 10.0
# The command line as it is, with a tally: most records are only counted in the state, not stored one by one.
TALLIED = """
import runpy, sys, time
from percept.store.ledger import Ledger

tally, write = open(sys.argv.pop(1), "w", buffering=1), Ledger.write

def tallied(self, db, batches, *rest):
    new = write(self, db, batches, *rest)
    print(time.time(), len(batches), sum(len(batch.records) for batch in batches), file=tally)
    return new

Ledger.write = tallied
runpy.run_module("percept", run_name="__main__")
"""


def start(folder: Path, cameras: int, fps: float) -> subprocess.Popen[bytes]:
    each = {f"camera{n}": {"source": f"simulated://{n}", "fps": fps, **street.CAMERA} for n in range(cameras)}
    (config := folder / "percept.yaml").write_text(json.dumps({"cameras": each, "goals": street.GOALS}))
    words = "watch", config, "--cluster", "local", "--state", folder / "state", "--json"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(simulated.install(folder))}
    with (folder / "log").open("wb") as log:
        command = [sys.executable, "-c", TALLIED, folder / "tally", *words]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log)


def listen(lines: Iterable[bytes], incidents: list[tuple[str, float, float]]) -> None:
    """Notes each incident's goal, its edge, and when it was printed, which is after its commit."""
    for incident in map(json.loads, lines):
        incidents.append((incident["goal"], datetime.fromisoformat(incident["at"]).timestamp(), time.time()))


def reporting(folder: Path) -> int:
    if not (folder / "tally").exists() or not (folder / "tally").stat().st_size:
        return 0
    with History(State.at(folder / "state")) as history:
        return len(history.cameras())


def usages(writer: int) -> dict[int, tuple[float, float, int, int]]:
    """Returns the CPU seconds, resident megabytes, threads and open files of a process tree."""
    found = {}
    for pid in writer, *descendants(writer):
        with suppress(OSError):
            stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            cpu = (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK")
            megabytes = int(stat[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6
            found[pid] = cpu, megabytes, int(stat[17]), len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return found


def measure(writer: int, seconds: float) -> tuple[float, float, dict[str, list[list[float]]]]:
    """Returns the start, the end, and by role each process's cores, megabytes, threads and open files."""
    began, before = time.time(), usages(writer)
    time.sleep(seconds)
    ended, roles = time.time(), {"writer": [], "workers": [], "Ray": []}
    for pid, (cpu, *rest) in usages(writer).items():
        role = "writer" if pid == writer else "workers" if "CameraWorker" in title(pid) else "Ray"
        roles[role].append([(cpu - before.get(pid, (0,))[0]) / (ended - began), *rest])
    return began, ended, roles


def examine(folder: Path) -> None:
    command = [sys.executable, "-m", "percept", "doctor", "--state", folder / "state", "--json"]
    began = time.monotonic()
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    rows = [row for row in report["funnel"] if row["goal"] == "came"]
    dropped = sum((Counter(row["dropped"]) for row in rows), Counter())
    with History(State.at(folder / "state")) as history:
        bounds = sum(map(Counter, history.funnel().bounds().values()), Counter())
    print(f"  whole run: {sum(row['seen'] for row in rows):,} frames, {dropped.total():,} shed")
    print(f"  bounds reached: {dict(bounds) or 'none'}; doctor took {time.monotonic() - began:.1f} s")


def run(folder: Path, cameras: int, seconds: float, fps: float) -> None:
    launched, incidents = time.monotonic(), []
    with start(folder, cameras, fps) as watch:
        try:
            threading.Thread(target=listen, args=(watch.stdout, incidents), daemon=True).start()
            until(lambda: time.sleep(0.5) or watch.poll() is not None or reporting(folder) == cameras, 300)
            if watch.poll() is not None:
                sys.exit((folder / "log").read_text())
            started = time.monotonic() - launched
            time.sleep(WARM_UP)
            began, ended, roles = measure(watch.pid, seconds)
        finally:
            stopping = time.monotonic()
            watch.terminate()
            watch.wait()
    stopped = time.monotonic() - stopping
    tally = [tuple(map(float, line.split())) for line in (folder / "tally").read_text().splitlines()]
    batches, records = (
        sum(row[n] for row in tally if began <= row[0] < ended) / (ended - began) for n in (1, 2)
    )
    delays = [(goal, printed - edge) for goal, edge, printed in incidents if began <= edge < ended]
    print(f"{cameras:,} cameras at {fps:g} frames a second, for {seconds:g} s, on {os.cpu_count()} cores")
    print(f"  all reported after {started:.0f} s; the watch stopped in {stopped:.0f} s")
    print(
        f"  a second: {records:,.0f} records, {batches:,.0f} batches, {len(delays) / seconds:.1f} incidents"
    )
    print(f"  from an edge to its stored incident: {spread([delay for _, delay in delays])}")
    for name in sorted({goal for goal, _ in delays}):
        print(f"    {name}: {spread([delay for goal, delay in delays if goal == name])}")
    for role, processes in roles.items():
        cores, megabytes, threads, files = map(sum, zip(*processes, strict=True))
        print(
            f"  {role} ({len(processes)}): {cores:.2f} cores, {megabytes:,.0f} MB,"
            f" {threads:,} threads, {files:,} open files"
        )
    cores = roles["writer"][0][0]
    print(
        f"  at {1000 * cores / cameras:.2f} ms a camera and second, the writer fills a core at"
        f" {cameras / cores:,.0f} cameras, {records / cores:,.0f} records and {batches / cores:,.0f} batches"
    )
    examine(folder)
    if watch.returncode or "lost" in (folder / "log").read_text():
        sys.exit((folder / "log").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=1000)
    parser.add_argument(
        "--seconds", type=float, default=60, help="how long to measure, once all have started"
    )
    parser.add_argument("--fps", type=float, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), options.cameras, options.seconds, options.fps)


if __name__ == "__main__":
    main()
