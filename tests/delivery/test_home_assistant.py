"""Percept beside a real Home Assistant. The tests share it and its broker, so each has names of its own."""

import json

import pytest

from percept.core.scene_relations import Occupancy
from tests.delivery.broker import Mosquitto, needs_mosquitto, until
from tests.delivery.home_assistant import HomeAssistant, needs_home_assistant
from tests.delivery.rig import PORCH, Rig, config_of, incident

pytestmark = [needs_mosquitto, needs_home_assistant]

ON_A_PHONE = {
    "path": "percept/phone_notification.yaml",
    "input": {"cameras": ["event.door_incident", "event.gate_incident"], "phone": "notify.mobile_app_phone"},
}
SIZE_LIMIT = "allow_anonymous true\nmax_packet_size 20000"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    broker = Mosquitto(tmp_path_factory.mktemp("broker"))
    broker.start(SIZE_LIMIT)
    yield broker
    broker.close()


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory, broker):
    folder = tmp_path_factory.mktemp("home-assistant")
    blueprint = ON_A_PHONE | {"input": ON_A_PHONE["input"] | {"media_folder": str(folder / "media")}}
    home = HomeAssistant(folder, broker, [{"use_blueprint": blueprint}])
    yield home
    home.stop()


@pytest.fixture
def home(shared_home):
    if not shared_home.process:
        shared_home.start()
    return shared_home


def watch(rig, broker, topic, cameras, zones=("porch",), **more):
    if rig.dispatcher:
        rig.dispatcher.close(0)
    cameras = {name: {"source": "x.mp4", "zones": dict.fromkeys(zones, PORCH)} for name in cameras}
    notify = [{"mqtt": broker.url, "name": "mqtt", "topic": topic, "pictures": True}]
    rig.start(config_of(notify, cameras=cameras, **more), background=True)


def fire(rig, camera, *numbers, picture=None):
    """Raises incidents at once, each with a picture of its own. Returns their ids and pictures."""
    pictures = {n: picture or b"picture %d" % n for n in numbers}
    handles = {
        n: rig.evidence.put(f"ep_{n}", "picture", data, "image/jpeg", incident=True)
        for n, data in pictures.items()
    }
    rig.fire(*(incident(n, camera=camera, evidence=(handle,)) for n, handle in handles.items()))
    return [(f"inc_{n}", data) for n, data in pictures.items()]


def on_the_phone(home, camera, count):
    def now():
        return [each for each in home.ask()["notifications"] if each["title"] == camera]

    until(lambda: len(now()) >= count)
    return [(each["data"]["tag"], bytes.fromhex(each["shown"])) for each in now()]


def test_the_entities_of_the_first_release_keep_their_ids_and_the_commands_work(rig, broker, home):
    watch(rig, broker, "percept", ["yard"])
    home.until(
        {"switch.percept_armed": "on", "select.percept_site_mode": "away", "image.yard_picture": "unknown"}
    )
    found = home.ask()
    assert not {"zeroconf", "ssdp", "dhcp", "analytics", "cloud"} & set(found["components"])
    assert {each.removeprefix("percept_eaf2959b_") for each in found["unique_ids"].values()} > {
        *("sensor_Mode_0de7ad29", "switch_Armed_cb35a144", "button_Snooze_30_minutes_80c6d3b2"),
        *("yard_event_Incident_5a1a9fc7", "yard_image_Picture_125d7c2a"),
        *("yard_sensor_porch_count_d254ef39", "yard_binary_sensor_porch_occupied_5e314f65"),
    }
    home.ask("select.select_option", entity_id="select.percept_site_mode", option="night")
    home.ask("switch.turn_off", entity_id="switch.percept_armed")
    home.until({"select.percept_site_mode": "night", "sensor.percept_mode": "disarmed"})
    home.ask("button.press", entity_id="button.percept_snooze_30_minutes")
    home.until({"sensor.percept_mode": "snoozed"})
    rig.dispatcher.close(0)
    home.until(dict.fromkeys(("select.percept_site_mode", "event.yard_incident"), "unavailable"))


def test_zones_follow_the_labels_of_their_goals_and_are_unavailable_while_unseen(rig, broker, home):
    goals = {name: {"when": "enters", "zone": "drive", "label": name} for name in ("car", "person")}
    watch(rig, broker, "zones", ["front"], zones=("drive", "lawn"), goals=goals)
    sensors = [f"binary_sensor.front_{name}" for name in ("drive_occupied", "drive_car", "drive_person")]
    sensors += [
        "binary_sensor.front_lawn_occupied",
        "sensor.front_drive_count",
        "sensor.front_drive_car_count",
    ]

    def expect(*states):
        home.until(dict(zip(sensors, states, strict=True)) | {"event.front_incident": "unknown"})

    expect(*["unavailable"] * 6)
    a_phone = Occupancy({"drive": 1, "lawn": 1}, {"drive": {"car": 0, "person": 0}, "lawn": {}})
    rig.dispatcher.occupancy("front", a_phone)
    expect("off", "off", "off", "on", "1", "0")
    a_car = {"drive": 2, "lawn": 0}, {"drive": {"car": 1, "person": 0}, "lawn": {}}
    rig.dispatcher.occupancy("front", Occupancy(*a_car))
    expect("on", "on", "off", "off", "2", "1")
    rig.dispatcher.occupancy("front", Occupancy(*a_car, sees=False))
    expect(*["unavailable"] * 6)


def test_each_incident_has_its_own_picture_or_none_also_on_the_phone(rig, broker, home):
    watch(rig, broker, "pictures", ["door"], attention={"per_minute": 5, "digest_after": 0.1})
    sent = fire(rig, "door", 0, 1)
    fire(rig, "door", 2, picture=bytes(30_000))
    sent += [("inc_2", b""), *fire(rig, "door", 3), ("inc_4", b"")]
    rig.fire(incident(4, camera="door", goal="camera_lost"))
    digested, later = fire(rig, "door", 5, 6), "inc_100"
    assert home.events("door", 7) == sent + digested
    assert [each["held"] for each in home.ask()["events"][-3:]] == [None, "rate", "rate"]
    # The entity now becomes available again, which must not repeat its last incident.
    watch(rig, broker, "pictures", ["door"])
    fire(rig, "door", 100)
    assert on_the_phone(home, "door", 6) == [*sent, (later, b"picture 100")]


def test_incidents_wait_while_it_is_down_and_arrive_once_each_in_order(rig, broker, home, tmp_path):
    others = broker.listen()
    watch(rig, broker, "down", ["gate", "gone"])
    before = fire(rig, "gate", 0)
    assert on_the_phone(home, "gate", 1) == before
    home.stop()
    others.until("homeassistant/status", b"offline")
    missed = fire(rig, "gate", 1, 2)
    until(lambda: rig.dispatcher.problems() == ["mqtt/home-assistant: Home Assistant is offline (2 waiting)"])
    watch(rig, broker, "down", ["gate"])
    missed += fire(rig, "gate", 3)
    until(lambda: ["(3 waiting)" in problem for problem in rig.dispatcher.problems()] == [True])
    until(
        lambda: (
            {each.name: each.pending for each in rig.report.channels} == {"mqtt": 0, "mqtt/home-assistant": 3}
        )
    )

    # This watch has never heard from Home Assistant, and so can't know that it is down.
    stranger = Rig(tmp_path / "stranger")
    try:
        watch(stranger, broker, "stranger", ["shed"])
        unheard = fire(stranger, "shed", 0, 1)
        until(lambda: not stranger.entries)
        watch(stranger, broker, "stranger", ["shed"])
        home.start()
        assert home.events("shed", 2) == unheard
    finally:
        stranger.close()
    assert home.events("gate", 3) == on_the_phone(home, "gate", 3) == missed
    until(lambda: not rig.entries and not rig.dispatcher.problems())
    assert [json.loads(each.payload)["data"]["id"] for each in others.on("down/gate/events")] == [
        f"inc_{n}" for n in range(4)
    ]
    home.until({"event.gone_incident": None})


def test_removed_cameras_and_zones_lose_their_entities_but_other_watches_do_not(rig, broker, home, tmp_path):
    listener = broker.listen()
    neighbour = Rig(tmp_path / "neighbour")
    try:
        watch(neighbour, broker, "tidy", ["next"])
        home.until({"event.next_incident": "unknown"})
    finally:
        neighbour.close()
    watch(rig, broker, "tidy", ["kept", "sold", "old"], zones=("porch", "pond"))
    rig.dispatcher.occupancy("kept", Occupancy({"porch": 0, "pond": 1}, {}))
    home.until({"sensor.kept_pond_count": "1", "event.sold_incident": "unknown"})
    rig.dispatcher.close(0)
    for message in [each for each in listener.received if "/old_" in each.topic]:
        of_first_release = {
            key: value for key, value in json.loads(message.payload).items() if key != "percept_watch"
        }
        listener.client.publish(message.topic, json.dumps(of_first_release), 1, True).wait_for_publish()
    watch(rig, broker, "tidy", ["kept"])
    gone = "sensor.kept_pond_count", "event.sold_incident", "image.old_picture"
    home.until(dict.fromkeys(gone) | {"event.kept_incident": "unknown"})
    assert {"event.next_incident", "sensor.kept_porch_count"} < set(home.ask()["unique_ids"])
    listener.until("tidy/kept/pond/count", b"")


def test_a_restart_of_the_broker_loses_and_repeats_nothing(rig, broker, home):
    watch(rig, broker, "restart", ["hall"])
    sent = fire(rig, "hall", 0)
    assert home.events("hall", 1) == sent
    broker.kill()
    until(rig.dispatcher.problems)
    sent += fire(rig, "hall", 1)
    broker.start(SIZE_LIMIT)
    broker.listen().until("homeassistant/status", b"online")
    assert home.events("hall", 2) == sent
    sent += fire(rig, "hall", 2)
    assert home.events("hall", 3) == sent
