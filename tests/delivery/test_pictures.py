"""A picture reaches each kind of service, and one that can't be sent never costs the words."""

import base64
import json
import tempfile

import cv2
import numpy as np
import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.matrix import NotifyMatrix

from percept.doctor.delivery_checks import check_channels, check_outbox, try_channels
from percept.doctor.findings import Level
from tests.delivery.rig import config_of, incident

PIXELS = b"the pixels of a picture"
WORDS = b"in porch"
# What Matrix and Mastodon read from their answers.
ANSWER = {"id": "1", "room_id": "!room:x", "content_uri": "mxc://x/1", "user_id": "@me:x", "event_id": "$1"}
SERVICES = [
    "form://HOST",
    "apprise://HOST/key",
    "json://HOST",
    "ntfy://HOST/topic?mode=private",
    "mastodon://token@HOST",
    "matrix://token@HOST/!room:x?discovery=no&e2ee=no&mode=off",
    # It posts the words first, and the picture after them.
    f"discord://{'1' * 24}/{'t' * 64}",
]


def has_picture(request):
    return PIXELS in request.body or base64.b64encode(PIXELS) in request.body


def has_words(request):
    return WORDS in (request.path.encode() + request.body).replace(b"+", b" ")


@pytest.fixture
def service(inbox, monkeypatch):
    """Answers for every service, with the status that `status` gives. `taken` holds what it accepted."""
    monkeypatch.setattr(NotifyDiscord, "notify_url", inbox.url)
    monkeypatch.setattr(NotifyMatrix, "request_rate_per_sec", 0)
    inbox.taken, inbox.status = [], lambda request: 200

    def answer(request):
        if (status := inbox.status(request)) == 200:
            inbox.taken.append(request)

        def write(handler):
            handler.send_response(status)
            handler.end_headers()
            handler.wfile.write(json.dumps(ANSWER).encode())

        return write

    inbox.answer = answer
    return inbox


def start(rig, service, url, **keys):
    kind = "webhook" if url.startswith("http") else "apprise"
    config = config_of([{kind: url.replace("HOST", f"127.0.0.1:{service.port}"), "pictures": True} | keys])
    rig.start(config)
    return config


def fire(rig, n=0):
    handle = rig.evidence.put(f"ep_{n}", "picture", PIXELS, "image/jpeg", incident=True)
    rig.fire(incident(n, evidence=(handle,)))


def counts(service):
    return sum(map(has_words, service.taken)), sum(map(has_picture, service.taken))


@pytest.mark.parametrize("url", SERVICES)
def test_a_service_gets_the_words_and_the_picture(rig, service, url, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    start(rig, service, url)
    fire(rig)
    assert (counts(service), rig.entries, rig.report.channels[0].pictures_lost) == ((1, 1), [], 0)
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("url", [*SERVICES, "http://HOST/hook"])
def test_a_refused_picture_leaves_the_words_to_arrive_once(rig, service, url):
    service.status = lambda request: 413 if has_picture(request) else 200
    start(rig, service, url)
    fire(rig)
    assert (counts(service), rig.entries, rig.report.channels[0].pictures_lost) == ((1, 0), [], 1)


def test_a_lost_picture_shows_until_one_arrives(rig, service, caplog):
    service.status = lambda request: 500 if has_picture(request) else 200
    start(rig, service, "http://HOST/hook")
    fire(rig)
    rig.wait(1)
    assert counts(service) == (1, 0)
    assert "inc_0 went without its picture: HTTP 500" in caplog.text
    assert "picture was not delivered: HTTP 500" in rig.dispatcher.problems()[0]
    finding = list(check_outbox(rig.report, rig.state, True, None))[-1]
    assert (finding.level, "1 delivered without the picture" in finding.message) == (Level.WARNING, True)
    service.status = lambda _: 200
    fire(rig, 1)
    assert (rig.dispatcher.problems(), rig.report.channels[0].picture_error) == ([], None)


@pytest.mark.parametrize("url", ["json://HOST", "http://HOST/hook"])
def test_one_passing_fault_does_not_cost_the_picture(rig, service, url):
    service.status = lambda _: 500 if len(service.requests) == 1 else 200
    start(rig, service, url)
    fire(rig)
    rig.wait(1)
    assert counts(service) == (1, 1)


@pytest.mark.parametrize("url", ["json://HOST?optional=yes", "http://HOST/hook"])
def test_a_service_that_is_down_gets_both_later(rig, service, url):
    service.status = lambda _: 503
    start(rig, service, url)
    fire(rig)
    rig.wait(1)
    service.status = lambda _: 200
    rig.wait(5)
    assert (counts(service), rig.report.channels[0].pictures_lost) == ((1, 1), 0)


def test_the_words_go_where_no_temporary_file_can_be_written(rig, service, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    start(rig, service, "form://HOST")
    fire(rig)
    assert counts(service) == (1, 0)
    assert "temporary file" in rig.report.channels[0].picture_error


def test_a_service_without_pictures_and_a_picture_that_is_gone_are_counted(rig, service):
    config = start(rig, service, "gotify://HOST/token")
    assert "takes no pictures" in next(check_channels(config)).message
    fire(rig)
    assert rig.report.channels[0].picture_error == "this service takes no pictures"
    start(rig, service, "matrix://token@HOST?mode=slack")
    fire(rig, 1)
    assert "takes no pictures" in rig.report.channels[0].picture_error
    rig.fire(incident(2, evidence=("ev_gone",)), incident(3))
    assert rig.report.channels[0].pictures_lost == 2
    assert (counts(service), rig.dispatcher.problems()) == ((4, 0), [])


def test_the_test_message_has_a_picture_where_an_alarm_would(rig, service):
    config = config_of([{"webhook": service.url}])
    assert ([each.level for each in try_channels(config)], "picture" in service.bodies[0]) == (
        [Level.OK],
        False,
    )
    (finding,) = try_channels(start(rig, service, "http://HOST/hook"))
    jpeg = base64.b64decode(service.bodies[1]["picture"]["base64"])
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (720, 1280, 3)
    service.status = lambda request: 413 if len(request.body) > 20_000 else 200
    (finding,) = try_channels(start(rig, service, "form://HOST"))
    assert (finding.level, "but not its picture" in finding.message) == (Level.FAULT, True)
