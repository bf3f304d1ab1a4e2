"""`--cluster local`: a Ray cluster on loopback that lives as long as this process does."""

from __future__ import annotations

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from percept.common.errors import PerceptError

# Ray's sockets lie 70 characters below its folder, and a socket's path may have about 104.
_LONGEST_TEMP = 14
_LEAN = {
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_raylet_report_resources_period_milliseconds": "1000",
    "RAY_worker_niceness": "0",
}


def private_settings(folder: Path) -> dict[str, str]:
    """The environment for loopback only, with a new token in the folder in place of one in the home."""
    token = folder / "token"
    token.write_text(secrets.token_hex(32))
    return {
        # Despite its name, this is Ray's switch on every system for binding to loopback alone.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(token),
        **_LEAN,
    }


def short_folder() -> Path:
    """A new temporary folder that only this user can read."""
    too_long = os.name == "posix" and len(tempfile.gettempdir()) > _LONGEST_TEMP
    return Path(tempfile.mkdtemp(prefix="percept-", dir="/tmp" if too_long else None))


class PrivateCluster:
    def __init__(self) -> None:
        """Returns at once. Make it before Ray is imported, which is when Ray reads its settings."""
        self._folder = short_folder()
        os.environ.update(private_settings(self._folder))
        with (self._folder / "errors").open("wb") as errors:
            self._head = subprocess.Popen(
                [sys.executable, "-P", "-m", "percept.runtime.fleet.ray.head", self._folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                # A terminal's Ctrl-C must reach only the watch, which needs the cluster to stop cleanly.
                start_new_session=True,
            )
        self._errors = (self._folder / "errors").open(errors="replace")

    def address(self) -> str:
        """Waits for the cluster to start."""
        assert self._head.stdout is not None
        if address := self._head.stdout.readline().strip():
            return str(address)
        reason = self._errors.read().strip().rpartition("\n")[2]
        raise PerceptError(f"the local Ray cluster did not start: {reason}")

    def close(self) -> None:
        try:
            self._head.communicate(timeout=20)
        except subprocess.TimeoutExpired:
            self._head.kill()
        self._errors.close()
        shutil.rmtree(self._folder, ignore_errors=True)
