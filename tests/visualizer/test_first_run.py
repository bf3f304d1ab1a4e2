"""From `percept start` to a first alert, in Chromium, with a real RTSP server and no file written by hand."""

import os
import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from percept.config import load_config
from tests.delivery.rig import Inbox
from tests.howto.garden import PASSWORD, VISITOR, ZONES, Camera
from tests.sources.live.rig import MISSING, Server, until
from tests.support import PERCEPT

PHONE = {"viewport": {"width": 375, "height": 720}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}


@contextmanager
def started(folder):
    command = [*PERCEPT, "start", "--state", folder / "state", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
    assert process.returncode == 0


def looked_at(page, name):
    """Checks that the page fits its screen. `$PERCEPT_SCREENSHOTS` names a folder to keep pictures in."""
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if folder := os.environ.get("PERCEPT_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{width}-{name}.png"), full_page=True)


def button(page, name):
    return page.get_by_role("button", name=name)


def draw(page, corners):
    viewport = page.locator(".editor .viewport")
    expect(viewport.locator("img")).to_be_visible()
    box = viewport.bounding_box()
    for x, y in (*corners, corners[0]):
        viewport.click(position={"x": x * box["width"], "y": y * box["height"]})


@pytest.mark.skipif(bool(MISSING), reason=MISSING or "")
def test_a_phone_sets_up_a_camera_and_gets_its_first_alert(tmp_path, visit):
    with (
        Server(tmp_path, {"admin": PASSWORD}) as server,
        Camera(server.url("locked")) as camera,
        closing(Inbox()) as phone,
        started(tmp_path) as address,
    ):
        phone.answer = lambda _: 200
        server.wait_for("locked")
        page = visit(address, **PHONE)
        expect(page.get_by_role("heading", name="Add a camera")).to_be_visible()
        looked_at(page, "1-camera")
        page.get_by_label("Paste an address").check()
        for password in "wrong", PASSWORD:
            page.get_by_role("textbox", name="Address").fill(
                f"rtsp://admin:{password}@127.0.0.1:{server.port}/locked"
            )
            button(page, "Show its picture").click()
            if password == "wrong":
                expect(page.get_by_role("alert")).to_contain_text("password")
        page.get_by_label("Name").fill("front door")
        looked_at(page, "1-picture")
        button(page, "Add this camera").click()

        draw(page, ZONES["porch"])
        looked_at(page, "2-zone")
        button(page, "Save and go on").click()

        page.get_by_label("Take anything that moves").check()
        expect(page.get_by_text("that were watched")).to_be_visible()
        camera.show(VISITOR)
        expect(page.get_by_text("Something is on the porch").first).to_be_visible(timeout=60_000)
        looked_at(page, "3-goal")
        camera.show()
        until(lambda: not page.request.get(f"{address}api/cameras").json()["cameras"][0]["things"], 60)
        button(page, "Add this alert").click()

        page.get_by_label("Server").fill(f"http://127.0.0.1:{phone.port}")
        page.get_by_label("Server").blur()
        topic_link = page.get_by_role("link", name="open it")
        expect(topic_link).to_have_attribute("href", re.compile(f":{phone.port}/percept-"))
        picture = cv2.imdecode(
            np.frombuffer(page.locator(".subscribe img").screenshot(scale="device"), np.uint8), 0
        )
        link = cv2.QRCodeDetector().detectAndDecode(cv2.resize(picture, None, fx=3, fy=3))[0]
        assert link == topic_link.get_attribute("href")
        button(page, "Send a test").click()
        expect(page.get_by_text("The test was sent")).to_be_visible()
        looked_at(page, "4-channel")
        button(page, "Send alerts there").click()
        expect(page.get_by_text("That is all")).to_be_visible()
        until(lambda: page.request.get(f"{address}api/overview").json()["config_applied"])
        looked_at(page, "5-done")

        camera.show(VISITOR)
        phone.wait_for(2)
        topic = link.rpartition("/")[2]
        assert (
            phone.requests[1].path.startswith(f"/{topic}?")
            and "Something+is+on+the+porch" in phone.requests[1].path
        )
        assert phone.requests[1].body.startswith(b"\xff\xd8")
    written = (tmp_path / "state" / "watch.yaml").read_text()
    assert PASSWORD not in written and topic not in written


def test_the_demo_is_set_up_changed_and_removed_on_a_desktop(tmp_path, visit, demo_original):
    (videos := tmp_path / "state" / "videos" / "demo").mkdir(parents=True)
    shutil.copy(demo_original / "demo" / "demo.mp4", videos)
    with closing(Inbox()) as hook, started(tmp_path) as address:
        page, config = visit(address, **DESKTOP), tmp_path / "state" / "watch.yaml"
        page.on("dialog", lambda dialog: dialog.accept())
        expect(page.get_by_role("heading", name="Add a camera")).to_be_visible()
        looked_at(page, "1-camera")
        page.get_by_label("The demo").check()
        button(page, "Show its picture").click()
        expect(page.get_by_alt_text("The camera's picture")).to_be_visible()
        looked_at(page, "1-picture")
        button(page, "Add this camera").click()
        draw(page, ZONES["porch"])
        button(page, "Add an area to ignore").click()
        draw(page, ((0.02, 0.02), (0.3, 0.02), (0.3, 0.15)))
        looked_at(page, "2-zone")
        button(page, "Save and go on").click()
        page.get_by_label("Someone lingers").check()
        page.get_by_label("For how long").fill("5s")
        expect(page.get_by_text("Something has been on the porch for 5 seconds")).to_be_visible(
            timeout=60_000
        )
        looked_at(page, "3-goal")
        button(page, "Add this alert").click()
        expect(page.locator(".subscribe img")).to_be_visible()
        looked_at(page, "4-channel")
        page.get_by_label("A webhook").check()
        page.get_by_role("textbox", name="Address").fill(hook.url)
        button(page, "Send alerts there").click()
        button(page, "Send a test: webhook").click()
        expect(page.get_by_text("The test was sent")).to_be_visible()
        looked_at(page, "5-done")
        assert len(load_config(config).cameras["camera"].ignore) == 1

        page.get_by_role("link", name="Change: lingering").click()
        page.get_by_label("Your own message").fill("Knock, knock")
        page.get_by_label("For how long").fill("4s")
        button(page, "Save").click()
        until(lambda: any(body["data"].get("headline") == "Knock, knock" for body in hook.bodies), 60)
        button(page, "Remove: camera").click()
        expect(page.get_by_role("heading", name="Add a camera")).to_be_visible()
        until(lambda: not page.request.get(f"{address}api/overview").json()["watching"])
