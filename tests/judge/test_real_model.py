"""SmolVLM-256M behind `transformers serve`, which `scripts/judge-server --install` provides."""

import os
import socket
import subprocess
import time
from pathlib import Path

import httpx
import numpy as np
import pytest

from percept.config.judge import JudgeConfig
from percept.judge.client import Judge

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = Path(os.environ.get("PERCEPT_JUDGE_HOME") or CACHE / "percept/judge-server")
SCRIPT = Path(__file__).parents[2] / "scripts/judge-server"


@pytest.fixture
def url(tmp_path):
    if not (HOME / "installed").exists():
        pytest.skip("no real model here; run scripts/judge-server --install")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log, environment = tmp_path / "server.log", os.environ | {"OMP_NUM_THREADS": "1"}
    with log.open("w") as output:
        server = subprocess.Popen([SCRIPT, str(port)], stdout=output, stderr=output, env=environment)
    try:
        while not is_up(f"http://127.0.0.1:{port}/health"):
            assert server.poll() is None, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def is_up(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_the_answer_follows_the_picture(url):
    judge = Judge(JudgeConfig.model_validate({"url": url, "model": "smolvlm", "timeout": "2m"}))
    blank = np.full((256, 256, 3), 255, np.uint8)
    square = blank.copy()
    square[64:192, 64:192] = 0, 0, 220
    replies = [judge.ask(picture, ["Is there a red square?"]).replies[0] for picture in (square, blank)]
    assert [reply.answer for reply in replies] == ["yes", "no"], replies
    assert 100 < judge.usage.input_tokens < 400
