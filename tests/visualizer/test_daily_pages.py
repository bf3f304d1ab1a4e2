"""The pages of each day: cameras, the feed, an incident and the report, while things change under them."""

import json
import os
import shutil
import signal
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from msgspec import to_builtins
from msgspec.structs import replace
from playwright.sync_api import expect

from evidence import EvidenceStore
from percept.store.ledger import Ledger
from percept.store.state import State
from percept.store.status import status_path
from tests.runtime.piped import Piped, write_config
from tests.support import actor, observations, percept, write_watch
from tests.visualizer.conftest import watched_yard

STRANGE_CAR = {"strange_car": {"when": "enters", "zone": "middle", "label": "car", "unless": "ours"}}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.fixture(scope="module")
def busy_original(tmp_path_factory):
    return watched_yard(tmp_path_factory.mktemp("busy"), 52)


@pytest.fixture
def busy(busy_original, tmp_path):
    """More than two pages of incidents."""
    state = shutil.copytree(busy_original.state, tmp_path / "state")
    return SimpleNamespace(**vars(busy_original) | {"state": state})


def fire(site, name):
    """Stores one more incident, as a watch would."""
    ledger = Ledger(State(site.state).database)
    ledger.announce([replace(site.incidents[-1], id=f"inc_{name}", episode=f"ep_{name}")])
    ledger.close()


@contextmanager
def door_camera():
    """Serves snapshots of a yard and takes webhooks. The test says who is there, and what works."""
    scene = SimpleNamespace(up=True, came=None, accepts=False)
    ground = cv2.resize(np.random.default_rng(1).integers(70, 150, (18, 32, 3), np.uint8), (320, 180))
    noise = np.random.default_rng(2)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not scene.up or self.path != "/door.jpg":
                self.send_error(404 if scene.up else 403)
                return
            picture = ground + noise.integers(0, 3, ground.shape, np.uint8)
            if scene.came:
                x = 20 + int(abs((time.monotonic() - scene.came) * 40 % 480 - 240))
                picture[70:150, x : x + 30] = 20, 20, 230
            body = cv2.imencode(".jpg", picture)[1].tobytes()
            self.send_response(200)
            self.send_header("Content-Type", "image/jpeg")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(204 if scene.accepts else 503)
            self.send_header("Retry-After", "1")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        scene.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield scene
        finally:
            server.shutdown()


@contextmanager
def door_watch(folder, **more_cameras):
    with door_camera() as scene:
        cameras = {name: scene.url + path for name, path in {"door": "/door.jpg", **more_cameras}.items()}
        evidence = {"clip_before": "1s", "clip_after": "1s"}
        write_config(
            folder, {"came": "appears"}, cameras=cameras, notify=[{"webhook": scene.url}], evidence=evidence
        )
        with Piped(folder) as watch:
            yield scene, watch


def test_a_camera_is_live_only_while_it_is(tmp_path, serve, visit):
    with door_watch(tmp_path, shed="/nothing.jpg") as (scene, watch):
        page = visit(serve(tmp_path / "state"), "cameras")
        door, shed = (
            page.locator("section", has=page.get_by_role("heading", name=n)) for n in ("door", "shed")
        )
        expect(door.locator(".badge")).to_have_text("Live")
        expect(shed).to_contain_text("No such path. Look up the stream's path")
        scene.came = time.monotonic()
        expect(door).to_contain_text("1 thing in view")

        watch.process.send_signal(signal.SIGSTOP)
        os.waitpid(watch.process.pid, os.WUNTRACED)
        # This spares the wait, and is still too short for the status to name it as a problem.
        os.utime(status_path(State(tmp_path / "state")), (time.time() - 10,) * 2)
        expect(door.locator(".badge")).to_have_text("Not responding")
        expect(page.locator("#tools .badge")).to_have_text("Not responding")
        expect(door).to_contain_text("Last picture")
        assert "in view" not in door.inner_text().lower()
        watch.process.send_signal(signal.SIGCONT)
        expect(door).to_contain_text("1 thing in view")

        scene.up = False
        expect(door.locator(".badge")).to_have_text("Camera lost")
        expect(door).to_contain_text("Access denied")
        assert int(door.locator(".caption").inner_text().removeprefix("Last picture, ").split()[0]) >= 4
        assert "in view" not in door.inner_text().lower()
        assert door.locator(".box").count() == 0

        # The server may hang too, as it does when it shares the watch's process.
        held = []
        page.route("**/api/**", lambda route: held.append(route))
        expect(page.locator(".badge")).to_have_text(["Not connected"] * 3)
        for route in held:
            route.abort()


def test_the_cameras_are_those_of_the_config(yard, serve, visit):
    page = visit(serve(yard.state), "cameras")
    expect(page.locator(".cameras h2")).to_have_text([yard.camera])
    expect(page.get_by_role("link", name="Add a camera")).to_have_attribute("href", "#/setup")
    yard.config.write_text("cameras:\n  gate: ${NOT_SET_HERE}\n")
    expect(page.locator(".cameras h2")).to_have_text(["gate"])
    expect(page.locator(".caption")).to_have_text("No picture yet, since no watch is running.")
    yard.config.write_text("cameras: [broken\n")
    expect(page.locator(".cameras h2")).to_have_text([yard.camera])
    yard.config.write_text("cameras:\n")
    expect(page.locator(".empty").get_by_role("link", name="Add a camera")).to_be_visible()


def test_a_new_incident_is_offered_although_the_total_has_not_grown(busy, serve, visit):
    page = visit(serve(busy.state), "incidents?mark=none&since=24h")
    button(page, "Useful").first.click()
    expect(button(page, "Useful").first).to_have_attribute("aria-pressed", "true")
    fire(busy, "new")
    button(page, "Show 1 new incident").click()
    expect(page.locator(".incident h2 a").first).to_have_attribute("href", "#/incidents/inc_new")
    expect(page.get_by_role("button", name="new incident")).to_be_hidden()


def test_the_feed_is_found_as_it_was_left(busy, serve, visit):
    page = visit(serve(busy.state))
    page.get_by_label("Mark").select_option("none")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    button(page, "Show older").click()
    link = page.locator(f"a[href$='{busy.incidents[12].id}']")
    link.scroll_into_view_if_needed()
    for number, go_back in enumerate((page.go_back, page.get_by_role("link", name="All incidents").click)):
        top = link.bounding_box()["y"]
        link.press("Enter")
        expect(page.locator(".explanation")).to_be_visible()
        fire(busy, number)
        go_back()
        expect(link).to_be_focused()
        assert link.bounding_box()["y"] == pytest.approx(top, abs=2)
        assert page.locator(".incident").count() == 48
        expect(page.get_by_label("Mark")).to_have_value("none")
        expect(page.get_by_role("button", name=f"Show {number + 1} new")).to_be_in_viewport()


def test_pins_have_a_badge_and_a_filter_also_after_the_index_is_rebuilt(yard, serve, visit):
    client, pinned = serve(yard.state), yard.incidents[1]
    page = visit(client, f"incidents/{pinned.id}")
    button(page, "Pin evidence").click()
    expect(button(page, "Pin evidence")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("link", name="All incidents").click()
    expect(page.locator(".incident .badge")).to_have_text(["Pinned"])
    button(page, "Pinned").click()
    expect(page.locator(".incident h2 a")).to_have_count(1)
    for path in yard.state.glob("evidence/index.db*"):
        path.unlink()
    EvidenceStore(yard.state / "evidence").close()
    with State(yard.state).read_evidence() as store:
        assert [pin.episode for pin in store.pinned()] == [""]
    assert [each["id"] for each in client.get("api/incidents?pinned=true").json()["incidents"]] == [pinned.id]


def test_an_open_incident_gains_its_clip_and_follows_its_message(tmp_path, serve, visit):
    with door_watch(tmp_path) as (scene, watch):
        page = visit(client := serve(tmp_path / "state"), "cameras")
        expect(page.locator(".cameras .badge")).to_have_text("Live")
        scene.came = time.monotonic()
        page.goto(f"{client.base_url}#/incidents/{watch.incident()['id']}")
        button(page, "Clip (to come)").click()
        expect(page.locator(".deliveries .badge")).to_have_text("retrying")
        scene.came, scene.accepts = None, True
        expect(page.locator(".deliveries .badge")).to_have_text("sent")
        expect(page.locator("video")).to_have_js_property("readyState", 4, timeout=40_000)


def test_a_claim_on_what_has_left_says_that_it_silences_nothing(tmp_path, serve, visit):
    write_config(tmp_path, STRANGE_CAR)
    cars = [actor((0, 0.1), (9, 0.9), label="car")]
    with Piped(tmp_path) as watch:
        watch.feed(cars, 0, 6)
        page = visit(serve(tmp_path / "state"), f"incidents/{watch.incident()['id']}")
        button(page, "This car is ours").click()
        expect(page.locator(".assertion")).to_contain_text("Silences strange_car for this one while it stays")
        watch.feed(cars, 6, 60)
        expect(page.locator(".assertion")).to_contain_text("It has left, so this silences nothing")
        button(page, "Take back: car-1 is ours").click()
        expect(page.locator(".assertion-form")).to_contain_text("can't know it again")


def test_a_claim_on_what_has_left_covers_its_return_where_it_can(tmp_path, serve, visit):
    write_config(tmp_path, STRANGE_CAR)
    car = actor((0, 0.1), (9, 0.9), label="car", embedding=(1.0, 0.0))
    lines = [
        json.dumps({"t": each.t, "detections": to_builtins(each.detections)})
        for each in observations([car], 60)
    ]
    with Piped(tmp_path) as watch:
        watch.process.stdin.write("\n".join(lines) + "\n")
        (incident,) = watch.finish()
    page = visit(serve(tmp_path / "state"), f"incidents/{incident['id']}")
    button(page, "This car is ours").click()
    expect(page.locator(".assertion")).to_contain_text("Silences strange_car for whatever looks like this")

    config = write_watch(tmp_path, [], 0, STRANGE_CAR)
    (tmp_path / "boxes.jsonl").write_text("\n".join(lines))
    percept("watch", config, "--state", tmp_path / "state")
    page.reload()
    expect(page.locator(".assertion")).to_contain_text("nothing is silenced now")


def test_a_report_holds_what_the_page_shows_and_says_so_first(demo, serve, visit):
    client = serve(demo)
    first, second, *_ = client.get("api/incidents").json()["incidents"]
    client.put(f"api/incidents/{second['id']}/mark", json={"mark": "useful"})
    page = visit(client)
    for route, words, wanted in (
        (f"incidents/{first['id']}", ("1 incident", "This incident alone"), [first]),
        ("incidents?mark=useful", ("1 incident", "Marked useful"), [second]),
        ("incidents?label=zebra", ("0 incidents", "Label zebra"), []),
    ):
        page.goto(f"{client.base_url}#/{route}")
        button(page, "Report").click()
        expect(page.locator("dialog [role=status] p")).to_contain_text(words)
        page.get_by_label("Include pictures").check()
        report = client.get(page.locator("dialog a").get_attribute("href")).text
        assert report.count("<article") == report.count("data:image/jpeg") == len(wanted)
        assert all(each["id"] in report for each in wanted)
        button(page, "Cancel").click()
