import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from percept.memory.memory import Memory
from percept.memory.search.read_log import episodes_of, reads_since
from percept.store.state import State
from tests.support import actor, json_lines, percept, write_watch


def test_an_unusual_incident_is_marked_recalled_once_and_pinned(tmp_path, serve, visit):
    state = State.at(tmp_path / "state")
    config = write_watch(tmp_path, [actor((0, 0.1), (8, 0.9))], 20)
    (incident,) = json_lines(percept("watch", config, "--state", state.folder, "--json"))
    with closing(sqlite3.connect(state.database)) as db, db:
        db.execute("UPDATE incidents SET body = json_set(CAST(body AS TEXT), '$.surprise', 9.0)")
    assert "unusual for this camera" in percept("incidents", "--state", state.folder).stdout
    page = visit(serve(state.folder), "timeline")
    expect(page.get_by_role("link", name="Open the incident")).to_be_visible()
    page.get_by_role("link", name="Incidents", exact=True).click()
    expect(page.get_by_text("unusual for this camera")).to_be_visible()
    page.locator(".incident h2 a").click()
    page.get_by_role("button", name="Pin evidence").click()
    expect(page.get_by_role("button", name="Pin evidence", pressed=True)).to_be_visible()
    expect(page.get_by_text("unusual for this camera")).to_be_visible()
    with Memory(state) as memory, state.read_evidence() as store:
        assert list(map(episodes_of, reads_since(memory))) == [(incident["episode"],)]
        assert store.is_pinned(incident["episode"])
