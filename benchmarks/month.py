"""Thirty simulated days of a busy detections stream: memory, disk and CPU a frame, day by day. Linux only.

python benchmarks/month.py [--days N]
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import street

CAP = "20MB"


def usage(pid: int) -> tuple[float, float]:
    """CPU seconds so far, and resident megabytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ticks = int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK"), int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def megabytes(files: object) -> float:
    sizes = []
    for file in files:
        try:
            sizes.append(file.stat().st_blocks * 512 if file.is_file() else 0)
        except FileNotFoundError:
            continue
    return sum(sizes) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--days", type=int, default=30)
    days = parser.parse_args().days
    with tempfile.TemporaryDirectory() as scratch:
        config, state = Path(scratch, "watch.yaml"), Path(scratch, "state")
        caps = {"evidence": {"max_size": CAP}, "history": {"max_size": CAP, "trace_size": CAP}}
        config.write_text(
            json.dumps({"cameras": {"cam": street.CAMERA | {"source": "-"}}, "goals": street.GOALS} | caps)
        )
        command = [sys.executable, "-m", "percept", "watch", config, "--state", state, "--json"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as watch:
            print("day  frames  us a frame  RSS MB  watch.db MB  its log MB  evidence MB  index MB  trace MB")
            before = 0.0
            stream = street.lines(days * street.DAY, every=120, rate=2)
            for day, lines in groupby(stream, lambda each: int(each[0] - street.EPOCH) // street.DAY + 1):
                frames = sum(watch.stdin.write(line) > 0 for _, line in lines)
                cpu, memory = usage(watch.pid)
                sizes = (
                    megabytes(state.glob(name))
                    for name in ("watch.db", "watch.db-*", "evidence/*/*", "evidence/*.db*", "trace/*")
                )
                disk = "".join(f"{size:13.1f}" for size in sizes)
                print(
                    f"{day:3} {frames:7} {1e6 * (cpu - before) / frames:11.0f} {memory:7.1f}{disk}",
                    flush=True,
                )
                before = cpu


if __name__ == "__main__":
    main()
