from percept.common.times import MACHINE_TIMEZONE
from percept.store.state import State
from percept.store.timezone import state_timezone


def test_a_state_that_no_watch_has_used_is_in_the_named_time_zone_or_the_machines(tmp_path):
    state = State(tmp_path / "none")
    assert state_timezone(state) is MACHINE_TIMEZONE
    assert str(state_timezone(state, "Asia/Tokyo")) == "Asia/Tokyo"
    assert not state.folder.exists()


def test_a_damaged_database_does_not_stop_what_works_without_it(tmp_path):
    state = State(tmp_path)
    state.database.write_bytes(b"not a database" * 100)
    assert state_timezone(state) is MACHINE_TIMEZONE
