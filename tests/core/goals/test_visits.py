import random

import pytest

from percept.core.gate import Refusal
from percept.core.inputs import Blind, BlindCause, ClockSync, Skipped
from percept.core.plan import When
from percept.core.schedule import Schedule, ScheduleWindow
from tests.support import MIDDLE, actor, core_for, fired, observations, refusals, run

THROUGH = actor((0, 0.1), (16, 0.9))  # In the middle from 6 s to 10 s.


def in_middle(when, **keys):
    return core_for(when, zone="middle", polygon=MIDDLE, **keys)


@pytest.mark.parametrize("fps", [2, 5, 30])
@pytest.mark.parametrize(
    ("when", "keys", "t"),
    [(When.APPEARS, {}, 6), (When.ENTERS, {}, 6.5), (When.DWELLS, {"hold": 3}, 9), (When.LEAVES, {}, 12)],
)
def test_each_fires_once_at_the_same_time_at_any_rate(when, keys, t, fps):
    (incident,) = fired(run(in_middle(when, **keys), observations([THROUGH], 16, fps=fps)))
    assert incident.t == pytest.approx(t, abs=0.1 + 1 / fps)
    assert (incident.subject, incident.label) == ("person-1", "person")


def test_a_second_visit_enters_again_but_does_not_appear_again():
    twice = [actor((0, 0.5), (6, 0.8), (8, 0.8), (14, 0.5), (16, 0.5))]
    assert len(fired(run(in_middle(When.ENTERS), observations(twice, 16)))) == 2
    assert len(fired(run(in_middle(When.APPEARS), observations(twice, 16)))) == 1
    assert len(fired(run(in_middle(When.ENTERS, gap=20), observations(twice, 16)))) == 1


@pytest.mark.parametrize("seed", range(5))
def test_jitter_on_the_border_does_not_end_a_visit(seed):
    rng = random.Random(seed)
    wobble = [(4 + i / 5, 0.602 + rng.gauss(0, 0.003)) for i in range(1500)]
    standing = [actor((0, 0.5), *wobble)]
    assert len(fired(run(in_middle(When.ENTERS), observations(standing, 300)))) == 1
    assert not fired(run(in_middle(When.LEAVES), observations(standing, 300)))


def test_a_blind_spell_does_not_end_a_visit():
    standing = [actor((0, 0.5), (4000, 0.5))]
    inputs = [
        *observations(standing, 10),
        Blind(3600, BlindCause.NO_INPUT),
        *observations(standing, 3620, start=3600),
    ]
    assert len(fired(run(in_middle(When.ENTERS), inputs))) == 1
    assert not fired(run(in_middle(When.LEAVES), inputs))


def test_timers_run_through_skipped_frames():
    inputs = [*observations([actor((0, 0.5), (9, 0.5))], 3), *(Skipped(t / 5) for t in range(15, 200))]
    assert [i.t for i in fired(run(in_middle(When.DWELLS, hold=30), inputs))] == [30]


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"hold": 30}, Refusal.TOO_BRIEF),
        ({"min_size": 0.3}, Refusal.TOO_SMALL),
        ({"min_score": 0.95}, Refusal.LOW_SCORE),
        ({"schedule": Schedule("UTC", (ScheduleWindow(start=60, end=120),))}, Refusal.OFF_SCHEDULE),
    ],
)
@pytest.mark.parametrize("when", [When.ENTERS, When.LEAVES])
def test_a_candidate_is_refused_once_with_its_reason(when, keys, reason):
    records = run(in_middle(when, **keys), observations([THROUGH], 16))
    assert (fired(records), refusals(records)) == ([], [reason])


def test_a_schedule_follows_the_clock_input():
    core = in_middle(When.ENTERS, schedule=Schedule("UTC", (ScheduleWindow(start=60, end=120),)))
    (incident,) = fired(run(core, [ClockSync(0, 3600), *observations([THROUGH], 16)]))
    assert incident.at.startswith("1970-01-01T01:00:06.")


def test_a_cooldown_counts_from_the_last_that_fired():
    walkers = [actor((t, 0.1), (t + 8, 0.9)) for t in (0, 10, 20)]
    records = run(in_middle(When.ENTERS, cooldown=15), observations(walkers, 30))
    assert ([i.subject for i in fired(records)], refusals(records)) == (
        ["person-1", "person-3"],
        [Refusal.COOLDOWN],
    )


def test_other_labels_raise_no_candidate():
    records = run(in_middle(When.ENTERS, labels=("car",)), observations([THROUGH], 16))
    assert (fired(records), refusals(records)) == ([], [])


@pytest.mark.parametrize(("x", "y"), [(0.4, 0.7), (0.6, 0.7), (0.4, 0.9), (0.6, 0.5)])
def test_a_zone_includes_its_border_whatever_the_rounding(x, y):
    porch = (0.4, 0.5), (0.6, 0.5), (0.6, 0.9), (0.4, 0.9)
    standing = actor((0, x), (3, x), y=y, size=(0.1, 0.3))
    assert len(fired(run(core_for(When.ENTERS, polygon=porch), observations([standing], 3)))) == 1


def test_a_wide_thing_that_parks_just_outside_has_left_and_crossed():
    car = [actor((0, 0.5), (3, 0.5), (6, 0.66), (30, 0.66), label="car", size=(0.3, 0.15))]
    gate = core_for(When.CROSSES, line="gate", segment=((0.6, 0), (0.6, 1)))
    assert len(fired(run(in_middle(When.LEAVES), observations(car, 30)))) == 1
    assert len(fired(run(gate, observations(car, 30)))) == 1
