from percept.core import Core
from percept.episodes import Break, EpisodeEnded
from percept.inputs import Blind, Blindness, Drop, Dropped, Fault, Health
from percept.plan import When
from percept.records import BlindSpell
from tests.support import core_for, fired, looks, run


def outage(start, end):
    return [Blind(t, Blindness.LINK_LOST, "connection refused") for t in range(start + 1, end + 1)]


def recoveries(records):
    ended = [record.episode for record in records if isinstance(record, EpisodeEnded)]
    return [
        (episode.condition, round(episode.duration)) for episode in ended if episode.ending is Break.RECOVERED
    ]


def test_a_lost_link_fires_once_and_recovers_also_across_a_restart():
    core = core_for(When.APPEARS)
    records = run(core, [*looks([], 10), *outage(10, 30)])
    down = Blind(50, Blindness.WATCH_DOWN)
    records += run(Core.restore(core.snapshot()), [down, *outage(50, 70), *looks([], 75, start=70)])
    (incident,) = fired(records)
    assert (incident.goal, incident.t, incident.verdict.reason) == ("camera_lost", 15, "connection refused")
    assert recoveries(records) == [("camera_lost", 60)]


def test_a_quick_reconnect_is_blind_time_and_no_incident():
    records = run(core_for(When.APPEARS), [*looks([], 10), *outage(10, 13), *looks([], 20, start=13)])
    assert not fired(records)
    assert sum(r.t - r.since for r in records if isinstance(r, BlindSpell)) > 3


def test_a_covered_camera_fires_once_is_blind_and_shows_no_absence():
    covered = [Health(5, Fault.COVERED, True, "black"), *(Dropped(t, Drop.COVERED) for t in range(5, 100))]
    inputs = [*looks([], 5), *covered, Health(100, Fault.COVERED, False), *looks([], 105, start=100)]
    records = run(core_for(When.ABSENT, hold=30), inputs)
    assert [incident.goal for incident in fired(records)] == ["camera_covered"]
    assert recoveries(records) == [("camera_covered", 95)]
    assert {record.cause for record in records if isinstance(record, BlindSpell)} == {Blindness.COVERED}
