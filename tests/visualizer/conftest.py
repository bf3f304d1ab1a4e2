import json
import shutil
import threading
from contextlib import ExitStack
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from percept import watch
from replay import demo as demo_command
from tests.browser import chromium
from visualizer.access import Access
from visualizer.server import listen, make_server, url_of
from visualizer.viewed_state import open_viewed_state

CAMERA = "<b>yard #1?/é"
GOAL = '<img src=x onerror="alert(1)">'
LABEL = "<i>person"
CONFIG = f"""\
# The yard, from the kitchen.
cameras:
  '{CAMERA}':
    source: boxes.jsonl
    zones:
      porch: [[0.4, 0.5], [0.6, 0.5], [0.6, 0.9], [0.4, 0.9]]  # by the door
goals:
  '{GOAL}': {{when: enters, zone: porch}}
  waits: {{when: dwells, zone: porch, for: 30s}}  # nobody does
"""


def walks(count):
    """People cross from left to right, one every 12 s. After the second, the camera is blind for 10 s."""
    for step in range(count * 60):
        x = 0.02 + step % 60 * 0.02
        found = [{"label": LABEL, "score": 0.9, "box": [x - 0.04, 0.4, x + 0.04, 0.7]}] if x < 0.99 else []
        yield json.dumps({"t": step / 5 + (10 if step >= 120 else 0), "detections": found})


def watched_yard(folder, count, more_config="", **options):
    (folder / "boxes.jsonl").write_text("\n".join(walks(count)))
    (folder / "watch.yaml").write_text(CONFIG + more_config, encoding="utf-8")
    incidents = list(watch(folder / "watch.yaml", state=folder / "state", **options))
    assert len(incidents) == count
    names = {"camera": CAMERA, "goal": GOAL, "label": LABEL}
    return SimpleNamespace(state=folder / "state", config=folder / "watch.yaml", incidents=incidents, **names)


@pytest.fixture
def yard(tmp_path):
    """Detections without pixels, under names that look like markup."""
    return watched_yard(tmp_path, 3)


@pytest.fixture
def nepal_yard(tmp_path):
    """A site at UTC+05:45. Its incidents fire 15 s before its midnight, 3 s before, and 19 s after."""
    start = datetime(2026, 3, 1, 18, 14, 40, tzinfo=UTC)
    return watched_yard(tmp_path, 3, "timezone: Asia/Kathmandu\n", start=start, record=tmp_path / "run.trace")


@pytest.fixture
def long_yard(tmp_path):
    """Longer than one file of the rolling trace."""
    return watched_yard(tmp_path, 90)


@pytest.fixture(scope="session")
def demo_original(tmp_path_factory):
    state = tmp_path_factory.mktemp("demo")
    demo_command.demo(state, as_json=True)
    return state


@pytest.fixture
def demo(demo_original, tmp_path):
    return shutil.copytree(demo_original, tmp_path / "demo")


@pytest.fixture
def serve():
    """Starts the real server on a free loopback port, and gives a client for it."""
    with ExitStack() as stack:

        def start(state, trace=None, config=None, **access):
            listener = stack.enter_context(listen("127.0.0.1", 0))
            server = make_server(
                stack.enter_context(open_viewed_state(state, trace, config)), Access(**access)
            )
            client = httpx.Client(base_url=url_of(listener), trust_env=False, timeout=60, verify=False)
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return stack.enter_context(client)

        yield start


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=20_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, serve):
    """Opens a page. The test fails on any script error, breach of the policy, or request to elsewhere."""
    problems, contexts = [], []

    def open_page(client, route="", **options):
        base = str(getattr(client, "base_url", client))
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 900}, **options}))
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda said: "Failed to load" in said.text or problems.append(said.text))
        page.on("request", lambda sent: sent.url.startswith((base, "data:")) or problems.append(sent.url))
        page.goto(f"{base}#/{route}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []
