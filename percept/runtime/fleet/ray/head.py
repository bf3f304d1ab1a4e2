"""The process that runs a private Ray node.

When its stdin closes, for whatever reason, it ends the node and deletes the node's folder.
"""

from __future__ import annotations

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ray._private.node import Node
from ray._private.parameter import RayParams

_OBJECT_STORE_BYTES = 256 * 2**20


class _BareNode(Node):
    def start_api_server(self, **_: object) -> None:
        """Even with no dashboard, Ray would start this for its usage reports, and wait a second for it."""


def run_node(folder: Path, **options: Any) -> None:
    """Starts a node, prints the cluster's address, and returns once stdin closes. `options` are Ray's."""
    settings = RayParams(
        temp_dir=str(folder),
        object_store_memory=_OBJECT_STORE_BYTES,
        include_dashboard=False,
        include_log_monitor=False,  # type: ignore[arg-type]
        no_monitor=True,
        **options,
    )
    try:
        node = _BareNode(settings, head=settings.gcs_address is None, shutdown_at_exit=False)
        print(node.gcs_address, flush=True)
        sys.stdin.read()
    finally:
        _kill_children()


def _kill_children() -> None:
    import psutil  # type: ignore[import-untyped]  # Ray brings its own copy.

    # Ray's own shutdown takes a second, and nothing here has anything to save.
    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    psutil.wait_procs(children, timeout=0.2)


if __name__ == "__main__":
    try:
        run_node(Path(sys.argv[1]))
    finally:
        shutil.rmtree(sys.argv[1], ignore_errors=True)
