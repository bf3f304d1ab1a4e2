import base64
import hashlib
import hmac
import json
import logging
import time
from contextlib import closing, suppress

import pytest

from percept.common.network import retry_after
from percept.delivery.receiver import Receiver
from percept.delivery.report import send_test
from tests.delivery.rig import config_of, incident
from tests.support import actor, json_lines, percept, write_watch

KEY = bytes(range(32))
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"


@pytest.mark.parametrize(
    ("secret", "key"), [(SECRET, KEY), ("hunter 2é", "hunter 2é".encode()), (SECRET[6:], KEY)]
)
def test_the_signature_is_as_the_specification_computes_it(rig, inbox, secret, key):
    rig.start(config_of([{"webhook": inbox.url, "secret": secret, "headers": {"X-Key": "k"}}]))
    rig.fire(incident(0))
    ((_, headers, body, _),) = inbox.requests
    signed = f"inc_0.{int(rig.now)}.".encode() + body
    expected = base64.b64encode(hmac.digest(key, signed, hashlib.sha256)).decode()
    assert f"v1,{expected}" in headers["webhook-signature"].split()
    assert (headers["webhook-timestamp"], headers["X-Key"]) == (str(int(rig.now)), "k")
    assert json.loads(body) == {
        "type": "incident.fired",
        "timestamp": incident(0).at,
        "data": incident(0).to_json(),
    }


def test_a_retried_webhook_never_becomes_a_second_alarm(rig, inbox, tmp_path):
    alarms = []

    def answer(request):
        # A new Receiver each time stands for one that restarts. Its first two answers are lost.
        with closing(Receiver(SECRET, tmp_path / "seen.db")) as receiver:
            status = receiver.handle(request.body, request.headers, alarms.append)
        return status if len(inbox.ids) > 2 else lambda handler: None

    inbox.answer, rig.now = answer, time.time()
    rig.start(config_of([{"webhook": inbox.url, "secret": SECRET}]))
    rig.fire(incident(0))
    for _ in range(5):
        rig.wait(10)
    assert (inbox.ids, rig.entries) == (["inc_0"] * 3, [])
    assert [alarm["data"]["id"] for alarm in alarms] == ["inc_0"]


def test_the_receiver_refuses_forgeries_and_forgets_what_it_failed_to_act_on(inbox):
    assert send_test(config_of([{"webhook": inbox.url, "secret": "plain words"}]))[0].ok
    ((_, headers, body, _),), alarms = inbox.requests, []
    with closing(Receiver("plain words")) as receiver:
        assert receiver.handle(body + b" ", headers, alarms.append) == 401
        assert receiver.handle(body, {}, alarms.append) == 401
        with pytest.raises(KeyError):
            receiver.handle(body, headers, lambda message: message["absent"])
        assert receiver.handle(body, headers, alarms.append) == 204
    assert [alarm["type"] for alarm in alarms] == ["test"]


def test_a_redirect_is_not_followed(rig, inbox, inboxes):
    elsewhere = inboxes()
    inbox.answer = lambda _: (307, {"Location": elsewhere.url})
    rig.start(config_of([{"webhook": inbox.url}]))
    rig.fire(incident(0))
    assert (elsewhere.ids, rig.entries) == ([], [("inc_0", "rejected")])


def test_an_endless_answer_is_not_read(rig, inbox):
    def endless(handler):
        handler.send_response(200)
        handler.end_headers()
        with suppress(OSError):
            while True:
                handler.wfile.write(b"x" * 10_000)

    inbox.answer = lambda _: endless
    rig.start(config_of([{"webhook": inbox.url}]))
    rig.fire(incident(0))
    assert rig.report.channels[0].delivered == 1


@pytest.mark.parametrize("header", ["soon", "-5", "nan", "", "Sun, 99 Foo 2026"])
def test_a_senseless_retry_after_pauses_nothing(header):
    assert not retry_after(header, 0)


def test_pictures_go_only_where_they_are_asked_for(rig, inboxes):
    plain, rich = inboxes(), inboxes()
    handle = rig.evidence.put("ep_0", "picture", b"pixels", "image/jpeg", incident=True)
    rig.start(config_of([{"webhook": plain.url}, {"webhook": rich.url, "pictures": True}]))
    rig.fire(incident(0, evidence=(handle,)), incident(1, evidence=("ev_gone",)))
    assert ["picture" in body for body in plain.bodies + rich.bodies] == [False, False, True, False]
    assert base64.b64decode(rich.bodies[0]["picture"]["base64"]) == b"pixels"


def test_tokens_show_nowhere(rig, inbox, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(logging.getLogger("percept"), "propagate", True)
    inbox.answer = lambda _: 500
    place = f"me:TOKEN1@127.0.0.1:{inbox.port}/TOKEN2?key=TOKEN3"
    config = config_of([{"webhook": f"http://{place}", "secret": "TOKEN4"}, {"apprise": f"json://{place}"}])
    rig.start(config)
    rig.fire(incident(0))
    assert [request.path[:7] for request in inbox.requests] == ["/TOKEN2"] * 2
    inbox.close()
    rig.wait(10)
    stored = b"".join(path.read_bytes() for path in rig.state.folder.glob("watch.db*")).decode("latin-1")
    assert "connection refused" in caplog.text
    for shown in caplog.text, stored, rig.dispatcher.problems(), rig.report, send_test(config), config:
        assert "TOKEN" not in str(shown)


def test_a_watch_tells_each_incident_once_alone_or_in_a_digest(tmp_path, inbox):
    walkers = [actor((n * 10, 0.1), (n * 10 + 6, 0.9)) for n in range(4)]
    config = write_watch(tmp_path, walkers, 45, notify=[{"webhook": inbox.url}], attention={"per_minute": 2})
    words = "watch", config, "--state", tmp_path / "state", "--json"
    ids = [each["id"] for each in json_lines(percept(*words))]
    percept(*words)
    assert (len(ids), len(inbox.ids)) == (4, 3)
    assert inbox.ids[:2] + [each["id"] for each in inbox.digests[0]["incidents"]] == ids
