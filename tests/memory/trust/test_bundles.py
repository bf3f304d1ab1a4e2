"""Tests bundles, and the incidents that their watches raise."""

import pytest

from percept.common.errors import InputError
from percept.memory.trust import bundles
from tests.memory.support import DAY, claim
from tests.support import actor, json_lines, percept, write_watch


def announce(memory):
    found = bundles.pending_trips(memory)
    bundles.mark_announced(memory, [incident.id for incident in found])
    return [incident.verdict.reason for incident in found]


def test_a_floor_trips_once_on_each_fall(memory, clock):
    bundles.put(memory, "van", claim(memory, "van at drive", camera="yard").id, floor=0.5)
    assert bundles.pending_trips(memory) == []
    clock.now += 2 * DAY
    (incident,) = bundles.pending_trips(memory)
    assert (incident.goal, incident.camera, incident.subject) == ("belief_changed", "yard", "van")
    clock.now += DAY
    assert bundles.pending_trips(memory) == [incident]
    assert announce(memory) == ["van: belief in 'van at drive' fell to 0.45, below its floor of 0.5"]
    claim(memory, "van at drive")
    assert announce(memory) == []
    claim(memory, "van at road")
    (again,) = bundles.pending_trips(memory)
    assert again.id != incident.id
    assert again.verdict.reason.endswith("it is superseded")


def test_moves_count_from_the_last_trip_in_both_directions(memory):
    bundles.put(memory, "van", claim(memory, "van at drive", confidence=0.5).id, moves=0.2)
    other = claim(memory, "key at hook", "ann", 1.0).id
    bundles.put(memory, "van", supports=[other])
    assert announce(memory) == ["van: belief in 'van at drive' rose from 0.50 to 0.75"]
    assert announce(memory) == []
    bundles.put(memory, "van", challenges=[other])
    assert announce(memory) == ["van: belief in 'van at drive' fell from 0.75 to 0.25"]
    bundles.remove(memory, "van")
    assert bundles.show(memory) == []


@pytest.mark.parametrize(
    "wrong",
    [
        {"floor": float("nan")},
        {"moves": 0},
        {"supports": ["a hunch"]},
        {"supports": ["fact_1"]},
        {"supports": ["ep_1"], "challenges": ["ep_1"]},
    ],
)
def test_a_wrong_call_stores_nothing(memory, wrong):
    with pytest.raises(InputError):
        bundles.put(memory, "van", claim(memory, "van at drive").id, **wrong)
    assert bundles.show(memory) == []


def test_a_trip_is_an_ordinary_incident_with_the_evidence(tmp_path):
    state = "--state", tmp_path / "state", "--json"

    def run(*words):
        return json_lines(percept(*words, *state))

    (seen,) = run("watch", write_watch(tmp_path, [actor((0, 0.1), (9, 0.9))], 12))
    (fact,) = run("memory", "assert", "sam", "at", "home", "--cite", "log")
    refs = seen["id"], seen["episode"], seen["evidence"][0], "ep_gone"
    options = [word for ref in refs for word in ("--supports", ref)]
    (made,) = run("memory", "bundle", "sam", fact["id"], "--floor", 0.5, *options)
    assert [each["ref"] for each in made["evidence"] if each["status"] != "available"] == ["ep_gone"]
    assert made["effective"] > 0.9
    run("memory", "assert", "sam", "at", "work", "--contradicts", fact["id"])
    (trip,) = [each for each in run("incidents") if each["goal"] == "belief_changed"]
    assert seen["evidence"][0] in trip["evidence"]
