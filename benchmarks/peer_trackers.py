"""Gives a detector's boxes to the five peer trackers of the shared data's `bench/peers.py`."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

LEAST_SCORES = 0.1, 0.5, 0.7, 0.8, 0.9
"""The thresholds that are tried, as long as they leave half of the boxes that score 0.5 or more."""


def best_peer(python: Path, shared: Path, boxes: Mapping[Path, np.ndarray], fps: float) -> tuple[int, str]:
    """Returns the fewest errors of any tracker at any score threshold, and says which made them."""
    results = []
    usual = np.median(np.concatenate([rows[rows[:, 6] >= 0.5, 6] for rows in boxes.values()]))
    for least in (each for each in LEAST_SCORES if each <= usual):
        with tempfile.TemporaryDirectory() as scratch:
            for folder, rows in boxes.items():
                copy = shutil.copytree(
                    folder, Path(scratch, folder.name), ignore=shutil.ignore_patterns("det")
                )
                (copy / "det").mkdir()
                np.savetxt(copy / "det" / "det.txt", rows[rows[:, 6] >= least], delimiter=",")
            words = python, shared / "bench" / "peers.py", "--fps", str(fps), *Path(scratch).iterdir()
            printed = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout
        for name, errors in re.findall(r"^(\S.*?) +f1=\S+ errors=(\d+)", printed, re.MULTILINE):
            results.append((int(errors), f"{name} from a score of {least}"))
    return min(results)


def mot_rows(file: Path, sequence: Any) -> np.ndarray:
    """Returns the detections of a JSON Lines file as MOTChallenge rows."""
    rows = []
    for line in map(json.loads, file.read_text().splitlines()):
        for found in line["detections"]:
            left, top, right, bottom = found["box"] * sequence.size
            frame = round(line["t"] * sequence.rate) + 1
            rows.append((frame, -1, left, top, right - left, bottom - top, found["score"]))
    return np.array(rows)
