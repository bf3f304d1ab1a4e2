"""How a watch takes the site's time zone from its config, and keeps it in the state."""

from datetime import datetime
from zoneinfo import ZoneInfo

import percept
from percept.store.state import State
from percept.store.timezone import state_timezone
from tests.support import actor, write_watch

WALKER = [actor((0, 0.1), (8, 0.9))]


def test_a_start_without_a_time_zone_is_in_the_sites(tmp_path):
    config = write_watch(tmp_path, WALKER, 10, timezone="Asia/Kathmandu")
    (incident,) = percept.watch(config, start=datetime(2026, 3, 1, 12), state=tmp_path / "state")
    assert incident.at.startswith("2026-03-01T06:15:0")


def test_a_corrected_time_zone_reaches_the_state_though_nothing_new_is_stored(tmp_path):
    state = State(tmp_path / "state")
    for name, new_incidents in ("Asia/Tokyo", 1), ("Europe/Berlin", 0):
        config = write_watch(tmp_path, WALKER, 10, timezone=name)
        assert len(list(percept.watch(config, state=state.folder))) == new_incidents
        assert state_timezone(state) == ZoneInfo(name)
