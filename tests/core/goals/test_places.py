import pytest

from percept.core.gate import Refusal
from percept.core.inputs import Blind, BlindCause, Dropped, DropReason, Skipped
from percept.core.plan import When
from percept.core.schedule import Schedule, ScheduleWindow
from tests.support import MIDDLE, actor, core_for, fired, observations, refusals, run


def absent(**keys):
    return core_for(When.ABSENT, zone="middle", polygon=MIDDLE, hold=20, **keys)


def times(records):
    return [incident.t for incident in fired(records)]


def test_absent_is_about_a_place_and_fires_once():
    (incident,) = fired(run(absent(), observations([], 100)))
    assert (incident.t, incident.subject, incident.label, incident.box) == (20, None, None, None)


@pytest.mark.parametrize(
    ("between", "t"),
    [
        ([Skipped(t) for t in range(10, 101)], 20),
        ([Dropped(t, DropReason.SHED) for t in range(10, 101)], 110.2),
        ([Blind(100, BlindCause.NO_INPUT)], 110.2),
    ],
)
def test_only_watched_time_counts_as_absence(between, t):
    assert times(run(absent(), [*observations([], 10), *between, *observations([], 130, start=100)])) == [t]


def test_someone_who_is_missed_for_a_moment_is_not_absent():
    guard = actor((0, 0.5), (60, 0.5), hidden=[(t, t + 1.5) for t in range(10, 60, 5)])
    records = run(absent(), observations([guard], 60))
    assert (fired(records), refusals(records)) == ([], [])


def test_a_visit_restarts_the_timer_and_rearms():
    visits = [actor((t, 0.1), (t + 16, 0.9)) for t in (0, 40)]
    records = run(absent(), observations(visits, 90))
    assert times(records) == pytest.approx([30, 70], abs=0.5)
    assert refusals(records) == [Refusal.TOO_BRIEF]


def test_a_place_that_was_empty_before_opening_hours_is_timed_from_opening():
    records = run(absent(schedule=Schedule("UTC", (ScheduleWindow(start=1, end=5),))), observations([], 120))
    assert (times(records), refusals(records)) == ([80], [Refusal.OFF_SCHEDULE])


def test_count_fires_again_only_after_falling_below_for_the_gap():
    def crowd(gap):
        stays = actor((0, 0.5), (60, 0.5), y=0.3)
        wanders = actor((0, 0.5), (5, 0.5), (9, 0.7), (13, 0.5), (20, 0.5))
        core = core_for(When.COUNT, zone="middle", polygon=MIDDLE, at_least=2, gap=gap)
        return times(run(core, observations([stays, wanders], 20)))

    assert crowd(gap=2) == pytest.approx([1.3, 12], abs=0.6)
    assert len(crowd(gap=10)) == 1


def test_a_brief_crowd_is_refused():
    pair = [actor((0, 0.5), (60, 0.5), y=0.3), actor((0, 0.1), (8, 0.9))]
    records = run(
        core_for(When.COUNT, zone="middle", polygon=MIDDLE, at_least=2, hold=5), observations(pair, 10)
    )
    assert (fired(records), refusals(records)) == ([], [Refusal.TOO_BRIEF])
