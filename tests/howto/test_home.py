"""The householder's page, with a real RTSP server, browser, detector and Apprise."""

import base64
import re
import shutil
from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import av
import cv2
import msgspec
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from percept.store.history import History
from percept.store.state import State
from replay.scenes import load_scene
from replay.scenes.script import SceneActor, Waypoint
from replay.scenes.video import frames
from tests.delivery.rig import Inbox
from tests.howto.page import Page
from tests.sources.live.rig import MISSING, Publisher, Server, encode, until

pytestmark = [
    pytest.mark.skipif(bool(MISSING), reason=MISSING or ""),
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH"),
]

GARDEN = load_scene(Path(__file__).parents[2] / "fixtures/demo/scene.yaml")
RATE, PASSWORD = 5, "p@ss#1"
ZONES = {
    "porch": ((0.22, 0.56), (0.48, 0.56), (0.48, 0.76), (0.22, 0.76)),
    "drive": ((0.66, 0.6), (0.95, 0.6), (0.95, 0.76), (0.66, 0.76)),
}


def car(colour):
    stops = ((0, 720), (1.5, 520), (3, 520), (4.5, 740))
    return SceneActor("car", 62, colour, tuple(Waypoint(t, (x, 246)) for t, x in stops))


OURS, STRANGERS = car("#245fa8"), car("#c02020")
# The detector knows this drawn figure only while it stands before the door.
VISITOR = SceneActor("person", 130, "#d8452f", (Waypoint(0, (226, 255)), Waypoint(5, (226, 255))))


def filmed(*actors, seconds=6, light=1.0):
    cast = {str(number): actor for number, actor in enumerate(actors)}
    scene = msgspec.structs.replace(GARDEN, actors=cast, fps=RATE, duration=seconds)
    pictures = (
        av.VideoFrame.from_ndarray((each * light).astype(np.uint8), "rgb24") for each in frames(scene)
    )
    return encode(pictures, frames=seconds * RATE, size=scene.size, rate=RATE, gop=RATE)


class Camera(Publisher):
    """Loops over one second of the empty garden, and puts in the seconds that it is given to play."""

    def __init__(self, url):
        self._empty, self._coming = filmed(seconds=1), deque()
        super().__init__(url, replace(self._empty, packets=list(self._empty.packets)), on_sent=self._turn)

    def change_light(self, light):
        self._empty = filmed(seconds=1, light=light)

    def play(self, footage):
        packets = [(data, pts % RATE, dts % RATE, key) for data, pts, dts, key in footage.packets]
        self._coming.extend(packets[start : start + RATE] for start in range(0, len(packets), RATE))

    def _turn(self, number):
        if number == RATE - 1:
            self._footage.packets[:] = self._coming.popleft() if self._coming else self._empty.packets


@pytest.fixture
def phone():
    inbox = Inbox()
    inbox.answer = lambda _: 200
    yield inbox
    inbox.close()


@pytest.fixture
def tab():
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()


def draw(tab):
    tab.get_by_role("link", name="Cameras", exact=True).click()
    tab.get_by_role("link", name="Zones and lines").click()
    viewport = tab.locator(".editor .viewport")
    for name, corners in ZONES.items():
        tab.get_by_role("button", name="Add a zone").click()
        box = viewport.bounding_box()
        for x, y in (*corners, corners[0]):
            viewport.click(position={"x": x * box["width"], "y": y * box["height"]})
        tab.get_by_label("Name").fill(name)
    tab.get_by_role("button", name="Save to the config").click()
    expect(tab.get_by_role("status").filter(has_text="Saved to")).to_contain_text("No goal uses porch, drive")


def claim_the_car(tab):
    tab.get_by_role("link", name="Incidents").click()
    tab.locator(".incident").get_by_role("link", name="A car is on the drive").first.click()
    tab.get_by_label("also when it comes back").check()
    tab.get_by_role("button", name="This car is ours").click()
    expect(tab.locator(".assertion")).to_contain_text("Silences strange_car")


def alarms(phone):
    return [body for body in phone.bodies[1:] if body["message"].startswith("camera, ")]


def wait_for_frames(state):
    """Until the watch that has just started has seen its first frame of the garden."""

    def seen():
        with History(State.at(state)) as history:
            return sum(row.seen for row in history.funnel().rows() if row.goal == "strange_car")

    before = seen()
    until(lambda: seen() > before, 200)


def has_left_the_drive(state):
    with History(State.at(state)) as history:
        return any(
            each.goal == "strange_car" and each.incident and each.ending for each in history.episodes()
        )


def test_the_householder_hears_of_strangers_and_not_of_the_family_car(tmp_path, phone, tab):
    config, state = tmp_path / "watch.yaml", tmp_path / "state"
    with (
        Server(tmp_path, {"admin": PASSWORD}) as server,
        Camera(server.url("locked")) as camera,
        Page("howto-home.md", tmp_path) as page,
    ):
        page.environment["CAMERA_PASSWORD"] = PASSWORD
        page.swaps = {
            "camera.example/stream": f"127.0.0.1:{server.port}/locked",
            "ntfys://your-topic": phone.url.replace("http://", "json://"),
            "percept view": "env -u CAMERA_PASSWORD percept view --port 0",
        }
        page.run("init")
        server.wait_for("locked")
        with ExitStack() as first_watch:
            first_watch.enter_context(page.running("watch"))
            with page.running("view") as view:
                tab.goto(view.stdout.readline())
                draw(tab)
                first_watch.close()

                goals = re.compile(r"^goals:\n(?: .*\n)+", re.MULTILINE)
                config.write_text(goals.sub(page.block("yaml"), config.read_text()))
                page.run("--send-test")
                assert phone.bodies[0]["title"] == "Percept test"
                with page.running("watch"):
                    wait_for_frames(state)
                    camera.play(filmed(OURS, VISITOR))
                    until(lambda: len(alarms(phone)) == 2)
                    # By then all of its views are stored, and the next watch can't take it for parked.
                    until(lambda: has_left_the_drive(state))
                    claim_the_car(tab)

        # The next day is duller, and the watch has been restarted.
        page.run("mode home")
        camera.change_light(0.8)
        with page.running("watch"):
            wait_for_frames(state)
            camera.play(filmed(OURS, light=0.8, seconds=8))
            camera.play(filmed(STRANGERS, VISITOR, light=0.8))
            until(lambda: len(alarms(phone)) == 3, 45)
        assert "silenced_lookalike" in page.run("doctor").stdout
        assert "strange" in page.run("summary").stdout

    titles = sorted(alarm["title"] for alarm in alarms(phone))
    assert titles == ["A car is on the drive"] * 2 + ["Someone is on the porch"]
    for alarm in alarms(phone):
        (picture,) = alarm["attachments"]
        pixels = cv2.imdecode(np.frombuffer(base64.b64decode(picture["base64"]), np.uint8), cv2.IMREAD_COLOR)
        assert pixels.shape == (360, 640, 3)
    with History(State.at(state)) as history:
        first, last = (each for each in history.incidents() if each.goal == "strange_car")
    assert first.appearance != last.appearance
