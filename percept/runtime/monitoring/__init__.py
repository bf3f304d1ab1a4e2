"""Tells other programs how a watch is doing: Prometheus metrics, health checks and systemd."""

from percept.runtime.monitoring.server import serve_metrics
from percept.runtime.monitoring.systemd import Systemd

__all__ = ["Systemd", "serve_metrics"]
