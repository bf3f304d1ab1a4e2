import signal
import subprocess
import sys

import httpx
import pytest

from tests.support import percept
from visualizer.access import Access
from visualizer.routes import ROUTERS

TOKEN = "a token for the tests"
PUBLIC = "https://home.example/percept"


@pytest.mark.parametrize(
    ("access", "host", "known"),
    [
        (Access(), "localhost:8470", True),
        (Access(), "[::1]:8470", True),
        (Access(), "other.example", False),
        (Access(), "localhost.other.example", False),
        (Access(), "192.0.2.7", False),
        (Access(), "", False),
        (Access(), "[", False),
        (Access(public_url=PUBLIC), "HOME.example", True),
        (Access("0.0.0.0", TOKEN), "192.0.2.7:8470", True),
        (Access("0.0.0.0", TOKEN), "other.example", False),
    ],
)
def test_hosts(access, host, known):
    assert access.knows_host(host) is known


def test_other_sites_are_refused(yard, serve):
    client, path = serve(yard.state), f"api/incidents/{yard.incidents[0].id}"
    assert client.get(path, headers={"Host": "other.example"}).status_code == 403
    for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
        assert (
            client.put(f"{path}/mark", json={"mark": "useful"}, headers={"Origin": origin}).status_code == 403
        )
    assert client.put(f"{path}/mark", content='{"mark": "useful"}').status_code == 415
    assert client.get(path).json()["mark"] is None
    assert "default-src 'none'" in client.get("").headers["Content-Security-Policy"]


def test_every_route_needs_the_token(serve, tmp_path):
    client = serve(tmp_path, token=TOKEN)
    for route in (route for router in ROUTERS for route in router.routes):
        for method in route.methods:
            assert (
                client.request(method, f"api{route.path}", headers={"Authorization": "Bearer x"}).status_code
                == 401
            )
    assert client.get("api/funnel", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert client.post("session", json={"token": "é"}).status_code == 401
    cookie = client.post("session", json={"token": TOKEN}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert TOKEN not in cookie
    assert client.get("api/funnel").status_code == 200


def test_a_proxy_may_keep_or_strip_the_prefix(serve, tmp_path):
    client = serve(tmp_path, public_url=PUBLIC)
    for path in ("api/funnel", "percept/api/funnel", "percept/static/js/main.js", "percept/"):
        assert client.get(path, headers={"Origin": "https://home.example"}).status_code == 200
    assert client.get("percept").headers["Location"] == "/percept/"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_prints_its_url_and_stops_cleanly(tmp_path, stop):
    command = [sys.executable, "-m", "percept", "view", "--state", tmp_path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as view:
        try:
            url = view.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            assert httpx.get(f"{url}api/funnel", trust_env=False, timeout=60).json() == {"funnel": []}
        finally:
            view.send_signal(stop)
        assert "Traceback" not in view.communicate()[1]
    assert view.returncode == 0


def test_wrong_calls_are_explained(serve, tmp_path, monkeypatch):
    monkeypatch.delenv("PERCEPT_TOKEN", raising=False)
    busy, notes = serve(tmp_path).base_url.port, tmp_path / "notes.txt"
    notes.write_text("mine")
    for arguments, words in (
        (["--port", busy], f"port {busy} is in use"),
        (["--host", "0.0.0.0", "--port", busy], "needs a token"),
        (["--public-url", "home.example"], "Write it like"),
        ([notes, "--port", 0], "not a trace"),
        (["--report", notes], "left alone"),
    ):
        done = percept("view", "--state", tmp_path, *arguments, status=2)
        assert done.stdout == ""
        assert words in done.stderr
    assert notes.read_text() == "mine"
