"""Digests are cut at the site's midnight, and those that were cut in another zone still count right."""

import shutil
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

import percept
from percept.common.times import day_bounds
from percept.memory.camera_facts import observe
from percept.memory.consolidation.daily_pass import consolidate
from percept.memory.consolidation.digest_calendar import DigestCalendar
from percept.memory.consolidation.digest_counts import Digest, TimedCount
from percept.memory.consolidation.digests import digest_of, digests
from percept.memory.memory import Memory
from percept.store.state import State
from tests.memory.support import Clock, claim
from tests.support import MIDDLE, actor, observations

TOKYO, BERLIN, CHICAGO = map(ZoneInfo, ("Asia/Tokyo", "Europe/Berlin", "America/Chicago"))
EAST, WEST = ZoneInfo("Pacific/Kiritimati"), ZoneInfo("Pacific/Pago_Pago")
START = datetime(2026, 3, 26, 0, 30, tzinfo=UTC)
HOURS = [*range(0, 48, 4), *range(96, 168, 4)]
"""When a visitor comes. No camera watches for two days, in which Europe's clocks change."""


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    config = {
        "cameras": {"cam": {"source": "-", "zones": {"middle": MIDDLE}}},
        "goals": {"came": {"when": "enters", "zone": "middle"}},
    }
    for hour in HOURS:
        frames = ((each.t, each.detections) for each in observations([actor((1, 0.3), (5, 0.98))], 10))
        list(percept.watch(config, source=frames, state=folder, start=START + timedelta(hours=hour)))
    return folder


def totals(memory):
    found = [digest_of(fact) for fact in digests(memory)]
    counts = {
        name: sum(each.count for digest in found for each in getattr(digest, name).values())
        for name in ("visitors", "incidents", "episodes")
    }
    return counts, round(sum(seconds for digest in found for seconds in digest.days.values()))


def test_a_day_runs_from_midnight_to_midnight_at_the_site(tmp_path):
    with Memory(State.at(tmp_path), tz=TOKYO) as memory:
        since = datetime(2026, 1, 1, 16, tzinfo=UTC).timestamp()
        claim(memory, "car-1 visited yard", since=since, camera="yard", details={"label": "car"})
        (fact,) = consolidate(memory, None).digests
    assert fact.object.startswith("Friday 2 January 2026 (2026-01-02), came: car x1 (01:00)")
    assert (fact.since, fact.until) == day_bounds(date(2026, 1, 2), TOKYO)


@pytest.mark.parametrize("max_facts", [1000, 40, 3], ids=["all kept", "some forgotten", "rolled up"])
@pytest.mark.parametrize(
    ("old", "new"), [(UTC, TOKYO), (BERLIN, CHICAGO), (BERLIN, TOKYO), (EAST, WEST), (WEST, EAST)], ids=str
)
def test_a_change_of_zone_loses_nothing_and_counts_nothing_twice(watched, tmp_path, old, new, max_facts):
    state = State.at(shutil.copytree(watched, tmp_path / "state"))
    clock = Clock((START + timedelta(days=30)).timestamp())
    with Memory(state, clock=clock, tz=old) as memory:
        observe(memory)
        consolidate(memory, None, max_facts=max_facts)
        before = totals(memory)
    assert set(before[0].values()) == {len(HOURS)}
    with Memory(state, clock=clock, tz=new) as memory:
        for bound in max_facts, 3:
            consolidate(memory, None, max_facts=bound)
            assert totals(memory) == before
            assert consolidate(memory, None, max_facts=bound).digests == []
        for hour in range(-30, 200, 10):
            since = START.timestamp() + hour * 3600
            claim(memory, f"car-{hour + 30} visited cam", since=since, camera="cam")
        consolidate(memory, None, max_facts=3)
        assert totals(memory) == (before[0] | {"visitors": len(HOURS) + 23}, before[1])


def test_an_old_digest_keeps_its_span_and_shows_the_sites_times(tmp_path):
    with Memory(State.at(tmp_path), tz=UTC) as memory:
        since = datetime(2026, 1, 1, 16, tzinfo=UTC).timestamp()
        claim(memory, "car-1 visited yard", since=since, camera="yard", details={"label": "car"})
        consolidate(memory, None, max_facts=1)
        (old,) = digests(memory)
        memory.tz = TOKYO
        (new,) = consolidate(memory, None).digests
    assert (new.id, new.since, new.until, new.details) == (old.id, old.since, old.until, old.details)
    assert "car x1 (16:00)" in old.object
    assert "car x1 (02 Jan 01:00)" in new.object


@pytest.mark.parametrize("tz", [UTC, TOKYO, CHICAGO, EAST, WEST], ids=str)
def test_days_fit_around_an_unfinished_digest_and_return_to_the_sites_midnight(tz):
    day = date(2026, 1, 10)
    since = day_bounds(day, BERLIN)[0]
    latest = since + 20 * 3600
    digest = Digest(period="day", date=str(day), incidents={"came": TimedCount(1, latest, latest)})
    calendar = DigestCalendar(tz, [(digest, since, latest)])
    spans = [calendar.bounds(day + timedelta(days=step)) for step in range(-3, 4)]
    assert all(one[0] <= one[1] == other[0] for one, other in pairwise(spans))
    assert calendar.day_of(since) == calendar.day_of(latest) == day
    assert spans[0] == day_bounds(day - timedelta(days=3), tz)
    assert spans[-1] == day_bounds(day + timedelta(days=3), tz)
