"""Starts a private Ray cluster or finds a running one, and joins it.

Joining prints nothing, gives Ray no secret, and keeps this process's signal handlers.
"""

from __future__ import annotations

import logging
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from percept.common.errors import InputError, PerceptError
from percept.common.threads import thread_limits

T = TypeVar("T")

_USUAL_PORT = 6379
_JOIN_TIMEOUT = 30
_HTTP2_GREETING, _HTTP2_SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x04"
_ADDRESS_HINT = "Give the HOST:PORT that `ray start --head` printed, or `local` to start a cluster here"
# Ray's sockets lie 70 characters below its folder, and a socket's path may have about 104.
_LONGEST_TEMP_PATH = 14
_LOW_OVERHEAD = {
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_raylet_report_resources_period_milliseconds": "1000",
    "RAY_worker_niceness": "0",
}


def set_environment() -> None:
    """Makes the settings that Ray reads when it is imported."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under `uv run`, Ray would upload the working folder, with any config in it, and the command line.
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    os.environ["RAY_DISABLE_FAILURE_SIGNAL_HANDLER"] = "1"
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "2")
    os.environ.update(thread_limits())


def in_background(work: Callable[[], T]) -> Future[T]:
    """Runs `work` on a daemon thread, since Ray's calls hang while the head can't be reached."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="percept-ray", daemon=True).start()
    return future


def locate_head(given: str) -> str:
    """Returns the head's HOST:PORT if a gRPC server answers there. Ray itself would try for minutes."""
    if given.casefold() == "auto":
        given = _address_of_own_cluster()
    if "://" in given or "@" in given:
        raise InputError("a cluster's address is not a URL", hint=_ADDRESS_HINT)
    try:
        parts = urlsplit(f"//{given}")
        host, port = parts.hostname, parts.port or _USUAL_PORT
    except ValueError:
        host = None
    if not host or parts.netloc != given:
        raise InputError(f"'{given}' is not a cluster's address", hint=_ADDRESS_HINT)
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        with socket.create_connection((host, port), timeout=3) as connection:
            if os.environ.get("RAY_USE_TLS", "0").casefold() in ("1", "true"):
                return address
            connection.sendall(_HTTP2_GREETING)
            if connection.recv(9)[3:4] == _HTTP2_SETTINGS:
                return address
            reason = "something else listens there"
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).lower()
    raise InputError(f"no Ray cluster answers at {address}: {reason}", hint=_ADDRESS_HINT)


def _address_of_own_cluster() -> str:
    from ray._private.services import get_ray_address_from_environment

    try:
        return str(get_ray_address_from_environment("auto", None))
    except ConnectionError:
        raise InputError("no Ray cluster runs on this machine", hint=_ADDRESS_HINT) from None


def join_cluster(address: str, namespace: str, environment: dict[str, str]) -> None:
    """`environment` is for the workers. Ray shows it to everyone, so it may hold no secret."""
    import ray

    _hide_urls()
    # Even with log_to_driver off, Ray prints its news of dead nodes on stdout, among the incidents.
    ray._private.worker._worker_logs_enabled = False
    hook, on_term = sys.excepthook, signal.getsignal(signal.SIGTERM)
    joined = in_background(
        lambda: ray.init(
            address,
            namespace=namespace,
            runtime_env={"env_vars": environment} if environment else None,
            log_to_driver=False,
            logging_level=logging.CRITICAL,
        )
    )
    try:
        joined.result(_JOIN_TIMEOUT)
    except Exception as error:
        raise _join_error(address, error) from None
    finally:
        sys.excepthook = hook
        # Ray's native part sets a handler that Python doesn't know of.
        if on_term is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_term)


def _join_error(address: str, error: Exception) -> InputError:
    reason = " ".join(str(error.__cause__ or error).split())[:300].rstrip(".") or "it gave no answer in time"
    hint = f"This machine must be one of its nodes. Run: ray start --address {address} --num-cpus 0"
    if "authenticat" in f"{type(error).__name__} {reason}".casefold():
        reason = "this machine has no token for it, or another one"
        hint = "Copy the head's ~/.ray/auth_token here, and give RAY_AUTH_MODE the value that it has there"
    elif "version mismatch" in reason.casefold():
        hint = "Install the same versions of Python and Ray on every node"
    return InputError(f"can't join the Ray cluster at {address}: {reason}", hint=hint)


def _hide_urls() -> None:
    """Takes URLs out of the process's title, since Ray stores the command line and its dashboard shows it."""
    from ray._raylet import setproctitle  # type: ignore[attr-defined]

    arguments = ["URL" if ":/" in argument or "@" in argument else argument for argument in sys.orig_argv]
    if arguments != sys.orig_argv:
        setproctitle(" ".join(arguments))


def private_settings(folder: Path) -> dict[str, str]:
    """Returns the environment that keeps Ray on loopback, with a new token in `folder`, not under `~`."""
    token = folder / "token"
    token.write_text(secrets.token_hex(32))
    return {
        # Despite its name, this is Ray's switch on every system for binding to loopback alone.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(token),
        **_LOW_OVERHEAD,
    }


def short_folder() -> Path:
    """Makes a temporary folder that only this user can read, with a path short enough for Ray's sockets."""
    too_long = os.name == "posix" and len(tempfile.gettempdir()) > _LONGEST_TEMP_PATH
    return Path(tempfile.mkdtemp(prefix="percept-", dir="/tmp" if too_long else None))


class PrivateCluster:
    """The cluster of `--cluster local`. It listens on loopback, and lives as long as this process does."""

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
        """Waits for the cluster to start, and returns its address."""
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
