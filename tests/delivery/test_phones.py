"""What a phone gets, from a real ntfy server where there is one."""

import json
import shutil
import subprocess
from urllib.parse import parse_qs

import cv2
import httpx
import msgspec
import numpy as np
import pytest

from percept.delivery.links import ActionLinks
from percept.runtime.summaries import SummaryScheduler
from tests.delivery.rig import HOUR, config_of, incident
from tests.sources.live.rig import free_port, until

SITE = "https://home.example/percept"
GOALS = {"cat": {"priority": "low"}, "dog": {"priority": "high"}, "fire": {"priority": "critical"}}


@pytest.fixture
def ntfy(tmp_path):
    """Gives its address. Without an upstream or a Firebase key, it reaches nothing itself."""
    if shutil.which("ntfy") is None:
        pytest.skip("ntfy is not on the PATH")
    host = f"127.0.0.1:{free_port()}"
    settings = {
        "listen-http": host,
        "base-url": f"http://{host}",
        "attachment-cache-dir": str(tmp_path / "files"),
    }
    (tmp_path / "ntfy.yml").write_text(json.dumps(settings))
    command = ["ntfy", "serve", "--config", tmp_path / "ntfy.yml"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("Listening" in line for line in server.stderr)
            until(lambda: answers(host))
            yield host
        finally:
            server.kill()


def answers(host):
    try:
        return httpx.get(f"http://{host}/v1/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def received(host):
    lines = httpx.get(f"http://{host}/alarms/json?poll=1", trust_env=False).text.splitlines()
    return [json.loads(line) for line in lines]


def attached(message):
    data = httpx.get(message["attachment"]["url"], trust_env=False).content
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)


def far_visitor(rig):
    """A grey picture, whose crop is red."""
    images = {
        "picture": np.full((450, 800, 3), 90, np.uint8),
        "crop": np.full((224, 112, 3), (0, 0, 255), np.uint8),
    }
    evidence = tuple(
        rig.evidence.put("ep_0", kind, cv2.imencode(".jpg", image)[1].tobytes(), "image/jpeg", incident=True)
        for kind, image in images.items()
    )
    changes = {"box": (0.8, 0.1, 0.83, 0.2), "headline": "Jemand ist an der Tür, 100% & <b>"}
    return msgspec.structs.replace(incident(0, goal="fire", evidence=evidence), **changes)


def test_ntfy_gets_the_words_a_close_up_the_priority_a_link_and_buttons(rig, ntfy):
    rig.start(config_of([{"apprise": f"ntfy://{ntfy}/alarms", "pictures": True}], GOALS, public_url=SITE))
    goals = "dog", "visitor", "cat", "camera_lost"
    rig.fire(far_visitor(rig), *(incident(n, goal=goal) for n, goal in enumerate(goals, 1)))
    first, *rest = messages = received(ntfy)
    assert (first["title"], first["message"]) == (
        "Jemand ist an der Tür, 100% & <b>",
        "yard, Sun 1 Mar 12:00:00",
    )
    assert [each.get("priority", 3) for each in messages] == [5, 4, 3, 2, 3]
    assert [each["click"] for each in messages] == [f"{SITE}/#/incidents/inc_{n}" for n in range(5)]
    assert [(each["action"], each["label"]) for each in first["actions"]] == [
        ("http", "Snooze"),
        ("http", "False alarm"),
    ]
    assert [each["label"] for each in rest[-1]["actions"]] == ["Snooze"]
    links = [
        ActionLinks(rig.state).read(each["url"].removeprefix(f"{SITE}/act/")) for each in first["actions"]
    ]
    assert links == [("snooze", "inc_0", rig.now + HOUR), ("false-alarm", "inc_0", rig.now + 24 * HOUR)]
    picture = attached(first)
    assert picture[350, 60, 2] > 240 and abs(int(picture[60, 650, 2]) - 90) < 5


def test_what_the_url_sets_stands_unless_the_alarm_is_critical(rig, ntfy):
    channel = {"apprise": f"ntfy://{ntfy}/alarms?priority=high&click=https://mine.example", "buttons": False}
    rig.start(config_of([channel], GOALS, public_url=SITE))
    rig.fire(incident(0, goal="cat"), incident(1, goal="fire"))
    low, critical = received(ntfy)
    assert (low["priority"], critical["priority"], low["click"]) == (4, 5, "https://mine.example")
    assert low["message"].endswith("/#/incidents/inc_0") and "actions" not in low


def test_a_summary_goes_once_with_its_chart_whatever_the_arming_and_the_downtime(rig, ntfy):
    config = config_of([{"apprise": f"ntfy://{ntfy}/alarms", "summary": "18:00"}], public_url=SITE)
    rig.arm(False)
    for hours in 0, 5, 1.5, 0, 1, 72, 0:
        rig.now += hours * HOUR
        SummaryScheduler(rig.state, lambda: config, rig.ledger.database, rig.start(config)).queue_due(rig.now)
        rig.wait(0)
    first, latest = received(ntfy)
    assert first["title"].startswith("Sat 28 Feb 18:00 to Sun 1 Mar") and "4 Mar" in latest["title"]
    page, _, period = first["click"].partition("?")
    assert page == f"{SITE}/#/counts" and attached(first).shape[1] >= 600
    assert period == "since=2026-02-28T18:00:00.000Z&until=2026-03-01T18:00:00.000Z"


@pytest.mark.parametrize(
    ("url", "key", "levels"),
    [
        ("gotify://HOST/token", "priority", [3, 5, 8, 10]),
        ("bark://HOST/device", "level", ["passive", None, "timeSensitive", "critical"]),
        (f"pover://{'u' * 30}@{'t' * 30}", "priority", ["-1", "0", "1", "2"]),
    ],
)
def test_other_phone_services_get_their_own_priorities_and_the_link(
    rig, inbox, monkeypatch, url, key, levels
):
    import requests

    post = requests.post
    monkeypatch.setattr(requests, "post", lambda _, **keys: post(inbox.url, **keys))
    inbox.answer = lambda _: accept
    rig.start(
        config_of([{"apprise": url.replace("HOST", f"127.0.0.1:{inbox.port}")}], GOALS, public_url=SITE)
    )
    rig.fire(*(incident(n, goal=goal) for n, goal in enumerate(("cat", "visitor", "dog", "fire"))))
    bodies = [fields(request.body) for request in inbox.requests]
    assert [body.get(key) for body in bodies] == levels
    assert str(bodies[0]).count(f"{SITE}/#/incidents/inc_0") == 1 and "/act/" not in str(bodies[0])
    assert ("retry" in bodies[-1]) == url.startswith("pover")


def accept(handler):
    handler.send_response(200)
    handler.end_headers()
    handler.wfile.write(b'{"status": 1}')


def fields(body):
    return (
        json.loads(body) if body.startswith(b"{") else {k: v for k, (v,) in parse_qs(body.decode()).items()}
    )


def test_a_service_without_buttons_gets_them_as_lines_if_asked(rig, inbox):
    inbox.answer = lambda _: 200
    rig.start(config_of([{"apprise": f"json://127.0.0.1:{inbox.port}", "buttons": True}], public_url=SITE))
    rig.fire(incident(0))
    assert f"\nFalse alarm: {SITE}/act/false-alarm.inc_0." in inbox.bodies[0]["message"]
