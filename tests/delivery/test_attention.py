import pytest
from msgspec.structs import replace

from percept.delivery import attention
from tests.delivery.rig import HOUR, NOON, config_of, end_of, incident

NIGHT = NOON + 11 * HOUR


@pytest.fixture
def start(rig, inbox):
    return lambda goals=None, ends=False, **keys: rig.start(
        config_of([{"webhook": inbox.url, "ends": ends}], goals, attention=keys)
    )


def listed(digest):
    return [each["id"] for each in digest["incidents"]]


def test_nothing_is_clamped_unless_asked(rig, inbox, start):
    start()
    rig.fire(*(incident(n, NOON) for n in range(40)))
    assert inbox.ids == [f"inc_{n}" for n in range(40)]
    assert rig.entries == []


def test_what_is_over_the_rate_goes_out_as_one_digest(rig, inbox, start):
    start(per_minute=2)
    rig.fire(*map(incident, range(5)))
    rig.wait(59)
    assert inbox.ids == ["inc_0", "inc_1"]
    assert rig.report.held == {"rate": 3}
    rig.wait(1)
    rig.wait(HOUR)
    (digest,) = inbox.digests
    assert listed(digest) == ["inc_2", "inc_3", "inc_4"]
    assert (digest["id"], digest["count"], digest["held"]) == (inbox.ids[-1], 3, {"rate": 3})


@pytest.mark.parametrize(("rate", "passed"), [(1, [0, 60, 120]), (0.5, [0, 120]), (2, [0, 20, 60, 80, 120])])
def test_rates_go_by_the_incidents_own_times(rig, inbox, start, rate, passed):
    start(per_minute=rate)
    rig.fire(*map(incident, range(0, 140, 20)))
    assert inbox.ids == [f"inc_{n}" for n in passed]


def test_a_goals_rate_leaves_room_for_the_others(rig, inbox, start):
    start({"cat": {"per_minute": 1, "priority": "critical"}}, per_minute=2)
    rig.fire(*(incident(n, goal="cat") for n in range(4)), incident(4), incident(5))
    assert inbox.ids == ["inc_0", "inc_4"]


def test_priorities_share_the_rate(rig, inbox, start):
    start({"cat": {"priority": "low"}, "thief": {"priority": "high"}}, per_minute=4)
    goals = ["cat"] * 3 + ["visitor"] * 3 + ["thief"]
    rig.fire(*(incident(n, goal=goal) for n, goal in enumerate(goals)))
    assert inbox.ids == ["inc_0", "inc_1", "inc_3", "inc_4", "inc_6"]


def test_quiet_hours_hold_until_they_end_even_across_a_stop(rig, inbox, start):
    keys = {"goals": {"thief": {"priority": "high"}}, "quiet_hours": "22:00-07:00"}
    rig.now = NIGHT
    start(**keys)
    rig.fire(incident(0, NIGHT), incident(1, NIGHT, "thief"))
    assert rig.dispatcher.close(1) == 0
    start(**keys)
    rig.wait(8 * HOUR - 1)
    assert inbox.ids == ["inc_1"]
    rig.wait(1)
    assert [(listed(d), d["held"]) for d in inbox.digests] == [(["inc_0"], {"quiet_hours": 1})]


def test_a_goal_has_quiet_hours_of_its_own(rig, inbox, start):
    start({"cat": {"quiet_hours": "11am-1pm"}}, per_minute=1)
    rig.fire(incident(0, goal="cat"), incident(1), incident(2))
    rig.wait(60)
    rig.wait(HOUR)
    assert [listed(digest) for digest in inbox.digests] == [["inc_2"], ["inc_0"]]


def test_closing_flushes_the_digest(rig, inbox, start):
    start(quiet_hours="22:00-07:00")
    rig.fire(incident(0, NIGHT - 24 * HOUR))
    assert inbox.ids == []
    assert rig.dispatcher.close(5) == 0
    assert listed(inbox.digests[0]) == ["inc_0"]


def test_a_kill_loses_neither_the_rate_nor_what_was_held(rig, inbox, start):
    start(per_minute=1)
    rig.fire(incident(0), incident(1))
    rig.now += 1
    start(per_minute=1)
    rig.fire(incident(2))
    assert inbox.ids[0] == "inc_0"
    assert [listed(digest) for digest in inbox.digests] == [["inc_1", "inc_2"]]


@pytest.mark.parametrize(("arming", "mode"), [((False,), "disarmed"), ((True, NOON + 2 * HOUR), "snoozed")])
def test_only_critical_goals_pass_while_not_armed(rig, inbox, start, arming, mode):
    start({"fire": {"priority": "critical"}, "thief": {"priority": "high"}})
    rig.arm(*arming)
    rig.fire(incident(0, goal="thief"), incident(1, goal="fire"))
    rig.wait(HOUR)
    assert (inbox.ids, rig.report.mode) == (["inc_1"], mode)
    if mode == "disarmed":
        rig.arm(True)
    rig.wait(HOUR)
    assert inbox.digests[0]["held"] == {mode: 1}


def test_a_full_digest_counts_what_it_cannot_list(rig, inbox, start, monkeypatch):
    monkeypatch.setattr(attention, "MAX_HELD", 3)
    start()
    rig.arm(False)
    rig.fire(*map(incident, range(10)))
    assert rig.report.held == {"disarmed": 10}
    rig.arm(True)
    rig.wait(0)
    (digest,) = inbox.digests
    assert (digest["count"], len(digest["incidents"]), digest["unlisted"][0]["count"]) == (10, 3, 7)


def test_a_full_digest_leaves_early_where_it_may(rig, inbox, start, monkeypatch):
    monkeypatch.setattr(attention, "MAX_HELD", 3)
    start(per_minute=1)
    rig.fire(*map(incident, range(10)))
    rig.dispatcher.close(5)
    assert [each for digest in inbox.digests for each in listed(digest)] == [f"inc_{n}" for n in range(1, 10)]


def test_an_end_never_overtakes_its_incident(rig, inbox, start):
    start(ends=True, per_minute=1)
    rig.fire(incident(0), incident(1), end_of(incident(0)), end_of(incident(1)))
    rig.wait(60)
    assert [body["type"] for body in inbox.bodies] == ["incident.fired", "episode.ended", "digest"]
    assert [end["incident"] for end in inbox.digests[0]["ended"]] == ["inc_1"]


def test_a_cameras_recovery_goes_to_channels_that_did_not_ask_for_ends(rig, inbox, start):
    start()
    rig.fire(end_of(incident(0)), end_of(incident(1, goal="camera_lost")))
    assert [body["data"]["goal"] for body in inbox.bodies] == ["camera_lost"]


def test_channels_see_only_their_cameras_and_goals_also_in_digests(rig, inboxes):
    drive, cats = inboxes(), inboxes()
    notify = [{"webhook": drive.url, "camera": "DRIVE"}, {"webhook": cats.url, "goals": ["cat"]}]
    rig.start(config_of(notify, attention={"per_minute": 1}))
    rig.fire(incident(0), incident(1, camera="drive"), incident(2, goal="cat"), incident(3, camera="drive"))
    rig.wait(60)
    assert (drive.ids[0], [listed(digest) for digest in drive.digests]) == ("inc_1", [["inc_3"]])
    assert (len(cats.ids), [listed(digest) for digest in cats.digests]) == (1, [["inc_2"]])


def test_a_channel_is_told_once_a_visit_unless_it_gets_graver_or_has_lasted(rig, inbox):
    channel = {"webhook": inbox.url, "once_a_visit": True, "ends": True}
    rig.start(config_of([channel], {"prowler": {"priority": "high"}}))
    steps = [
        (0, "a", "visitor"),
        (5, "a", "visitor"),
        (6, "b", "visitor"),
        (7, None, "visitor"),
        (8, None, "visitor"),
    ]
    steps += [(30, "a", "prowler"), (40, "a", "prowler"), (700, "a", "visitor")]
    fired = [replace(incident(n, goal=goal), visit=visit) for n, visit, goal in steps]
    rig.fire(*fired, end_of(fired[0]), end_of(fired[1]))
    assert inbox.ids[:-1] == [f"inc_{n}" for n in (0, 6, 7, 8, 30, 700)]
    assert inbox.bodies[-1]["data"]["incident"] == "inc_0"
    assert rig.report.channels[0].repeats == 2
