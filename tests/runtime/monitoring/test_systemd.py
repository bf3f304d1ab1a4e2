import os
import socket
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

from percept.runtime.monitoring import Systemd


@pytest.fixture
def received(monkeypatch, request):
    """Stands where systemd would, and gives what has arrived since the last call."""
    abstract = getattr(request, "param", False)
    # A socket's path holds about 100 bytes, which pytest's own folders can exceed.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        address = f"@percept-{uuid.uuid4().hex}" if abstract else str(Path(folder) / "notify")
        manager.bind(address.replace("@", "\0"))
        manager.setblocking(False)
        monkeypatch.setenv("NOTIFY_SOCKET", address)
        monkeypatch.setenv("WATCHDOG_USEC", "8000000")
        monkeypatch.delenv("WATCHDOG_PID", raising=False)

        def drain():
            messages = []
            while True:
                try:
                    messages.append(manager.recv(4096).decode())
                except BlockingIOError:
                    return messages

        yield drain


@pytest.mark.parametrize("received", [False, True] if sys.platform == "linux" else [False], indirect=True)
def test_each_change_of_state_is_one_datagram(received):
    systemd = Systemd()
    systemd.ready()
    systemd.reloading()
    systemd.stopping()
    ready, reloading, stopping = received()
    assert (ready, stopping) == ("READY=1", "STOPPING=1")
    assert reloading.removeprefix("RELOADING=1\nMONOTONIC_USEC=").isdecimal()


def test_the_watchdog_is_fed_four_times_a_period(received):
    systemd = Systemd(clock=iter(range(8)).__next__)
    for _ in range(8):
        systemd.alive()
    assert received() == ["WATCHDOG=1"] * 4


@pytest.mark.parametrize(
    ("name", "value"), [("WATCHDOG_USEC", ""), ("WATCHDOG_USEC", "0"), ("WATCHDOG_PID", os.getppid())]
)
def test_no_pings_without_a_watchdog_of_our_own(received, monkeypatch, name, value):
    monkeypatch.setenv(name, str(value))
    Systemd().alive()
    assert received() == []


def test_outside_systemd_nothing_is_sent(received, monkeypatch):
    monkeypatch.delenv("NOTIFY_SOCKET")
    systemd = Systemd()
    for notify in (systemd.ready, systemd.alive, systemd.reloading, systemd.stopping):
        notify()
    assert received() == []


def test_a_manager_that_does_not_read_blocks_nothing(received):
    systemd = Systemd()
    for _ in range(2000):
        systemd.ready()
    assert received()
