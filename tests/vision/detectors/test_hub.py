"""Downloads, through the real client, from a small hub on this machine."""

import hashlib
import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from percept.common.errors import InputError
from percept.vision.detectors import DetectorError, open_model
from percept.vision.networks.hub import HubRepository
from percept.vision.networks.model_cache import cached

COMMIT = "c0ffee" * 6 + "c0ff"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.asked.append((self.command, path))
        name = path.partition("/resolve/")[2].partition("/")[2]
        body = hub.files.get(name) if path.startswith("/acme/finder/") else None
        if path.startswith("/api/models/acme/finder"):
            siblings = [{"rfilename": file} for file in hub.files]
            body = json.dumps({"id": "acme/finder", "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(404 if body is None else 200)
        body = body or b""
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[::-1] if name in hub.damaged else body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


def point_at(port, monkeypatch):
    address = f"http://127.0.0.1:{port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture(autouse=True)
def private_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("PERCEPT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)


@pytest.fixture
def hub(export, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        config = json.dumps({"model_type": "d_fine", "id2label": {"0": "nut", "1": "bolt", "2": "washer"}})
        server.files = {"config.json": config.encode()}
        server.graph = export("hub_rt_detr", classes=3).read_bytes()
        server.asked, server.damaged = [], set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(server.server_port, monkeypatch)
        yield server
        server.shutdown()


@pytest.fixture
def unplug(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield lambda: point_at(deaf.getsockname()[1], monkeypatch)


@pytest.mark.parametrize(
    ("spec", "file"),
    [
        ("hf:acme/finder", "onnx/model.onnx"),
        ("hf:acme/finder", "parts.onnx"),
        ("hf:acme/finder/onnx/small.onnx@v2", "onnx/small.onnx"),
        (f"hf:acme/finder@{COMMIT}", "model.onnx"),
    ],
)
def test_a_model_is_downloaded_once_and_then_works_offline(hub, unplug, picture, spec, file):
    hub.files[file] = hub.graph
    found = open_model(spec).detect(picture)
    assert [each.label for each in found.detections] == ["washer"]
    open_model(spec)
    assert sum(method == "GET" and path.endswith(file) for method, path in hub.asked) == 1
    unplug()
    assert open_model(spec).detect(picture) == found


def test_damage_is_reported_when_fresh_and_repaired_when_old(hub, tmp_path):
    hub.files["model.onnx"] = hub.graph
    hub.damaged.add("model.onnx")
    with pytest.raises(DetectorError, match=r"model.onnx from acme/finder is damaged.*Try again"):
        open_model("hf:acme/finder")
    hub.damaged.clear()
    fingerprint = open_model("hf:acme/finder").fingerprint
    next((tmp_path / "hub").rglob("model.onnx")).write_bytes(b"rot")
    assert open_model("hf:acme/finder").fingerprint == fingerprint


def test_wrong_names_are_refused_before_any_large_download(hub):
    hub.files["model.safetensors"] = b"weights"
    with pytest.raises(InputError, match=r"model_type is d_fine. Export the model to ONNX"):
        open_model("hf:acme/finder")
    hub.files |= {"small.onnx": hub.graph, "large.onnx": hub.graph}
    for spec, message in {
        "hf:acme/finder": "Name one, as in hf:acme/finder/large.onnx",
        "hf:acme/finder/smal.onnx": "Did you mean 'small.onnx'",
        "hf:acme/other": "answered 404. Check the name",
        "hf:acme": "hf:owner/name",
    }.items():
        with pytest.raises(InputError, match=message):
            open_model(spec)
    assert not [path for _, path in hub.asked if path.endswith((".onnx", ".safetensors"))]


@pytest.mark.parametrize("spec", ["detr", "hf:acme/finder"])
def test_without_a_network_the_error_says_what_to_do(unplug, spec):
    unplug()
    with pytest.raises(DetectorError, match=r"can't download .*Check the network.*name its folder"):
        open_model(spec)


def test_a_hub_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    monkeypatch.setattr("percept.vision.networks.hub._MOST_ANSWER_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        point_at(silent.getsockname()[1], monkeypatch)
        with pytest.raises(DetectorError, match="timed out"):
            open_model("detr")


def test_a_damaged_cache_is_rebuilt():
    path = cached("graph", lambda: b"first")
    assert cached("graph", lambda: b"second").read_bytes() == b"first"
    path.write_bytes(b"firsT")
    assert cached("graph", lambda: b"third").read_bytes() == b"third"


def test_of_two_processes_one_builds():
    script = (
        "import sys; from percept.vision.networks.model_cache import cached\n"
        "def build(): print('building', flush=True); return sys.stdin.buffer.read()\n"
        "print('starting', flush=True); print(cached('graph', build).read_text())"
    )
    command, pipes = [sys.executable, "-c", script], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as first:
        assert [first.stdout.readline() for _ in range(2)] == ["starting\n", "building\n"]
        with subprocess.Popen(command, text=True, **pipes) as second:
            assert second.stdout.readline() == "starting\n"
            assert first.communicate("one")[0] == "one\n"
            assert second.communicate("two")[0] == "one\n"


def test_a_cache_that_cannot_be_written_names_the_way_out(tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(InputError, match="Set PERCEPT_CACHE"):
        cached("graph", lambda: b"content")


def test_a_download_tells_how_far_it_has_come(hub):
    hub.files["large.bin"], told = bytes(25_000_000), []
    HubRepository("acme/finder").fetch("large.bin", on_bytes=lambda *counts: told.append(counts))
    assert told == sorted(told) and told[0] < told[-1] == (25_000_000, 25_000_000)
