from datetime import datetime

import pytest

from percept.config import parse_config
from percept.core.core import Core
from percept.core.gate import Refusal
from percept.core.inputs import ModeChange
from percept.core.modes import ModeSetting, ModeTracker, SiteModes
from percept.core.plan import When
from tests.support import actor, core_for, fired, observations, refusals, run

STANDER = actor((0, 0.5), (60, 0.5))
NIGHTS = [{"to": "night", "at": "23:00", "from": "home"}, {"to": "home", "at": "07:00", "from": "night"}]


def at(text):
    return datetime.fromisoformat(f"2026-{text}").timestamp()


def site(schedule, mode=None, since="03-02T12:00Z", **more):
    config = {"cameras": {"a": "-"}, "timezone": "Europe/Berlin", "mode_schedule": schedule} | more
    return SiteModes(parse_config(config).mode_rules, mode and ModeSetting(mode, at(since), "cli"))


def test_an_edge_in_another_mode_is_refused_and_does_not_fire_later():
    core = core_for(When.ENTERS, modes=("away", "night"))
    records = run(core, [ModeChange(0, "home"), *observations([STANDER], 5)])
    core = Core.restore(core.snapshot())
    assert core.mode == "home"
    records += run(core, [ModeChange(5, "night"), *observations([STANDER], 10, start=5)])
    assert (fired(records), refusals(records)) == ([], [Refusal.WRONG_MODE])
    (late,) = fired(run(core, observations([STANDER, actor((10, 0.1), (20, 0.2))], 15, start=10)))
    assert late.subject == "person-2"


def test_a_goal_about_a_place_starts_afresh_when_its_mode_begins_and_only_then():
    core = core_for(When.ABSENT, hold=4, modes=("home", "night"))
    records = run(core, [*observations([], 10), ModeChange(10, "night"), *observations([], 20, start=10)])
    records += run(core, [ModeChange(20, "home"), *observations([], 30, start=20)])
    assert ([each.t for each in fired(records)], refusals(records)) == ([14], [Refusal.WRONG_MODE])


@pytest.mark.parametrize(
    ("mode", "when", "expected"),
    [
        ("home", "03-02T22:59+01:00", "home"),
        ("home", "03-02T23:00+01:00", "night"),
        ("home", "03-29T06:59+02:00", "night"),  # The clocks went forward that night.
        ("home", "03-29T07:00+02:00", "home"),
        ("home", "12-24T03:00+01:00", "night"),
        ("away", "12-24T08:00+01:00", "away"),  # On holiday, the morning must not disarm the house.
        (None, "03-03T08:00+01:00", "away"),
    ],
)
def test_the_schedule_carries_on_from_the_mode_that_was_set(mode, when, expected):
    assert site(NIGHTS, mode).at(at(when)).mode == expected


def test_a_site_whose_mode_was_never_set_starts_as_its_schedule_says():
    hours = [{"to": "open", "at": "mon-sat 9am"}, {"to": "closed", "at": "18:00"}]
    span = site(hours, modes="open, closed").at(at("03-07T22:00+01:00"))
    assert (span.mode, span.next, span.until) == ("closed", "open", at("03-09T09:00+01:00"))


def test_a_delay_keeps_the_old_mode_except_for_an_earlier_recording():
    chosen, tracker = site(NIGHTS, "home"), ModeTracker()
    modes = SiteModes(chosen.rules, delayed=chosen.setting)
    assert [tracker.mode(modes, at(f"03-02T{t}Z")) for t in ("11:59", "12:00", "22:00")] == [
        "away",
        "home",
        "night",
    ]
    assert [modes.at(at(f"01-10T{t}Z"), recorded=True).mode for t in ("12:00", "23:00")] == ["home", "night"]


def test_a_new_site_is_away_however_its_list_spells_that():
    assert site([], modes=["Home", "Away"]).at(at("03-02T12:00Z")).mode == "Away"
