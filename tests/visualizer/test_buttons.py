"""The buttons of notifications, and the switch for the site's mode."""

import time

import pytest

from percept.delivery.links import ActionLinks
from percept.store.modes import ModeFile
from percept.store.site import Arming, SiteDatabase
from percept.store.state import State
from tests.visualizer.conftest import watched_yard

TOKEN = "a token of some length"


def links(yard, age=0):
    return ActionLinks(State(yard.state)).tokens(yard.incidents[0].id, time.time() - age)


def arming(yard):
    return SiteDatabase(State(yard.state)).arming().mode(time.time())


def test_a_button_acts_without_the_token_and_gives_no_more(yard, serve):
    client, signed = serve(yard.state, token=TOKEN), links(yard)
    assert client.get(f"act/{signed['snooze']}", follow_redirects=True).is_success and arming(yard) == "armed"
    for token in signed.values():
        pressed = client.post(f"act/{token}", headers={"Origin": "https://ntfy.example"})
        assert pressed.is_success and not pressed.cookies
    assert arming(yard) == "snoozed"
    assert client.get("api/incidents").status_code == client.get("act/%2e%2e/api/mode").status_code - 3 == 401
    feed = client.get("api/incidents?mark=false_alarm", headers={"Authorization": f"Bearer {TOKEN}"}).json()
    assert [each["id"] for each in feed["incidents"]] == [yard.incidents[0].id]


def test_a_link_that_is_old_altered_or_withdrawn_does_nothing(yard, serve):
    client, good = serve(yard.state, token=TOKEN), links(yard)["snooze"]
    old = links(yard, age=3700)["snooze"]
    extended = ".".join([*good.split(".")[:3], old.split(".")[3]])
    assert client.post(f"act/{old}").status_code == 410
    for token in extended, good.replace("snooze", "false-alarm"), "é", "a.b":
        assert client.post(f"act/{token}").status_code == 403
    (yard.state / "link.key").unlink()
    assert client.post(f"act/{good}").status_code == 403 and arming(yard) == "armed"


@pytest.mark.parametrize("held", [Arming(False), Arming(True, 4e9)])
def test_a_snooze_button_never_ends_a_longer_hold(yard, serve, held):
    (site := SiteDatabase(State(yard.state))).set_arming(held, "test")
    assert serve(yard.state).post(f"act/{links(yard)['snooze']}").is_success and site.arming() == held


def test_a_link_opened_in_a_browser_asks_first(yard, serve, visit):
    page = visit(client := serve(yard.state, token=TOKEN))
    page.goto(f"{client.base_url}act/{links(yard)['snooze']}")
    page.get_by_role("button", name="Snooze").click()
    page.get_by_text("Snoozed for 30 minutes").wait_for()
    assert arming(yard) == "snoozed"


@pytest.mark.parametrize("width", [360, 800, 1280])
def test_the_mode_is_set_on_any_page_and_a_delay_can_be_cancelled(tmp_path, serve, visit, width):
    from playwright.sync_api import expect

    yard = watched_yard(tmp_path, 1, "exit_delay: 5m\n")
    page = visit(serve(yard.state), "funnel", viewport={"width": width, "height": 700})
    for name, in_force, is_delayed in (
        ("home", "home", False),
        ("away", "home", True),
        ("home", "home", False),
    ):
        with page.expect_response("**/api/mode"):
            page.get_by_label("The site's mode").select_option(name)
        expect(page.locator("#coming-mode")).to_be_visible(visible=is_delayed)
        span = ModeFile(State(yard.state)).read().at(time.time())
        assert (span.mode, span.next) == (in_force, "away" if is_delayed else None)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_feed_reads_as_words_and_the_incident_says_where_it_went(tmp_path, serve, visit):
    yard = watched_yard(tmp_path, 1)
    page = visit(serve(yard.state))
    page.get_by_role("link", name="A <i>person is on the porch").click()
    assert "the config had no channel" in page.get_by_role("list", name="Where it went").inner_text()
