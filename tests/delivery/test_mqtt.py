import json
import re
import shutil
import subprocess
from contextlib import closing
from datetime import UTC

import pytest
from filelock import FileLock

from percept.common.times import rfc3339
from percept.core.scene_relations import Occupancy
from percept.delivery.channel import make_channel
from percept.delivery.dispatcher import COUNTS_LAST
from percept.delivery.home_assistant.channel import UNSURE_FOR
from percept.delivery.home_assistant.record import MAX_SENT, RecordFile
from percept.delivery.messages import Message, MessageType
from percept.delivery.outcomes import delivery_outcomes
from percept.delivery.report import send_test
from percept.delivery.sample_picture import sample_picture
from tests.delivery.broker import Mosquitto, needs_mosquitto, until
from tests.delivery.rig import PORCH, config_of, incident
from tests.support import PERCEPT, write_watch

pytestmark = needs_mosquitto


@pytest.fixture
def broker(tmp_path):
    broker = Mosquitto(tmp_path)
    yield broker
    broker.close()


def test_events_counts_and_availability(rig, broker):
    broker.start()
    listener, odd = broker.listen(), "a/b+#"
    cameras = {name: {"source": "x.mp4", "zones": {"c/d": PORCH}} for name in (odd, "yard")}
    handle = rig.evidence.put("ep_0", "picture", b"pixels", "image/jpeg", incident=True)
    notify = [{"mqtt": broker.url, "pictures": True}]
    rig.start(config_of(notify, cameras=cameras, attention={"per_minute": 1}), background=True)
    rig.dispatcher.occupancy(odd, Occupancy({"c/d": 2}, {}))
    rig.fire(incident(0, camera=odd, evidence=(handle,)), incident(1, camera=odd), incident(2))
    listener.until("percept/available", b"online")
    assert rig.dispatcher.close(30) == 0
    listener.until("percept/available", b"offline")
    fired, digest = listener.on("percept/a%2Fb%2B%23/events")
    assert (fired.qos, json.loads(fired.payload)["data"]["id"]) == (1, "inc_0")
    for message, listed in (digest, "inc_1"), (*listener.on("percept/yard/events"), "inc_2"):
        assert [each["id"] for each in json.loads(message.payload)["data"]["incidents"]] == [listed]
    listener.until("percept/a%2Fb%2B%23/picture", b"pixels")
    late = broker.listen()
    late.until("percept/a%2Fb%2B%23/c%2Fd/count", b"2")
    late.until("percept/available", b"offline")
    assert not [message for message in late.received if message.topic.endswith(("events", "picture"))]


def test_home_assistant_finds_entities_whose_commands_work(rig, broker):
    broker.start()
    listener = broker.listen()
    cameras = {name: {"source": "x.mp4", "zones": {"porch": PORCH}} for name in ("庭", "門")}
    rig.start(config_of([{"mqtt": broker.url}], cameras=cameras), background=True)
    listener.until("percept/available", b"online")
    listener.until("percept/available/home-assistant", b"online")
    found = {
        m.topic: json.loads(m.payload) for m in listener.received if m.topic.startswith("homeassistant/")
    }
    assert all(re.fullmatch(r"homeassistant/\w+(/[a-zA-Z0-9_-]+){2}/config", topic) for topic in found)
    assert len({entity["unique_id"] for entity in found.values()}) == 10
    named = {entity["name"]: entity for entity in found.values()}
    assert {"visitor", "camera_lost"} < set(named["Incident"]["event_types"])
    switch, button = named["Armed"], named["Snooze 30 minutes"]
    listener.client.publish(switch["command_topic"], b"\xff nonsense")
    steps = (switch["payload_off"], "disarmed"), (button["payload_press"], "snoozed"), ("ARM\n", "armed")
    for command, mode in steps:
        listener.client.publish(switch["command_topic"], command)
        listener.until(switch["state_topic"], mode.encode())
        assert rig.report.mode == mode
    for command in "mode", "mode party", "mode home in a while", "mode home in 2m", "Mode NIGHT":
        listener.client.publish("percept/command", command)
    listener.until("percept/site_mode", b"night")
    assert [each.payload for each in listener.on("percept/site_mode")] == [b"away", b"night"]


def relayed(listener):
    return [
        json.loads(each.payload)["event"]["id"]
        for each in listener.on("percept/yard/home-assistant/incident")
    ]


def test_nothing_waits_for_a_home_assistant_that_was_never_heard_of(rig, broker):
    broker.start()
    listener = broker.listen()
    rig.start(config_of([{"mqtt": broker.url}]), background=True)
    rig.fire(*map(incident, range(MAX_SENT + 5)))
    assert rig.dispatcher.close(30) == 0
    until(lambda: len(relayed(listener)) == MAX_SENT + 5)
    assert [each.name for each in rig.report.channels] == ["mqtt-127.0.0.1"]
    (file,) = (rig.state.folder / "home-assistant").iterdir()
    assert len(RecordFile(file).record.sent) == MAX_SENT


def test_a_status_that_may_be_out_of_date_holds_nothing_back(rig, broker):
    broker.start()
    listener = broker.listen()
    listener.client.publish("homeassistant/status", "offline", qos=1, retain=True).wait_for_publish()
    rig.start(config_of([{"mqtt": broker.url}])).pump()
    until(lambda: list(rig.state.folder.glob("home-assistant/*.json")))
    ids = [f"inc_{n}" for n in range(6)]
    rig.fire(*map(incident, range(6)))
    rig.wait(60)
    until(lambda: relayed(listener) == ids)
    assert rig.entries == [(each, None) for each in ids]
    with FileLock(rig.state.lock):
        assert "once Home Assistant is back" in delivery_outcomes(rig.state, incident(0), UTC)[0].advice
    rig.wait(UNSURE_FOR)
    assert (rig.entries, rig.dispatcher.problems()) == ([], [])
    until(lambda: len(relayed(listener)) == 12)
    assert relayed(listener) == ids * 2


def test_a_camera_that_stops_reporting_is_unavailable(rig, broker):
    broker.start()
    listener = broker.listen()
    rig.start(config_of([{"mqtt": broker.url}])).pump()
    rig.dispatcher.occupancy("yard", Occupancy({"porch": 0}, {}))
    listener.until("percept/yard/available", b"online")
    rig.wait(COUNTS_LAST + 1)
    listener.until("percept/yard/available", b"offline")


def test_a_summary_has_a_topic_of_its_own(broker):
    broker.start()
    listener, config = broker.listen(), config_of([{"mqtt": broker.url}])
    with closing(make_channel(*config.channels.values(), config)) as channel:
        channel.start(None)
        channel.send(Message("sum_1", MessageType.SUMMARY, rfc3339(0), {"incidents": 3}), sample_picture())
    listener.until("percept/summary/picture", sample_picture().data)
    assert json.loads(listener.on("percept/summary")[0].payload)["data"] == {"incidents": 3}


def test_a_picture_over_the_brokers_limit_is_reported_and_the_event_goes_once(rig, broker):
    broker.start("allow_anonymous true\nmax_packet_size 20000")
    listener = broker.listen()
    config = config_of([{"mqtt": broker.url, "pictures": True}])
    rig.start(config, background=True)
    for n, size in enumerate((30_000, 100)):
        handle = rig.evidence.put(f"ep_{n}", "picture", bytes(size), "image/jpeg", incident=True)
        rig.fire(incident(n, evidence=(handle,)))
    listener.until("percept/yard/picture", bytes(100))
    until(lambda: not rig.entries)
    assert (len(listener.on("percept/yard/events")), rig.report.channels[0].pictures_lost) == (2, 1)
    (result,) = send_test(config)
    assert (result.ok, result.picture_error) == (True, "the broker did not acknowledge it")


def test_a_retained_command_is_not_obeyed(rig, broker):
    broker.start()
    listener = broker.listen()
    listener.client.publish("percept/command", "disarm", qos=1, retain=True).wait_for_publish()
    rig.start(config_of([{"mqtt": broker.url}]), background=True)
    listener.until("percept/available", b"online")
    rig.fire(incident(0))
    assert rig.dispatcher.close(30) == 0
    assert rig.report.mode == "armed"


def test_a_restarted_broker_gets_the_backlog_once_and_the_retained_state_again(rig, broker):
    broker.start()
    rig.start(config_of([{"mqtt": broker.url}])).pump()
    rig.dispatcher.occupancy("yard", Occupancy({"porch": 1}, {}))
    broker.listen().until("percept/yard/porch/count", b"1")
    broker.kill()
    until(rig.dispatcher.problems)
    rig.fire(incident(0), incident(1))
    assert len(rig.entries) == 2
    broker.start()
    listener = broker.listen()
    listener.until("percept/available", b"online")
    listener.until("percept/yard/porch/count", b"1")
    rig.wait(60)
    rig.dispatcher.close(30)
    listener.until("percept/available", b"offline")
    assert [json.loads(m.payload)["data"]["id"] for m in listener.on("percept/yard/events")] == [
        "inc_0",
        "inc_1",
    ]


def test_a_killed_watch_leaves_its_last_will(broker, tmp_path):
    broker.start()
    listener = broker.listen()
    config = write_watch(tmp_path, [], 1, notify=[{"mqtt": broker.url}])
    words = [*PERCEPT, "watch", config, "--source", "-", "--state", tmp_path / "state"]
    with subprocess.Popen(words, stdin=subprocess.PIPE) as watch:
        try:
            watch.stdin.write((tmp_path / "boxes.jsonl").read_bytes())
            watch.stdin.flush()
            listener.until("percept/available", b"online")
        finally:
            watch.kill()
    listener.until("percept/available", b"offline")


@pytest.mark.skipif(
    not (shutil.which("openssl") and shutil.which("mosquitto_passwd")), reason="needs both tools"
)
def test_tls_and_passwords(broker, tmp_path):
    key, cert, users = (tmp_path / name for name in ("key.pem", "cert.pem", "users"))
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    more = "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert
    subprocess.run([*request.split(), *more], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "me", "p@ss:#"], check=True)
    broker.start(f"certfile {cert}\nkeyfile {key}\npassword_file {users}")
    url = f"mqtts://me:{{}}@127.0.0.1:{broker.port}"
    notify = [
        {"mqtt": url.format("p%40ss%3A%23"), "ca_file": str(cert)},
        {"mqtt": url.format("wrong"), "ca_file": str(cert)},
        {"mqtt": url.format("p%40ss%3A%23"), "name": "untrusted"},
    ]
    accepted, wrong, untrusted = send_test(config_of(notify))
    assert accepted.ok
    assert wrong.error == "the broker refused the connection: not authorized"
    assert "certificate is not trusted" in untrusted.error
