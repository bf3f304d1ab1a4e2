"""`--cluster local`, wrong addresses, and a machine without Ray."""

import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.runtime.fleet.rig import WatchProcess, alive, descendants, title
from tests.sources.live.rig import HOST, free_port, until
from tests.support import actor, json_lines, percept, write_watch

linux = pytest.mark.skipif(sys.platform != "linux", reason="the rig reads /proc")

LOOPBACK = {"0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000"}
WITHOUT_RAY = "import sys; sys.modules['ray'] = None; from percept.cli import main; main()"


@pytest.fixture
def config(tmp_path):
    return write_watch(tmp_path, [actor((1, 0.1), (9, 0.9))], 12)


def listening(pids):
    """Returns the addresses that they listen on, as /proc writes them."""
    links = {
        os.path.realpath(fd).rpartition("/")[2] for pid in pids for fd in Path(f"/proc/{pid}/fd").iterdir()
    }
    tables = [path for name in ("tcp", "tcp6") if (path := Path("/proc/net", name)).exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in links]


def test_a_local_cluster_gives_the_same_incidents_quietly_and_leaves_the_home_alone(config, tmp_path):
    (home := tmp_path / "home").mkdir()
    plain = percept("watch", config, "--state", tmp_path / "plain", "--json")
    words = "watch", config, "--state", tmp_path / "ray", "--json", "--cluster", "local"
    done = percept(*words, env=os.environ | {"HOME": str(home)})
    assert [i["id"] for i in json_lines(done)] == [i["id"] for i in json_lines(plain)] != []
    assert len(done.stderr.splitlines()) == len(plain.stderr.splitlines())
    assert not list(home.iterdir())


@linux
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_local_cluster_is_on_loopback_and_goes_with_its_writer(tmp_path, number, status):
    with WatchProcess(f"rtsp://{HOST}:{free_port()}/yard", tmp_path / "state", "local") as writer:
        writer.until(lambda: "refused" in writer.log())
        processes = descendants(writer.process.pid)
        folder = Path(title(processes[0]).split()[-1])
        assert (folder / "token").is_file()
        addresses = listening([writer.process.pid, *processes])
        assert len(addresses) >= 4 and set(addresses) <= LOOPBACK
        os.killpg(writer.process.pid, number)
        assert writer.process.wait(30) == status
    assert "was lost" not in writer.log()
    until(lambda: not any(map(alive, processes)) and not folder.exists())


class Silent(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


def test_a_wrong_address_is_refused(config, tmp_path):
    with HTTPServer((HOST, 0), Silent) as web:
        threading.Thread(target=web.handle_request, daemon=True).start()
        for address, said in {
            f"{HOST}:{free_port()}": "connection refused",
            f"{HOST}:{web.server_port}": "no Ray cluster answers",
            f"ray://{HOST}:{free_port()}": "not a URL",
            f"{HOST}:port": "is not a cluster's address",
        }.items():
            done = percept("watch", config, "--state", tmp_path / "state", "--cluster", address, status=2)
            assert said in done.stderr


def test_only_the_flag_needs_ray(config, tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        WITHOUT_RAY,
        "watch",
        config,
        "--state",
        tmp_path / "s",
    ]
    plain = subprocess.run(command, capture_output=True, text=True)
    assert plain.returncode == 0 and plain.stdout
    assert "percept.runtime.fleet.ray.backend" not in plain.stderr
    flagged = subprocess.run([*command, "--cluster", "local"], capture_output=True, text=True)
    assert flagged.returncode == 2
    assert "pip install 'percept-watch[cluster]'" in flagged.stderr
