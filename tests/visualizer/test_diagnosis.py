"""The timeline and the funnel agree with what happened, and with each other, for any time."""

import json
import re
import shutil
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

from percept import watch
from percept.store.ledger import Ledger
from percept.store.pruning import merge_old_counts
from percept.store.state import State

DAY = "2026-03-01T"
PORCH = [[0.4, 0.5], [0.6, 0.5], [0.6, 0.9], [0.4, 0.9]]
WALKS = {70: 10, 100: 10, 381: 4, 700: 10, 3650: 10}
"""When someone crosses, and in how many seconds. The one at 08:06:21 is too quick for the goal."""


def detections(t):
    boxes = [
        {"label": "person", "score": 0.9, "box": [x - 0.05, 0.4, x + 0.05, 0.7]}
        for began, seconds in WALKS.items()
        if 0.05 <= (x := (t - began) / seconds) <= 0.95
    ]
    return boxes + [{"label": "car", "score": 0.9, "box": [0.7, 0.1, 0.9, 0.3]}] * (t > 3680)


def watched_morning(folder):
    """From 08:00 to 09:02, and blind from 08:15 to 09:00."""
    times = [step / 5 for step in (*range(900 * 5), *range(3600 * 5, 3720 * 5))]
    lines = (json.dumps({"t": t, "detections": detections(t)}) for t in times)
    (folder / "boxes.jsonl").write_text("\n".join(lines))
    zones = {"porch": PORCH, "hedge": [[0, 0], [0.3, 0], [0.3, 0.3], [0, 0.3]]}
    config = {
        "timezone": "UTC",
        "cameras": {"yard": {"source": str(folder / "boxes.jsonl"), "zones": zones}},
        "goals": {
            "climber": {"when": "enters", "zone": "hedge"},
            "visitor": {"when": "enters", "zone": "porch", "for": 1.5},
        },
    }
    assert len(list(watch(config, state=folder / "state", start=datetime(2026, 3, 1, 8, tzinfo=UTC)))) == 4
    return folder / "state"


@pytest.fixture(scope="module")
def morning(tmp_path_factory):
    return watched_morning(tmp_path_factory.mktemp("morning"))


def go_to(page, time):
    if time:
        page.get_by_label("Go to a time").fill(DAY + time)
    page.locator(".chart").evaluate("chart => chart.classList.add('old')")
    page.get_by_role("button", name="Go", exact=True).click()
    expect(page.locator(".chart:not(.old)")).to_be_visible()


def test_a_typed_minute_means_what_happened_in_it_however_often_it_is_asked(morning, serve, visit):
    page = visit(serve(morning), "timeline")
    for time in "08:06", None:
        go_to(page, time)
        expect(page.locator(".why h2")).to_contain_text("Refused: person-3")
        expect(page.locator(".heading p")).to_contain_text("08:01:30")
        expect(page.get_by_label("Go to a time")).to_have_value(f"{DAY}08:06")
    go_to(page, "08:05")
    expect(page.locator(".why")).to_contain_text("From 5:00.0 to 6:00.0")
    go_to(page, "08:06:05")
    page.locator(".nearby").get_by_role("button", name="Refused").click()
    expect(page.locator(".why h2")).to_contain_text("Refused: person-3")


def test_a_click_at_either_end_of_a_bar_is_about_its_entity(morning, serve, visit):
    route = f"timeline?goal=visitor&since={DAY}08:00"
    page = visit(serve(morning), route, viewport={"width": 390, "height": 1400})
    bar = page.get_by_role("group", name="person-3").locator(".presence")
    for side, miss in (1, -0.5), (1, 4), (0, -4):
        box = bar.bounding_box()
        page.mouse.click(box["x"] + side * box["width"] + miss, box["y"] + 5)
        expect(page.locator(".why [aria-busy]")).to_have_count(0)
        expect(page.locator(".why h2")).to_contain_text("person-3")
        expect(page.locator(".box")).to_have_text("person-3")


def test_a_time_that_is_wholly_blind_has_its_lane(morning, serve, visit):
    page = visit(serve(morning), f"timeline?at={DAY}08:40")
    expect(page.locator(".track .blind")).to_have_attribute("title", re.compile("No input.*10 min"))
    expect(page.locator(".caption")).to_contain_text("did not look")
    expect(page.locator(".why h2")).to_contain_text("gave no frames")
    expect(page.locator(".notice")).to_have_count(0)


def test_the_caption_covers_no_name_and_what_stays_gets_its_lane(morning, serve, visit):
    page = visit(serve(morning), f"timeline?at={DAY}09:01:50")
    expect(page.get_by_role("group", name="car-6")).to_be_visible()
    expect(page.locator(".box")).to_have_text("car-6")
    caption, picture = (page.locator(each).bounding_box() for each in (".caption", ".viewport"))
    assert caption["y"] >= picture["y"] + picture["height"] - 0.5


def test_the_funnel_names_the_time_that_it_counts_and_its_links_keep_it(morning, serve, visit):
    page = visit(serve(morning), f"funnel?goal=visitor&since={DAY}08:01:30&until={DAY}08:06:10")
    expect(page.locator(".notice")).to_contain_text(re.compile("by the minute.*08:01:00.*08:07:00"))
    expect(page.locator(".fired .count")).to_have_text("2")
    page.get_by_role("link", name="See the incidents").click()
    expect(page.locator(".incident")).to_have_count(2)
    page.go_back()
    page.get_by_role("link", name="See the timeline").click()
    expect(page.locator(".heading p")).to_contain_text(re.compile("6 min from .*08:01:00"))
    expect(page.locator(".track .edge")).to_have_count(2)


def test_a_range_in_words_shows_in_the_menu_and_reaches_the_timeline(morning, serve, visit):
    page = visit(serve(morning), "funnel?goal=climber&since=9000d")
    expect(page.get_by_label("Time").locator(":checked")).to_have_text("From 9000d")
    link = page.get_by_role("link", name="See the timeline")
    assert {"since", "until"} <= parse_qs(link.get_attribute("href")).keys()
    link.click()
    expect(page.locator(".notice")).to_contain_text("last 6 hours")
    expect(page.locator(".track .edge")).to_have_count(4)


def test_the_funnel_says_when_merged_counts_disagree_with_the_feed(morning, serve, tmp_path):
    state = State.at(shutil.copytree(morning, tmp_path / "state"))
    with closing(Ledger(state.database)) as ledger, ledger.database.transaction() as db:
        merge_old_counts(db, 20)
    asked = {"since": f"{DAY}08:01", "until": f"{DAY}08:02"}
    (note,) = serve(state.folder).get("api/funnel/stages", params=asked).json()["notes"]
    assert "counts 0 fired, and the feed holds 2" in note
