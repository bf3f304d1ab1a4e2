"""The householder's page, with a real RTSP server, browser, detector and Apprise."""

import base64
import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from percept.store.history import History
from percept.store.modes import ModeFile
from percept.store.state import State
from tests.browser import chromium
from tests.delivery.rig import Inbox
from tests.howto.garden import OURS, PASSWORD, STRANGERS, VISITOR, ZONES, Camera, record
from tests.howto.page import Page
from tests.sources.live.rig import MISSING, Server, until

pytestmark = pytest.mark.skipif(bool(MISSING), reason=MISSING or "")


@pytest.fixture
def phone():
    inbox = Inbox()
    inbox.answer = lambda _: 200
    yield inbox
    inbox.close()


@pytest.fixture
def tab():
    with chromium() as browser:
        expect.set_options(timeout=30_000)
        yield browser.new_page()


def click(tab, name):
    tab.get_by_role("button", name=name).or_(tab.get_by_role("link", name=name)).click()


def add_camera(tab, address):
    tab.get_by_label("Paste an address").check()
    tab.get_by_role("textbox", name="Address").fill(address)
    click(tab, "Show its picture")
    click(tab, "Add this camera")
    viewport = tab.locator(".editor .viewport")
    expect(viewport.locator("img")).to_be_visible()
    for name, corners in ZONES.items():
        if name != "porch":
            click(tab, "Add a zone")
        box = viewport.bounding_box()
        for x, y in (*corners, corners[0]):
            viewport.click(position={"x": x * box["width"], "y": y * box["height"]})
        tab.get_by_label("Name").fill(name)
    click(tab, "Save and go on")


def add_alert(tab, kind, zone, *, not_in=()):
    tab.get_by_label(kind).check()
    tab.get_by_role("combobox", name="Where").select_option(label=f"In {zone}")
    for mode in not_in:
        tab.get_by_role("checkbox", name=mode).uncheck()
    click(tab, "Add this alert")


def choose_alerts(tab, phone):
    add_alert(tab, "Someone comes", "porch", not_in=("home", "night"))
    tab.get_by_label("Another service").check()
    tab.get_by_role("textbox", name="Address").fill(phone.url.replace("http://", "json://"))
    tab.get_by_label("A summary at").fill("21:00")
    click(tab, "Send a test")
    expect(tab.get_by_text("The test was sent")).to_be_visible()
    click(tab, "Send alerts there")
    for kind, zone, not_in in ("A car arrives", "drive", ()), ("Someone lingers", "porch", ("home",)):
        click(tab, "Add an alert")
        add_alert(tab, kind, zone, not_in=not_in)
    expect(tab.get_by_role("heading", name="Someone has been on the porch for 30 seconds")).to_be_visible()


def claim_the_car(tab):
    tab.get_by_role("link", name="Incidents").click()
    tab.locator(".incident").get_by_role("link", name="A car is on the drive").first.click()
    tab.get_by_label("also when it comes back").check()
    tab.get_by_role("button", name="This car is ours").click()
    expect(tab.locator(".assertion")).to_contain_text("Silences car_arrives")


def alarms(phone):
    return [body for body in phone.bodies[1:] if body["message"].startswith("camera, ")]


def wait_for_frames(state):
    """Until the watch that has just started has seen its first frame of the garden."""

    def seen():
        with History(State.at(state)) as history:
            return sum(row.seen for row in history.funnel().rows() if row.goal == "car_arrives")

    before = seen()
    until(lambda: seen() > before, 200)


def swap_source(config, video):
    config.write_text(re.sub("source: .*", f"source: {video}", config.read_text()))


def has_ended(state, video):
    with History(State.at(state)) as history:
        is_latest = any(video.name in each.source for each in history.cameras())
    return is_latest and not State.at(state).is_watched()


def test_the_householder_hears_of_strangers_and_not_of_the_family_car(tmp_path, phone, tab):
    config, state = tmp_path / "watch.yaml", tmp_path / "state"
    with (
        Server(tmp_path, {"admin": PASSWORD}) as server,
        Camera(server.url("locked")) as camera,
        Page("howto-home.md", tmp_path) as page,
    ):
        page.swaps = {"percept start": "percept start --port 0"}
        server.wait_for("locked")
        with page.running("start") as started:
            tab.goto(started.stdout.readline())
            add_camera(tab, f"rtsp://admin:{PASSWORD}@127.0.0.1:{server.port}/locked")
            choose_alerts(tab, phone)
            assert phone.bodies[0]["title"] == "Percept test"
            wait_for_frames(state)
            camera.show(VISITOR)
            until(lambda: len(alarms(phone)) == 1, 120)

            # A live watch alerts rather than wait for a slow model, so recordings stand in from here on.
            swap_source(config, first_day := record(tmp_path / "first.mp4", [OURS]))
            until(lambda: has_ended(state, first_day), 120)
            claim_the_car(tab)
            config.write_text(config.read_text() + page.block("yaml"))
            until(lambda: ModeFile(State.at(state)).read().rules.switches)

        # The next day is duller, and the watch has been restarted.
        page.run("mode home")
        swap_source(
            config, next_day := record(tmp_path / "next.mp4", [OURS], [STRANGERS, VISITOR], light=0.8)
        )
        with page.running("start"):
            until(lambda: has_ended(state, next_day), 120)
        doctor = page.run("doctor").stdout
        assert "silenced_lookalike 1" in doctor and "wrong_mode" in doctor
        assert "car_arrives 2" in page.run("summary").stdout

    titles = sorted(alarm["title"] for alarm in alarms(phone))
    assert titles == ["A car is on the drive"] * 2 + ["Someone is on the porch"]
    for alarm in alarms(phone):
        (picture,) = alarm["attachments"]
        pixels = cv2.imdecode(np.frombuffer(base64.b64decode(picture["base64"]), np.uint8), cv2.IMREAD_COLOR)
        assert pixels.shape == (360, 640, 3)
    with History(State.at(state)) as history:
        first, last = (each for each in history.incidents() if each.goal == "car_arrives")
    assert first.appearance != last.appearance
