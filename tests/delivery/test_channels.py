import base64
import subprocess
import sys

import pytest

from percept.common.errors import InputError
from percept.config import load_config
from tests.delivery.rig import config_of, end_of, incident

HOOK = "http://127.0.0.1:9/TOKEN"
PIGEON = """
from percept.delivery.channel import Channel, RejectedError

class Pigeon(Channel):
    def send(self, message, picture):
        if message.id == "inc_0":
            raise RejectedError(f"no {self.settings.options['food']} at {self.settings.target}")
        if message.id == "inc_1":
            raise KeyError(self.settings.target)
"""


def test_apprise_gets_readable_words_and_a_picture(rig, inbox):
    handle = rig.evidence.put("ep_0", "picture", b"pixels", "image/jpeg", incident=True)
    notify = [{"apprise": f"json://127.0.0.1:{inbox.port}", "pictures": True}]
    inbox.answer = lambda _: 200
    rig.start(config_of(notify, attention={"per_minute": 1}))
    rig.fire(
        incident(0, evidence=(handle,)), end_of(incident(1, goal="camera_lost")), *map(incident, range(2, 22))
    )
    rig.wait(60)
    assert [(body["title"], body["message"]) for body in inbox.bodies] == [
        ("Visitor: someone in porch for 0.5 s", "yard, Sun 1 Mar 12:00:00"),
        ("The camera is sending pictures again", "yard, Sun 1 Mar 12:00:06\nIt lasted 5 seconds"),
        ("20 incidents held back", "20 over the rate\nyard: visitor, 20 times"),
    ]
    assert base64.b64decode(inbox.bodies[0]["attachments"][0]["base64"]) == b"pixels"


def test_names_stay_text_for_a_service_that_takes_html(rig, inbox):
    inbox.answer = lambda _: 200
    rig.start(
        config_of([{"apprise": f"json://127.0.0.1:{inbox.port}?format=html"}], attention={"per_minute": 1})
    )
    rig.fire(incident(0), incident(1, camera="<b>yard</b>"))
    rig.wait(60)
    assert "&lt;b&gt;yard" in inbox.bodies[1]["message"]


def test_a_url_that_apprise_refuses_is_blamed_without_showing_it(rig):
    with pytest.raises(InputError, match=r"notify\[0\]: Apprise does not accept") as raised:
        rig.start(config_of([{"apprise": "nonesuch://TOKEN"}]))
    assert "TOKEN" not in str(raised.value)


def test_another_package_adds_a_channel(rig, tmp_path, monkeypatch):
    (tmp_path / "pigeon.py").write_text(PIGEON)
    (info := tmp_path / "pigeon-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: pigeon\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[percept.channels]\npigeon = pigeon:Pigeon\n")
    monkeypatch.syspath_prepend(tmp_path)
    rig.start(config_of([{"pigeon": "TOKEN", "options": {"food": "rye"}}]))
    rig.fire(incident(0))
    assert rig.report.channels[0].last_error == "no rye at ***"
    rig.fire(incident(1), incident(2))
    assert rig.report.channels[0].last_error == "the channel failed: KeyError"
    assert rig.entries == [("inc_0", "rejected"), ("inc_1", None)]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (f"webhok: {HOOK}", "Did you mean 'webhook'"),
        (HOOK, "names no kind of channel"),
        ("webhook: 127.0.0.1/TOKEN", "starts with https or http"),
        ("webhook: http://me:TOKEN#1@127.0.0.1/", "Percent-encode"),
        ("webhook:", "empty"),
        (f"{{webhook: '{HOOK}', secret: whsec_TOKEN!}}", "not base64"),
        (f"{{webhook: '{HOOK}', camera: yrad}}", "Did you mean 'yard'"),
        (f"{{webhook: '{HOOK}', topic: a}}", "means nothing to a webhook"),
        (f"{{webhook: '{HOOK}', mqtt: 127.0.0.1}}", "second channel"),
        ("{mqtt: 127.0.0.1, topic: 'a/#'}", "cannot start a topic"),
    ],
)
def test_faults_name_the_line_and_no_token(tmp_path, entry, words):
    (tmp_path / "watch.yaml").write_text(f"cameras: {{yard: a.mp4}}\nnotify:\n  - {entry}\n")
    with pytest.raises(InputError, match=words) as raised:
        load_config(tmp_path / "watch.yaml")
    assert (raised.value.line, "TOKEN" in str(raised.value)) == (3, False)


def test_names_do_not_depend_on_order():
    notify = [{"webhook": f"{HOOK}1"}, {"webhook": f"{HOOK}2"}, {"apprise": "ntfy://TOKEN"}]
    assert config_of(notify).channels == config_of(notify[::-1]).channels
    assert "apprise-ntfy" in config_of(notify).channels


def test_attention_keys_change_no_plan():
    keys = {"priority": "high", "per_minute": 2, "quiet_hours": "22:00-06:00"}
    assert config_of([], {"cat": keys}).plan("yard") == config_of([]).plan("yard")


def test_no_channel_means_no_library_and_no_thread(tmp_path):
    script = (
        "import sys, threading; from percept.config import parse_config;"
        "from percept.store.state import State; from percept.delivery.dispatcher import Dispatcher;"
        "Dispatcher(parse_config({'cameras': {'a': 'a.mp4'}}), State.at(sys.argv[1]), None, None, None);"
        "print({'httpx', 'paho', 'apprise', 'standardwebhooks'} & set(sys.modules), threading.active_count())"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "set() 1\n"
