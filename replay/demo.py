"""The `percept demo` command: a scripted scene, rendered to a video file and watched like any other."""

from __future__ import annotations

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, state_flag
from percept.common.errors import InputError


def _files() -> Path:
    """Returns the demo's folder: `fixtures/demo` in a checkout, and a copy of it in the wheel."""
    packaged = Path(__file__).with_name("demo_files")
    return packaged if packaged.is_dir() else Path(__file__).parents[1] / "fixtures" / "demo"


def render_demo(out: Path) -> float:
    """Writes the demo's video, and returns its length in seconds."""
    from replay.scenes import load_scene, render

    scene = load_scene(_files() / "scene.yaml")
    render(scene, out)
    return scene.duration


def demo(state: StateOption = None, as_json: JsonOption = False) -> None:
    """Render a short scene and watch it. Needs no camera, network or model."""
    from percept.cli.watch import run_watch, suggest_next
    from percept.runtime.opening import open_watch
    from percept.store.state import State

    place = State.at(state)
    folder = place.folder / "demo"
    note("Rendering a scene: a visitor, a car that parks, and someone who passes behind a pillar.")
    with place.claim():
        try:
            folder.mkdir(exist_ok=True)
            shutil.copyfile(_files() / "watch.yaml", folder / "watch.yaml")
            duration = render_demo(folder / "demo.mp4")
        except OSError as error:
            raise InputError(f"cannot write the demo: {error.strerror}", file=folder) from None
    # The scene has just ended, whatever date the state folder's name may hold.
    start = datetime.now(UTC) - timedelta(seconds=duration)
    latest = run_watch(open_watch(folder / "watch.yaml", state=place.folder, start=start), as_json)
    note(f"The video and its config are in {folder}, and the evidence is in {place.evidence}")
    if latest:
        suggest_next(latest, state)
    note("  percept watch YOUR_VIDEO")
    note(f"See it all in your browser:\n  percept view{state_flag(state)}")
