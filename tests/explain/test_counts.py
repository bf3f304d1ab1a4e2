import csv
import sqlite3
from contextlib import closing
from zoneinfo import ZoneInfo

import pytest

from evidence import Artifact
from percept.common.errors import InputError
from percept.common.periods import parse_time
from percept.config import load_config
from percept.explain.counts import count
from percept.store.history import Filter, History
from percept.store.state import State
from tests.explain.records import store
from tests.support import actor, as_line, json_lines, observations, percept, write_watch

BERLIN = ZoneInfo("Europe/Berlin")
CAME = {"when": "enters", "zone": "middle"}


def passer(t):
    return actor((t, 0.2), (t + 10, 0.8))


@pytest.fixture(scope="module")
def autumn(tmp_path_factory):
    """From 01:00 in the night when the clocks go back. It is blind from 03:00 to 04:30, and ends at 05:00."""
    folder = tmp_path_factory.mktemp("autumn")
    config = write_watch(folder, [], 1, {"=came": CAME, "cars": CAME | {"label": "car"}}, timezone=BERLIN.key)
    people = [passer(t) for t in (3700, 7300, 7400, 17000)]
    seen = [*observations(people, 10801, fps=1), *observations(people, 18000, start=16200, fps=1)]
    (source,) = folder.glob("*.jsonl")
    source.write_text("".join(map(as_line, seen)))
    percept("watch", config, "--start", "2026-10-24T23:00Z", "--state", folder / "state")
    return folder / "state"


def counted(state, by="hour", tz=BERLIN, goals=(), **wanted):
    with History(State.at(state)) as history:
        return count(history, Filter(**wanted), goals, by, tz)


def test_the_repeated_hour_has_two_rows_and_blind_is_not_zero(autumn):
    assert list(csv.reader(percept("counts", "--csv", "--state", autumn).stdout.splitlines())) == [
        ["hour", "offset", "'=came", "cars", "watched"],
        ["2026-10-25 01:00", "UTC+02:00", "0", "0", "1.0"],
        ["2026-10-25 02:00", "UTC+02:00", "1", "0", "1.0"],
        ["2026-10-25 02:00", "UTC+01:00", "2", "0", "1.0"],
        ["2026-10-25 03:00", "UTC+01:00", "", "", "0.0"],
        ["2026-10-25 04:00", "UTC+01:00", "1", "0", "0.5"],
    ]


def test_a_typed_day_is_the_sites_and_may_have_25_hours(autumn):
    words = "--by", "day", "--since", "2026-10-25", "--until", "2026-10-26", "--goal", "=CAME", "--json"
    span = {"start": "2026-10-25T00:00:00+02:00", "end": "2026-10-26T00:00:00+01:00"}
    assert json_lines(percept("counts", *words, "--state", autumn)) == [
        span | {"watched": 3.5 / 25, "counts": {"=came": 4}}
    ]


def test_spring_has_no_two_o_clock(autumn):
    day = {"since": parse_time("2026-03-29", 0, BERLIN), "until": parse_time("2026-03-30", 0, BERLIN)}
    assert [each.start.hour for each in counted(autumn, **day).periods] == [0, 1, *range(3, 24)]


def test_hours_follow_a_zone_that_is_off_by_minutes(autumn):
    first = counted(autumn, tz=ZoneInfo("Asia/Kathmandu")).periods[0]
    assert (first.start.isoformat(), first.watched) == ("2026-10-25T04:00:00+05:45", 0.25)


def test_filters_narrow_the_counts_and_the_watched_share(autumn):
    half = counted(autumn, since=parse_time("2026-10-25T00:30Z", 0, BERLIN)).periods[0]
    assert (half.watched, half.counts["=came"]) == (0.5, 0)
    totals = [counted(autumn, "day", label=label).periods[0].counts["=came"] for label in ("Person", "dog")]
    assert totals == [4, 0]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"goals": ["cras"]}, "goal 'cras'"),
        ({"camera": "yard"}, "camera 'yard'"),
        ({"since": 0.0}, "3,660 days"),
    ],
)
def test_a_wrong_call_is_refused(autumn, wanted, message):
    with pytest.raises(InputError, match=message):
        counted(autumn, **wanted)


def test_forgotten_incidents_are_not_zeros(autumn, tmp_path):
    with closing(sqlite3.connect(autumn / "watch.db")) as db:
        db.execute("VACUUM INTO ?", (str(tmp_path / "watch.db"),))
    with closing(sqlite3.connect(tmp_path / "watch.db")) as db, db:
        db.execute("DELETE FROM incidents WHERE seq = (SELECT min(seq) FROM incidents)")
    found = counted(tmp_path, since=parse_time("2026-10-24T23:00Z", 0, BERLIN))
    assert found.forgotten
    assert [each.counts["=came"] for each in found.periods] == [None, None, 2, None, 1]


def test_a_goal_has_no_count_before_it_was_added(tmp_path):
    for hour, goals in enumerate(({"old": CAME}, {"new": CAME})):
        config = write_watch(tmp_path, [passer(hour)], 20, goals)
        percept("watch", config, "--start", f"2026-05-01T0{hour}:00Z", "--state", tmp_path / "state")
    found = counted(tmp_path / "state").periods
    assert [each.counts for each in found] == [{"new": None, "old": 1}, {"new": 1, "old": None}]


@pytest.mark.parametrize("tally", [True, False])
def test_only_a_tally_leaves_an_alerts_evidence_alone(tmp_path, tally):
    actors = [actor((0, 0.5), (5, 0.5), label="dog"), *(passer(t) for t in range(10, 400, 12))]
    goals = {"dog": CAME | {"label": "dog"}, "came": CAME | {"label": "person", "tally": tally}}
    config = write_watch(tmp_path, actors, 410, goals, evidence={"max_size": "64kB"})
    alert, *counts = json_lines(percept("watch", config, "--json", "--state", tmp_path / "state"))
    with closing(State.at(tmp_path / "state").read_evidence()) as store:
        kept = [
            isinstance(store.get(each["evidence"][0]), Artifact) for each in (alert, counts[0], counts[-1])
        ]
    assert kept == [tally, False, True]


def test_a_channel_takes_a_tally_only_by_name(tmp_path):
    notify = [{"webhook": "https://a.example"}, {"webhook": "https://b.example", "goals": "came"}]
    config = load_config(write_watch(tmp_path, [], 1, {"came": CAME | {"tally": True}}, notify=notify))
    taken = [(to.covers("cam", "came"), to.covers("cam", "camera_lost")) for to in config.channels.values()]
    assert taken == [(False, True), (True, False)]


def test_weeks_start_on_monday_and_months_on_the_first(tmp_path):
    fired = {"in": ["2026-03-29 23:59", "2026-03-30 00:00", "2026-03-31 23:59", "2026-04-01 00:00"]}
    store(tmp_path, "2026-03-23", "2026-04-06", fired)
    printed = [percept("counts", "--by", by, "--csv", "--state", tmp_path).stdout for by in ("week", "month")]
    assert printed == [
        "week,in,watched\n2026-03-23,1,1.0\n2026-03-30,3,1.0\n",
        "month,in,watched\n2026-03,3,0.289\n2026-04,1,0.167\n",
    ]


def test_a_quiet_live_camera_is_counted_again_after_its_only_incident_is_forgotten(tmp_path):
    store(tmp_path, "2026-03-02", "2026-03-05", {"rare": ["2026-03-02 10:00"]}, camera="shed", live=True)
    store(tmp_path, "2026-03-02", "2026-03-05", {"in": ["2026-03-03 10:00"]}, live=True)
    with closing(sqlite3.connect(tmp_path / "watch.db")) as db, db:
        db.execute("DELETE FROM incidents WHERE goal = 'rare'")
    assert [each.counts["rare"] for each in counted(tmp_path, "day").periods] == [None, 0, 0]
