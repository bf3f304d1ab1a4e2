import pytest
from playwright.sync_api import expect

from percept.core.inputs import BlindCause
from tests.explain.records import store
from tests.support import json_lines, percept

TALLY = '=<b>in "é"'


@pytest.fixture
def shop(tmp_path):
    """Three days, of which the second is blind."""
    fired = {
        TALLY: ["2026-03-02 09:00", "2026-03-02 09:30", "2026-03-04 10:00"],
        "visitor": ["2026-03-04 03:00"],
    }
    blind = [("2026-03-03", "2026-03-04", BlindCause.WATCH_DOWN)]
    return store(tmp_path / "shop", "2026-03-02", "2026-03-05", fired, blind=blind, tallies=[TALLY]).folder


def test_the_page_shows_the_commands_counts_and_summary_on_a_phone(shop, serve, visit):
    page = visit(serve(shop), "counts", viewport={"width": 375, "height": 740})
    expect(page.locator(".summary h2")).to_contain_text("Wednesday 4 March")
    expect(page.locator(".summary .badge")).to_have_text("latest day only")
    expect(page.locator(".bar-chart h2")).to_have_text([TALLY, "visitor"])
    expect(page.locator("tbody td:nth-child(2)")).to_have_text(["2", "not watched", "1"])
    page.locator(".plot").first.hover()
    expect(page.locator(".reading").first).to_have_text("Tue 3 Mar 2026: not watched")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.get_by_label("Goal", exact=True).select_option(TALLY)
    page.get_by_label("Count by").select_option("week")
    expect(page.locator("tbody td")).to_have_text(["3", "28.6%"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    printed = percept("counts", "--by", "week", "--goal", TALLY, "--csv", "--state", shop).stdout
    assert download.value.path().read_text(encoding="utf-8") == printed
    assert printed.startswith("week,\"'=<b>")


def test_the_api_gives_the_commands_summary_and_refuses_a_wrong_call(shop, serve):
    client, asked = serve(shop), {"since": "2026-03-02", "until": "2026-03-09"}
    words = "--since", asked["since"], "--until", asked["until"], "--json", "--state", shop
    assert [client.get("api/summary", params=asked).json()] == json_lines(percept("summary", *words))
    for wrong in "counts?by=year", "counts?camera=shed", "counts.csv?since=1970-01-01", "summary?since=soon":
        assert client.get(f"api/{wrong}").status_code == 400


def test_a_trace_is_counted_on_its_sites_clock(nepal_yard, serve, tmp_path):
    client = serve(tmp_path / "none", tmp_path / "run.trace")
    assert client.get("api/counts?by=day").json()["charts"]["series"][0]["values"] == [2, 1]
    found = client.get("api/summary").json()
    assert (found["incidents"], found["since"]) == (1, "2026-03-02T00:00:00+05:45")


def test_a_report_draws_a_tally_and_gives_it_no_cards(shop, serve):
    client = serve(shop)
    shown = {}
    for goal in "", TALLY, "visitor", "unknown":
        report = client.get("api/report", params={"goal": goal}).text
        shown[goal] = report.count("<figure"), report.count('class="column"'), report.count("<article")
        assert "<b>" not in report
    assert shown == {"": (1, 2, 1), TALLY: (1, 2, 0), "visitor": (0, 0, 1), "unknown": (0, 0, 0)}
