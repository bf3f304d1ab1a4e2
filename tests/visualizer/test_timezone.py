"""The pages use the site's time zone, whatever the browser's and the server's are."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from percept import watch
from percept.common.times import MACHINE_TIMEZONE, timezone_name
from tests.support import actor, write_watch

ABROAD = {"timezone_id": "America/Los_Angeles", "locale": "en-GB"}
NOTICE = "Times are the site's, in Asia/Kathmandu."


@pytest.fixture(params=["state", "trace"])
def client(request, nepal_yard, serve, tmp_path):
    if request.param == "state":
        return serve(nepal_yard.state)
    return serve(tmp_path / "none", tmp_path / "run.trace")


def test_the_api_reads_a_time_without_an_offset_as_the_sites(client, nepal_yard):
    assert client.get("api/overview").json()["timezone"] == "Asia/Kathmandu"
    found = client.get("api/incidents", params={"since": "2026-03-02"}).json()["incidents"]
    assert [each["id"] for each in found] == [nepal_yard.incidents[2].id]
    asked = {"camera": nepal_yard.camera, "goal": nepal_yard.goal, "at": "2026-03-01T23:59:57"}
    assert client.get("api/why", params=asked).json()["incident"] == nepal_yard.incidents[1].id


def test_a_report_shows_the_sites_time_and_names_its_zone(client):
    report = client.get("api/report", params={"until": "2026-03-02"}).text
    assert report.count(">2026-03-01 23:59:") == report.count("<article") == 2
    assert "until 2026-03-02 00:00:00" in report
    assert "times are in Asia/Kathmandu" in report


def test_the_feed_has_the_sites_times_and_days_and_is_filtered_by_them(client, visit):
    page = visit(client, **ABROAD)
    expect(page.locator("#timezone")).to_have_text(NOTICE)
    expect(page.locator(".feed h3")).to_contain_text(["2 March 2026", "1 March 2026"])
    expect(page.locator(".incident time")).to_contain_text(["00:00:1", "23:59:5", "23:59:4"])
    page.get_by_label("Time", exact=True).select_option("custom")
    page.get_by_label("From").fill("2026-03-01T23:59:50")
    page.get_by_label("To", exact=True).fill("2026-03-02T00:00")
    for _ in range(2):
        expect(page.locator(".incident time")).to_have_count(1)
        expect(page.locator(".incident time")).to_contain_text("23:59:5")
        expect(page.get_by_label("From")).to_have_value("2026-03-01T23:59:50")
        page.reload()


def test_a_link_with_a_utc_time_fills_in_the_sites(nepal_yard, serve, visit):
    page = visit(serve(nepal_yard.state), "funnel?since=2026-03-01T18:14:50.000Z", **ABROAD)
    expect(page.get_by_label("From")).to_have_value("2026-03-01T23:59:50")


def test_the_timeline_goes_to_a_typed_time_of_the_site(nepal_yard, serve, visit):
    page = visit(serve(nepal_yard.state), "timeline", **ABROAD)
    expect(page.locator(".heading p")).to_contain_text("1 Mar 2026, 23:59:40")
    expect(page.get_by_label("Go to a time")).to_have_value("2026-03-02T00:00")
    page.get_by_label("Go to a time").fill("2026-03-01T23:59:55")
    page.get_by_role("button", name="Go", exact=True).click()
    expect(page.locator(".caption strong")).to_have_text("0:15")


def test_the_ticks_fall_on_the_sites_whole_hours(nepal_yard, serve, visit):
    page = visit(serve(nepal_yard.state), "timeline?span=21600&since=2026-02-01T08:30", **ABROAD)
    expect(page.locator(".axis span")).to_have_text([f"{hour:02}:00:00" for hour in range(9, 15)])


def test_the_zone_is_not_named_to_a_browser_in_it(nepal_yard, serve, visit):
    page = visit(serve(nepal_yard.state), timezone_id="Asia/Kathmandu")
    expect(page.locator(".incident")).to_have_count(3)
    expect(page.locator("#timezone")).to_be_hidden()


def test_an_open_page_takes_the_zone_of_a_watch_that_starts_later(serve, visit, tmp_path):
    page = visit(serve(tmp_path / "state"), **ABROAD)
    expect(page.get_by_text("No incidents yet")).to_be_visible()
    config = write_watch(tmp_path, [actor((0, 0.1), (8, 0.9))], 10, timezone="Asia/Kathmandu")
    list(watch(config, state=tmp_path / "state", start=datetime(2026, 3, 1, 8, tzinfo=UTC)))
    expect(page.locator("#timezone")).to_have_text(NOTICE)
    expect(page.locator(".incident time")).to_contain_text("13:45:0")


def test_a_zone_that_the_browser_does_not_know_is_shown_by_its_offset(nepal_yard, serve, visit, monkeypatch):
    monkeypatch.setattr("visualizer.routes.overview.timezone_name", lambda _: "Asia/Newly_Made")
    page = visit(serve(nepal_yard.state), **ABROAD)
    expect(page.locator("#timezone")).to_contain_text("UTC+05:45")
    expect(page.locator(".incident time").last).to_contain_text("23:59:4")


def test_without_a_timezone_in_the_config_it_is_the_servers(yard, serve):
    assert serve(yard.state).get("api/overview").json()["timezone"] == timezone_name(MACHINE_TIMEZONE)
