"""What clips cost in CPU and on disk, on real video.

    python benchmarks/clips.py [SHARED_FOLDER]

Each video is watched by motion with one `appears` goal. CPU is the least of three runs of the whole process.
"""

from __future__ import annotations

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import av

SHARED = Path(os.environ.get("PERCEPT_SHARED", Path(__file__).parents[2] / "shared"))
VIDEOS = ("clips/six-visitors.mp4", "clips/shop-door.mp4", "clips/left-briefcase.avi", "vtest/vtest.avi")


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_of(clip: Path) -> float:
    with av.open(clip) as container:
        return (container.duration or 0) / av.time_base


def watch(video: Path, clips: bool) -> tuple[float, list[tuple[float, int]]]:
    """The CPU seconds of `percept watch`, and the seconds and bytes of each clip."""
    settings = {
        "cameras": {"camera": {"source": str(video), "detector": "motion", "fps": 5}},
        "goals": {"thing": {"when": "appears"}},
        "evidence": {"clips": clips},
    }
    with tempfile.TemporaryDirectory() as scratch:
        config, before = Path(scratch, "watch.yaml"), children_cpu()
        config.write_text(json.dumps(settings))
        command = [sys.executable, "-m", "percept", "watch", str(config), "--state", f"{scratch}/state"]
        subprocess.run(command, check=True, capture_output=True)
        made = Path(scratch).glob("state/evidence/*/*.mp4")
        return children_cpu() - before, [(seconds_of(clip), clip.stat().st_size) for clip in made]


def main(shared: Path) -> None:
    print(f"{'':26}{'CPU s off':>10}{'CPU s on':>10}{'clips':>7}{'mean s':>8}{'mean kB':>9}")
    for name in VIDEOS:
        runs = [watch(shared.resolve() / "data" / name, clips) for clips in (False, True) * 3]
        (off, _), (on, made) = min(runs[::2]), min(runs[1::2])
        seconds, size = map(mean, zip(*made, strict=True))
        print(f"{name:26}{off:10.1f}{on:10.1f}{len(made):7}{seconds:8.1f}{size / 1000:9.0f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=SHARED)
    main(parser.parse_args().shared)
