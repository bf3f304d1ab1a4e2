"""The subcommands that this package adds to `percept`."""

from __future__ import annotations

from percept.cli.options import JsonOption, StateOption


def demo(state: StateOption = None, as_json: JsonOption = False) -> None:
    """Render a short scene and watch it. Needs no camera, network or model."""
    from replay.demo_run import run_demo

    run_demo(state, as_json)
