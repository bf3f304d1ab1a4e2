import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

import percept
from percept.config import load_config
from percept.memory.marks import Marks
from percept.store.state import State
from percept.store.status import DatabaseLoss, WatchStatus, write_status

PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def drawing_page(visit, serve, yard, **options):
    page = visit(serve(yard.state), f"cameras/{quote(yard.camera, safe='')}/draw", **options)
    expect(page.locator("tbody tr")).to_have_count(2)
    return page


def position(locator, x, y):
    box = locator.bounding_box()
    return {"x": x * box["width"], "y": y * box["height"]}


def saved(page, yard):
    button(page, "Save to the config").click()
    expect(page.get_by_text("Saved to")).to_be_visible()
    text = yard.config.read_text(encoding="utf-8")
    assert all(comment in text for comment in ("# The yard", "# by the door", "# nobody does"))
    return load_config(yard.config).cameras[yard.camera]


def test_an_incident_is_marked_opened_and_played(demo, serve, visit):
    page = visit(serve(demo))
    expect(page.locator(".incident img:visible")).to_have_count(4)
    page.get_by_label("Goal").select_option("car_arrived")
    expect(page.locator(".incident")).to_have_count(1)
    button(page, "False alarm").click()
    expect(button(page, "False alarm")).to_have_attribute("aria-pressed", "true")
    assert [(each.goal, each.mark) for each in Marks(State(demo)).all()] == [("car_arrived", "false_alarm")]
    page.get_by_role("link", name="Something is on the drive").click()
    expect(page.get_by_role("heading", name="Fired: object-2")).to_be_visible()
    button(page, "Clip").click()
    expect(page.locator("video")).to_have_js_property("readyState", 4)
    page.go_back()
    expect(page.get_by_label("Goal")).to_have_value("car_arrived")


def test_missing_evidence_shows_its_failure(demo, serve, visit):
    first, second, *_ = sorted(demo.glob("evidence/*/*.picture.jpg"))
    first.write_bytes(b"other bytes")
    second.unlink()
    page = visit(serve(demo))
    expect(page.locator(".caption strong")).to_have_count(2)
    assert sorted(page.locator(".caption strong").all_inner_texts()) == ["corrupt", "unavailable"]


def test_older_incidents_load_on_request(long_yard, serve, visit):
    page = visit(serve(long_yard.state))
    button(page, "Show older").click()
    expect(page.locator(".incident .trail")).to_have_count(48)


def test_names_are_text_and_every_page_fits_a_phone(yard, serve, visit):
    client = serve(yard.state)
    page = visit(client, **PHONE)
    for route, last_drawn in {
        "incidents": ".incident",
        f"incidents/{yard.incidents[0].id}": ".explanation",
        "funnel": ".funnel",
        "timeline": ".why .explanation",
        "cameras": ".cameras h2",
        f"cameras/{quote(yard.camera, safe='')}/draw": "tbody",
    }.items():
        page.goto(f"{client.base_url}#/{route}")
        expect(page.locator(last_drawn).first).to_be_visible()
        expect(page.locator("main")).to_contain_text(yard.camera)
        assert page.locator("main b, main i:not([class]), img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_an_empty_state_says_what_to_do_and_the_theme_is_kept(serve, visit, tmp_path):
    page = visit(serve(tmp_path / "none"), color_scheme="dark")
    for title in ("Cameras", "Timeline", "Funnel", "Incidents"):
        page.get_by_role("link", name="Diagnosis" if title == "Timeline" else title).click()
        expect(page.locator("h1")).to_have_text(title)
        expect(page.get_by_text("percept demo")).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 18, 20)")
    button(page, "Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 243)")


def test_the_timeline_scrubs_and_says_why(yard, serve, visit):
    page = visit(serve(yard.state), "timeline")
    for kind, count in {"edge": 3, "refusal": 3, "episode": 6, "presence": 3, "blind": 1}.items():
        expect(page.locator(f".track .{kind}")).to_have_count(count)
    page.get_by_role("slider").fill("15")
    expect(page.locator(".box")).to_contain_text("-2")
    assert page.locator(".box").evaluate("box => parseFloat(box.style.left)") == pytest.approx(28, abs=3)
    page.locator(".track .blind").click()
    expect(page.locator(".caption")).to_contain_text("did not look")
    page.get_by_role("group", name="waits").locator("[tabindex='0']").focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".refusal:focus")).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    expect(page.locator(".why")).to_contain_text("goals.waits.for")


def test_a_zone_is_drawn_and_dragged_by_mouse(yard, serve, visit):
    page = drawing_page(visit, serve, yard)
    button(page, "Add a zone").click()
    viewport = page.locator(".viewport")
    for corner in ((0.1, 0.1), (0.3, 0.1), (0.3, 0.3), (0.1, 0.1)):
        viewport.click(position=position(viewport, *corner))
    outcome = page.locator("tbody tr").nth(2).locator("td").last
    expect(outcome).to_have_text("0")
    page.get_by_label("Name").fill("")
    page.get_by_label("Name").press_sequentially("lawn")
    page.locator(".corner").last.drag_to(viewport, target_position=position(viewport, 0.2, 0.99))
    page.locator(".corner").first.drag_to(viewport, target_position=position(viewport, 0.05, 0.9))
    expect(outcome).to_have_text("3")
    assert np.allclose(saved(page, yard).zones["lawn"], [(0.05, 0.9), (0.3, 0.1), (0.2, 0.99)], atol=0.01)


def test_a_line_is_drawn_by_touch(yard, serve, visit):
    page = drawing_page(visit, serve, yard, **PHONE)
    button(page, "Add a line").tap()
    viewport = page.locator(".viewport")
    for end in ((0.8, 0.2), (0.8, 0.9)):
        viewport.tap(position=position(viewport, *end))
    expect(page.locator("tbody tr").nth(2).locator("td").last).to_have_text("3")
    assert np.allclose(saved(page, yard).lines["line_1"], [(0.8, 0.2), (0.8, 0.9)], atol=0.02)


def test_a_zone_is_drawn_by_keyboard_and_not_lost_by_leaving(yard, serve, visit):
    page = drawing_page(visit, serve, yard)
    button(page, "Add a zone").press("Enter")
    for key in ("Space", "Shift+ArrowRight", "Space", "Shift+ArrowDown", "Space", "Enter", "ArrowLeft"):
        page.keyboard.press(key)
    with page.expect_event("dialog") as asked:
        page.get_by_role("link", name="Counts").evaluate("link => setTimeout(() => link.click())")
    asked.value.dismiss()
    assert saved(page, yard).zones["zone_1"] == ((0.5, 0.5), (0.6, 0.5), (0.59, 0.6))


def test_the_report_opens_on_its_own(yard, serve, visit, tmp_path):
    page = visit(serve(yard.state))
    button(page, "Report").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    download.value.save_as(tmp_path / "report.html")
    report = visit((tmp_path / "report.html").as_uri())
    expect(report.locator(".incident h2")).to_have_text([each.headline for each in yard.incidents])
    expect(report.locator(".incident")).to_contain_text([yard.goal] * 3)
    expect(report.locator(".incident .trail")).to_have_count(3)
    expect(report.get_by_text("did not last long enough")).to_be_visible()
    assert report.locator("script, img, b").count() == 0


def test_a_running_watch_shows_live(serve, visit, tmp_path):
    done, came = threading.Event(), threading.Event()

    def frames():
        began, noise = time.monotonic(), np.random.default_rng(1)
        while not done.wait(0.1):
            yield time.monotonic() - began, noise.integers(0, 255, (90, 160, 3), np.uint8)

    def detect(_):
        return [percept.Detection("fox", 0.9, (0.4, 0.4, 0.6, 0.7))] if came.is_set() else []

    client = serve(tmp_path)
    cameras, incidents = visit(client, "cameras"), visit(client)
    expect(incidents.get_by_text("No incidents yet")).to_be_visible()
    running = percept.watch(source=frames(), detector=detect, live=True, state=tmp_path)
    thread = threading.Thread(target=list, args=(running,))
    thread.start()
    try:
        expect(cameras.locator(".cameras .badge")).to_have_text("Live")
        expect(cameras.locator(".viewport img")).to_have_js_property("naturalWidth", 160)
        came.set()
        expect(cameras.locator(".box")).to_have_text("fox-1")
        expect(incidents.locator(".incident")).to_contain_text("A fox has come into view")
    finally:
        done.set()
        thread.join()
    expect(cameras.locator(".cameras .badge")).to_have_text("Not being watched")


def test_a_link_works_through_a_proxy_with_a_token(yard, serve, visit):
    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            answer = client.request(
                self.command, self.path.removeprefix("/home/cams/"), headers=headers, content=body
            )
            client.cookies.clear()
            self.send_response_only(answer.status_code)
            for header in answer.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_POST = do_PUT = relay  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        public = f"http://127.0.0.1:{proxy.server_port}/home/cams"
        client = serve(yard.state, token="open sesame", public_url=public)
        threading.Thread(target=proxy.serve_forever).start()
        try:
            page = visit(f"{public}/", f"incidents/{yard.incidents[0].id}")
            page.get_by_label("Token").fill("open")
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text("not the token")
            page.get_by_label("Token").fill("open sesame")
            page.keyboard.press("Enter")
            button(page, "Useful").click()
            expect(button(page, "Useful")).to_have_attribute("aria-pressed", "true")
            assert [cookie["path"] for cookie in page.context.cookies()] == ["/home/cams"]
        finally:
            proxy.shutdown()


def test_every_page_shows_what_is_wrong_with_the_watch(visit, serve, yard):
    state, problem = State(yard.state), f"{yard.camera}: the output cannot be written"
    with state.claim():
        write_status(
            state, WatchStatus(True, (problem,), (DatabaseLoss(time.time(), "watch.db was deleted"),))
        )
        page = visit(serve(yard.state), "funnel")
        expect(page.locator("#problems li")).to_have_text([problem, "watch.db was deleted"])
        expect(page.locator("#tools .badge")).to_have_text("1 problem")
