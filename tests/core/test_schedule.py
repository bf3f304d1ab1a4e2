from datetime import datetime

import pytest

from percept.core.schedule import Schedule, ScheduleWindow

SATURDAY_NIGHT = Schedule("Europe/Berlin", (ScheduleWindow((5,), 22 * 60, 6 * 60),))


@pytest.mark.parametrize(
    ("moment", "covered"),
    [
        ("2026-03-28T20:59Z", False),
        ("2026-03-28T21:00Z", True),
        # Clocks go forward in this night, so 06:00 comes an hour sooner.
        ("2026-03-29T03:59Z", True),
        ("2026-03-29T04:00Z", False),
        # And back in this one.
        ("2026-10-24T20:00Z", True),
        ("2026-10-25T04:59Z", True),
        ("2026-10-25T05:00Z", False),
        # The small hours of Saturday belong to Friday.
        ("2026-03-28T02:00Z", False),
        ("2026-03-29T21:30Z", False),
    ],
)
def test_hours_cross_midnight_and_daylight_saving(moment, covered):
    assert SATURDAY_NIGHT.covers(datetime.fromisoformat(moment).timestamp()) is covered
