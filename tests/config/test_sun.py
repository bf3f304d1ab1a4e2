"""The sun's times are checked against published tables, to within three minutes."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from percept.common.errors import InputError
from percept.config import parse_config

LONDON = {"timezone": "Europe/London", "location": [51.5, -0.13]}
TROMSO = {"timezone": "Europe/Oslo", "location": "69.65° N, 18.96° E"}
SYDNEY = {"timezone": "Australia/Sydney", "location": {"latitude": -33.87, "longitude": 151.21}}
REYKJAVIK = {"timezone": "Atlantic/Reykjavik", "location": "64.15N 21.94W"}


def config(schedule="daily", **more):
    goals = {"g": {"when": "appears", "schedule": schedule}}
    return parse_config({"cameras": {"a": "-"}, "goals": goals, **more})


def changes(schedule, site, day):
    """Returns whether it covers the day's start, and the minutes of the day at which that changes."""
    covers = config(schedule, **site).plan("a").goals[0].schedule.covers
    midnight = datetime.fromisoformat(f"2026-{day}T00:00:30").replace(tzinfo=ZoneInfo(site["timezone"]))
    on = [covers((midnight + timedelta(minutes=minute)).timestamp()) for minute in range(1440)]
    return on[0], [minute for minute in range(1, 1440) if on[minute] != on[minute - 1]]


@pytest.mark.parametrize(
    ("schedule", "site", "day", "at_midnight", "times"),
    [
        ("sunset-sunrise", LONDON, "06-21", True, "04:43 21:21"),
        ("Sunset+30m-sunrise-1h", LONDON, "12-21", True, "07:04 16:23"),
        ("30 min before sunset to 1h after sunrise", LONDON, "12-21", True, "09:04 15:23"),
        ("sunset - 23:00", LONDON, "06-21", False, "21:21 23:00"),
        ("sunset-01:30", LONDON, "06-21", True, "01:30 21:21"),
        ("22:00-sunrise", LONDON, "06-21", True, "04:43 22:00"),
        ("07:00-sunrise", LONDON, "06-21", False, ""),
        ("18:00-sunset", LONDON, "12-21", False, ""),
        ("sat sunset-sunrise", LONDON, "06-21", True, "04:43"),
        ("sun sunrise-sunset", LONDON, "06-21", False, "04:43 21:21"),
        ("sunrise-sunset", SYDNEY, "06-21", False, "07:00 16:54"),
        ("sunset-sunrise", REYKJAVIK, "06-21", False, "00:04 02:55"),
        ("sunset-sunrise", TROMSO, "06-21", False, ""),
        ("sunset-sunrise", TROMSO, "12-21", True, ""),
    ],
)
def test_hours_follow_the_sun(schedule, site, day, at_midnight, times):
    minutes = [int(each[:2]) * 60 + int(each[3:]) for each in times.split()]
    assert changes(schedule, site, day) == (at_midnight, pytest.approx(minutes, abs=3))


def test_a_location_changes_no_id_of_a_goal_that_goes_by_the_clock():
    assert config("22:00-06:00", **LONDON).plan("a") == config("22:00-06:00", timezone="Europe/London").plan(
        "a"
    )


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"schedule": "sunset-sunrise"}, "goals.g.schedule: 'sunset' needs the site's 'location'"),
        ({"schedule": "sunset+30-sunrise", **LONDON}, "not a span of hours"),
        ({"schedule": "sunset-11", **LONDON}, "not a span of hours"),
        ({"schedule": "dusk-dawn", **LONDON}, "sunset"),
        ({"location": [13.4, 252.5]}, "up to 180"),
        ({"location": "Berlin"}, "latitude and the longitude"),
        ({"location": "52,5 13,4"}, "latitude and the longitude"),
        ({"mode_schedule": {"to": "nite", "at": "23:00"}}, r"mode_schedule\[0\].to: .*Did you mean 'night'"),
        ({"mode_schedule": [{"to": "night", "at": "monday"}]}, "no time of day"),
        ({"mode_schedule": [{"to": "night", "at": "sunset+9h"}], **LONDON}, "up to 6 hours"),
        ({"modes": ["open", "Open"]}, "listed twice"),
        ({"modes": ["open", "closed"], "exit_delay": "1m"}, "{closed: 1m}"),
        ({"notify": [{"webhook": "http://127.0.0.1:9", "summary": "sunset"}]}, r"notify\[0\].summary"),
    ],
)
def test_a_mistake_is_named(keys, words):
    with pytest.raises(InputError, match=words):
        config(**keys)
