import time

import pytest
import tzlocal

from percept.core.schedule import Schedule, ScheduleWindow

WEEK = (0, 1, 2, 3, 4)


@pytest.fixture
def scheduled(yard):
    return lambda typed, zone="utc": f"{yard}  g:\n    when: appears\n    schedule: {typed}\ntimezone: {zone}"


@pytest.mark.parametrize(
    ("typed", "windows"),
    [
        ("{days: [mon-fri, Sun], hours: 22:00-06:00}", [ScheduleWindow((*WEEK, 6), 1320, 360)]),
        ("{days: Weekends}", [ScheduleWindow((5, 6))]),
        ("{days: Friday to Monday}", [ScheduleWindow((0, 4, 5, 6))]),
        ("{hours: [12am-12pm, 18:30 \u2013 24:00]}", [ScheduleWindow(end=720), ScheduleWindow(start=1110)]),
        ("{hours: 10 p.m. to midnight}", [ScheduleWindow(start=1320)]),
        ("{hours: 9-17}", [ScheduleWindow(start=540, end=1020)]),
        ("{hours: 09:00-05:00}", [ScheduleWindow(start=540, end=300)]),
        ("weekdays 9am-5:30PM", [ScheduleWindow(WEEK, 540, 1050)]),
        (
            "[{days: sat}, {days: tues, hours: 0:00-6:00}]",
            [ScheduleWindow((5,)), ScheduleWindow((1,), 0, 360)],
        ),
    ],
)
def test_days_and_hours(load, scheduled, typed, windows):
    assert load(scheduled(typed)).plan("yard").goals[0].schedule == Schedule("UTC", tuple(windows))


@pytest.fixture
def set_machine_zone(monkeypatch):
    def reload():
        time.tzset()
        tzlocal.reload_localzone()

    yield lambda zone: (monkeypatch.setenv("TZ", zone), reload())
    monkeypatch.undo()
    reload()


def test_the_nearest_time_zone_wins(load, scheduled, set_machine_zone):
    def zone(*typed):
        return load(scheduled(*typed)).plan("yard").goals[0].schedule.timezone

    set_machine_zone("Asia/Tokyo")
    assert zone("{timezone: europe/berlin}", "America/New York") == "Europe/Berlin"
    assert zone("sun", "America/New York") == "America/New_York"
    assert zone("sun", "") == "Asia/Tokyo"


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("{hours: 9-5}", "morning or evening"),
        ("{hours: 9 o'clock to 5 o'clock}", "morning or evening"),
        ("{hours: 7-11pm}", "morning or evening"),
        ("{hours: 22:00-25:00}", "'25:00' is not a time"),
        ("{hours: 12:30}", "'12:30' is not a span"),
        ("{hours: 08:00-08:00}", "starts when it ends"),
        ("{days: [mon, wendesday]}", "Did you mean 'wednesday'"),
        ("{days: []}", "empty"),
        ("{timezone: Berlin}", "Did you mean 'Europe/Berlin'"),
        ("{timezone: GMT+2}", "Use a name"),
        ("[{timezone: Asia/Tokyo}, {days: sun}]", "several time zones"),
    ],
)
def test_faults(refused, scheduled, typed, words):
    error = refused(scheduled(typed))
    assert words in str(error)
    assert error.line == 11
