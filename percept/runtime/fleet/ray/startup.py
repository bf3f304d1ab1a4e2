"""Joining a Ray cluster quietly, with no secret told and no signal handler lost."""

from __future__ import annotations

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar
from urllib.parse import urlsplit

from percept.common.errors import InputError
from percept.common.threads import thread_limits

T = TypeVar("T")

_USUAL_PORT = 6379
_JOIN_SECONDS = 30
_HTTP2_GREETING, _HTTP2_SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x04"
_ADDRESS = "Give the HOST:PORT that `ray start --head` printed, or `local` to start a cluster here"


def set_environment() -> None:
    """Ray reads these when it is imported."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under `uv run`, Ray would upload the working folder, with any config in it, and the command line.
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    os.environ["RAY_DISABLE_FAILURE_SIGNAL_HANDLER"] = "1"
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "2")
    os.environ.update(thread_limits())


def aside(work: Callable[[], T]) -> Future[T]:
    """Runs it on a thread that nothing waits for at exit: Ray's calls hang while the head is away."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="percept-ray", daemon=True).start()
    return future


def locate(typed: str) -> str:
    """The head's HOST:PORT, once something like Ray has answered there. Ray itself would try for minutes."""
    if typed.casefold() == "auto":
        typed = _running_here()
    if "://" in typed or "@" in typed:
        raise InputError("a cluster's address is not a URL", hint=_ADDRESS)
    try:
        parts = urlsplit(f"//{typed}")
        host, port = parts.hostname, parts.port or _USUAL_PORT
    except ValueError:
        host = None
    if not host or parts.netloc != typed:
        raise InputError(f"'{typed}' is not a cluster's address", hint=_ADDRESS)
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        with socket.create_connection((host, port), timeout=3) as link:
            if os.environ.get("RAY_USE_TLS", "0").casefold() in ("1", "true"):
                return address
            link.sendall(_HTTP2_GREETING)
            if link.recv(9)[3:4] == _HTTP2_SETTINGS:
                return address
            reason = "something else listens there"
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).lower()
    raise InputError(f"no Ray cluster answers at {address}: {reason}", hint=_ADDRESS)


def _running_here() -> str:
    from ray._private.services import get_ray_address_from_environment

    try:
        return str(get_ray_address_from_environment("auto", None))
    except ConnectionError:
        raise InputError("no Ray cluster runs on this machine", hint=_ADDRESS) from None


def join(address: str, namespace: str, environment: dict[str, str]) -> None:
    """`environment` is for the workers. Ray shows it to everyone, so it may hold no secret."""
    import ray

    _hide_urls()
    # Even with log_to_driver off, Ray prints its news of dead nodes on stdout, among the incidents.
    ray._private.worker._worker_logs_enabled = False
    hook, on_term = sys.excepthook, signal.getsignal(signal.SIGTERM)
    joined = aside(
        lambda: ray.init(
            address,
            namespace=namespace,
            runtime_env={"env_vars": environment} if environment else None,
            log_to_driver=False,
            logging_level=logging.CRITICAL,
        )
    )
    try:
        joined.result(_JOIN_SECONDS)
    except Exception as error:
        raise _refusal(address, error) from None
    finally:
        sys.excepthook = hook
        # Ray's native part sets a handler that Python doesn't know of.
        if on_term is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_term)


def _refusal(address: str, error: Exception) -> InputError:
    reason = " ".join(str(error.__cause__ or error).split())[:300].rstrip(".") or "it gave no answer in time"
    hint = f"This machine must be one of its nodes. Run: ray start --address {address} --num-cpus 0"
    if "authenticat" in f"{type(error).__name__} {reason}".casefold():
        reason = "this machine has no token for it, or another one"
        hint = "Copy the head's ~/.ray/auth_token here, and give RAY_AUTH_MODE the value that it has there"
    elif "version mismatch" in reason.casefold():
        hint = "Install the same versions of Python and Ray on every node"
    return InputError(f"can't join the Ray cluster at {address}: {reason}", hint=hint)


def _hide_urls() -> None:
    """Ray stores this process's command line, and its dashboard reads it again from the system."""
    from ray._raylet import setproctitle  # type: ignore[attr-defined]

    words = ["URL" if ":/" in word or "@" in word else word for word in sys.orig_argv]
    if words != sys.orig_argv:
        setproctitle(" ".join(words))
