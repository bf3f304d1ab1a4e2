"""The two files that a run leaves: the plot, and the verdict that `doctor` reads."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path

from percept.common.errors import InputError
from percept.common.files import write_atomically
from percept.store.state import State
from percept.times import rfc3339
from replay.retention.results import RetentionReport, RetentionVerdict

FORMAT = 1
PLOT = "percept-retention.svg"


def plot_path(chosen: Path | None, state: State) -> Path:
    """By default in the current folder, or a temporary one if that is the state's or is write-protected."""
    path = (chosen or Path(PLOT)).expanduser().resolve()
    in_state = path.is_relative_to(state.folder.resolve())
    if chosen is None:
        usable = not in_state and os.access(path.parent, os.W_OK)
        return path if usable else Path(tempfile.mkdtemp(prefix="percept-")) / PLOT
    if in_state:
        raise InputError("the plot can't go into the state folder", file=chosen)
    if path.suffix.lower() != ".svg":
        raise InputError("the plot is an SVG, so its name must end in .svg", file=chosen)
    if not path.parent.is_dir():
        raise InputError("there is no such folder for the plot", file=chosen.parent)
    return path


def keep_verdict(state: State, report: RetentionReport, now: float) -> None:
    """A void run has nothing to tell `doctor`, except that an earlier verdict is no longer the latest."""
    path = state.folder / "experiments" / "retention.json"
    if report.verdict is not RetentionVerdict.VOID or path.exists():
        kept = {"format": FORMAT, "verdict": report.verdict, "at": rfc3339(now)}
        write_whole(path, json.dumps(kept | {"labels_sha256": report.labels_sha256 or ""}) + "\n")


def write_whole(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(path, text.encode())
    except OSError as error:
        raise InputError(f"can't write this: {error.strerror}", file=path) from None
