import time
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from percept.common.errors import InputError
from percept.common.times import (
    MACHINE_TIMEZONE,
    day_bounds,
    format_offset,
    format_time,
    from_rfc3339,
    local_datetime,
    rfc3339,
    timezone_name,
    timezone_of,
)

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture
def machine_in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize("change", ["2026-03-29T01:00Z", "2026-10-25T01:00Z"])
def test_the_machines_time_zone_follows_its_rules_without_a_name(machine_in_berlin, change):
    for seconds in range(-7200, 7200, 900):
        epoch = from_rfc3339(change) + seconds + 0.25
        moment, expected = local_datetime(epoch, timezone_of(None)), local_datetime(epoch, BERLIN)
        assert (moment.isoformat(), moment.tzname()) == (expected.isoformat(), expected.tzname())
        assert moment.timestamp() == epoch


def test_rules_without_a_name_are_not_given_a_wrong_one(machine_in_berlin):
    name = timezone_name(MACHINE_TIMEZONE)
    assert name is None or datetime(2026, 7, 1, tzinfo=ZoneInfo(name)).isoformat().endswith("+02:00")


def test_time_zones_by_name():
    assert timezone_of(None) is MACHINE_TIMEZONE
    assert timezone_name(timezone_of("Europe/Berlin")) == "Europe/Berlin"
    for name in "Mars/Olympus", "Europe", "../zone":
        with pytest.raises(InputError, match="not a time zone"):
            timezone_of(name)


@pytest.mark.parametrize(
    ("name", "day", "hours"),
    [
        ("Europe/Berlin", date(2026, 3, 29), 23),
        ("Europe/Berlin", date(2026, 10, 25), 25),
        ("America/Santiago", date(2026, 9, 6), 23),  # This day has no midnight.
    ],
)
def test_a_day_on_which_the_clocks_change(name, day, hours):
    since, until = day_bounds(day, ZoneInfo(name))
    assert until - since == hours * 3600
    assert local_datetime(since, ZoneInfo(name)).date() == day


def test_how_times_are_written():
    epoch = datetime(2026, 3, 1, 8, 15, 12, 400_000, UTC).timestamp()
    assert (rfc3339(epoch), from_rfc3339(rfc3339(epoch))) == ("2026-03-01T08:15:12.400Z", epoch)
    assert format_time(epoch, BERLIN) == "2026-03-01 09:15:12"
    assert format_time(1e300, BERLIN).startswith("8307-")
    assert [format_offset(t) for t in (-1, 83.5, 3723)] == ["0:00.0", "1:23.5", "1:02:03.0"]
