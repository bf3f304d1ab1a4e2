from percept.core.core import Core
from percept.core.episodes import EndReason, EpisodeEnded
from percept.core.inputs import Blind, BlindCause, CameraFault, Dropped, DropReason, HealthChange
from percept.core.plan import When
from percept.core.records import BlindSpell
from tests.support import core_for, fired, observations, run


def outage(start, end):
    return [Blind(t, BlindCause.LINK_LOST, "connection refused") for t in range(start + 1, end + 1)]


def test_a_camera_does_not_see_from_the_moment_that_its_link_is_down():
    core = core_for(When.APPEARS)
    assert not fired(run(core, outage(0, 2))) and not core.occupancy().sees
    run(core, observations([], 3, start=2))
    assert core.occupancy().sees


def recoveries(records):
    ended = [record.episode for record in records if isinstance(record, EpisodeEnded)]
    return [
        (episode.condition, round(episode.duration))
        for episode in ended
        if episode.ending is EndReason.RECOVERED
    ]


def test_a_lost_link_fires_once_and_recovers_also_across_a_restart():
    core = core_for(When.APPEARS)
    records = run(core, [*observations([], 10), *outage(10, 30)])
    down = Blind(50, BlindCause.WATCH_DOWN)
    records += run(Core.restore(core.snapshot()), [down, *outage(50, 70), *observations([], 75, start=70)])
    (incident,) = fired(records)
    assert (incident.goal, incident.t, incident.verdict.reason) == ("camera_lost", 15, "connection refused")
    assert recoveries(records) == [("camera_lost", 60)]


def test_a_quick_reconnect_is_blind_time_and_no_incident():
    records = run(
        core_for(When.APPEARS), [*observations([], 10), *outage(10, 13), *observations([], 20, start=13)]
    )
    assert not fired(records)
    assert sum(r.t - r.since for r in records if isinstance(r, BlindSpell)) > 3


def test_a_covered_camera_fires_once_is_blind_and_shows_no_absence():
    covered = [
        HealthChange(5, CameraFault.COVERED, True, "black"),
        *(Dropped(t, DropReason.COVERED) for t in range(5, 100)),
    ]
    inputs = [
        *observations([], 5),
        *covered,
        HealthChange(100, CameraFault.COVERED, False),
        *observations([], 105, start=100),
    ]
    records = run(core_for(When.ABSENT, hold=30), inputs)
    assert [incident.goal for incident in fired(records)] == ["camera_covered"]
    assert recoveries(records) == [("camera_covered", 95)]
    assert {record.cause for record in records if isinstance(record, BlindSpell)} == {BlindCause.COVERED}
