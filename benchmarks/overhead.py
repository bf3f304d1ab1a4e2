"""What Ray adds to a watch of real video: wall and CPU time beside the runs without it, on the same cores.

Run `python benchmarks/overhead.py [SHARED_FOLDER]`. It needs Linux and the `cluster` extra. Each camera has
one recording and the motion detector. The CPU time is that of every process, Ray's own included.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.fleet import usages
from tests.runtime.fleet.rig import Cluster

SHARED = Path(os.environ.get("PERCEPT_SHARED", Path(__file__).parents[2] / "shared"))
CLIP = "data/vtest/vtest.avi"
TARGET = 0.15
SAMPLE_EVERY = 0.2
ONE_PROCESS, WORKERS, RUNNING, LOCAL = "one process", "workers, no Ray", "running cluster", "--cluster local"


class RunTime(NamedTuple):
    wall: float
    cpu: float
    incidents: frozenset[str]


def write_config(folder: Path, clips: list[Path], *, as_folders: bool) -> Path:
    """A folder of recordings goes to worker processes, even without Ray."""
    cameras = {}
    for number, clip in enumerate(clips):
        (own := folder / f"camera{number}").mkdir()
        (own / clip.name).symlink_to(clip)
        source = own if as_folders else own / clip.name
        cameras[own.name] = {"source": str(source), "lines": {"middle": [[0.5, 0], [0.5, 1]]}}
    goals = {"thing": {"when": "appears"}, "over": {"when": "crosses", "line": "middle"}}
    (config := folder / "percept.yaml").write_text(json.dumps({"cameras": cameras, "goals": goals}))
    return config


def cpu_below() -> dict[int, float]:
    return {pid: cpu for pid, (cpu, *_) in usages(os.getpid()).items() if pid != os.getpid()}


def watch(
    clips: list[Path], *words: str, as_folders: bool = False, env: dict[str, str] | None = None
) -> RunTime:
    """CPU is sampled, since Ray ends its processes without waiting for them."""
    with tempfile.TemporaryDirectory() as name, (Path(name) / "out").open("w+") as out:
        config = write_config(Path(name), clips, as_folders=as_folders)
        command = [
            sys.executable,
            "-m",
            "percept",
            "watch",
            config,
            "--state",
            f"{name}/state",
            "--json",
            *words,
        ]
        before, latest, began = cpu_below(), {}, time.monotonic()
        with (Path(name) / "log").open("w") as log:
            process = subprocess.Popen(command, env=env, stdout=out, stderr=log)
        while process.returncode is None:
            latest |= cpu_below()
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_EVERY)
        wall = time.monotonic() - began
        if process.returncode:
            sys.exit((Path(name) / "log").read_text())
        out.seek(0)
        cpu = sum(spent - before.get(pid, 0.0) for pid, spent in latest.items())
        return RunTime(wall, cpu, frozenset(json.loads(line)["id"] for line in out))


def compare(clips: list[Path], cores: int) -> dict[str, RunTime]:
    costs = {ONE_PROCESS: watch(clips), WORKERS: watch(clips, as_folders=True)}
    with Cluster() as cluster:
        cluster.add("node", cores=cores)
        time.sleep(3)  # Ray's own processes are still starting when it gives its address.
        costs[RUNNING] = watch(clips, "--cluster", cluster.address, env=cluster.environment)
    return costs | {LOCAL: watch(clips, "--cluster", "local")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=SHARED)
    parser.add_argument("--cameras", type=int, default=2, help="each watches the same recording")
    parser.add_argument("--rounds", type=int, default=1, help="the median of so many is shown")
    options, cores = parser.parse_args(), len(os.sched_getaffinity(0))
    clips = [(options.shared / CLIP).resolve()] * options.cameras
    rounds = [compare(clips, cores) for _ in range(options.rounds)]
    walls = {way: median(costs[way].wall for costs in rounds) for way in rounds[0]}
    cpus = {way: median(costs[way].cpu for costs in rounds) for way in rounds[0]}
    print(f"{len(clips)} recordings on {cores} cores, beside the quicker run without Ray")
    base = min(ONE_PROCESS, WORKERS, key=walls.__getitem__)
    for way, wall in walls.items():
        print(
            f"  {way:16} wall {wall:5.1f} s {wall / walls[base] - 1:+5.0%}"
            f"   CPU {cpus[way]:5.1f} s {cpus[way] / cpus[base] - 1:+5.0%}"
        )
    found = {cost.incidents for costs in rounds for cost in costs.values()}
    if len(found) > 1 or not all(found):
        sys.exit(f"the incidents differ, or there are none: {sorted(map(len, found))}")
    print(f"  the same {len(found.pop())} incident ids in every run")
    if walls[RUNNING] > (1 + TARGET) * walls[base]:
        sys.exit(f"a running cluster adds more than {TARGET:.0%}")


if __name__ == "__main__":
    main()
