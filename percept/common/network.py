"""What the judge and the delivery channels share for network calls: TLS, error text and log filtering."""

from __future__ import annotations

import logging
import os
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from pathlib import Path


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    """Returns a context that trusts only `ca_file`, or without one the system's and certifi's authorities.

    It raises OSError if the file cannot be read as PEM certificates.
    """
    import certifi

    context = ssl.create_default_context(cafile=ca_file)
    if ca_file is None:
        context.load_verify_locations(certifi.where())
    return context


def cause_of(error: BaseException) -> str:
    """Describes a network error by its type alone, since libraries put whole URLs in their messages."""
    cause: BaseException | None = error
    for _ in range(10):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({cause.verify_message})"
        if isinstance(cause, ssl.SSLError):
            return f"TLS failed ({cause.reason})"
        if isinstance(cause, socket.gaierror):
            return "its host name was not found"
        if isinstance(cause, TimeoutError):
            return "no answer in time"
        if isinstance(cause, OSError) and cause.errno:
            return os.strerror(cause.errno).lower()
        cause = cause and (cause.__cause__ or cause.__context__)
    return type(error).__name__


def retry_after(header: str | None, now: float) -> float | None:
    """Returns the seconds that a Retry-After header asks for, given as a number or as an HTTP date."""
    if not header:
        return None
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(header)
        return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now)
    return None


class _HttpLogFilter(logging.Filter):
    """Drops the log records of the threads that are inside `silence_http_logs`."""

    def __init__(self) -> None:
        super().__init__()
        self.threads: set[int] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        # Apprise sends on threads of its own, so its records are dropped while any thread is inside.
        return record.thread not in self.threads if record.name == "httpx" else not self.threads


_FILTER = _HttpLogFilter()


@contextmanager
def silence_http_logs() -> Iterator[None]:
    """Keeps the HTTP libraries from logging during a call, since they log whole URLs, tokens included."""
    for name in ("httpx", "apprise", "urllib3.connectionpool"):
        logging.getLogger(name).addFilter(_FILTER)
    _FILTER.threads.add(threading.get_ident())
    try:
        yield
    finally:
        _FILTER.threads.discard(threading.get_ident())
