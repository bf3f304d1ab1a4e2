"""Runs `percept start` as a user would, on recordings of detections."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.sources.live.rig import until
from tests.support import PERCEPT, actor, as_line, observations, percept

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it finds the pages' process in /proc")


class Started:
    def __init__(self, process):
        self.process, self.url = process, process.stdout.readline().strip()
        self.headers = {}

    def overview(self, **wanted):
        """Waits until the overview has these values, and returns it."""
        seen = {}

        def has_them():
            seen.update(httpx.get(f"{self.url}api/overview", headers=self.headers, timeout=60).json())
            return all(seen[key] == value for key, value in wanted.items())

        until(has_them)
        return seen

    def pages(self):
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        (child,) = [int(pid) for task in tasks for pid in task.read_text().split()]
        return child


@contextmanager
def started(folder, *flags, **options):
    command = [*PERCEPT, "start", "--state", folder / "state", "--port", "0", *flags]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield Started(process)
        finally:
            process.kill()


def write(path, source, **goals):
    path.write_text(json.dumps({"cameras": {"cam": {"source": str(source)}}, "goals": goals}))


def record(path):
    path.write_text("".join(map(as_line, observations([actor((0, 0.1), (8, 0.9))], 10))))


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def test_it_waits_for_a_camera_follows_each_edit_and_outlives_its_pages(tmp_path):
    config, walk = tmp_path / "state/watch.yaml", tmp_path / "walk.jsonl"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0percept-start-{os.getpid()}")
        systemd.settimeout(60)
        with started(tmp_path, env=os.environ | {"NOTIFY_SOCKET": f"@percept-start-{os.getpid()}"}) as run:
            assert systemd.recv(99) == b"READY=1"
            run.overview(waiting="no_camera", watching=False, config_applied=None, problems=[])
            assert "another" in percept("start", "--state", config.parent, "--port", "0", status=2).stderr

            write(config, walk, came="appears")
            assert "walk.jsonl" in run.overview(waiting="failed", watching=False)["problems"][0]
            record(walk)  # No edit follows, so only a retry finds it.
            assert "came: person-1" in run.process.stdout.readline()
            run.overview(waiting="ended", cameras=["cam"])

            os.kill(run.pages(), signal.SIGKILL)
            write(config, walk, came="appears", stayed={"when": "dwells", "for": 3})
            assert "stayed: person-1" in run.process.stdout.readline()

            config.write_text("cameras: {}\n")
            run.overview(waiting="no_camera", cameras=[])
            pages = run.pages()
            run.process.terminate()
            assert (run.process.wait(), run.process.stdout.read(), is_gone(pages)) == (0, "", True)


def test_a_refused_edit_shows_and_hung_pages_end_with_a_killed_watch(tmp_path):
    write(tmp_path / "watch.yaml", "-", came="appears")
    with started(
        tmp_path, "--public-url", "https://home.example", "--token", "t" * 20, stdin=subprocess.PIPE
    ) as run:
        assert httpx.get(f"{run.url}api/overview", timeout=60).status_code == 401
        run.headers = {"authorization": f"Bearer {'t' * 20}"}
        run.overview(watching=True, config_applied=True, problems=[])
        write(tmp_path / "watch.yaml", "-", came="apears")
        until(lambda: run.overview()["problems"])
        assert "'appears'" in run.overview(watching=True, config_applied=False)["problems"][0]

        pages = run.pages()
        assert "t" * 20 not in Path(f"/proc/{pages}/cmdline").read_text()
        os.kill(pages, signal.SIGSTOP)
        run.process.kill()
        until(lambda: is_gone(pages))


def test_a_restored_config_waits_for_its_passwords_and_its_proxy_still_needs_the_token(tmp_path):
    (config := tmp_path / "state/watch.yaml").parent.mkdir()
    config.write_text("public_url: https://home.example\ncameras: {cam: '${CAM_ADDRESS_1A2B}'}\n")
    with started(tmp_path) as run:
        assert "watch.yaml.secrets" in run.overview(waiting="failed")["problems"][0]
        assert httpx.get(f"{run.url}api/setup").status_code == 403
        headers = {"authorization": f"Bearer {(config.parent / 'setup.token').read_text()}"}
        assert "not set" in httpx.get(f"{run.url}api/setup", headers=headers).json()["cameras"][0]["source"]


def test_a_faulty_config_or_a_port_in_use_is_refused_at_once(tmp_path):
    config, state = tmp_path / "watch.yaml", ("--state", tmp_path / "state")
    config.write_text("camras: {cam: {source: a.mp4}}\n")
    assert "Did you mean 'cameras'" in percept("start", config, *state, "--port", "0", status=2).stderr
    config.unlink()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "in use" in percept("start", config, *state, "--port", port, status=2).stderr
