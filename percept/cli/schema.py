"""The command `schema`, which prints the config's JSON Schema."""

from __future__ import annotations

import json

from percept.cli.options import JsonOption


def schema(_: JsonOption = False) -> None:
    """Print a JSON Schema of the config, for editors."""
    from percept.config.schema import config_schema

    print(json.dumps(config_schema(), indent=2))
