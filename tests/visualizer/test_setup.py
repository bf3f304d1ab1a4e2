"""The set-up's routes: what they write, what they never give back, and who may call them."""

import json
import stat
from urllib.parse import quote

import pytest

from percept.config import load_config
from percept.config.secrets import secrets_path
from percept.store.state import State
from tests.delivery.rig import Inbox
from tests.visualizer.conftest import CAMERA, GOAL
from visualizer.viewed_state import open_viewed_state

PASSWORD = "p@ss:w/rd #${HOME}%41"
VIEWER, SETUP = "the token of release one", "the token for setting up"
HIKVISION = {
    "make": "hikvision",
    "host": "http://127.0.0.1:9/doc",
    "user": "admin",
    "password": PASSWORD,
    "channel": 3,
}


class Setup:
    def __init__(self, client, config):
        self.client, self.config = client, config

    def shown(self):
        return self.client.get("api/setup").json()

    def send(self, part, status=200, method="PUT", **edit):
        done = self.client.request(
            method, f"api/setup/{part}", json={"version": self.shown()["version"], **edit}
        )
        assert done.status_code == status, done.text
        return done.json()

    def camera(self, name, status=200, **source):
        return self.send("cameras", status, name=name, source=source, is_new=True)

    def loaded(self):
        return load_config(self.config)


@pytest.fixture
def fresh(tmp_path, serve):
    (config := tmp_path / "watch.yaml").touch()
    return Setup(serve(tmp_path / "state", config=config), config)


@pytest.fixture
def watched(yard, serve):
    return Setup(serve(yard.state), yard.config)


def test_passwords_go_only_to_a_private_file(fresh):
    fresh.camera("door", **HIKVISION)
    fresh.camera("plain", address="rtsp://admin:HUSH1@127.0.0.1:9/stream")
    fresh.camera("query", address="http://127.0.0.1:9/snap?user=admin&password=HUSH2")
    fresh.camera("encoded", address="rtsp://admin:HUSH3%40@127.0.0.1:9/stream")
    fresh.send(
        "channels", channel={"kind": "mqtt", "address": "127.0.0.1:9", "user": "me", "password": "HUSH4"}
    )
    fresh.send(
        "channels",
        channel={"kind": "webhook", "address": "http://127.0.0.1:9/HUSH5", "password": "HUSH6"},
    )
    fresh.send(
        "channels", channel={"kind": "apprise", "address": "json://127.0.0.1:9/HUSH7?+X-Key=a&method=put"}
    )
    config, secrets = fresh.loaded(), secrets_path(fresh.config)
    assert (
        config.cameras["door"].source
        == f"rtsp://admin:{quote(PASSWORD, safe='')}@127.0.0.1:9/Streaming/Channels/302"
    )
    assert config.cameras["encoded"].source == "rtsp://admin:HUSH3%40@127.0.0.1:9/stream"
    assert config.channels["mqtt"].password == "HUSH4"
    for text in fresh.config.read_text(), json.dumps(fresh.shown()):
        assert "HUSH" not in text and "w/rd" not in text and "127.0.0.1:9/stream" in text
    assert secrets.read_text().count("HUSH") == 7 and stat.S_IMODE(secrets.stat().st_mode) == 0o600
    fresh.send("cameras", name="plain")
    assert "HUSH1" not in secrets.read_text()


def test_a_stored_password_never_follows_a_new_address(watched, monkeypatch):
    monkeypatch.setenv("KEY", "HUSH")
    with watched.config.open("a") as file:
        file.write("notify:\n  - {webhook: 'http://127.0.0.1:9/a', headers: {Key: '${KEY}'}, ends: true}\n")
    watched.send("channels", index=0, channel={"summary": "mon 8am; 21:00"})
    (kept,) = watched.loaded().channels.values()
    assert kept.headers == {"Key": "HUSH"} and len(kept.summary) == 2
    watched.send("channels", index=0, channel={"kind": "webhook", "address": "http://127.0.0.1:9/b"})
    (moved,) = watched.loaded().channels.values()
    assert (moved.target, moved.headers, moved.ends, moved.summary) == ("http://127.0.0.1:9/b", {}, True, ())


def test_a_broker_that_moves_still_takes_no_commands(watched):
    with watched.config.open("a") as file:
        file.write("notify:\n  - {mqtt: '127.0.0.1:9', commands: false, topic: yard, username: me}\n")
    watched.send("channels", index=0, channel={"kind": "mqtt", "address": "127.0.0.1:7"})
    (moved,) = watched.loaded().channels.values()
    assert (moved.commands, moved.topic, moved.username) == (False, "yard", None)
    watched.send("channels", index=0, channel={"kind": "webhook", "address": "http://127.0.0.1:9/b"})
    assert "commands" not in watched.config.read_text()


def test_the_main_stream_goes_with_the_old_address(fresh):
    fresh.config.write_text(
        "cameras:\n  door: {source: 'rtsp://127.0.0.1:9/a', main_stream: 'rtsp://127.0.0.1:9/A'}\n"
    )
    fresh.send("cameras", name="door", source={"address": "rtsp://127.0.0.1:9/b"})
    assert fresh.loaded().cameras["door"].main_stream is None


def test_a_page_cannot_read_the_environment(fresh, monkeypatch):
    monkeypatch.setenv("KEY", "HUSH")
    inbox = Inbox()
    fresh.camera("${KEY}", address="rtsp://127.0.0.1:9/${KEY}")
    fresh.send(
        "goals", goal={"kind": "comes", "camera": "${KEY}", "name": "${KEY}", "message": "${KEY} $${KEY}"}
    )
    hook = {"kind": "webhook", "address": inbox.url + "/${KEY}"}
    assert fresh.send("channels/test", method="POST", channel=hook)["ok"]
    fresh.send("channels", channel=hook)
    assert fresh.send("channels/test", method="POST", index=0)["ok"]
    refused = fresh.send("goals", 400, goal={"kind": "lingers", "camera": "${KEY}", "duration": "${KEY}"})
    inbox.close()
    config = fresh.loaded()
    assert config.goals["${KEY}"].message == "${KEY} $${KEY}" and len(inbox.requests) == 2
    assert "HUSH" not in f"{inbox.requests} {refused} {fresh.shown()} {config.cameras['${KEY}'].source}"


@pytest.mark.parametrize(
    "source",
    [
        {"address": each}
        for each in ("/etc/passwd", "file:///etc/passwd", "-", "0", "concat:a|b", "watch.yaml")
    ]
    + [{"video": "../.."}, {"video": "nosuch"}, HIKVISION | {"host": "a@b"}, HIKVISION | {"host": "${HOME}"}],
)
def test_a_page_cannot_name_a_file_as_a_camera(fresh, source):
    assert fresh.client.post("api/setup/cameras/trial", json=source).status_code == 400
    fresh.camera("door", 400, **source)
    assert fresh.config.read_text() == ""


@pytest.mark.parametrize(
    "address",
    [
        "workflows://127.0.0.1:9/workflow/signature?template=/etc/passwd",
        "workflows://127.0.0.1:9/workflow/signature?image=no;Templat%65=/etc/passwd",
        "mailto://me:word@127.0.0.1:9?pgppub=/etc/passwd",
        "fcm://project/device?keyfile=/etc/passwd",
        "json://127.0.0.1:9 workflows://127.0.0.1:9/workflow/signature?template=/etc/passwd",
    ],
)
def test_a_page_cannot_have_apprise_read_a_file(watched, address):
    for part, method in ("channels", "PUT"), ("channels/test", "POST"):
        assert (
            "passwd"
            not in watched.send(part, 400, method, channel={"kind": "apprise", "address": address})["error"]
        )


def test_an_uploaded_playlist_opens_no_other_file(fresh, demo):
    def upload(name, data):
        headers = {"Content-Type": "application/octet-stream"}
        video = fresh.client.post(
            "api/setup/videos", params={"name": name}, content=data, headers=headers
        ).json()
        return video, fresh.client.post("api/setup/cameras/trial", json=video)

    real = demo / "demo" / "demo.mp4"
    assert upload("a.mp4", f"ffconcat version 1.0\nfile '{real}'\n")[1].status_code == 400
    video, tried = upload("../../é *.mp4", real.read_bytes())
    assert tried.json()["about"] == "h264, 640x360"
    fresh.camera("clip", **video)
    (stored,) = (fresh.config.parent / "state" / "videos" / video["video"]).iterdir()
    assert fresh.loaded().cameras["clip"].source == str(stored)
    fresh.send("cameras", name="clip")
    assert not stored.exists() and fresh.shown()["cameras"] == []


def test_goals_get_free_names_and_a_change_keeps_what_the_page_does_not_show(watched):
    before = watched.config.read_text()
    names = [
        watched.send("goals", goal={"kind": "comes", "camera": CAMERA, "zone": "porch"})["name"] for _ in "ab"
    ]
    assert names == ["visitor", "visitor_2"] and watched.config.read_text().startswith(before)
    assert (
        "already"
        in watched.send("goals", 400, goal={"kind": "car", "camera": CAMERA, "name": "Waits"})["error"]
    )
    watched.config.write_text(
        before.replace("for: 30s", "for: 30s, cooldown: 5m") + "notify: {mqtt: 127.0.0.1, goals: waits}\n"
    )
    form = watched.shown()["goals"][1]["form"]
    assert (form["kind"], form["zone"], form["duration"], form["anything"]) == (
        "lingers",
        "porch",
        "30s",
        True,
    )
    watched.send("goals", replaces="waits", goal=form | {"duration": "1m", "modes": ["night"]})
    assert "# nobody does" in watched.config.read_text()
    watched.send("goals", replaces="waits", goal=watched.shown()["goals"][1]["form"] | {"name": "loiters"})
    config = watched.loaded()
    goal, (channel,) = config.goals["loiters"], config.channels.values()
    assert (goal.hold, goal.cooldown, goal.modes, channel.goals) == (60, 300, ("night",), ("loiters",))
    assert "Remove that channel first" in watched.send("goals", 400, replaces="loiters")["error"]


def test_a_changed_goal_keeps_its_variables_and_comments_and_loses_its_former_kind(fresh, monkeypatch):
    monkeypatch.setenv("WAIT", "45s")
    fresh.config.write_text(
        "cameras: {door: {source: 'rtsp://127.0.0.1:9/a', zones: {mat: [[0, 0], [1, 0], [1, 1]]}}}\n"
        "goals:\n  waits:\n    when: dwells\n    for: ${WAIT}  # long\n    message: A $${B}\n"
        "  car: {when: enters, label: vehicle, unless: ours}\n"
    )
    waits, car = (goal["form"] for goal in fresh.shown()["goals"])
    changes = {"name": "stays", "zone": "mat", "message": waits["message"] + "!"}
    fresh.send("goals", replaces="waits", goal=waits | changes)
    fresh.send("goals", replaces="car", goal=car | {"kind": "comes"})
    text = fresh.config.read_text()
    assert "  stays:\n    when: dwells\n    for: ${WAIT}  # long\n" in text and "unless" not in text
    assert fresh.loaded().goals["stays"].message == "A ${B}!"


def test_a_real_camera_in_the_demos_place_gets_a_detector_and_the_address_that_was_tried(fresh):
    (demo := fresh.config.parent / "state/videos/demo/demo.mp4").parent.mkdir(parents=True)
    demo.touch()
    fresh.camera("door", video="demo")
    refused = fresh.send("goals", 400, goal={"kind": "comes", "camera": "door"})
    assert "motion alone" in refused["error"] and not fresh.loaded().goals
    fresh.send("cameras", name="door", source={"address": (address := "rtsp://me:word@127.0.0.1:9/a@b")})
    assert "detector" not in fresh.config.read_text() and fresh.loaded().cameras["door"].source == address


@pytest.mark.parametrize("rest", ["cameras: {door: '${NO_SUCH_VARIABLE}'}", "camras: {}", ""])
def test_the_public_url_counts_whatever_is_wrong_with_the_rest(tmp_path, rest):
    (config := tmp_path / "watch.yaml").write_text(f"public-url: https://home.example/p/\n{rest}\n")
    with open_viewed_state(tmp_path / "state", config=config) as viewed:
        assert viewed.public_url() == "https://home.example/p"


def test_a_goal_is_tried_on_the_trace_before_it_is_saved(watched):
    before, goal = (
        watched.config.read_text(),
        {"camera": CAMERA, "zone": "porch", "anything": True, "modes": ["night"]},
    )
    trials = [
        watched.send("goals/trial", method="POST", goal=goal | more)["trial"]
        for more in ({"kind": "comes"}, {"kind": "lingers", "duration": "10s"})
    ]
    assert [(each["fired"], each["refusals"]) for each in trials] == [(3, {}), (0, {"too_brief": 3})]
    assert watched.config.read_text() == before


def test_removing_a_camera_takes_only_its_own_goals(watched):
    watched.camera("gate", address="rtsp://127.0.0.1:9/a")
    watched.config.write_text(
        watched.config.read_text() + f"  both: {{when: appears, camera: ['{CAMERA}', gate]}}\n"
    )
    assert watched.shown()["cameras"][0]["own_goals"] == [GOAL, "waits"]
    watched.send("cameras", name=CAMERA)
    assert [(name, goal.camera) for name, goal in watched.loaded().goals.items()] == [("both", ("gate",))]


def test_the_last_camera_is_not_removed_under_a_watch_that_would_keep_it(watched, yard):
    lock = State(yard.state).claim()
    assert "last camera" in watched.send("cameras", 400, name=CAMERA)["error"]
    lock.release()
    watched.send("cameras", name=CAMERA)


def test_a_page_that_is_out_of_date_may_only_add(watched):
    version = watched.shown()["version"]
    watched.config.write_text(edited := watched.config.read_text() + "# Later.\n")
    assert (
        watched.client.put("api/setup/goals", json={"version": version, "replaces": "waits"}).status_code
        == 409
    )
    assert watched.config.read_text() == edited
    for part, added in (
        ("cameras", {"name": "gate", "is_new": True, "source": {"address": "rtsp://127.0.0.1:9/a"}}),
        ("goals", {"goal": {"kind": "comes", "camera": "gate"}}),
        ("channels", {"channel": {"kind": "mqtt", "address": "127.0.0.1:9"}}),
    ):
        assert watched.client.put(f"api/setup/{part}", json={"version": version} | added).is_success
    assert "# Later." in watched.config.read_text()


@pytest.mark.parametrize(
    ("access", "headers"),
    [
        ({"token": VIEWER, "setup_token": SETUP}, {"Authorization": f"Bearer {VIEWER}"}),
        ({"public_url": "https://home.example/percept", "setup_token": SETUP}, {}),
        ({}, {"X-Forwarded-For": "192.0.2.1"}),
    ],
)
def test_whoever_was_let_in_to_look_can_draw_zones_and_set_nothing_up(yard, serve, access, headers):
    from visualizer.routes import ROUTERS

    client = serve(yard.state, **access)
    guarded = [route for router in ROUTERS for route in router.routes if route.path.startswith("/setup")]
    assert len(guarded) >= 10
    for route in guarded:
        assert (
            client.request(min(route.methods), f"api{route.path}", json={}, headers=headers).status_code
            == 403
        )
    shapes = {"zones": {"porch": [[0, 0], [1, 0], [1, 1]]}, "lines": {}}
    for ignore, status in (None, 200), ([], 403):
        saved = client.put(
            "api/drawing", params={"camera": CAMERA}, json=shapes | {"ignore": ignore}, headers=headers
        )
        assert saved.status_code == status
    if access:
        assert client.get("api/setup", headers={"Authorization": f"Bearer {SETUP}"}).is_success


def test_an_open_tab_asks_for_a_new_token_and_can_be_signed_out(yard, serve, visit, monkeypatch):
    from playwright.sync_api import expect

    from visualizer.access import Access

    page = visit(serve(yard.state, token=VIEWER, setup_token=SETUP), "setup")
    page.get_by_label("Token").fill(VIEWER)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", name="Sign in to set up")).to_be_visible()
    page.goto(f"{page.url}?token={quote(SETUP)}")
    expect(page.get_by_role("heading", name="Set-up")).to_be_visible()
    assert page.url.endswith("#/setup")
    with monkeypatch.context() as restarted:
        restarted.setattr(Access, "role_of", lambda *_: None)
        expect(page.get_by_role("heading", name="Sign in", exact=True)).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in", exact=True)).to_be_visible()
    assert page.context.cookies() == []


def test_the_second_step_takes_a_line_in_place_of_its_zone(fresh, visit):
    from playwright.sync_api import expect

    (fresh.config.parent / "boxes.jsonl").touch()
    fresh.config.write_text("cameras: {door: boxes.jsonl}\n")
    page = visit(fresh.client, "cameras/door/draw?guide=1")
    page.get_by_role("button", name="Add a line").click()
    for key in "Space", "Shift+ArrowRight", "Space":
        page.keyboard.press(key)
    page.get_by_role("button", name="Save and go on").click()
    expect(page.get_by_role("combobox", name="Where")).to_contain_text("Across line_1")
    assert not fresh.loaded().cameras["door"].zones


def test_the_menu_is_in_order_of_use_and_old_links_keep_working(yard, serve, visit):
    from playwright.sync_api import expect

    page = visit(client := serve(yard.state), "funnel")
    menu = page.get_by_role("navigation", name="Pages").get_by_role("link")
    expect(menu).to_have_text(["Incidents", "Cameras", "Find", "Counts", "Memory", "Diagnosis", "Set-up"])
    expect(menu.nth(5)).to_have_attribute("aria-current", "page")
    page.get_by_role("link", name="Doctor").click()
    expect(page.locator(".entries")).to_contain_text("waits")
    manifest = client.get("static/manifest.json").json()
    assert all(
        client.get(f"static/{icon['src']}").content.startswith(b"\x89PNG") for icon in manifest["icons"]
    )
